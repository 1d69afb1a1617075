package canvas

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"reflect"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/network"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"pincer/agent/event"
	"pincer/internal/testkit"
	"pincer/tools/tooltest"
)

func TestPanes(t *testing.T) {
	sales := []event.Bar{{Label: "north, east", Value: 12.5}, {Label: "south", Value: -3}}
	for _, c := range []struct {
		kind, content string
		want          []event.Block
	}{
		{"Markdown", "# Plan", []event.Block{{Kind: event.MarkdownBlock, Text: "# Plan"}}},
		{"table", "\ufeffname, age\r\n\"Li, Bo\",7\r\n", []event.Block{{Kind: event.TableBlock, Rows: [][]string{{"name", "age"}, {"Li, Bo", "7"}}}}},
		{"chart", "\"north, east\",12.5\nsouth,-3", []event.Block{{Kind: event.ChartBlock, Bars: sales}}},
		{"chart", "region,sales\n\"north, east\", 12.5\nsouth,-3\n", []event.Block{{Kind: event.ChartBlock, Bars: sales}}},
		{"clear", "", nil},
	} {
		result, err := tooltest.Run(t, New().Tool(), tooltest.Args{"kind": c.kind, "content": c.content})
		if err != nil || result.Panel != "canvas" || !reflect.DeepEqual(result.Blocks, c.want) {
			t.Errorf("%s %q: got %+v, %v", c.kind, c.content, result, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range [][3]string{
		{"pie", "x", "no kind"},
		{"markdown", " ", "empty"},
		{"markdown", strings.Repeat("x", maxContent+1), "512 KB"},
		{"table", "a,b\n1,2,3", "line 2"},
		{"table", "a;b\n1;2", "commas"},
		{"chart", "a,1\nb,NaN", "line 2"},
		{"chart", "a,$12\nb,3", "line 1"},
		{"chart", "a,1,2", "3 cells"},
		{"html", "<p>x</p><SCRIPT\n>1</script>", "<SCRIPT"},
		{"html", `<link/rel=preconnect href="//cdn.test">`, "<link"},
		{"svg", `<svg><foreignObject><iframe srcdoc="">`, "<iframe"},
		{"svg", `<svg><a><set attributeName="href" to="//cdn.test"/>`, "<set"},
		{"html", `<meta http-equiv=refresh content="0;/">`, "http-equiv"},
	} {
		_, err := tooltest.Run(t, New().Tool(), tooltest.Args{"kind": c[0], "content": c[1]})
		if err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s %.40q: got %v, want %q", c[0], c[1], err, c[2])
		}
	}
}

func publish(t *testing.T, c *Canvas, markup string) string {
	t.Helper()
	result, err := tooltest.Run(t, c.Tool(), tooltest.Args{"kind": "html", "content": markup, "title": "</script>"})
	if err != nil {
		t.Fatal(err)
	}
	return regexp.MustCompile(`http://127\.0\.0\.1:\S+`).FindString(result.Blocks[0].Text)
}

func TestPageNeedsItsToken(t *testing.T) {
	c := New()
	defer c.Close()
	address := publish(t, c, "<p>quince</p>")
	root := address[:strings.LastIndex(address[:len(address)-1], "/")]
	for path, want := range map[string]bool{address + "content": true, root + "/content": false, root + "//content": false, root + "/WRONG/content": false} {
		response, err := http.Get(path)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		response.Body.Close()
		if strings.Contains(string(body), "quince") != want {
			t.Errorf("%s gave %q", path, body)
		}
	}
	c.Close()
	if _, err := http.Get(address); err == nil {
		t.Error("the page is still served after Close")
	}
}

func TestPageIsLiveAndOffTheNetwork(t *testing.T) {
	var connections atomic.Int32
	other := httptest.NewUnstartedServer(http.NotFoundHandler())
	other.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	other.Start()
	defer other.Close()

	allocator, stop := chromedp.NewExecAllocator(t.Context(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testkit.Need(t, "chromium")),
		chromedp.Flag("disable-background-networking", false),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		// In one process, the tab reports the events of its frame too.
		chromedp.Flag("disable-features", "IsolateSandboxedIframes"))...)
	defer stop()
	tab, _ := chromedp.NewContext(allocator)
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	// shown waits until the frame has loaded the markup that change publishes.
	shown := func(change func()) string {
		ctx, cancel := context.WithCancel(tab)
		defer cancel()
		var request network.RequestID
		loaded := make(chan network.RequestID, 1)
		must(chromedp.Listen(ctx, func(ev any) {
			switch ev := ev.(type) {
			case *network.EventResponseReceived:
				if strings.HasSuffix(ev.Response.URL, "/content") {
					request = ev.RequestID
				}
			case *cdppage.EventFrameStoppedLoading:
				if request != "" && len(loaded) == 0 {
					loaded <- request
				}
			}
		}))
		change()
		body, err := chromedp.Call(tab, network.GetResponseBody, network.GetResponseBodyParams{RequestID: <-loaded})
		must(err)
		return string(body.Body)
	}
	must(chromedp.Do(tab))

	c := New()
	defer c.Close()
	address := publish(t, c, strings.ReplaceAll(`<style>@import "URL/css"; @font-face{font-family:f;src:url(URL/font)} body{font-family:f;background:url(URL/bg)}</style>
		<a href="URL/link" style="position:fixed;inset:0 50% 0 0">first</a>
		<form action="URL/form"><button style="position:fixed;inset:0 0 0 50%;width:50%">go</button></form>
		<img src="URL/img" onerror="location='URL/script'"><video src="URL/video" poster="URL/poster"></video>
		<svg><image href="URL/svg"/><use href="URL/use#a"/></svg>`, "URL", other.URL))
	if body := shown(func() { must(chromedp.Do(tab, chromedp.EmulateViewport(800, 600), chromedp.Navigate(address))) }); !strings.Contains(body, "first") {
		t.Errorf("the frame holds %q", body)
	}
	must(chromedp.Do(tab, chromedp.MouseClickXY(700, 300), chromedp.MouseClickXY(100, 300)))
	if body := shown(func() { publish(t, c, `<svg><text y="20">second</text></svg>`) }); !strings.Contains(body, "second") {
		t.Errorf("after an update the frame holds %q", body)
	}
	if title, err := chromedp.Run(tab, chromedp.Title()); title != "</script>" {
		t.Errorf("the title is %q, %v", title, err)
	}
	if n := connections.Load(); n > 0 {
		t.Errorf("the page made %d connections to another server", n)
	}
}
