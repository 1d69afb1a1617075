package model

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"pincer/agent/event"
	"pincer/internal/testkit"
	"pincer/workspace/clip"
)

func TestTheDefaultRequestIsPlain(t *testing.T) {
	s := serve(t, say("ok"))
	c := s.client()
	mustStream(t, c, task())
	equal(t, s.last(), `{"model":"m","messages":[{"role":"system","content":"Be brief."},{"role":"user","content":"Do it."}],`+
		`"temperature":0.2,"stream":true,"tools":[{"function":{"name":"ls","description":"Lists.","parameters":{"type":"object"}},"type":"function"},`+
		`{"function":{"name":"read","parameters":{"type":"object"}},"type":"function"}],"stream_options":{"include_usage":true}}`)
	equal(t, mustBody(t, c, task()), s.last())
}

func TestTemperatureIsReallySent(t *testing.T) {
	for _, wire := range []string{Chat, Responses} {
		body := mustBody(t, New(Endpoint{BaseURL: "localhost", Model: "m", Wire: wire}), task())
		equal(t, regexp.MustCompile(`"temperature":0[,}]`).MatchString(body), true)
	}
	testkit.Has(t, mustBody(t, New(Endpoint{BaseURL: "localhost", Model: "o1-my-finetune", Temperature: 0.2}), task()), `"temperature":0.2`)
}

func TestCacheHintsGoOnlyWhereTheyAreTaken(t *testing.T) {
	body := func(address, model string) string {
		return mustBody(t, New(Endpoint{BaseURL: address, Model: model}), task())
	}
	testkit.Has(t, body("api.openai.com/v1", "gpt-5"), `"prompt_cache_key":"session"`)
	testkit.Has(t, body("api.moonshot.ai/v1", "kimi-k2"), `"prompt_cache_key":"session"`)
	testkit.Has(t, body("openrouter.ai/api/v1", "anthropic/claude"), `"cache_control":{"type":"ephemeral"}`)
	lacks(t, body("api.mistral.ai/v1", "devstral"), "cache", "store", "max_")
}

func TestReasoningGoesBackAsItCame(t *testing.T) {
	signed := `{"index":0,"id":"a","function":{"name":"ls","arguments":"{}"},"extra_content":{"vertex":{"s":"S"}}}`
	for name, c := range map[string]struct{ stream, thinking, echo string }{
		"reasoning_content": {delta(`"reasoning_content":"h"`) + delta(`"reasoning_content":"m"`), "hm", `"reasoning_content":"hm"`},
		"present but empty": {delta(`"reasoning_content":""`), "", `"reasoning_content":""`},
		"reasoning":         {delta(`"reasoning":"hm"`), "hm", `"reasoning":"hm"`},
		"both names":        {delta(`"reasoning":"hm","reasoning_content":"hm"`), "hm", `"reasoning_content":"hm"`},
		"tags":              {words("<thi") + words("nk>hm</think>"), "hm", `"content":"\u003cthink\u003ehm\u003c/think\u003e"`},
		"signature":         {pieces(signed), "", `"extra_content":{"vertex":{"s":"S"}}`},
		"details": {
			delta(`"reasoning":"hm","reasoning_details":[{"type":"reasoning.text","index":0,"text":"h"}]`) +
				delta(`"reasoning_details":[{"type":"reasoning.text","index":0,"text":"m"},{"type":"reasoning.text","index":0,"signature":"S"}]`) +
				delta(`"reasoning_details":[{"type":"reasoning.encrypted","data":"X"},{"type":"reasoning.encrypted","data":"Y"}]`), "hm",
			`"reasoning_details":[{"index":0,"signature":"S","text":"hm","type":"reasoning.text"},` +
				`{"data":"X","type":"reasoning.encrypted"},{"data":"Y","type":"reasoning.encrypted"}]`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, raw(c.stream+pieces(`{"index":0,"function":{"name":"ls"}}`)+finish("tool_calls")))
			reply := mustStream(t, s.client(), task())
			equal(t, reply.Thinking, c.thinking)
			next := task(answered(stored(t, reply))...)
			testkit.Has(t, mustBody(t, s.client(), next), c.echo)
			other := s.endpoint()
			other.Model = "other"
			lacks(t, mustBody(t, New(other), next), "reasoning", "extra_content", "hm")
		})
	}
}

