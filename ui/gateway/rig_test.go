package gateway

import (
	"cmp"
	"context"
	"io"
	"iter"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"pincer/agent/event"
	transcript "pincer/agent/session"
)

const token = "a-token-for-the-tests"

// echoHost keeps real transcripts. Its agent records each prompt as a whole turn.
type echoHost struct {
	store transcript.Store
	logs  sync.Map
}

func (h *echoHost) Open(_ context.Context, request event.Open) (_ event.Client, err error) {
	var log *transcript.Log
	if request.ID == "" {
		log = h.store.Create(request.Dir)
	} else if log, err = h.store.Open(request.ID); err != nil {
		return nil, err
	}
	h.logs.Store(log.Info().ID, log)
	return echoClient{log}, nil
}

func (h *echoHost) Sessions(_ context.Context, dir string) ([]event.Summary, error) {
	return h.store.List(dir)
}

func (h *echoHost) log(id string) *transcript.Log {
	log, _ := h.logs.Load(id)
	return log.(*transcript.Log)
}

type echoClient struct{ *transcript.Log }

func (c echoClient) ID() string { return c.Info().ID }

func (c echoClient) Send(_ context.Context, command event.Command) error {
	if command.Type != event.Prompt {
		return event.ErrBusy
	}
	c.Append(event.Event{Type: event.TurnStarted})
	c.Append(event.Event{Type: event.UserMessage, Text: command.Text})
	c.Append(event.Event{Type: event.TurnEnded})
	return nil
}

func (c echoClient) Events(ctx context.Context, after int64) iter.Seq2[[]event.Event, error] {
	return c.Follow(ctx, after)
}

func (echoClient) Query(_ context.Context, query event.Query) (event.Report, error) {
	return event.Report{Text: query.Text}, nil
}

func (h *echoHost) prompts(id string) string {
	var texts []string
	for _, e := range h.log(id).Events() {
		if e.Type == event.UserMessage {
			texts = append(texts, e.Text)
		}
	}
	return strings.Join(texts, ",")
}

// rig is a gateway on a socket and on a loopback port.
type rig struct {
	*testing.T
	host        *echoHost
	options     Options
	socket, tcp string
	stop        func()
}

func newRig(t *testing.T, options Options) *rig {
	r := &rig{T: t, host: &echoHost{store: transcript.Store{Root: t.TempDir()}}, options: options}
	if r.options.Dir == "" {
		r.options.Dir = filepath.Join(t.TempDir(), "gateway")
	}
	r.options.TCP, r.options.Token = "0", token
	r.options.MaxSessions = cmp.Or(options.MaxSessions, DefaultMaxSessions)
	r.start()
	return r
}

func (r *rig) start() {
	ctx, cancel := context.WithCancel(context.Background())
	ready, ended := make(chan []string), make(chan error, 1)
	r.options.Ready = func(addresses []string) { ready <- addresses }
	go func() { ended <- Serve(ctx, r.host, r.options) }()
	r.stop = sync.OnceFunc(func() { cancel(); r.must(<-ended) })
	select {
	case addresses := <-ready:
		r.socket, r.tcp = addresses[0], addresses[1]
		r.Cleanup(r.stop)
	case err := <-ended:
		r.Fatal(err)
	}
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) dial(address string) event.Host {
	r.Helper()
	host, err := Dial(address, token)
	r.must(err)
	return host
}

func (r *rig) open(address string, request event.Open) event.Client {
	r.Helper()
	client, err := r.dial(address).Open(r.Context(), request)
	r.must(err)
	r.Cleanup(func() { client.Close() })
	return client
}

func (r *rig) say(client event.Client, text string) {
	r.Helper()
	r.must(client.Send(r.Context(), event.Command{Type: event.Prompt, Text: text}))
}

// request goes over TCP with the token, unless a header replaces it.
func (r *rig) request(method, path, body string, headers ...string) *http.Response {
	r.Helper()
	request, err := http.NewRequestWithContext(r.Context(), method, "http://"+r.tcp+sessionsPath+path, strings.NewReader(body))
	r.must(err)
	request.Close = true
	request.Header.Set("Authorization", "Bearer "+token)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	response, err := http.DefaultClient.Do(request)
	r.must(err)
	r.Cleanup(func() { response.Body.Close() })
	return response
}

func (r *rig) expect(status int, text string, response *http.Response) {
	r.Helper()
	body, _ := io.ReadAll(response.Body)
	if response.StatusCode != status || !strings.Contains(string(body), text) {
		r.Errorf("got %d %s, want %d with %q", response.StatusCode, body, status, text)
	}
}

// reader takes a client's events one at a time.
type reader struct {
	*rig
	next func() (event.Event, bool)
	seen []event.Event
}

func (r *rig) read(client event.Client, after int64) *reader {
	next, stop := iter.Pull(func(yield func(event.Event) bool) {
		for batch, err := range client.Events(r.Context(), after) {
			r.must(err)
			for _, e := range batch {
				if !yield(e) {
					return
				}
			}
		}
	})
	r.Cleanup(stop)
	return &reader{rig: r, next: next}
}

func (r *reader) until(kind event.Type) event.Event {
	r.Helper()
	for {
		e, ok := r.next()
		if !ok {
			r.Fatalf("the events ended before %s: %v", kind, r.seen)
		}
		if r.seen = append(r.seen, e); e.Type == kind {
			return e
		}
	}
}

func (r *reader) expectWhole(last int64) {
	r.Helper()
	var at int64
	for _, e := range r.seen {
		if e.Seq > 0 {
			if at++; e.Seq != at {
				r.Fatalf("event %d came in place %d", e.Seq, at)
			}
		}
	}
	if at != last {
		r.Fatalf("saw %d events, want %d", at, last)
	}
}

// relay stands between a client and the gateway, and loses connections.
type relay struct {
	address string
	// budget says how many bytes of the gateway's answer the next connection carries.
	budget atomic.Pointer[func() int64]
	open   sync.Map
}

func (r *rig) relay() *relay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	r.must(err)
	p := &relay{address: listener.Addr().String()}
	p.budget.Store(new(func() int64 { return 1 << 40 }))
	r.Cleanup(func() { listener.Close(); p.cut() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			p.open.Store(near, true)
			go p.carry(near, r.tcp, (*p.budget.Load())())
		}
	}()
	return p
}

func (*relay) carry(near net.Conn, to string, budget int64) {
	defer near.Close()
	far, err := net.Dial("tcp", to)
	if err != nil {
		return
	}
	defer far.Close()
	go func() { _, _ = io.Copy(far, near); far.Close() }()
	_, _ = io.CopyN(near, far, budget)
}

func (p *relay) cut() {
	for conn := range p.open.Range {
		conn.(net.Conn).Close()
	}
}
