package model

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"pincer/agent/event"
)

// Ollama drops the oldest messages of a request that is too long, the user's
// task first, and says nothing. Its compatible API has no way to forbid that.

const (
	// ollamaSmallest and ollamaDefault are its default windows, past and present.
	ollamaSmallest = 2048
	ollamaDefault  = 4096

	// SmallWindow is too little for instructions, a few files and a reply.
	SmallWindow = 16000
	// OllamaAdvice says how to give Ollama a window that suits an agent.
	OllamaAdvice = "restart Ollama with OLLAMA_CONTEXT_LENGTH=64000, or as much as memory allows"
)

type ollamaState struct {
	found bool
	// loaded says that it loaded the model when asked, so its own API works.
	loaded bool
	// last is the latest request of each conversation.
	last map[string]measure
}

type measure struct{ bytes, tokens int }

type ollamaRunning struct {
	Models []struct {
		Name, Model string
		Window      int `json:"context_length"`
	}
}

func (c *Client) askOllama(ctx context.Context, s *survey) (int, error) {
	var running ollamaRunning
	err := c.ask(ctx, c.own("/api/ps"), nil, &running)
	// Its cloud models run elsewhere, with their full windows.
	s.ollama = running.Models != nil && !strings.HasSuffix(c.endpoint.Model, "cloud")
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ollama.found = s.ollama
	return 0, err
}

func (c *Client) isOllama() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.ollama.found
}

// WindowWarning is for the user if Window found Ollama with a small one, as it
// has by default. Otherwise it is empty.
func (c *Client) WindowWarning() string {
	window := c.knownWindow()
	if !c.isOllama() || window == 0 || window >= SmallWindow {
		return ""
	}
	return fmt.Sprintf("Ollama gives %s a window of only %d tokens, so this session will often be compacted; %s.", c.endpoint.Model, window, OllamaAdvice)
}

// ollamaWindow loads the model first. Only a loaded model has a window, and one
// that another program loaded may have a size that our requests will not get.
func (c *Client) ollamaWindow(ctx context.Context) int {
	if window := c.knownWindow(); window > 0 {
		return window
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeouts.idle)
	defer cancel()
	var load struct{ Done bool }
	body, _ := json.Marshal(map[string]any{"model": c.endpoint.Model, "stream": false})
	// If either fails, the request itself will say why.
	_ = c.ask(ctx, c.own("/api/generate"), body, &load)
	var running ollamaRunning
	_ = c.ask(ctx, c.own("/api/ps"), nil, &running)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ollama.loaded = load.Done
	for _, m := range running.Models {
		if name := cmp.Or(m.Name, m.Model); strings.EqualFold(name, c.endpoint.Model) || strings.EqualFold(name, c.endpoint.Model+":latest") {
			c.window = cmp.Or(m.Window, ollamaDefault)
		}
	}
	return c.window
}

// mayExceed is false only if the request fits at one token to a byte.
func (p *plan) mayExceed(window int) bool {
	size := p.size() + 500 + 100*len(p.tools) // what a template adds
	for _, t := range p.turns {
		size += 50 + len(t.thinking) + 2000*len(t.images)
	}
	return size > window
}

func ollamaOverflow(window int) *OverflowError {
	return &OverflowError{Window: window, Detail: "Ollama would silently drop its start; " + OllamaAdvice}
}

// guardOllama refuses a request that Ollama would cut.
func (c *Client) guardOllama(ctx context.Context, p *plan) error {
	if !p.guarded {
		return nil
	}
	window := c.ollamaWindow(ctx)
	if p.verified = window > 0 && !p.mayExceed(window); p.verified {
		return nil
	}
	fits, known := c.rehearseOllama(ctx, p)
	if p.verified = known; !known {
		// Code takes more tokens than prose, and an error here loses the task.
		fits = p.size()/3 < cmp.Or(window, ollamaDefault)
	}
	if !fits {
		return ollamaOverflow(cmp.Or(window, ollamaDefault))
	}
	return nil
}

// rehearseOllama has Ollama build the prompt without running the model, with
// one more message at the start. If that one survives, so will the rest, and
// its length is left for the reply.
func (c *Client) rehearseOllama(ctx context.Context, p *plan) (fits, known bool) {
	c.mu.Lock()
	loaded := c.ollama.loaded
	c.mu.Unlock()
	if !loaded {
		return false, false
	}
	canary := c.origin + strings.Repeat(" canary", 100)
	trial := *p
	trial.turns, trial.patch = slices.Concat([]turn{{role: roleUser, text: canary}}, p.turns), patch{}
	trial.wire = trial.chat()
	trial.patch.top.add("_debug_render_only", true)
	trial.patch.top.add("max_tokens", 1) // for a version that runs the model anyway
	trial.patch.top.add("stream", false) // the later of two members counts
	body, err := c.encode(&trial)
	var answer struct {
		Debug struct {
			Prompt string `json:"rendered_template"`
		} `json:"_debug_info"`
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeouts.idle)
	defer cancel()
	if err != nil || c.ask(ctx, c.own("/v1/chat/completions"), body, &answer) != nil {
		return false, false
	}
	return strings.Contains(answer.Debug.Prompt, canary), answer.Debug.Prompt != ""
}

// swallowedCall reports whether Ollama counted more tokens than it sent bytes.
// It silently drops a call that it cannot parse, or that names no offered tool.
func (d *draft) swallowedCall() bool {
	const markers = 8 // tokens that end a reply or its thinking, and are never sent
	return d.fromOllama && len(d.plan.tools) > 0 && d.usage.Output > d.written+d.thinking.Len()+markers
}

// auditOllama voids a reply whose counts show that the model lost the start of
// the conversation after all, as it can behind a proxy or in a long reply.
func (c *Client) auditOllama(p *plan, d *draft, usage event.Usage) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.ollama.found && !d.fromOllama || usage.Estimated {
		return nil
	}
	if c.window > 0 && usage.Input+usage.Output >= c.window {
		return ollamaOverflow(c.window)
	}
	now, before := measure{p.size(), usage.Input}, c.ollama.last[p.CacheKey]
	// Thinking that a template drops from earlier turns also lowers the count.
	thought := slices.ContainsFunc(p.turns, func(t turn) bool { return t.thinking != "" })
	if !p.verified && !thought && now.bytes > before.bytes+200 && now.tokens <= before.tokens {
		return ollamaOverflow(cmp.Or(c.window, before.tokens))
	}
	if c.ollama.last == nil {
		c.ollama.last = map[string]measure{}
	}
	c.ollama.last[p.CacheKey] = now
	return nil
}
