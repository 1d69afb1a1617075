package web

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"unicode/utf8"

	"pincer/agent/event"
	"pincer/tools"
	"pincer/tools/egress"
	"pincer/tools/tooltest"
)

// site is a server that every name resolves to.
type site struct {
	*httptest.Server
	hits, lookups atomic.Int32
	tool          tools.Tool
	asked         []event.Effect
	refuse        bool
	limit         int
}

func newSite(t *testing.T, handler http.HandlerFunc) *site {
	s := &site{limit: 32_000}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.hits.Add(1)
		handler(w, r)
	}))
	t.Cleanup(s.Close)
	s.tool = fetchTool(egress.Network{Proxy: http.ProxyURL(nil), Lookup: func(context.Context, string, string) ([]netip.Addr, error) {
		s.lookups.Add(1)
		return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
	}})
	return s
}

func (s *site) named(host string) string { return strings.Replace(s.URL, "127.0.0.1", host, 1) }

func (s *site) fetch(t *testing.T, args tooltest.Args) (tools.Result, error) {
	t.Helper()
	call, err := tooltest.Prepare(t, s.tool, args)
	if err != nil {
		return tools.Result{}, err
	}
	return call.Run(t.Context(), tools.Grant{Limit: s.limit, Permit: func(_ context.Context, effect event.Effect) error {
		if s.asked = append(s.asked, effect); s.refuse {
			return errors.New("denied by the test")
		}
		return nil
	}})
}

// check wants each part in the outcome, or not in it if it starts with "!".
func check(t *testing.T, result tools.Result, err error, parts ...string) {
	t.Helper()
	text := result.Text
	if err != nil {
		text = "error: " + err.Error()
	}
	for _, part := range parts {
		if want, absent := strings.CutPrefix(part, "!"); strings.Contains(text, want) == absent {
			t.Errorf("wanted %q in:\n%.600s", part, text)
		}
	}
}

func TestReadsEachKindOfBody(t *testing.T) {
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2))); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		kind, body string
		want       []string
	}{
		"page": {"text/html", `<title>Trees</title><base href="/docs/"><script>noise()</script><nav>Menu</nav><h1>Pruning</h1>
			<p>Cut <a href="when">in winter</a>.<img alt="saw" src="data:image/png;base64,AAAA"></p><pre><code class="language-go">a < b</code></pre>
			<table><tr><th>Tree<th>Month<tr><td>Pear<td>Jan</table>`,
			[]string{"200 OK", "Title: Trees\n\n# Pruning", "/docs/when)", "```go\na < b\n```", "| Pear | Jan |\n\nMenu", "saw", "!AAAA", "!noise"}},
		"meta charset":   {"text/html", "<meta charset=shift_jis><p>\x93\xfa\x96\x7b", []string{"日本"}},
		"header charset": {"text/plain; charset=ISO-8859-1", "caf\xe9", []string{"café"}},
		"no charset":     {"text/html", "<p>" + strings.Repeat("x ", 600) + "café 日本", []string{"café 日本"}},
		"meta latin":     {"text/html", "<meta charset=windows-1252><p>caf\xe9", []string{"café"}},
		"header latin":   {"text/html; charset=latin1", "<p>caf\xe9", []string{"café"}},
		"odd charset":    {"text/plain; charset=binary", "café", []string{"café"}},
		"marked UTF-16":  {"text/plain", "\xff\xfeo\x00k\x00", []string{"\n\nok"}},
		"json":           {"application/json", `{"a":"` + strings.Repeat("x", 2000) + `é<b>"}`, []string{`é<b>"}`}},
		"unlabelled":     {"application/octet-stream", "\ufeffpackage main", []string{"\n\npackage main"}},
		"scripts only":   {"text/html", "<script>render()</script>", []string{"Use browser"}},
		"deep":           {"text/html", strings.Repeat("<div>", 50_000), []string{"error", "raw gives the source"}},
		"spans":          {"text/html", "<table><tr><td colspan=90000 rowspan=90000>x", []string{"too large to convert"}},
		"quotes":         {"text/html", strings.Repeat("<blockquote>", 400) + strings.Repeat("<p>x", 9000), []string{"too large to convert"}},
		"long table":     {"text/html", "<table>" + strings.Repeat("<tr><td>x<td>y", 5000), []string{"| x | y |"}},
		"punctuation":    {"text/html", "<p>__init__ takes a <code>Vec&lt;T&gt;</code> &amp; [x]", []string{"__init__ takes a `Vec<T>` & [x]"}},
		"binary":         {"application/zip", "PK\x03\x04\x00\x00", []string{"6 bytes of application/zip"}},
		"image":          {"image/jpeg", picture.String(), []string{"attached"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", c.kind)
				fmt.Fprint(w, c.body)
			})
			result, err := s.fetch(t, tooltest.Args{"url": s.URL})
			check(t, result, err, c.want...)
			if name == "image" && result.Blocks[0].Image.Type != "image/png" {
				t.Errorf("the image is labelled %s", result.Blocks[0].Image.Type)
			}
		})
	}
}

