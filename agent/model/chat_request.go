package model

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/sashabaranov/go-openai"
)

// borrowedSignature is what Google accepts on a call made by another model.
const borrowedSignature = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

type chatWire struct{ request openai.ChatCompletionRequest }

func (p *plan) chat() chatWire {
	r := openai.ChatCompletionRequest{Model: p.endpoint.Model}
	r.Messages = make([]openai.ChatCompletionMessage, 0, len(p.turns)+1)
	if p.system != "" {
		r.Messages = append(r.Messages, openai.ChatCompletionMessage{Role: openai.ChatMessageRoleSystem, Content: p.system})
	}
	for _, t := range p.turns {
		r.Messages = append(r.Messages, p.chatMessage(t))
	}
	for _, tool := range p.tools {
		r.Tools = append(r.Tools, openai.Tool{Type: openai.ToolTypeFunction, Function: &openai.FunctionDefinition{
			Name: tool.Name, Description: tool.Description, Parameters: tool.Schema,
		}})
	}
	p.chatOptions(&r)
	return chatWire{r}
}

func (p *plan) chatOptions(r *openai.ChatCompletionRequest) {
	if p.sends("stream_options") {
		r.StreamOptions = &openai.StreamOptions{IncludeUsage: true}
	}
	if effort := p.endpoint.Effort; effort != "" && p.sends("reasoning_effort", effort) {
		r.ReasoningEffort = effort
	}
	if temperature := p.endpoint.Temperature; p.sends("temperature", temperature) {
		// The library omits a zero, and refuses by the model's name alone.
		if temperature == 0 || p.reasons() {
			p.patch.top.add("temperature", temperature)
		} else {
			r.Temperature = float32(temperature)
		}
	}
	if p.sendsCacheKey() {
		p.patch.top.add("prompt_cache_key", p.CacheKey)
	}
	// Claude caches only when asked. Asking here leaves the messages unchanged.
	if p.preset.Name == "OpenRouter" && strings.Contains(r.Model, "anthropic/") && p.sends("cache_control") {
		p.patch.top.add("cache_control", json.RawMessage(`{"type":"ephemeral"}`))
	}
}

func (p *plan) chatMessage(t turn) openai.ChatCompletionMessage {
	m := openai.ChatCompletionMessage{Role: t.role, Content: t.text, ToolCallID: t.answers}
	if t.role == roleAssistant {
		p.chatAssistant(&m, t)
	}
	// Results are the bulk of a history, and the library would scan their text twice.
	if t.role == roleTool {
		var added members
		added.add("content", t.text)
		m.Content, p.patch.edits = "", append(p.patch.edits, edit{`{"role":"tool"`, added})
	}
	if len(t.images) > 0 && t.text != "" {
		m.Content, m.MultiContent = "", []openai.ChatMessagePart{{Type: openai.ChatMessagePartTypeText, Text: t.text}}
	}
	for _, image := range t.images {
		m.MultiContent = append(m.MultiContent, openai.ChatMessagePart{
			Type: openai.ChatMessagePartTypeImageURL, ImageURL: &openai.ChatMessageImageURL{URL: dataURL(image)},
		})
	}
	return m
}

func (p *plan) chatAssistant(m *openai.ChatCompletionMessage, t turn) {
	var added members
	if t.text == "" {
		added.add("content", "")
	}
	field, thinking := t.native.Field, t.thinking
	if field == "" {
		thinking = ""
	}
	if p.quirks[needsReasoning] {
		field, thinking = "reasoning_content", cmp.Or(thinking, " ")
	}
	switch {
	case t.native.Details != nil && p.sends("reasoning_details"):
		added.add("reasoning_details", t.native.Details)
	case field == "" || !p.sends(field):
	case field == "reasoning_content" && thinking != "":
		m.ReasoningContent = thinking
	default:
		added.add(field, thinking)
	}
	p.patch.edits = append(p.patch.edits, edit{`{"role":"assistant"`, added})

	for i, call := range t.calls {
		m.ToolCalls = append(m.ToolCalls, openai.ToolCall{
			ID: call.ID, Type: openai.ToolTypeFunction,
			Function: openai.FunctionCall{Name: call.Name, Arguments: cmp.Or(string(call.Args), "{}")},
		})
		extra := t.native.Extras[i]
		if i == 0 && extra == nil && p.quirks[needsSignature] {
			extra = json.RawMessage(borrowedSignature)
		}
		added = nil
		if extra != nil && p.sends("extra_content") {
			added.add("extra_content", extra)
		}
		p.patch.edits = append(p.patch.edits, edit{`,"type":"function"`, added})
	}
}
