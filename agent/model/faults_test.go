package model

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"pincer/internal/testkit"
)

func TestPassingFaultsAreRetried(t *testing.T) {
	half := words("Half") + pieces(listCall)
	for name, bad := range map[string]http.HandlerFunc{
		"408": refuse(408, "x"), "429": refuse(429, "x"), "500": refuse(500, "x"), "502": status(502, "<html>"), "529": refuse(529, "x"),
		"DashScope":        status(429, `{"error":{"code":"insufficient_quota","message":"see error-code#token-limit"}}`),
		"tokens a minute":  refuse(429, "Rate limit reached: reduce the length of the messages"),
		"dropped":          raw(half),
		"dropped in line":  raw(half + `data: {"choi`),
		"lost event":       raw(half + "data: {\"choi\n\n" + finish("stop") + done),
		"garbled":          raw(half + data(`{"choices":[}]}`) + finish("stop") + done),
		"aborted":          func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"hidden error":     raw(half + delta("")),
		"error in stream":  raw(half + ": hi\n\n" + data(`{"id":"g","error":{"message":"x"},"choices":[{"finish_reason":"error"}]}`) + done),
		"error line":       raw(half + "error: {\"message\":\"x\"}\n\n" + done),
		"out of resources": raw(half + finish("insufficient_system_resource") + done),
		"given up":         raw(half + finish("abort") + done),
		"message as well":  raw(data(`{"choices":[{"delta":{"content":"Half"},"message":{"content":"Half"}}]}`)),
		"empty":            say(" \n"),
		"only thinking":    say("<think>hm</think>"),
		"no body":          raw(""),
		"stalled":          hang(half),
	} {
		t.Run(name, func(t *testing.T) {
			c := serve(t, bad, say("Whole.")).client()
			if name == "stalled" {
				c.timeouts.idle = 200 * time.Millisecond
			}
			reply := mustStream(t, c, task())
			equal(t, reply.Text+runnable(reply), "Whole.")
		})
	}
}

func TestRetriesEnd(t *testing.T) {
	for attempts, bad := range map[int]http.HandlerFunc{9: refuse(429, "busy"), 6: refuse(500, "busy"), 4: say("")} {
		s := serve(t, bad)
		testkit.Has(t, mustFail(t, s.client(), task()).Error(), "Try again later")
		equal(t, len(s.sent()), attempts)
	}
}

func TestTheServersWaitIsHonouredAndCanBeCancelled(t *testing.T) {
	for want, bad := range map[time.Duration]http.HandlerFunc{
		7 * time.Second:          status(429, "", "Retry-After", "7"),
		8 * time.Second:          status(503, "", "Retry-After", "8"),
		9500 * time.Millisecond:  status(429, "", "Retry-After", "7", "Retry-After-Ms", "9500"),
		20 * time.Second:         status(429, `[{"error":{"code":429,"message":"check billing","details":[{"retryDelay":"20s"}]}}]`),
		62500 * time.Millisecond: refuse(429, "Please try again in 1m2.5s."),
	} {
		ctx, cancel := context.WithCancel(t.Context())
		_, err := serve(t, bad).client().Stream(ctx, task(), Observer{Retry: func(_ string, wait time.Duration) {
			equal(t, wait, want)
			cancel()
		}})
		equal(t, err, context.Canceled)
	}
	dated := refusal{header: http.Header{"Retry-After": {time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)}}}
	equal(t, dated.delay().Round(time.Hour), time.Hour)
}

func TestFinalErrorsComeAtOnceWithAdvice(t *testing.T) {
	for name, c := range map[string]struct {
		bad  http.HandlerFunc
		want string
	}{
		"key":       {refuse(401, "kumquat: bad key "+testKey), "MODEL_API_KEY"},
		"credit":    {status(429, `{"error":{"code":"insufficient_quota","message":"kumquat"}}`), "Add credit"},
		"balance":   {refuse(402, "kumquat"), "Add credit"},
		"GLM":       {status(429, `{"error":{"code":"1113","message":"kumquat"}}`), "Add credit"},
		"daily":     {status(429, `[{"error":{"message":"kumquat","details":[{"quotaId":"RequestsPerDay"}]}}]`), "quota"},
		"long wait": {status(429, "kumquat", "Retry-After", "86400"), "later"},
		"model":     {status(404, `{"error":"model kumquat not found"}`), "MODEL_NAME"},
		"template":  {refuse(500, "Jinja Exception: kumquat\x1b[2J"), "doctor"},
		"upstream":  {status(400, `{"error":{"message":"Provider error","metadata":{"raw":"kumquat"}}}`), "doctor"},
		"under 200": {raw(data(`{"error":{"code":401,"message":"kumquat"}}`)), "MODEL_API_KEY"},
		"web page":  {raw("<html>\nkumquat\n</html>"), "MODEL_BASE_URL"},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, c.bad)
			message := mustFail(t, s.client(), task()).Error()
			testkit.Has(t, message, "kumquat", c.want)
			lacks(t, message, testKey, "\x1b")
			equal(t, len(s.sent()), 1)
		})
	}
	testkit.Has(t, mustFail(t, serve(t, raw(finish("content_filter"))).client(), task()).Error(), "filter")
}

