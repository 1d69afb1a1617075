package model

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pincer/agent/event"
	"pincer/internal/testkit"
)

const testKey = "sk-quince-secret"

// server plays its answers to model requests in order, repeating the last.
type server struct {
	*httptest.Server
	t           testing.TB
	connections atomic.Int32

	mu      sync.Mutex
	answers []http.HandlerFunc
	pages   map[string]http.HandlerFunc
	bodies  []string
	paths   []string
}

func serve(t testing.TB, answers ...http.HandlerFunc) *server {
	s := &server{t: t, answers: answers, pages: map[string]http.HandlerFunc{}}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.route(r)(w, r)
	}))
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.connections.Add(1)
		}
	}
	s.Start()
	t.Cleanup(s.Close)
	return s
}

func (s *server) route(r *http.Request) http.HandlerFunc {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(strings.NewReader(string(body)))
	s.mu.Lock()
	defer s.mu.Unlock()
	if page := s.pages[r.URL.Path]; page != nil {
		return page
	}
	if r.URL.Path != "/v1/chat/completions" && r.URL.Path != "/v1/responses" {
		return http.NotFound
	}
	s.bodies, s.paths = append(s.bodies, string(body)), append(s.paths, r.URL.RequestURI())
	return s.answers[min(len(s.bodies), len(s.answers))-1]
}

func (s *server) page(path string, answer http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pages[path] = answer
}

// sent returns the bodies of the model requests so far.
func (s *server) sent() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.bodies
}

func (s *server) last() string { return s.sent()[len(s.sent())-1] }

func (s *server) endpoint() Endpoint {
	return Endpoint{BaseURL: s.URL + "/v1", Key: testKey, Model: "m", Temperature: 0.2}
}

func (s *server) client() *Client { return hasty(s.endpoint()) }

func hasty(e Endpoint) *Client {
	c := New(e)
	c.pause = time.Millisecond
	// A busy machine is no silent server.
	c.surveyWithin, c.timeouts.connect, c.timeouts.linger = testkit.Patience, testkit.Patience, testkit.Patience
	return c
}

func raw(body string) http.HandlerFunc { return status(http.StatusOK, body) }

func status(code int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		w.WriteHeader(code)
		fmt.Fprint(w, body)
	}
}

func refuse(code int, message string) http.HandlerFunc {
	return status(code, fmt.Sprintf(`{"error":{"message":%q}}`, message))
}

// hang sends the start of a stream, and then nothing.
func hang(start string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, start)
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}
}

func data(objects ...string) string {
	return "data: " + strings.Join(objects, "\n\ndata: ") + "\n\n"
}

func delta(members string) string {
	return data(`{"choices":[{"delta":{` + members + `},"finish_reason":null}]}`)
}

func finish(reason string) string {
	return data(`{"choices":[{"delta":{},"finish_reason":"` + reason + `"}]}`)
}

const done = "data: [DONE]\n\n"

func words(text string) string {
	quoted, _ := json.Marshal(text)
	return delta(`"content":` + string(quoted))
}

func say(text string) http.HandlerFunc { return raw(words(text) + finish("stop") + done) }

func pieces(calls ...string) (stream string) {
	for _, call := range calls {
		stream += delta(`"tool_calls":[` + call + `]`)
	}
	return stream
}

const listCall = `{"index":0,"id":"a","function":{"name":"ls","arguments":"{}"}}`

func task(more ...Message) Request {
	schema := json.RawMessage(`{"type":"object"}`)
	return Request{
		System: "Be brief.", Messages: append([]Message{{Text: "Do it."}}, more...), CacheKey: "session",
		Tools: []event.ToolSpec{{Name: "ls", Description: "Lists.", Schema: schema}, {Name: "read", Schema: schema}},
	}
}

// answered is a reply followed by a result for each of its calls.
func answered(reply event.Reply) []Message {
	messages := []Message{{Reply: &reply}}
	for i := range reply.Calls {
		messages = append(messages, Message{Answers: &reply.Calls[i], Text: "result"})
	}
	return messages
}

// heard records what an Observer hears.
type heard struct {
	text, thinking string
	retries        []string
	waits          []time.Duration
}

func (h *heard) observer() Observer {
	return Observer{
		Text:     func(delta string) { h.text += delta },
		Thinking: func(delta string) { h.thinking += delta },
		Retry: func(why string, wait time.Duration) {
			*h = heard{retries: append(h.retries, why), waits: append(h.waits, wait)}
		},
	}
}

func mustStream(t testing.TB, c *Client, req Request) event.Reply {
	t.Helper()
	var h heard
	reply, err := c.Stream(t.Context(), req, h.observer())
	if err != nil {
		t.Fatal(err)
	}
	if h.text != reply.Text {
		t.Fatalf("streamed %q, but the text is %q", h.text, reply.Text)
	}
	return reply
}

func mustFail(t *testing.T, c *Client, req Request) error {
	t.Helper()
	reply, err := c.Stream(t.Context(), req, Observer{})
	if err == nil {
		t.Fatalf("no error, and the reply is %+v", reply)
	}
	return err
}

func mustBody(t *testing.T, c *Client, req Request) string {
	t.Helper()
	body, err := c.Body(req)
	if err != nil || !json.Valid(body) {
		t.Fatalf("%v in %s", err, body)
	}
	return string(body)
}

// runnable lists the calls that may run.
func runnable(reply event.Reply) string {
	var calls []string
	for _, call := range reply.Calls {
		if call.Fault == "" {
			calls = append(calls, call.Name+string(call.Args))
		}
	}
	return strings.Join(calls, " ")
}

func lacks(t *testing.T, text string, fragments ...string) {
	t.Helper()
	for _, fragment := range fragments {
		if strings.Contains(text, fragment) {
			t.Errorf("%s should not be in %s", fragment, text)
		}
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
