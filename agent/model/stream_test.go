package model

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"pincer/agent/event"
	"pincer/internal/testkit"
)

func TestCallsAreAssembledFromAnyDeltas(t *testing.T) {
	piece := func(head, name, args string) string {
		return fmt.Sprintf(`{%s"function":{"name":%q,"arguments":%q}}`, head, name, args)
	}
	const a, b, one, two = `"index":0,"id":"a",`, `"index":0,"id":"b",`, `ls{"p":1}`, `ls{"p":1} ls{"p":2}`
	for name, c := range map[string]struct{ stream, want string }{
		"no index":             {pieces(piece(`"id":"a",`, "ls", `{"p":1}`), piece(`"id":"b",`, "ls", `{"p":2}`)), two},
		"no index or id":       {pieces(piece("", "ls", `{"p":1}`), piece("", "ls", `{"p":2}`)), two},
		"all at index 0":       {pieces(piece(a, "ls", `{"p":1}`), piece(b, "ls", `{"p":`), piece(`"index":0,`, "", `2}`)), two},
		"one id for all":       {pieces(piece(a, "ls", `{"p":1}`), piece(a, "ls", `{"p":2}`)), two},
		"sloppy at index 0":    {pieces(piece(a, "ls", `{'p':1}`), piece(b, "ls", `{'p':2}`)), two},
		"interleaved":          {pieces(piece(a, "ls", `{"p":`), piece(`"index":1,`, "ls", `{"p":2}`), piece(`"index":0,`, "", `1}`)), two},
		"empty id and name":    {pieces(piece(a, "ls", `{"p":`), piece(`"index":0,"id":"",`, "", `1}`)), one},
		"fresh ids":            {pieces(piece(a, "ls", `{"p":`), piece(b, "", `1}`)), one},
		"fresh ids with names": {pieces(piece(a, "ls", `{"p":`), piece(b, "ls", `{}}`)), `ls{"p":{}}`},
		"name repeated":        {pieces(piece(a, "ls", ""), piece(a, "ls", `{"p":`), piece(a, "ls", `1}`)), one},
		"fresh id after none":  {pieces(piece(a, "ls", ""), piece(b, "ls", `{"p":1}`)), one},
		"another after none":   {pieces(piece(a, "pwd", ""), piece(b, "ls", `{"p":1}`)), "pwd{} " + one},
		"numeric ids":          {pieces(piece(`"id":0,`, "ls", `{"p":`), piece(`"id":null,`, "", `1}`), piece(`"id":1,`, "ls", `{"p":2}`)), two},
		"name split":           {pieces(piece(a, "re", ""), piece(`"index":0,`, "ad", `{}`)), "read{}"},
		"empty, then whole":    {pieces(piece(a, "ls", "{}"), piece(`"index":0,`, "", `{"p":`), piece(`"index":0,`, "", `1}`)), one},
		"no arguments":         {pieces(`{"index":0,"function":{"name":"ls","arguments":null}}`), "ls{}"},
		"object arguments":     {pieces(`{"index":0,"function":{"name":"ls","arguments":{"p": 1}}}`), one},
		"signature alone":      {pieces(piece(a, "ls", `{"p":1}`), `{"index":1,"extra_content":{"s":1}}`), one},
		"last on the finish": {pieces(piece(a, "ls", `{"p":1`)) +
			data(`{"choices":[{"delta":{"tool_calls":[`+piece(`"index":0,`, "", "}")+`]},"finish_reason":"tool_calls"}]}`), one},
	} {
		t.Run(name, func(t *testing.T) {
			reply := mustStream(t, serve(t, raw(c.stream+finish("stop")+done)).client(), task())
			equal(t, runnable(reply), c.want)
			ids := map[string]bool{"": true}
			for _, call := range reply.Calls {
				ids[call.ID] = true
			}
			equal(t, len(ids)-1, strings.Count(c.want, " ")+1)
		})
	}
}

