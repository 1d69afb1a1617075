package model

import (
	"net/http"
	"os"
	"testing"

	"pincer/agent/event"
	"pincer/internal/testkit"
)

func TestARefusedMemberIsDroppedAndRemembered(t *testing.T) {
	for member, refusal := range map[string]http.HandlerFunc{
		"temperature":      refuse(400, "invalid temperature: only 1 is allowed for this model"),
		"reasoning_effort": status(400, `{"error":{"message":"not supported","param":"reasoning_effort"}}`),
		"stream_options": status(422, `{"object":"error","message":{"detail":[{"type":"extra_forbidden",`+
			`"loc":["body","stream_options"],"msg":"Extra inputs are not permitted","input":{"temperature":1}}]}}`),
	} {
		t.Run(member, func(t *testing.T) {
			s := serve(t, refusal, say("ok"))
			e := s.endpoint()
			e.Effort, e.StateDir = "high", t.TempDir()
			mustStream(t, New(e), task())
			lacks(t, s.last(), member)
			equal(t, len(s.sent()), 2)

			later := New(e)
			equal(t, mustBody(t, later, task()), s.last())
			if info, err := os.Stat(later.quirksPath()); err != nil || info.Mode().Perm() != 0o600 {
				t.Errorf("the file is not private: %v, %v", info, err)
			}
			e.Model = "other"
			testkit.Has(t, mustBody(t, New(e), task()), member)
		})
	}
}

func TestOnlyTheRefusedValueIsRemembered(t *testing.T) {
	e := serve(t, refuse(400, "temperature must be at most 2"), say("ok")).endpoint()
	e.Temperature, e.StateDir = 5, t.TempDir()
	mustStream(t, New(e), task())
	e.Temperature = 1
	testkit.Has(t, mustBody(t, New(e), task()), `"temperature":1`)
}

func TestRefusalsOfTheHistoryAreAnswered(t *testing.T) {
	for message, c := range map[string]struct{ want, gone string }{
		"The `reasoning_content` in the thinking mode must be passed back": {want: `"reasoning_content":"hm"`},
		"Function call is missing a thought_signature":                     {want: "skip_thought_signature_validator"},
		"property 'reasoning' is unsupported":                              {gone: "reasoning"},
		"Tool call id was a but must be a-z, A-Z, 0-9, with a length of 9": {gone: `"id":"a"`},
		"Unexpected role 'user' after role 'tool'":                         {want: "Noted."},
		"System role not supported":                                        {want: `Be brief.\n\nDo it.`, gone: "system"},
		"image input is not supported":                                     {want: "cannot see images", gone: "image_url"},
	} {
		t.Run(message, func(t *testing.T) {
			s := serve(t, raw(delta(`"reasoning":"hm"`)+pieces(listCall)+done), refuse(400, message), say("ok"))
			client := s.client()
			step := answered(mustStream(t, client, task()))
			mustStream(t, client, task(append(step, Message{Text: "Look.", Images: []event.Image{{Type: "image/png"}}})...))
			testkit.Has(t, s.last(), c.want)
			if c.gone != "" {
				lacks(t, s.last(), c.gone)
			}
		})
	}
}

func TestARefusalThatPersistsIsShownAndNotRemembered(t *testing.T) {
	s := serve(t, refuse(400, "bad temperature"))
	e := s.endpoint()
	e.StateDir = t.TempDir()
	testkit.Has(t, mustFail(t, New(e), task()).Error(), "bad temperature")
	equal(t, len(s.sent()), 2)
	testkit.Has(t, mustBody(t, New(e), task()), "temperature")
}

func TestToolsMoveToThePromptWhereTheServerHasNone(t *testing.T) {
	for _, refusal := range []http.HandlerFunc{
		refuse(400, "registry.example/library/m does not support tools"),
		refuse(500, "tools param requires --jinja flag"),
		refuse(400, `"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set`),
		refuse(404, "No endpoints found that support tool use."),
		refuse(400, "Unsupported parameter: 'tools'"),
	} {
		s := serve(t, refusal, say(`Looking. <tool_call>{"name":"ls","arguments":{}}</tool_call>`), say("ok"))
		c := s.client()
		reply := mustStream(t, c, task())
		equal(t, reply.Text+runnable(reply), "Looking.ls{}")
		mustStream(t, c, task(answered(reply)...))
		testkit.Has(t, s.last(), "Lists.", `tool_response\u003e\nresult`, `Looking.\n\n\u003ctool_call`)
		lacks(t, s.last(), `"tools"`, `"tool_calls"`, `"tool"`)
	}
	c := serve(t, refuse(400, "Invalid schema in tools[1]: 'oneOf' is not permitted")).client()
	testkit.Has(t, mustFail(t, c, task()).Error(), "oneOf")
	equal(t, c.Prompted(), false)
}
