package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/sashabaranov/go-openai"
)

// chatChunk is the library's chunk with the members that it lacks or types too
// narrowly, so that one decoding reads them all.
type chatChunk struct {
	openai.ChatCompletionStreamResponse
	Choices []struct {
		openai.ChatCompletionStreamChoice
		Delta *chatDelta `json:"delta"`
		// Message comes from a server that ignores "stream".
		Message *chatDelta `json:"message"`
		Usage   *chatUsage `json:"usage"`
	} `json:"choices"`
	Usage   *chatUsage      `json:"usage"`
	Error   json.RawMessage `json:"error"`
	Timings struct {
		Cached int `json:"cache_n"`
	} `json:"timings"`
}

type chatDelta struct {
	openai.ChatCompletionStreamChoiceDelta
	Content          content           `json:"content"`
	ReasoningContent *string           `json:"reasoning_content"`
	Reasoning        *string           `json:"reasoning"`
	ReasoningDetails []json.RawMessage `json:"reasoning_details"`
	ToolCalls        []callDelta       `json:"tool_calls"`
}

// content is a string, or a list of text and thinking parts.
type content struct{ text, thinking string }

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, &c.text)
	}
	var parts []struct {
		Text     string  `json:"text"`
		Thinking content `json:"thinking"`
	}
	err := json.Unmarshal(data, &parts)
	for _, part := range parts {
		c.text += part.Text
		c.thinking += part.Thinking.text
	}
	return err
}

func (w chatWire) stream(ctx context.Context, api *openai.Client, d *draft, finishing func()) error {
	stream, err := api.CreateChatCompletionStream(ctx, w.request)
	if err != nil {
		return err
	}
	defer stream.Close()
	for {
		raw, err := stream.RecvRaw()
		if err != nil {
			return err
		}
		if err := d.addChunk(raw); err != nil {
			return err
		}
		if d.finish != "" {
			finishing()
		}
	}
}

var errGarbled = errors.New("part of the reply is unreadable")

func (d *draft) addChunk(raw []byte) error {
	var chunk chatChunk
	if err := json.Unmarshal(raw, &chunk); err != nil {
		// An odd type does no harm in a member such as "created".
		if odd, ok := errors.AsType[*json.UnmarshalTypeError](err); !ok || strings.HasPrefix(odd.Field, "choices") {
			return fmt.Errorf("%w: %w", errGarbled, err)
		}
	}
	if isSet(chunk.Error) || chunk.Object == "error" {
		return newRefusal(http.StatusOK, nil, raw)
	}
	d.fromOllama = d.fromOllama || chunk.SystemFingerprint == "fp_ollama"
	if len(chunk.Choices) > 0 {
		choice := &chunk.Choices[0]
		reason := openai.FinishReason(strings.ToLower(string(choice.FinishReason)))
		if reason == "error" {
			return newRefusal(http.StatusOK, nil, raw)
		}
		// Some servers repeat the whole message beside their deltas.
		if choice.Message != nil && d.first.IsZero() && (choice.Delta == nil || reason != "") {
			choice.Delta, d.finish = choice.Message, openai.FinishReasonStop
			for i := range choice.Delta.ToolCalls {
				choice.Delta.ToolCalls[i].Index = &i
			}
		}
		if choice.Delta != nil {
			d.addDelta(choice.Delta)
		}
		if reason != openai.FinishReasonNull {
			d.finish = cmp.Or(reason, d.finish)
		}
		chunk.Usage = cmp.Or(chunk.Usage, choice.Usage)
	}
	if chunk.Usage != nil && chunk.Usage.PromptTokens+chunk.Usage.CompletionTokens > 0 {
		d.usage = chunk.Usage.counts()
	}
	d.usage.Cached = cmp.Or(d.usage.Cached, chunk.Timings.Cached)
	return nil
}

func (d *draft) addDelta(delta *chatDelta) {
	// Some servers send the same thinking under both names.
	switch named, short := delta.ReasoningContent, delta.Reasoning; {
	case short != nil && *short != "" && (named == nil || *named == ""):
		d.native.Field = "reasoning"
		d.addThinking(*short)
	case named != nil && (*named != "" || d.native.Field == ""):
		d.native.Field = "reasoning_content"
		d.addThinking(*named)
	}
	for _, detail := range delta.ReasoningDetails {
		d.details.add(detail)
	}
	d.addThinking(delta.Content.thinking)
	d.addText(delta.Content.text + delta.Refusal)
	for _, call := range delta.ToolCalls {
		d.began()
		d.calls.add(call)
	}
}

func isSet(value json.RawMessage) bool {
	switch string(value) {
	case "", "null", "false", `""`, "{}":
		return false
	}
	return true
}

// details merges the pieces of OpenRouter's reasoning_details, which must go
// back whole.
type details []*detail

type detail struct {
	members map[string]json.RawMessage
	// text is the inside of the JSON string that is being put together.
	text  []byte
	field string
}

func (list *details) add(raw json.RawMessage) {
	var piece map[string]json.RawMessage
	if json.Unmarshal(raw, &piece) != nil || piece == nil {
		return
	}
	var into *detail
	if n := len(*list); n > 0 && piece["data"] == nil {
		if last := (*list)[n-1]; string(last.members["type"]) == string(piece["type"]) && string(last.members["index"]) == string(piece["index"]) {
			into = last
		}
	}
	if into == nil {
		into = &detail{members: piece}
		*list = append(*list, into)
	}
	for name, value := range piece {
		if (name == "text" || name == "summary") && value[0] == '"' {
			into.field, into.text = name, append(into.text, value[1:len(value)-1]...)
		} else if isSet(value) {
			into.members[name] = value
		}
	}
}

func (list details) encode() json.RawMessage {
	if len(list) == 0 {
		return nil
	}
	merged := make([]map[string]json.RawMessage, len(list))
	for i, d := range list {
		if merged[i] = d.members; d.field != "" {
			merged[i][d.field] = fmt.Appendf(nil, `"%s"`, d.text)
		}
	}
	encoded, _ := json.Marshal(merged) // its parts were all decoded from JSON
	return encoded
}
