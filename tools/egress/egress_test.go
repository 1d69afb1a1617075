package egress

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"pincer/agent/event"
)

func TestAHostHasOneSpelling(t *testing.T) {
	for text, want := range map[string]string{
		"https://Docs.Example.test./a":   "docs.example.test:443",
		"example.test/a?u=http://b":      "example.test:443",
		"HTTP://example.test:0080":       "example.test:80",
		"http://a.test@example.test":     "example.test:80",
		"http://ｅｘａｍｐｌｅ。test":            "example.test:80",
		"https://bücher.test":            "xn--bcher-kva.test:443",
		"localhost:3000":                 "localhost:3000 private",
		"app.localhost":                  "app.localhost:80 private",
		"http://[::ffff:127.0.0.1]:8080": "127.0.0.1:8080 private",
		"http://[0::1]":                  "[::1]:80 private",
		"http://2130706433":              "refused",
		"http://0x7f.1":                  "refused",
		"http://127.1":                   "refused",
		"http://*.test":                  "refused",
		"http://example.test:99999":      "refused",
		"file:///etc/hostname":           "refused",
		"javascript:alert(1)":            "refused",
		"/docs/index.html":               "refused",
		"":                               "refused",
	} {
		got := "refused"
		if u, err := Parse(text); err == nil {
			effect := Effect(u, false)
			if got = effect.Host; effect.Private {
				got += " private"
			}
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestPrivateAddresses(t *testing.T) {
	for want, list := range map[bool]string{
		true:  "127.0.0.2 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 :: ::1 fd00::1 fe80::1%eth0 ::ffff:10.0.0.1 64:ff9b::a00:1",
		false: "203.0.113.7 172.32.0.1 100.128.0.1 2001:db8::1 64:ff9b::cb00:7107",
	} {
		for text := range strings.FieldsSeq(list) {
			if private(netip.MustParseAddr(text)) != want {
				t.Errorf("private(%s) is not %v", text, want)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("https://user@Example.test.:08/a?b#c")
	f.Add("[::ffff:1.2.3.4]:1")
	f.Fuzz(func(t *testing.T, text string) {
		u, err := Parse(text)
		if err != nil {
			return
		}
		// What is requested must be what was judged.
		again, err := Parse(u.String())
		if err != nil || Effect(again, false) != Effect(u, false) {
			t.Errorf("%q became %q, then %v, %v", text, u, again, err)
		}
	})
}

func TestTunnelsThroughAProxy(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != "Basic bWU6cHc=" {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		conn, buffered, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n")
		line, _ := buffered.ReadString('\n')
		fmt.Fprint(conn, r.Method+" "+r.Host+" "+line)
	}))
	defer proxy.Close()
	tunnel := func(user *url.Userinfo) (net.Conn, error) {
		network := Network{
			Lookup: func(context.Context, string, string) ([]netip.Addr, error) { return nil, errors.New("no DNS here") },
			Proxy:  http.ProxyURL(&url.URL{Scheme: "http", Host: proxy.Listener.Addr().String(), User: user}),
		}
		route, err := network.Route(t.Context(), &url.URL{Scheme: "https", Host: "far.test"}, false, func(context.Context, event.Effect) error { return errors.New("asked") })
		if err != nil {
			t.Fatal(err)
		}
		return route.Tunnel(t.Context(), "far.test:443")
	}
	if _, err := tunnel(nil); err == nil || !strings.Contains(err.Error(), "407") {
		t.Errorf("without a password: %v", err)
	}
	conn, err := tunnel(url.UserPassword("me", "pw"))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprint(conn, "hello\n")
	if got, _ := io.ReadAll(conn); string(got) != "CONNECT far.test:443 hello\n" {
		t.Errorf("got %q", got)
	}
}
