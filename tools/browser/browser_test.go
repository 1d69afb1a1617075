package browser

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image/png"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"golang.org/x/net/websocket"

	"pincer/agent/event"
	"pincer/internal/testkit"
	"pincer/tools/egress"
	"pincer/tools/tooltest"
)

func TestChecksAnApp(t *testing.T) {
	pages := map[string]string{
		"/": `<title>Shop</title><h1>Basket</h1><script src="/app.js"></script><img alt="logo" src="/gone.png">
			<form onsubmit="out.textContent = [who.value, size.value, gift.checked, day.value].join('/'); return false">
			<label>Name <input id=who value=old></label><label>Day <input id=day type=date></label>
			<select id=size aria-label=Size><option>Small<option>Large</select><label><input id=gift type=checkbox>Gift</label>
			<button>Order</button></form><p id=out></p>
			<button disabled>Later</button><button onclick="if (confirm('Sure?')) out.textContent = 'emptied'">Empty</button>
			<p style="position:relative"><button>Under</button><span id=veil style="position:absolute;inset:0"></span></p>
			<iframe srcdoc="<button onclick='this.textContent=` + "`Framed!`" + `'>Framed</button>"></iframe>
			<a href="/next" target=_blank>Tab</a><div style="height:3000px"></div><a href="/next">Next</a>`,
		"/app.js":  "console.log('starting', {n: 1})\nmissing()",
		"/next":    "<h1>Thanks</h1>",
		"/all.zip": "PK",
		"/long":    strings.Repeat("<p>a line of many</p>", 3000) + "<p>the end</p>",
	}
	r := newRig(t, pages)
	r.refuses("no page is open", "snapshot")
	testkit.Has(r, r.do("open", "url", "localhost:3000"), "title: Shop", `heading "Basket"`,
		"ReferenceError: missing is not defined ("+app+"/app.js:2)", "404 (Not Found) ("+app+"/gone.png)")
	testkit.Has(r, r.do("type", "ref", r.ref("Name"), "text", "Zoë O'Neil"), "No new console or network errors")
	r.do("type", "ref", r.ref("Day"), "text", "2027-03-04")
	r.refuses("not a value of a date input", "type", "ref", r.ref("Day"), "text", "tomorrow")
	r.do("click", "ref", r.ref("Large"))
	testkit.Has(r, r.do("click", "ref", r.ref("Gift")), "checked")
	testkit.Has(r, r.do("press", "ref", r.ref("Name"), "text", "Enter"), "text: Zoë O'Neil/Large/true/2027-03-04")
	testkit.Has(r, r.do("click", "ref", r.ref("Empty")), `accepted the confirm "Sure?"`, "text: emptied")
	testkit.Has(r, r.do("click", "ref", r.ref("Framed")), `button "Framed!"`)
	testkit.Has(r, r.do("click", "ref", r.ref("Tab")), "blocked: a new tab for "+app+"/next")
	r.refuses("it is disabled", "click", "ref", r.ref("Later"))
	r.refuses(`covered by <span id="veil"`, "click", "ref", r.ref("Under"))
	r.refuses("takes no text", "type", "ref", r.ref("Order"), "text", "x")
	r.refuses("must name one key", "press", "text", "Any")
	order := r.ref("Order")
	testkit.Has(r, r.do("click", "ref", r.ref("Next")), "Page: "+app+"/next", `heading "Thanks"`)
	r.refuses("take a snapshot", "click", "ref", order)
	testkit.Has(r, r.do("console"), "log: starting {n: 1}", "ReferenceError")
	testkit.Has(r, r.do("open"), `heading "Thanks"`)
	testkit.Has(r, r.do("console"), "No console messages")

	shot, err := r.try(tooltest.Args{"action": "screenshot"})
	if err != nil {
		t.Fatal(err)
	}
	if size, err := png.DecodeConfig(bytes.NewReader(shot.Blocks[1].Image.Data)); err != nil || size.Width != width || size.Height != height {
		t.Errorf("screenshot: %+v, %v", size, err)
	}

	next := regexp.MustCompile(`offset=(\d+)`)
	for r.do("open", "url", app+"/long"); !strings.Contains(r.last, "the end"); {
		if len(r.last) > tooltest.Grant().Limit {
			t.Fatalf("a part has %d bytes", len(r.last))
		}
		r.do("snapshot", "offset", next.FindStringSubmatch(r.last)[1])
	}

	r.refuses("download", "open", "url", app+"/all.zip")
	r.refuses("only http and https", "open", "url", "file:///etc/hostname")
	r.refuses("connection refused", "open", "url", "http://localhost:4000")
	testkit.Has(r, r.do("open", "url", app+"/nothing"), "404")
	if len(r.asked) > 0 {
		t.Errorf("the app needs no approval, yet policy was asked about %v", r.asked)
	}
}