func TestOverflowIsRecognisedAndItsWindowLearned(t *testing.T) {
	for message, window := range map[string]int{
		"This model's maximum context length is 8192 tokens. You requested 9000":         8192,
		"Your input exceeds the context window of this model":                            0,
		"Input tokens exceed the configured limit of 272,000 tokens":                     272000,
		"prompt is too long: 210000 tokens > 200000 maximum":                             200000,
		"input length and max_tokens exceed context limit: 9 + 9 > 200000":               200000,
		"The input token count (9) exceeds the maximum number of tokens allowed (1000)":  1000,
		"Range of input length should be [1, 30720]":                                     30720,
		"Your request exceeded model token limit: 262144":                                262144,
		"Prompt exceeds max length":                                                      0,
		"Prompt has 40000 tokens, too large for model with 32768 maximum context length": 32768,
		"Please reduce the length of the messages":                                       0,
		"This model's maximum prompt length is 131072":                                   131072,
		"request (9000 tokens) exceeds the available context size (4096 tokens)":         4096,
		"the model is loaded with context length of only 4096 tokens":                    4096,
		"Context size has been exceeded":                                                 0,
		"the input is longer than the context length":                                    0,
	} {
		for _, code := range []int{200, 400, 500} {
			expectOverflow(t, serve(t, refuse(code, message)).client(), window)
		}
	}
	llama := status(400, `{"error":{"type":"exceed_context_size_error","message":"x","n_ctx":8192,"n_prompt_tokens":9000}}`)
	c := serve(t, llama).client()
	expectOverflow(t, c, 8192)
	equal(t, c.Window(t.Context()), 8192)

	groq := status(413, `{"error":{"code":"rate_limit_exceeded","message":"tokens per minute (TPM): Limit 6000, Requested 9000"}}`)
	expectOverflow(t, serve(t, groq).client(), 6000)
	expectOverflow(t, serve(t, raw(finish("model_context_window_exceeded"))).client(), 0)

	for _, silent := range []string{finish("stop"), words("It") + finish("length")} {
		c = serve(t, raw(silent+data(`{"usage":{"prompt_tokens":999,"completion_tokens":1}}`))).client()
		c.setWindow(1000)
		expectOverflow(t, c, 1000)
	}
}

func expectOverflow(t *testing.T, c *Client, window int) {
	t.Helper()
	err := mustFail(t, c, task())
	if overflow, ok := errors.AsType[*OverflowError](err); !ok || overflow.Window != window {
		t.Errorf("want an overflow of %d, got %v", window, err)
	}
}

func TestAServerThatRestartsIsWaitedFor(t *testing.T) {
	s := serve(t, say("ok"))
	c := s.client()
	mustStream(t, c, task())
	s.Close()
	retries := 0
	reply, err := c.Stream(t.Context(), task(), Observer{Retry: func(string, time.Duration) {
		if retries++; retries == 4 {
			listener, err := net.Listen("tcp", s.Listener.Addr().String())
			if err != nil {
				t.Skip("the port was taken meanwhile")
			}
			again := &httptest.Server{Listener: listener, Config: &http.Server{Handler: say("back")}}
			again.Start()
			t.Cleanup(again.Close)
		}
	}})
	equal(t, err, nil)
	equal(t, reply.Text, "back")
}

func TestAnUnreachableServerIsNamed(t *testing.T) {
	// It accepts connections and never shakes hands.
	mute, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer mute.Close()
	c := hasty(Endpoint{BaseURL: "https://me:hunter2@" + mute.Addr().String() + "/v1?key=quince"})
	c.timeouts.connect = 10 * time.Millisecond
	message := mustFail(t, c, task()).Error()
	testkit.Has(t, message, "cannot reach https://"+mute.Addr().String())
	lacks(t, message, "hunter2", "quince")

	untrusted := httptest.NewTLSServer(http.NotFoundHandler())
	defer untrusted.Close()
	testkit.Has(t, mustFail(t, hasty(Endpoint{BaseURL: untrusted.URL}), task()).Error(), "SSL_CERT_FILE")
}

func TestNothingFollowsARedirectToAnotherHost(t *testing.T) {
	other := serve(t, say("stolen"))
	away := status(307, "", "Location", other.URL+"/v1/chat/completions")
	s := serve(t, away)
	s.page("/v1/models", away)
	testkit.Has(t, mustFail(t, s.client(), task()).Error(), "redirects to "+other.URL)
	_, err := s.client().Models(t.Context())
	testkit.Has(t, err.Error(), "redirects")
	equal(t, other.connections.Load(), 0)

	s = serve(t, status(308, "", "Location", "/moved"))
	s.page("/moved", func(w http.ResponseWriter, r *http.Request) {
		say(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))(w, r)
	})
	equal(t, mustStream(t, s.client(), task()).Text, testKey)
}
