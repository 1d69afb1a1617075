package model

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sashabaranov/go-openai"

	"pincer/agent/event"
	"pincer/agent/model/prose"
)

// plan is a Request shaped for one server, with all that is known of it.
type plan struct {
	Request
	endpoint Endpoint
	preset   Preset
	quirks   quirks
	// guarded says that the server is known to drop messages silently.
	guarded bool
	// verified says that the server has confirmed that this request fits.
	verified bool

	system string
	turns  []turn
	// tools are offered natively; prompted says that system describes them.
	tools    []event.ToolSpec
	prompted bool

	wire  wire
	patch patch
	// optional maps each member that the request could do without to the quirk
	// that leaves it out.
	optional map[string]quirk
}

// wire is a request in one of the two APIs.
type wire interface {
	// stream sends it and fills the draft. It calls finishing once the reply is
	// complete, and returns the error that ended the stream.
	stream(ctx context.Context, api *openai.Client, d *draft, finishing func()) error
}

func (c *Client) plan(req Request) *plan {
	p := &plan{Request: req, endpoint: c.endpoint, preset: c.preset, system: req.System, tools: req.Tools}
	// In this order, a survey that ends in between is noticed by the caller.
	p.guarded, p.quirks = c.isOllama(), c.known()
	p.optional = map[string]quirk{}
	if p.prompted = p.quirks[noTools] && len(req.Tools) > 0; p.prompted {
		p.system, p.tools = join(req.System, prose.Describe(req.Tools)), nil
	}
	p.turns = p.history(c.origin)
	if p.quirks[noSystem] && len(p.turns) > 0 {
		p.turns[0].text, p.system = join(p.system, p.turns[0].text), ""
	}
	if p.usesResponses() {
		p.wire = p.responses()
	} else {
		p.wire = p.chat()
	}
	return p
}

func (p *plan) usesResponses() bool {
	if p.endpoint.Wire != "" {
		return p.endpoint.Wire == Responses
	}
	// The library knows some of the models whose tools need Responses.
	sample := openai.ChatCompletionRequest{Model: p.endpoint.Model, ReasoningEffort: p.endpoint.Effort, Tools: []openai.Tool{{}}}
	return p.quirks[useResponses] || errors.Is(openai.NewReasoningValidator().Validate(sample), openai.ErrReasoningToolsRequireResponses)
}

// reasons reports whether the library takes the model for one of OpenAI's
// reasoning models, which have no temperature.
func (p *plan) reasons() bool {
	sample := openai.ChatCompletionRequest{Model: p.endpoint.Model, ReasoningEffort: p.endpoint.Effort, Temperature: 0.5}
	return openai.NewReasoningValidator().Validate(sample) != nil
}

// sends reports whether an optional member is still welcome, and notes that it
// is in the request. With a value, only that value counts as refused.
func (p *plan) sends(member string, value ...any) bool {
	q := quirk("no " + member)
	for _, v := range value {
		q += quirk(fmt.Sprint(" ", v))
	}
	if !p.quirks[q] {
		p.optional[member] = q
	}
	return !p.quirks[q]
}

func (p *plan) sendsCacheKey() bool {
	return p.CacheKey != "" && p.preset.takesCacheKey && p.sends("prompt_cache_key")
}

// callable is nil for a request that offers no tools.
func (p *plan) callable() func(string) bool {
	if len(p.Tools) == 0 {
		return nil
	}
	return func(name string) bool {
		return slices.ContainsFunc(p.Tools, func(t event.ToolSpec) bool { return t.Name == name }) ||
			p.Callable != nil && p.Callable(name)
	}
}

// size is the bytes of text that the model will read, its old thinking aside.
func (p *plan) size() int {
	size := len(p.system)
	for _, tool := range p.tools {
		size += len(tool.Name) + len(tool.Description) + len(tool.Schema)
	}
	for _, t := range p.turns {
		size += len(t.text)
		for _, call := range t.calls {
			size += len(call.Name) + len(call.Args)
		}
	}
	return size
}

func join(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "\n\n" + second
}