func TestOtherHostsGoThroughPolicy(t *testing.T) {
	var reached sync.Map
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host, _, _ := net.SplitHostPort(r.Host)
		reached.Store(host, true)
		if r.Header.Get("Upgrade") != "" {
			websocket.Handler(func(conn *websocket.Conn) { fmt.Fprint(conn, "socket works") }).ServeHTTP(w, r)
			return
		}
		serve(map[string]string{"/lib.js": "document.write('library works')", "/": "<button>Buy</button>"})(w, r)
	}))
	defer other.Close()
	at := func(host string) string { return strings.Replace(other.Listener.Addr().String(), "127.0.0.1", host, 1) }
	stun, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer stun.Close()
	var leaked atomic.Bool
	go func() {
		_, _, err := stun.ReadFrom(make([]byte, 1))
		leaked.Store(err == nil)
	}()
	secret := filepath.Join(t.TempDir(), "secret.txt")
	if err := os.WriteFile(secret, []byte("quince"), 0o600); err != nil {
		t.Fatal(err)
	}
	r := newRig(t, map[string]string{
		"/away": "->http://" + at("moved.test"),
		"/": fmt.Sprintf(`<body><script src="http://%[1]s/lib.js"></script><img src="http://%[2]s/a"><img src="https://%[2]s/b">
			<a href="file://%[4]s">File</a><iframe src="file://%[4]s"></iframe><form><input name=email><input type=password></form><script>
			const say = text => document.body.append(text, document.createElement("br"));
			new WebSocket("ws://%[1]s").onmessage = m => say(m.data);
			new WebSocket("ws://%[2]s").onerror = () => say("socket refused");
			fetch("http://%[1]s/lib.js", {method: "POST", mode: "no-cors"}).finally(() => say("posted"));
			const peer = new RTCPeerConnection({iceServers: [{urls: "stun:%[3]s"}]});
			peer.onicegatheringstatechange = () => say("gathering " + peer.iceGatheringState);
			peer.createDataChannel(""); peer.setLocalDescription();
			</script>`, at("cdn.test"), at("ads.test"), stun.LocalAddr(), secret),
	})
	r.allowed = []string{"cdn.test"}
	testkit.Has(r, r.do("open", "url", app), "library works", "not reached: "+at("ads.test")+": denied by the test")
	for _, want := range []string{"socket works", "socket refused", "posted", "gathering complete"} {
		r.until(want)
	}
	if text := r.do("click", "ref", r.ref("File")); strings.Contains(text, "quince") || leaked.Load() {
		t.Errorf("a file or a UDP packet (%v) got through:\n%s", leaked.Load(), text)
	}
	r.refuses("denied by the test", "open", "url", app+"/away")

	var asked []string
	for _, effect := range r.asked {
		host, _, _ := net.SplitHostPort(effect.Host)
		asked = append(asked, fmt.Sprint(host, " private=", effect.Private, " mutates=", effect.Mutates))
	}
	slices.Sort(asked)
	want := []string{
		"ads.test private=false mutates=false", "cdn.test private=false mutates=false", "cdn.test private=false mutates=true",
		"cdn.test private=true mutates=false", "cdn.test private=true mutates=true", "moved.test private=false mutates=false",
	}
	if !slices.Equal(asked, want) {
		t.Errorf("asked:\n%s", strings.Join(asked, "\n"))
	}
	reached.Range(func(host, _ any) bool {
		if host != "cdn.test" {
			t.Errorf("%s was reached", host)
		}
		return true
	})

	r.do("open", "url", "http://"+at("cdn.test"))
	call, err := tooltest.Prepare(t, r.browser.Tool(), tooltest.Args{"action": "click", "ref": r.ref("Buy")})
	if want := []event.Effect{{Kind: event.Network, Host: at("cdn.test"), Mutates: true}}; err != nil || !slices.Equal(call.Effects, want) || call.Target != `click button "Buy"` {
		t.Errorf("a click on another host's page: %q, %v, %v", call.Target, call.Effects, err)
	}
}

