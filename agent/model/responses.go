package model

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"

	"github.com/sashabaranov/go-openai"

	"pincer/agent/event"
)

type responsesWire struct{ request openai.CreateResponseRequest }

// functionCall is the input item for a call that has no item of its own.
type functionCall struct {
	Type      string `json:"type"`
	CallID    string `json:"call_id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

func (p *plan) responses() responsesWire {
	r := openai.CreateResponseRequest{Model: p.endpoint.Model, Instructions: p.system, Store: new(false)}
	input := make([]any, 0, len(p.turns))
	for _, t := range p.turns {
		input = p.appendItems(input, t)
	}
	// The library would scan the whole history twice, so it is given none.
	items, _ := json.Marshal(input) // only strings and valid JSON come here
	r.Input, p.patch.edits = []any{}, []edit{{`"input":[`, items[1 : len(items)-1]}}
	for _, spec := range p.tools {
		tool := openai.NewResponseFunctionTool(openai.FunctionDefinition{Name: spec.Name, Description: spec.Description, Parameters: spec.Schema})
		tool.Parameters["strict"] = false // or every optional argument becomes required
		r.Tools = append(r.Tools, tool)
	}
	p.responsesOptions(&r)
	return responsesWire{r}
}

func (p *plan) responsesOptions(r *openai.CreateResponseRequest) {
	if p.sends("include") {
		r.Include = []openai.ResponseInclude{openai.ResponseIncludeReasoningEncryptedContent}
	}
	var reasoning openai.ResponseReasoning
	effort := p.endpoint.Effort
	if effort != "" && p.sends("reasoning.effort", effort) {
		reasoning.Effort = effort
	}
	if p.reasons() && effort != openai.ReasoningEffortNone {
		if p.sends("reasoning.summary") {
			reasoning.Summary = "auto"
		}
	} else if p.sends("temperature", p.endpoint.Temperature) {
		r.Temperature = new(float32(p.endpoint.Temperature))
	}
	if reasoning != (openai.ResponseReasoning{}) {
		r.Reasoning = &reasoning
	}
	if p.sendsCacheKey() {
		r.PromptCacheKey = p.CacheKey
	}
}

func (p *plan) appendItems(input []any, t turn) []any {
	switch {
	case t.role == roleTool:
		return append(input, openai.ResponseFunctionCallOutput{Type: "function_call_output", CallID: t.answers, Output: t.text})
	case t.native.Items != nil && !p.quirks[staleItems]:
		for _, item := range t.native.Items {
			input = append(input, item)
		}
		return input
	case len(t.images) > 0:
		var parts []any
		if t.text != "" {
			parts = append(parts, openai.ResponseInputText{Type: "input_text", Text: t.text})
		}
		for _, image := range t.images {
			parts = append(parts, openai.ResponseInputImage{Type: "input_image", ImageURL: dataURL(image), Detail: "auto"})
		}
		return append(input, openai.ResponseInputMessage{Role: t.role, Content: parts})
	case t.text != "":
		input = append(input, openai.ResponseInputMessage{Type: "message", Role: t.role, Content: t.text})
	}
	for _, call := range t.calls {
		input = append(input, functionCall{"function_call", call.ID, call.Name, cmp.Or(string(call.Args), "{}")})
	}
	return input
}

func (w responsesWire) stream(ctx context.Context, api *openai.Client, d *draft, _ func()) error {
	stream, err := api.CreateResponseStream(ctx, w.request)
	if err != nil {
		return err
	}
	defer stream.Close()
	// The last event ends the reply: [DONE] may never come.
	for d.finish == "" {
		raw, err := stream.RecvRaw()
		if err != nil {
			return err
		}
		if err := d.addEvent(raw); err != nil {
			return err
		}
	}
	return io.EOF
}

// rawOutput holds items as they came: the library's types drop the members
// that must go back, such as encrypted_content.
type rawOutput struct {
	Error    json.RawMessage `json:"error"`
	Item     json.RawMessage `json:"item"`
	Response struct {
		Output []json.RawMessage `json:"output"`
	} `json:"response"`
}

func (d *draft) addEvent(raw []byte) error {
	var e openai.ResponseStreamEvent
	// An odd type in one member leaves the others decoded.
	if e.UnmarshalJSON(raw) != nil && !json.Valid(raw) {
		return errGarbled
	}
	switch e.Type {
	case openai.ResponseStreamEventOutputTextDelta, openai.ResponseStreamEventRefusalDelta:
		d.addText(e.Delta)
	case openai.ResponseStreamEventReasoningSummaryTextDelta, openai.ResponseStreamEventReasoningTextDelta:
		d.addThinking(e.Delta)
	case openai.ResponseStreamEventReasoningSummaryPartAdded:
		if d.thinking.Len() > 0 {
			d.addThinking("\n\n")
		}
	case openai.ResponseStreamEventFunctionArgumentsDelta:
		d.began()
	case openai.ResponseStreamEventFailed, openai.ResponseStreamEventError:
		return newRefusal(http.StatusOK, nil, raw)
	case openai.ResponseStreamEventOutputItemDone, openai.ResponseStreamEventCompleted, openai.ResponseStreamEventIncomplete, "":
		return d.addOutput(&e, raw)
	}
	return nil
}

func (d *draft) addOutput(e *openai.ResponseStreamEvent, raw []byte) error {
	var output rawOutput
	_ = json.Unmarshal(raw, &output) // it is valid, and what is missing stays empty
	switch {
	case isSet(output.Error):
		return newRefusal(http.StatusOK, nil, raw)
	case output.Item != nil:
		d.addItem(output.Item)
	case e.Response != nil:
		if d.native.Items == nil {
			for _, item := range output.Response.Output {
				d.addItem(item)
			}
		}
		d.endResponse(e.Response)
	}
	return nil
}

func (d *draft) addItem(raw json.RawMessage) {
	var item struct {
		openai.ResponseOutputItem
		Encrypted string `json:"encrypted_content"`
	}
	_ = json.Unmarshal(raw, &item) // as above
	switch item.Type {
	case "reasoning":
		// Nothing is stored on the server, so an id alone would be refused.
		d.unreplayable = d.unreplayable || item.Encrypted == ""
	case "function_call":
		d.calls.list = append(d.calls.list, &rawCall{id: item.CallID, name: item.Name, args: []byte(item.Arguments)})
		d.unreplayable = d.unreplayable || !json.Valid([]byte(item.Arguments)) || validName(item.Name) != item.Name
	case "message":
		if d.written == 0 { // no deltas came
			for _, part := range item.Content {
				d.addText(part.Text + part.Refusal)
			}
		}
	}
	d.native.Items = append(d.native.Items, raw)
}

func (d *draft) endResponse(r *openai.CreateResponseResponse) {
	d.finish = openai.FinishReasonStop
	if r.Status == openai.ResponseStatusIncomplete || r.IncompleteDetails != nil {
		d.finish = openai.FinishReasonLength
	}
	if r.IncompleteDetails != nil && r.IncompleteDetails.Reason == string(openai.FinishReasonContentFilter) {
		d.finish = openai.FinishReasonContentFilter
	}
	if u := r.Usage; u != nil {
		d.usage = event.Usage{Input: u.InputTokens, Output: u.OutputTokens}
		if u.InputTokensDetails != nil {
			d.usage.Cached = u.InputTokensDetails.CachedTokens
		}
	}
}