func TestPartsFitTheLimitAndEachOther(t *testing.T) {
	whole := strings.Repeat("línea número uno\n", 500) + strings.Repeat("語", 3000)
	s := newSite(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, whole) })
	s.limit = 2000
	var joined string
	more := regexp.MustCompile(`\n\[\d+ more bytes; go on with offset=(\d+)\]$`)
	for offset := "0"; ; {
		result, err := s.fetch(t, tooltest.Args{"url": s.URL, "offset": offset})
		if err != nil || len(result.Text) > s.limit || !utf8.ValidString(result.Text) {
			t.Fatalf("at %s: %d bytes, %v", offset, len(result.Text), err)
		}
		_, part, _ := strings.Cut(result.Text, "\n\n")
		joined += more.ReplaceAllString(part, "")
		next := more.FindStringSubmatch(part)
		if next == nil {
			break
		}
		offset = next[1]
	}
	if joined != whole || s.hits.Load() != 1 {
		t.Errorf("got %d of %d bytes in %d requests", len(joined), len(whole), s.hits.Load())
	}
	result, err := s.fetch(t, tooltest.Args{"url": s.URL, "offset": 1 << 30})
	check(t, result, err, "outside the text")
}

func TestAnEndlessBodyIsCut(t *testing.T) {
	s := newSite(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		w.Header().Set("Content-Type", "text/plain")
		packed, chunk := gzip.NewWriter(w), strings.Repeat("x", 1<<20)
		for err := error(nil); err == nil; err = packed.Flush() {
			fmt.Fprint(packed, chunk)
		}
	})
	result, err := s.fetch(t, tooltest.Args{"url": s.URL, "headers": tooltest.Args{"accept-encoding": "br"}})
	check(t, result, err, "only the first 10 MB", "xxx")
}

func echo(w http.ResponseWriter, r *http.Request) {
	if to := r.URL.Query().Get("to"); to != "" {
		http.Redirect(w, r, to, http.StatusTemporaryRedirect)
		return
	}
	body, _ := io.ReadAll(r.Body)
	w.WriteHeader(http.StatusTeapot)
	fmt.Fprintln(w, r.Method, r.Host, string(body), r.Header)
}

func TestOtherMethods(t *testing.T) {
	s := newSite(t, echo)
	args := tooltest.Args{"url": s.URL, "method": "put", "body": `{"a":1}`, "headers": tooltest.Args{"x-key": "k"}}
	call, err := tooltest.Prepare(t, s.tool, args)
	if want := []event.Effect{{Kind: event.Network, Host: s.Listener.Addr().String(), Private: true, Mutates: true}}; err != nil || !slices.Equal(call.Effects, want) {
		t.Fatalf("got %v, %v", call.Effects, err)
	}
	check(t, tools.Result{Text: call.Preview[0].Text}, nil, "PUT "+s.URL, "X-Key: k", `{"a":1}`)
	result, err := s.fetch(t, args)
	check(t, result, err, "418", `PUT`, `{"a":1}`, "application/json", "X-Key:[k]")
	if !result.Failed || len(s.asked) > 0 {
		t.Errorf("failed: %v, asked: %v", result.Failed, s.asked)
	}
	for want, args := range map[string]tooltest.Args{
		"needs a method": {"body": "x"},
		"offset must be": {"method": "POST", "offset": 5},
		"Host header":    {"headers": tooltest.Args{"host": "other.test"}},
		"invalid header": {"headers": tooltest.Args{"a": "b\r\nc: d"}},
	} {
		args["url"] = s.URL
		result, err := s.fetch(t, args)
		check(t, result, err, "error", want)
	}
}

