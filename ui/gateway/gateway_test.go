package gateway

import (
	"bufio"
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"pincer/agent/event"
	transcript "pincer/agent/session"
)

func TestTheSocketIsPrivateAtAnyDepth(t *testing.T) {
	for _, folder := range []string{"g", strings.Repeat("deep/", 40)} {
		r := newRig(t, Options{Dir: filepath.Join(t.TempDir(), folder)})
		for path, want := range map[string]os.FileMode{r.options.Dir: 0o700, Socket(r.options.Dir): 0o600} {
			if info, err := os.Lstat(path); err != nil || info.Mode().Perm() != want {
				t.Errorf("%s: %v, %v; want mode %o", path, info, err, want)
			}
		}
		host, _ := Dial(r.socket, "")
		_, err := host.Sessions(t.Context(), "")
		r.must(err)
		r.stop()
		if _, err := os.Lstat(r.socket); err == nil {
			t.Error("the socket outlived the gateway")
		}
	}
}

func TestOneGatewayToAFolder(t *testing.T) {
	dir := t.TempDir()
	stale, err := listenUnix(Socket(dir))
	if err != nil {
		t.Fatal(err)
	}
	stale.Close()
	r := newRig(t, Options{Dir: dir})
	if err := Serve(t.Context(), r.host, r.options); err == nil || !strings.Contains(err.Error(), "already listening") {
		t.Fatalf("a second gateway: %v", err)
	}
	r.open(r.socket, event.Open{})
}

