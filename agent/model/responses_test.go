package model

import (
	"strings"
	"testing"

	"pincer/agent/event"
	"pincer/internal/testkit"
)

const (
	reasoningItem = `{"type":"reasoning","id":"rs_1","encrypted_content":"SEALED","summary":[]}`
	messageItem   = `{"type":"message","role":"assistant","phase":"commentary","content":[{"type":"output_text","text":"Looking."}]}`
	callItem      = `{"type":"function_call","id":"fc_1","call_id":"a","name":"ls","arguments":"{}"}`
	completed     = `{"type":"response.completed","response":{"status":"completed","usage":` +
		`{"input_tokens":9,"output_tokens":2,"input_tokens_details":{"cached_tokens":4}}}}`
)

func items(list ...string) (stream string) {
	for _, item := range list {
		stream += "event: response.output_item.done\n" + data(`{"type":"response.output_item.done","item":`+item+`}`)
	}
	return stream
}

func onResponses(s *server) *Client {
	e := s.endpoint()
	e.Wire = Responses
	return hasty(e)
}

func TestResponsesReplaysItemsAsTheyCame(t *testing.T) {
	// The stream stays open, as [DONE] may never come.
	s := serve(t, hang(data(`{"type":"response.reasoning_summary_text.delta","delta":"hm"}`,
		`{"type":"response.output_text.delta","delta":"Looking."}`)+items(reasoningItem, messageItem, callItem)+data(completed)))
	c := onResponses(s)
	c.timeouts.linger = 0
	reply := mustStream(t, c, task())
	equal(t, [3]string{reply.Text, reply.Thinking, runnable(reply)}, [3]string{"Looking.", "hm", "ls{}"})
	equal(t, [3]int{reply.Usage.Input, reply.Usage.Cached, reply.Usage.Output}, [3]int{9, 4, 2})
	testkit.Has(t, s.last(), `"store":false`, `"include":["reasoning.encrypted_content"]`, `"strict":false`, `"instructions":"Be brief."`)
	lacks(t, s.last(), "stream_options")

	next := task(append(answered(stored(t, reply)), Message{Images: []event.Image{{Type: "image/png"}}})...)
	testkit.Has(t, mustBody(t, c, next), reasoningItem+","+messageItem+","+callItem+`,{"type":"function_call_output","call_id":"a","output":"result"}`, "input_image")
	onChat := mustBody(t, s.client(), next)
	testkit.Has(t, onChat, `"tool_call_id":"a"`, "Looking.")
	lacks(t, onChat, "SEALED")
}

func TestResponsesRebuildsItemsThatWouldBeRefused(t *testing.T) {
	for name, stream := range map[string]string{
		"no encrypted content": items(`{"type":"reasoning","id":"rs_1"}`, callItem) + data(completed),
		"broken arguments":     items(strings.Replace(callItem, "{}", "{", 1)) + data(completed),
		"incomplete":           items(reasoningItem, callItem) + data(`{"type":"response.incomplete","response":{"status":"incomplete"}}`),
	} {
		t.Run(name, func(t *testing.T) {
			c := onResponses(serve(t, raw(stream)))
			reply := mustStream(t, c, task())
			equal(t, runnable(reply) != "", name == "no encrypted content")
			body := mustBody(t, c, task(answered(reply)...))
			testkit.Has(t, body, `{"type":"function_call","call_id":"a","name":"ls","arguments":"{}"}`)
			lacks(t, body, "rs_1", "fc_1")
		})
	}
}

func TestResponsesIsChosenWhereItIsNeeded(t *testing.T) {
	body := mustBody(t, New(Endpoint{BaseURL: "https://api.openai.com/v1", Model: "gpt-5.6", Effort: "high", Temperature: 0.2}), task())
	testkit.Has(t, body, `"input":`, `"reasoning":{"effort":"high","summary":"auto"}`)
	lacks(t, body, "temperature")
	testkit.Has(t, mustBody(t, New(Endpoint{BaseURL: "localhost", Model: "gpt-6-astra"}), task()), `"input":`)
	testkit.Has(t, mustBody(t, New(Endpoint{BaseURL: "https://api.openai.com/v1", Model: "gpt-4o", Wire: Chat}), task()), `"messages":`)

	s := serve(t, refuse(404, "This model is only supported in v1/responses"),
		raw(data(`{"type":"response.completed","response":{"output":[`+messageItem+`]}}`)))
	equal(t, mustStream(t, s.client(), task()).Text, "Looking.")
	equal(t, s.paths[1], "/v1/responses")
}

func TestResponsesFaults(t *testing.T) {
	good := raw(items(messageItem) + data(completed))
	for name, bad := range map[string]string{
		"error event": data(`{"type":"error","code":"server_error","message":"oops"}`),
		"failed":      data(`{"type":"response.failed","response":{"instructions":"prompt is too long","error":{"code":"server_error","message":"oops"}}}`),
		"dropped":     items(callItem),
	} {
		t.Run(name, func(t *testing.T) {
			reply := mustStream(t, onResponses(serve(t, raw(bad), good)), task())
			equal(t, reply.Text+runnable(reply), "Looking.")
		})
	}
	s := serve(t, status(400, `{"error":{"message":"Encrypted content is not supported with this model.","param":"include"}}`), good)
	mustStream(t, onResponses(s), task())
	lacks(t, s.last(), "include")

	s = serve(t, raw(items(reasoningItem, callItem)+data(completed)), refuse(400, "The encrypted content for item rs_1 could not be verified."), good)
	c := onResponses(s)
	mustStream(t, c, task(answered(mustStream(t, c, task()))...))
	lacks(t, s.last(), "SEALED")
}
