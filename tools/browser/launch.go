package browser

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"

	"pincer/workspace/process"
)

const (
	launchTimeout = time.Minute
	width, height = 1280, 800
	// maxTempPath leaves room for Chromium's socket in a path of 104 bytes.
	maxTempPath = 36
	// preferences stop what no flag does: probing for a captive portal after a
	// certificate error, and connecting ahead to hosts that a page only names.
	preferences = `{"alternate_error_pages": {"enabled": false}, "net": {"network_prediction_options": 2}, "safebrowsing": {"enabled": false}}`
)

// find returns the path of the configured browser, or of an installed one.
func find(program string) (string, error) {
	if program != "" {
		path, err := exec.LookPath(program)
		if err != nil {
			return "", fmt.Errorf("the setting browser names no program: %w", err)
		}
		return path, nil
	}
	for _, name := range []string{
		"chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge", "brave-browser",
		"/Applications/Chromium.app/Contents/MacOS/Chromium", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
	} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("no Chromium or Chrome is installed. The user can run `sudo apt install chromium` or " +
		"`brew install --cask google-chrome`, or set browser to its path in config.toml. Until then, use curl in shell")
}

// options starts from chromedp's defaults, which add --no-sandbox only as root.
func (b *Browser) options(path, profile string) []chromedp.ExecAllocatorOption {
	return slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(path), chromedp.UserDataDir(profile), chromedp.NoInheritEnv, chromedp.ModifyCmdFunc(process.Group), chromedp.Env(b.env...),
		chromedp.Env("TMPDIR="+profile, "XDG_CONFIG_HOME="+profile, "XDG_CACHE_HOME="+profile, "XDG_DATA_HOME="+profile),
		// Only the tab has a proxy. Whatever else Chromium tries finds no host.
		chromedp.Flag("proxy-server", "direct://"),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("webrtc-ip-handling-policy", "disable_non_proxied_udp"),
		chromedp.Flag("allow-insecure-localhost", true),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("block-new-web-contents", true),
		chromedp.Flag("disable-features", "Translate,AutofillServerCommunication,OptimizationHints,MediaRouter,"+
			"HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,WebRtcHideLocalIpsWithMdns,BackForwardCache"),
	})
}

// newProfile makes the folder for all that Chromium writes.
func newProfile() (string, error) {
	parent := os.TempDir()
	if len(parent) > maxTempPath {
		parent = "/tmp"
	}
	dir, err := os.MkdirTemp(parent, "pincer-")
	if err != nil {
		return "", err
	}
	if err = os.Mkdir(filepath.Join(dir, "Default"), 0o700); err == nil {
		err = os.WriteFile(filepath.Join(dir, "Default", "Preferences"), []byte(preferences), 0o600)
	}
	if err != nil {
		os.RemoveAll(dir)
		return "", err
	}
	return dir, nil
}

func (b *Browser) launch(ctx context.Context) (*tab, error) {
	path, err := find(b.program)
	if err != nil {
		return nil, err
	}
	t := &tab{journal: newJournal()}
	if t.gate, err = openGate(b.network, b.loopback(), t.journal); err != nil {
		return nil, err
	}
	profile, err := newProfile()
	if err != nil {
		t.gate.close()
		return nil, fmt.Errorf("cannot make the browser's profile: %w", err)
	}
	life, end := context.WithCancel(b.life)
	allocator, wait := chromedp.NewExecAllocator(life, b.options(path, profile)...)
	t.close = func() {
		end()
		wait()
		t.gate.close()
		os.RemoveAll(profile)
	}
	ctx, cancel := context.WithTimeout(ctx, launchTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, end)()
	if err := t.start(allocator, end); err != nil {
		t.close()
		return nil, fmt.Errorf("%s did not start: %w", path, err)
	}
	return t, nil
}

// start opens the tab in a context of its own, whose only way out is the gate.
// The tab and Chromium end with allocator.
func (t *tab) start(allocator context.Context, end func()) error {
	root, _ := chromedp.NewContext(allocator, chromedp.WithLogf(func(string, ...any) {}))
	if err := chromedp.Do(root); err != nil {
		return err
	}
	t.ctx, _ = chromedp.NewContext(root, chromedp.WithNewBrowserContext(func(p *target.CreateBrowserContextParams) {
		p.ProxyServer, p.ProxyBypassList = t.gate.address, "<-loopback>"
	}))
	if err := chromedp.Do(t.ctx, chromedp.EmulateViewport(width, height)); err != nil {
		return err
	}
	_, err := chromedp.CallBrowser(t.ctx, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{
		Behavior: cdpbrowser.SetDownloadBehaviorBehaviorDeny, BrowserContextID: chromedp.FromContext(t.ctx).BrowserContextID,
	})
	if err != nil {
		return err
	}
	if err := t.gate.signIn(t.ctx); err != nil {
		return err
	}
	return t.journal.follow(t.ctx, end)
}
