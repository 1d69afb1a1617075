package browser

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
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
func (b *Browser) options(path, scratch string) []chromedp.ExecAllocatorOption {
	return slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(path), chromedp.NoInheritEnv, chromedp.ModifyCmdFunc(process.Group), chromedp.Env(b.env...),
		chromedp.Env("TMPDIR="+scratch, "XDG_CONFIG_HOME="+scratch, "XDG_CACHE_HOME="+scratch, "XDG_DATA_HOME="+scratch),
		// Only the tab has a proxy. Whatever else Chromium tries finds no host.
		chromedp.Flag("proxy-server", "direct://"),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("webrtc-ip-handling-policy", "disable_non_proxied_udp"),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("block-new-web-contents", true),
		chromedp.Flag("disable-features", "Translate,AutofillServerCommunication,OptimizationHints,MediaRouter,"+
			"HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,WebRtcHideLocalIpsWithMdns,BackForwardCache"),
	})
}

// scratchDir makes the folder for all that Chromium writes beside its profile.
func scratchDir() (string, error) {
	parent := os.TempDir()
	if len(parent) > maxTempPath {
		parent = "/tmp"
	}
	return os.MkdirTemp(parent, "pincer-")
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
	scratch, err := scratchDir()
	if err != nil {
		t.gate.close()
		return nil, err
	}
	life, end := context.WithCancel(b.life)
	allocator, wait := chromedp.NewExecAllocator(life, b.options(path, scratch)...)
	t.close = func() {
		end()
		wait()
		t.gate.close()
		os.RemoveAll(scratch)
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
	return t.journal.follow(t.ctx, end)
}