func TestTCPIsOnLoopbackAndNeedsAToken(t *testing.T) {
	r := newRig(t, Options{})
	if host, _, _ := net.SplitHostPort(r.tcp); host != "127.0.0.1" {
		t.Errorf("listening on %s", r.tcp)
	}
	for _, header := range []string{"Authorization: ", "Authorization: Bearer ", "Authorization: Bearer wrong", "Authorization: Basic " + token} {
		r.expect(http.StatusUnauthorized, `"token"`, r.request("GET", "", "", header))
	}
	r.expect(http.StatusOK, "[]", r.request("GET", "", ""))
	for want, options := range map[string]Options{
		"needs a token":     {TCP: "0"},
		"PORT or HOST:PORT": {TCP: "localhost", Token: token},
	} {
		options.Dir, options.MaxSessions = t.TempDir(), 1
		if err := Serve(t.Context(), r.host, options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestWebPagesAreRefused(t *testing.T) {
	r := newRig(t, Options{})
	for _, header := range []string{"Origin: https://example.com", "Origin: null", "Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site"} {
		r.expect(http.StatusForbidden, `"origin"`, r.request("GET", "", "", header))
		r.expect(http.StatusForbidden, `"origin"`, r.request("POST", "", "{}", header))
	}
}

func TestBadRequestsNameTheirFault(t *testing.T) {
	r := newRig(t, Options{})
	client := r.open(r.socket, event.Open{})
	id := "/" + client.ID()
	r.expect(400, "txet", r.request("POST", id+"/commands", `{"type":"prompt","txet":"hi"}`))
	r.expect(400, "one JSON object", r.request("POST", id+"/commands", ""))
	r.expect(400, "more after", r.request("POST", id+"/commands", `{"type":"prompt"}{}`))
	r.expect(400, "absolute", r.request("POST", "", `{"dir":"project"}`))
	r.expect(400, "Servers", r.request("POST", "", `{"Servers":[{"Command":"true"}]}`))
	r.expect(400, "event's number", r.request("GET", id+"/events?after=-1", ""))
	r.expect(404, "no_session", r.request("GET", "/..%2Fnone/events", ""))
	if err := client.Send(t.Context(), event.Command{Type: event.Prompt, Text: strings.Repeat("x", maxBody)}); !errors.Is(err, errTooLarge) {
		t.Errorf("a huge prompt: %v", err)
	}
	r.expect(413, "32 MiB", r.request("POST", id+"/commands", strings.Repeat(" ", maxBody+1), "Expect: 100-continue"))
	if got := r.host.prompts(client.ID()); got != "" {
		t.Errorf("a bad request ran: %.20q", got)
	}
}

func TestAKeyRunsOnceEvenAcrossARestart(t *testing.T) {
	r := newRig(t, Options{})
	id := r.open(r.socket, event.Open{}).ID()
	send := func(body, key string) *http.Response {
		return r.request("POST", "/"+id+"/commands", body, keyHeader+": "+key)
	}
	const hello = `{"type":"prompt","text":"hello"}`
	r.expect(409, "busy", send(`{"type":"undo"}`, "a"))
	var senders sync.WaitGroup
	for range 8 {
		senders.Go(func() { r.expect(200, "{}", send(hello, "a")) })
	}
	senders.Wait()
	r.stop()
	r.start()
	r.expect(200, "{}", send(hello, "a"))
	r.expect(422, "key_used", send(`{"type":"prompt","text":"other"}`, "a"))
	r.expect(200, "{}", send(hello, "b"))
	if got := r.host.prompts(id); got != "hello,hello" {
		t.Errorf("ran %q", got)
	}
}

func TestOldKeysAreForgotten(t *testing.T) {
	k, _ := openKeys(t.TempDir())
	runs := 0
	run := func() ([]byte, error) { runs++; return nil, nil }
	_, _ = k.once("key", nil, run)
	entries, _ := os.ReadDir(k.dir)
	if err := os.Chtimes(filepath.Join(k.dir, entries[0].Name()), time.Time{}, time.Now().Add(-keyLife-time.Hour)); err != nil {
		t.Fatal(err)
	}
	k, _ = openKeys(k.dir)
	if _, _ = k.once("key", nil, run); runs != 2 {
		t.Errorf("ran %d times", runs)
	}
}

func TestEventsResumeFromTheStandardHeader(t *testing.T) {
	r := newRig(t, Options{})
	client := r.open(r.socket, event.Open{})
	r.say(client, "two\nlines")
	lines := bufio.NewReader(r.request("GET", "/"+client.ID()+"/events?after=0", "", "Last-Event-ID: 2").Body)
	for _, want := range []string{"id: 3\n", `data: {"seq":3,"type":"user_message"`, "\n", "id: 4\n"} {
		if line, _ := lines.ReadString('\n'); !strings.HasPrefix(line, want) {
			t.Fatalf("got %q, want %q", line, want)
		}
	}
}

func TestAFullGatewayRefusesUntilASessionCloses(t *testing.T) {
	r := newRig(t, Options{MaxSessions: 1})
	first := r.open(r.socket, event.Open{})
	r.say(first, "kept")
	events := r.read(first, 0)
	events.until(event.TurnEnded)
	r.expect(429, "--max-sessions", r.request("POST", "", "{}"))
	r.expect(200, "{}", r.request("DELETE", "/"+first.ID(), ""))
	if e, more := events.next(); more {
		t.Errorf("a closed session gave %v", e)
	}
	r.expect(200, "{}", r.request("DELETE", "/"+first.ID(), ""))
	r.expect(404, "no_session", r.request("DELETE", "/..%2Flock", ""))
	r.expect(200, first.ID(), r.request("GET", "", ""))
	r.expect(200, `"id"`, r.request("POST", "", "{}"))
}

func TestOnlyASessionAtRestIsEvicted(t *testing.T) {
	p := newPool(&echoHost{store: transcript.Store{Root: t.TempDir()}}, t.TempDir(), 1)
	p.rest = 0
	defer p.stop() //nolint:errcheck // nothing is written
	id, _ := p.open(t.Context(), event.Open{})
	expectFull := func(why string) {
		if _, err := p.open(t.Context(), event.Open{}); !errors.Is(err, errFull) {
			t.Fatalf("%s: %v", why, err)
		}
	}
	_ = p.use(t.Context(), id, func(event.Client) error { expectFull("in use"); return nil })
	for _, change := range [][2]event.Event{
		{{Type: event.TurnStarted}, {Type: event.TurnEnded}},
		{{Type: event.PanelChanged, Target: "jobs", Blocks: []event.Block{{}}}, {Type: event.PanelChanged, Target: "jobs"}},
	} {
		p.note(p.sessions[id], change[0])
		p.note(p.sessions[id], event.Event{Type: event.TurnEnded, Parent: "a sub-agent"})
		expectFull(string(change[0].Type))
		p.note(p.sessions[id], change[1])
	}
	if _, err := p.open(t.Context(), event.Open{}); err != nil || p.held(id) != "" {
		t.Fatalf("a resting session was not put away: %v", err)
	}
}