func TestCertificates(t *testing.T) {
	site := httptest.NewUnstartedServer(serve(map[string]string{"/": "<h1>Secure</h1>"}))
	site.Config.ErrorLog = log.New(io.Discard, "", 0)
	site.StartTLS()
	defer site.Close()
	r := newRig(t, nil)
	r.browser.loopback = func() egress.Dialer { return new(net.Dialer).DialContext }
	r.allowed = []string{"forged.test"}
	r.refuses("ERR_CERT", "open", "url", strings.Replace(site.URL, "127.0.0.1", "forged.test", 1))
	testkit.Has(r, r.do("open", "url", site.URL), "Secure")
	r.browser.Close()
	for _, effect := range r.asked {
		if !strings.HasPrefix(effect.Host, "forged.test:") {
			t.Errorf("Chromium itself asked for %s", effect.Host)
		}
	}
}

func TestTheMachinesOwnLoopbackIsJudged(t *testing.T) {
	for name, dial := range map[string]egress.Dialer{"no sandbox": nil, "a sandbox that shares it": new(net.Dialer).DialContext} {
		call, err := tooltest.Prepare(t, New("", nil, dial).Tool(), tooltest.Args{"action": "open", "url": app})
		if want := []event.Effect{{Kind: event.Network, Host: "localhost:3000", Private: true}}; err != nil || !slices.Equal(call.Effects, want) {
			t.Errorf("%s: got %v, %v", name, call.Effects, err)
		}
	}
}

func TestOnlyTheBrowserMayUseTheProxy(t *testing.T) {
	r := newRig(t, map[string]string{"/": "<p>private"})
	testkit.Has(r, r.do("open", "url", app), "private")
	for _, user := range []*url.Userinfo{nil, url.UserPassword(gateUser, "wrong")} {
		proxy := &url.URL{Scheme: "http", Host: r.browser.tab.Load().gate.address, User: user}
		client := http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(proxy), DisableKeepAlives: true}}
		response, err := client.Get(app)
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		testkit.Has(r, response.Status, "407")
		_, err = client.Get("https://localhost:3000")
		testkit.Has(r, fmt.Sprint(err), "Proxy Authentication Required")
	}
}

func TestSaysHowToGetABrowser(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := find(""); err == nil {
		t.Skip("a browser is installed outside the PATH")
	}
	_, err := tooltest.Run(t, New("", nil, nil).Tool(), tooltest.Args{"action": "open", "url": app})
	if err == nil || !strings.Contains(err.Error(), "apt install chromium") {
		t.Errorf("got %v", err)
	}
}

func TestRecoversAndLeavesNothingBehind(t *testing.T) {
	temp, err := os.MkdirTemp("", "b") // short, because Chromium keeps a socket in it
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(temp)
	t.TempDir() // the rig's folder belongs elsewhere
	t.Setenv("TMPDIR", temp)
	t.Setenv("HOME", temp)
	r := newRig(t, map[string]string{"/": "<h1>Fine</h1>", "/spin": "<script>const r = new XMLHttpRequest; r.open('GET', 'http://wait.test/', false); try { r.send() } finally { for (;;); }</script>"})

	// The user interrupts a page that never yields.
	call, err := tooltest.Prepare(t, r.browser.Tool(), tooltest.Args{"action": "open", "url": app + "/spin"})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	grant := tooltest.Grant()
	grant.Permit = func(context.Context, event.Effect) error { cancel(); return context.Canceled }
	if _, err := call.Run(ctx, grant); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	testkit.Has(r, r.do("open", "url", app), "Fine")

	tab := r.browser.tab.Load()
	if err := chromedp.FromContext(tab.ctx).Browser.Process().Kill(); err != nil {
		t.Fatal(err)
	}
	<-tab.ctx.Done()
	testkit.Has(r, r.do("open", "url", app), "Fine")

	r.browser.Close()
	if left, _ := filepath.Glob(temp + "/*"); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