func TestACutOffCallNeverRuns(t *testing.T) {
	half := `{"index":1,"id":"b","function":{"name":"ls","arguments":"{\"p\":\"rm -r build"}}`
	for _, reason := range []string{"length", "MAX_TOKENS", "tool_calls", "stop"} {
		reply := mustStream(t, serve(t, raw(words("[DONE]")+pieces(listCall, half)+finish(reason))).client(), task())
		equal(t, runnable(reply), "")
		equal(t, string(reply.Calls[1].Args), "{}")
		equal(t, reply.Final, false)
		testkit.Has(t, reply.Calls[1].Fault, "cut off")
	}
	written := `<tool_call>{"name":"ls","arguments":{}}</tool_call>`
	equal(t, runnable(mustStream(t, serve(t, raw(words(written)+finish("length"))).client(), task())), "")
}

func TestRepliesThatCannotStandAreMarked(t *testing.T) {
	for want, answer := range map[string]http.HandlerFunc{
		"cut off":              raw(words("The answer i") + finish("length")),
		"inside your thinking": raw(delta(`"reasoning_content":"<tool_call>{}</tool_call>"`) + finish("stop")),
		"load it first":        raw(finish("stop") + data(`{"system_fingerprint":"fp_ollama","usage":{"prompt_tokens":9,"completion_tokens":40}}`)),
		"could not read":       status(400, `{"error":{"code":"tool_use_failed","failed_generation":"x"}}`),
	} {
		testkit.Has(t, mustStream(t, serve(t, answer).client(), task()).Fault, want)
	}
}

func TestRepairsAreNamed(t *testing.T) {
	sloppy := pieces(`{"index":0,"id":"a","function":{"name":"ls","arguments":"{'p': 1,}"}}`)
	for _, stream := range []string{sloppy, words(`{"name":"ls","arguments":{"p":1}}`)} {
		reply := mustStream(t, serve(t, raw(stream+finish("stop"))).client(), task())
		equal(t, runnable(reply), `ls{"p":1}`)
		equal(t, reply.Calls[0].Repair != "", true)
	}
}

func TestTextSurvivesOddStreams(t *testing.T) {
	for name, stream := range map[string]string{
		"keep-alives":     strings.Repeat(": keep-alive\n\n", 400) + words("ok") + finish("stop") + done,
		"azure":           data(`{"choices":[],"prompt_filter_results":[]}`) + words("ok") + finish("stop") + data(`{"choices":[{"finish_reason":null}]}`),
		"no finish":       words("ok") + done,
		"null error":      data(`{"error":null,"choices":[{"delta":{"content":"ok"}}]}`) + done,
		"float created":   data(`{"created":1.5,"choices":[{"delta":{"content":"ok"}}]}`) + done,
		"parts":           delta(`"content":[{"type":"thinking","thinking":[{"type":"text","text":"hm"}]},{"type":"text","text":"ok"}]`) + done,
		"not streamed":    "{\n \"choices\": [{\"message\": {\"content\": \"ok\"}}]\n}",
		"message as well": words("ok") + data(`{"choices":[{"delta":{},"message":{"content":"ok"},"finish_reason":"stop"}]}`),
		"message at once": data(`{"choices":[{"delta":{"content":"o"},"message":{"content":"o"}}]}`) + words("k") + done,
		"refusal":         delta(`"refusal":"ok"`) + done,
		"marker":          words("ok [DO") + words("NE]") + done,
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, raw(stream))
			equal(t, mustStream(t, s.client(), task()).Text, "ok")
			equal(t, len(s.sent()), 1)
		})
	}
}

func TestAFinishedReplyDoesNotWaitForASilentServer(t *testing.T) {
	c := serve(t, hang(words("ok")+finish("stop"))).client()
	c.timeouts.linger = time.Millisecond
	equal(t, mustStream(t, c, task()).Text, "ok")
}

func TestThinkingWithoutAnOpenerIsLearned(t *testing.T) {
	c := serve(t, raw(words("plan")+words("</think>done")+finish("stop"))).client()
	for _, retries := range []int{1, 0} {
		var h heard
		reply, err := c.Stream(t.Context(), task(), h.observer())
		equal(t, err, nil)
		equal(t, [4]string{reply.Text, reply.Thinking, h.text, h.thinking}, [4]string{"done", "plan", "done", "plan"})
		equal(t, len(h.retries), retries)
	}
}

func TestAClosingTagIsTextWhereThinkingComesApart(t *testing.T) {
	c := serve(t, raw(delta(`"reasoning":"hm"`)+words("plan</think>done")+done)).client()
	equal(t, mustStream(t, c, task()).Text, "plan</think>done")
}