func TestThinkingPartsAreNotEchoed(t *testing.T) {
	c := serve(t, raw(delta(`"content":[{"thinking":[{"text":"hm"}]},{"text":"ok"}]`)+done)).client()
	reply := mustStream(t, c, task())
	equal(t, reply.Thinking, "hm")
	lacks(t, mustBody(t, c, task(answered(reply)...)), "hm")
}

// stored passes a reply through a transcript.
func stored(t *testing.T, reply event.Reply) (loaded event.Reply) {
	line, _ := json.Marshal(reply)
	if err := json.Unmarshal(line, &loaded); err != nil {
		t.Fatal(err)
	}
	return loaded
}

func outline(c *Client, req Request) string {
	var parts []string
	for _, t := range c.plan(req).turns {
		parts = append(parts, t.role+":"+clip.Head(t.text, 9))
	}
	return strings.Join(parts, " ")
}

func TestHistoryIsAlwaysWellFormed(t *testing.T) {
	calls := []event.ToolCall{{Call: "1", ID: "x", Name: "ls"}, {Call: "2", ID: "x", Name: "l s!"}, {Call: "3", ID: "y", Name: "ls"}}
	req := task(
		Message{Reply: &event.Reply{}},
		Message{Reply: &event.Reply{Calls: calls}},
		Message{Answers: &calls[1], Text: "second", Images: []event.Image{{Type: "image/png", Data: []byte("png")}}},
		Message{Text: "Steer."},
		Message{Answers: &calls[0]},
		Message{Answers: &event.ToolCall{Call: "9"}, Text: "orphan"},
	)
	c := New(Endpoint{BaseURL: "localhost", Model: "m"})
	equal(t, outline(c, req), "user:Do it. assistant: tool:(no outpu… tool:second tool:This call… user: user:Steer. user:orphan")
	testkit.Has(t, mustBody(t, c, req), `{"role":"assistant","content":""`, `"arguments":"{}"`, `"l_s_"`, "data:image/png;base64,cG5n")

	mistral := New(Endpoint{BaseURL: "api.mistral.ai/v1", Model: "m"})
	equal(t, outline(mistral, req), "user:Do it. assistant: tool:(no outpu… tool:second tool:This call… assistant:Noted. user:Steer.\n\no…")

	req.Tools = nil
	lacks(t, mustBody(t, c, req), "tool_calls", `"tool"`)
}

func TestIDsChangeOnlyForAnotherModel(t *testing.T) {
	s := serve(t, raw(pieces(`{"index":0,"id":"functions.ls:0","function":{"name":"ls"}}`)+done))
	step := answered(mustStream(t, s.client(), task()))
	req := task(append(step, step...)...)
	equal(t, strings.Count(mustBody(t, s.client(), req), `"functions.ls:0"`), 4)

	other := New(Endpoint{BaseURL: "localhost", Model: "other"})
	turns := other.plan(req).turns
	first, second := turns[1].calls[0].ID, turns[3].calls[0].ID
	if !isShortID(first) || first == second || turns[2].answers != first || turns[4].answers != second {
		t.Errorf("turns: %+v", turns)
	}
	equal(t, mustBody(t, other, req), mustBody(t, other, req))
}

func TestEachRequestExtendsTheLast(t *testing.T) {
	// A result that quotes the patch's anchors must not attract its edits.
	const tricky = `{"role":"assistant","type":"function"} ,"type":"function"`
	signed := `{"index":0,"id":"a","function":{"name":"ls"},"extra_content":{"s":1}}`
	for _, prompted := range []bool{false, true} {
		s := serve(t, raw(delta(`"reasoning":"hm"`)+pieces(signed)+done), say("Done. [DONE]"), raw(pieces(listCall)+done))
		c, req, prefix := s.client(), task(), ""
		if prompted {
			c.learn(noTools)
		}
		for range 4 {
			reply := mustStream(t, c, req)
			if !strings.HasPrefix(s.last(), prefix) || !json.Valid([]byte(s.last())) {
				t.Fatalf("%s\ndoes not extend\n%s", s.last(), prefix)
			}
			prefix, _, _ = strings.Cut(s.last(), `],"temperature"`)
			req.Messages = append(append(req.Messages, answered(reply)...), Message{Text: tricky})
		}
	}
}