func TestANameThatResolvesPrivatelyIsJudgedAgain(t *testing.T) {
	s := newSite(t, echo)
	args := tooltest.Args{"url": s.named("inner.test") + "?to=/next"}
	call, err := tooltest.Prepare(t, s.tool, args)
	if err != nil || call.Effects[0].Private || s.lookups.Load() > 0 {
		t.Fatalf("preparing gave %v, %v after %d look-ups", call.Effects, err, s.lookups.Load())
	}
	s.refuse = true
	result, err := s.fetch(t, args)
	check(t, result, err, "inner.test resolves to the private address 127.0.0.1: denied")
	if s.hits.Load() > 0 {
		t.Error("the server was reached")
	}

	// One look-up serves both hops, so DNS cannot change its answer.
	s.refuse, s.asked = false, nil
	s.lookups.Store(0)
	result, err = s.fetch(t, args)
	check(t, result, err, "GET inner.test")
	if want := []event.Effect{{Kind: event.Network, Host: call.Effects[0].Host, Private: true}}; !slices.Equal(s.asked, want) || s.lookups.Load() != 1 {
		t.Errorf("asked %v after %d look-ups", s.asked, s.lookups.Load())
	}
}

func TestRedirects(t *testing.T) {
	s, other := newSite(t, echo), newSite(t, echo)
	to := func(target string) tooltest.Args {
		return tooltest.Args{
			"url": strings.Replace(s.URL, "://", "://me:pw@", 1) + "?token=quince&to=" + url.QueryEscape(target), "method": "POST", "body": "note",
			"headers": tooltest.Args{"Cookie": "quince", "X-Api-Key": "quince"},
		}
	}
	result, err := s.fetch(t, to("/here"))
	check(t, result, err, "X-Api-Key:[quince]", "Authorization", "!pw")

	result, err = s.fetch(t, to(other.URL))
	check(t, result, err, "POST", "note", "!quince", "!Authorization")
	if want := []event.Effect{{Kind: event.Network, Host: other.Listener.Addr().String(), Private: true, Mutates: true}}; !slices.Equal(s.asked, want) {
		t.Errorf("asked %v", s.asked)
	}

	s.refuse = true
	result, err = s.fetch(t, to(other.named("ELSE.test.")))
	check(t, result, err, "redirect to http://else.test:", "denied")
	if other.hits.Load() != 1 || s.lookups.Load() > 0 {
		t.Error("a refused host was looked up or reached")
	}
	result, err = s.fetch(t, to("file:///etc/hostname"))
	check(t, result, err, "only http and https")

	loop := newSite(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/", http.StatusFound) })
	result, err = loop.fetch(t, tooltest.Args{"url": loop.URL})
	check(t, result, err, "more than 10 times")
}

func TestUsesTheProxy(t *testing.T) {
	s := newSite(t, echo)
	s.tool = fetchTool(egress.Network{
		Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: s.Listener.Addr().String()}),
		Lookup: func(_ context.Context, _, host string) ([]netip.Addr, error) {
			if host == "inner.test" {
				return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
			}
			return nil, errors.New("no such host")
		},
	})
	s.refuse = true
	result, err := s.fetch(t, tooltest.Args{"url": "http://far.test"})
	check(t, result, err, "GET far.test")
	result, err = s.fetch(t, tooltest.Args{"url": "http://inner.test"})
	check(t, result, err, "private address")
}

func TestSearch(t *testing.T) {
	s := newSite(t, func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		switch {
		case query.Get("q") == "down":
			fmt.Fprint(w, `{"results": [], "unresponsive_engines": [["wiki", "timeout"]]}`)
		case query.Get("q") != "pears & quince":
			fmt.Fprint(w, `{"type": "search"}`)
		case r.URL.Path == "/sx/search" && query.Get("format") == "json":
			fmt.Fprint(w, `{"results": [{"title": "Pears", "url": "https://a.test/", "content": "Vec<T>\n grows"}]}`)
		case r.URL.Path == "/brave" && r.Header.Get("X-Subscription-Token") == "key":
			fmt.Fprint(w, `{"web": {"results": [{"title": "Quince", "url": "https://b.test/", "description": "It&#x27;s hard"}]}}`)
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	})
	for _, c := range [][5]string{
		{"SearXNG", "/sx/", "", "pears & quince", "1. Pears\nhttps://a.test/\nVec<T> grows"},
		{"searxng", "/sx/search", "", "pears & quince", "1. Pears"},
		{"searxng", "", "", "pears & quince", "search.formats"},
		{"searxng", "/sx", "", "down", "wiki timeout"},
		{"brave", "/brave", "key", "pears & quince", "1. Quince\nhttps://b.test/\nIt's hard"},
		{"brave", "/brave", "key", "nothing", "No results"},
		{"brave", "/brave", "old", "pears & quince", "API key may be wrong"},
		{"brave", "/brave", "", "x", "needs an API key"},
		{"bing", "", "", "x", "use searxng or brave"},
	} {
		var result tools.Result
		tool, err := Search(c[0], s.URL+c[1], c[2])
		if err == nil {
			result, err = tooltest.Run(t, tool, tooltest.Args{"query": c[3]})
		}
		check(t, result, err, c[4])
	}
}