func TestUsageAndCost(t *testing.T) {
	const counts = `"prompt_tokens":1000,"completion_tokens":10`
	for name, c := range map[string]struct {
		chunk          string
		cached, output int
		cost           float64
	}{
		"OpenAI":     {`{"choices":[],"usage":{` + counts + `,"prompt_tokens_details":{"cached_tokens":500}}}`, 500, 10, 0.00135},
		"DeepSeek":   {`{"usage":{` + counts + `,"prompt_cache_hit_tokens":500}}`, 500, 10, 0.00135},
		"Moonshot":   {`{"choices":[{"usage":{` + counts + `,"cached_tokens":500}}]}`, 500, 10, 0.00135},
		"llama.cpp":  {`{"usage":{` + counts + `},"timings":{"cache_n":500}}`, 500, 10, 0.00135},
		"Gemini":     {`{"usage":{` + counts + `,"total_tokens":1100}}`, 0, 100, 0.003},
		"OpenRouter": {`{"usage":{` + counts + `,"cost":0.5}}`, 0, 10, 0.5},
	} {
		t.Run(name, func(t *testing.T) {
			e := serve(t, raw(words("ok")+finish("stop")+data(c.chunk)+done)).endpoint()
			e.Prices = map[string]Price{"m": {Input: 2, Cached: 0.5, Output: 10}}
			usage := mustStream(t, New(e), task()).Usage
			equal(t, *usage.Cost, c.cost)
			usage.Cost, usage.FirstToken = nil, 0
			equal(t, usage, event.Usage{Input: 1000, Cached: c.cached, Output: c.output})
		})
	}
	usage := mustStream(t, serve(t, say("12345678")).client(), task()).Usage
	if !usage.Estimated || usage.Output != 2 || usage.Input == 0 || usage.Cost != nil {
		t.Errorf("without counts or prices: %+v", usage)
	}
}

func TestCancellingKeepsTheTextSoFar(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	c := serve(t, hang(pieces(listCall)+words("So far"))).client()
	reply, err := c.Stream(ctx, task(), Observer{Text: func(string) { cancel() }})
	if !errors.Is(err, context.Canceled) || reply.Text != "So far" || reply.Calls != nil {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestConnectionsAreReused(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		say("ok")(w, r)
		w.(http.Flusher).Flush() // the body ends after [DONE], in a write of its own
	})
	c := s.client()
	for range 100 {
		mustStream(t, c, task())
	}
	if n := s.connections.Load(); n > 25 {
		t.Errorf("100 requests took %d connections", n)
	}
}

func TestAClosedConnectionCostsNoRetry(t *testing.T) {
	s := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, say("ok"))
	c := s.client()
	c.Window(t.Context()) // leaves a connection open
	var h heard
	_, err := c.Stream(t.Context(), task(), h.observer())
	equal(t, fmt.Sprint(err, h.retries), "<nil> []")
}

func longHistory(c *Client) Request {
	req := task()
	line := "\tif err := step(ctx, \"name\"); err != nil && n < 3 {\n"
	for i := range 25 {
		reply := event.Reply{
			Calls:  []event.ToolCall{{ID: fmt.Sprint(i), Name: "read", Args: []byte(`{"path":"a.go"}`)}},
			Native: []byte(`{"origin":"` + c.origin + `"}`),
		}
		req.Messages = append(req.Messages, Message{Reply: &reply}, Message{Answers: &reply.Calls[0], Text: strings.Repeat(line, 4000/len(line))})
	}
	return req
}

func BenchmarkBodyOf100KB(b *testing.B) {
	for _, wire := range []string{Chat, Responses} {
		b.Run(wire, func(b *testing.B) {
			c := New(Endpoint{BaseURL: "localhost", Model: "m", Wire: wire})
			req := longHistory(c)
			for b.Loop() {
				if _, err := c.Body(req); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkReplyOf1000Chunks(b *testing.B) {
	c := serve(b, raw(strings.Repeat(words("a word "), 1000)+finish("stop")+done)).client()
	for b.Loop() {
		if _, err := c.Stream(b.Context(), task(), Observer{}); err != nil {
			b.Fatal(err)
		}
	}
}
