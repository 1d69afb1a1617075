// Package model talks to any OpenAI-compatible server, over Chat Completions
// or Responses. It hides the ways in which servers and weak models differ: the
// agent gives it a neutral history and gets back a whole, valid reply.
package model

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sashabaranov/go-openai"

	"pincer/agent/event"
)

// The values of Endpoint.Wire. Without one, the server's answers decide.
const (
	Chat      = "chat"
	Responses = "responses"
)

// Endpoint is a model on a server, and how to call it.
type Endpoint struct {
	BaseURL, Key, Model string
	// Effort is the reasoning effort; empty leaves it to the server.
	Effort      string
	Wire        string
	Temperature float64
	// Prices are by model name.
	Prices map[string]Price
	// StateDir, if set, keeps what is learned about the server between runs.
	StateDir string
}

// Client calls one model. It is safe for concurrent use.
type Client struct {
	endpoint Endpoint
	address  *url.URL
	// invalid, if set, is why no request can be made.
	invalid error
	preset  Preset
	// origin tags what only this model on this server may be sent back.
	origin   string
	timeouts timeouts
	// pause is the first wait before a retry.
	pause time.Duration
	// surveyWithin bounds the questions about what kind of server it is.
	surveyWithin time.Duration
	// reached says that the server has taken a model request.
	reached atomic.Bool

	mu     sync.Mutex
	quirks quirks
	survey *survey
	window int
	ollama ollamaState
}

// New returns a client. It does no I/O.
func New(e Endpoint) *Client {
	e.Key = strings.TrimSpace(e.Key)
	c := &Client{endpoint: e, pause: 500 * time.Millisecond, surveyWithin: 3 * time.Second}
	if c.address, c.invalid = parseAddress(e.BaseURL); c.invalid != nil {
		return c
	}
	if strings.ContainsFunc(e.Key, func(r rune) bool { return r < ' ' || r > '~' }) {
		c.invalid = errors.New("the API key has a line break or another odd character in it: copy it again")
	}
	c.preset = presetAt(c.address)
	sum := sha256.Sum256([]byte(shown(c.address) + " " + e.Model))
	c.origin = hex.EncodeToString(sum[:6])
	c.timeouts = timeouts{connect: 7 * time.Second, idle: 5 * time.Minute, linger: 2 * time.Second}
	if isLocal(c.address) { // a processor can take that long over a prompt
		c.timeouts.idle = 20 * time.Minute
	}
	return c
}

// Stream gets the model's reply, retrying where that can help. On
// cancellation it returns the text so far with the context's error.
func (c *Client) Stream(ctx context.Context, req Request, obs Observer) (event.Reply, error) {
	if c.invalid != nil {
		return event.Reply{}, c.invalid
	}
	obs = obs.complete()
	tries := retries{began: time.Now(), pause: c.pause}
	for {
		reply, sent, err := c.attempt(ctx, req, obs)
		if err == nil {
			if tries.count[adapted] > 0 {
				c.saveQuirks()
			}
			return reply, nil
		}
		if ctx.Err() != nil {
			return reply, ctx.Err()
		}
		if errors.Is(err, errSurveyed) {
			if reply.Text != "" || reply.Thinking != "" {
				obs.Retry("adapting to the server", 0)
			}
			continue
		}
		f := c.diagnose(err, sent)
		if f.kind == malformedCall {
			return event.Reply{Model: c.endpoint.Model, Fault: f.why}, nil
		}
		wait, again := tries.next(f)
		if !again {
			return event.Reply{}, f.final()
		}
		obs.Retry(f.why, wait)
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return event.Reply{}, ctx.Err()
		}
	}
}

// attempt makes one request. It does not wait to hear what kind of server this
// is, but gives way with errSurveyed if the answer calls for another request.
func (c *Client) attempt(ctx context.Context, req Request, obs Observer) (event.Reply, *plan, error) {
	early := c.pendingSurvey()
	p := c.plan(req)
	if err := c.guardOllama(ctx, p); err != nil {
		return event.Reply{}, p, err
	}
	x := c.newExchange(ctx, p.patch)
	if early != nil {
		go func() {
			if early.outdates(x.ctx, p) {
				x.cancel(errSurveyed)
			}
		}()
	}
	d := c.newDraft(p, obs)
	err := p.wire.stream(x.ctx, c.library(p.quirks, x), d, x.finishing)
	err = x.outcome(d, err)
	x.close(err == nil)
	c.reached.CompareAndSwap(false, x.connected.Load())
	if err == nil && early != nil && early.outdates(ctx, p) {
		err = errSurveyed
	}
	if err != nil {
		return d.partial(), p, err
	}
	reply := d.reply()
	return reply, p, c.judge(p, d, reply)
}

// Body returns the exact JSON that Stream would send.
func (c *Client) Body(req Request) ([]byte, error) {
	if c.invalid != nil {
		return nil, c.invalid
	}
	return c.encode(c.plan(req))
}

func (c *Client) encode(p *plan) ([]byte, error) {
	r := &recorder{patch: p.patch}
	if err := p.wire.stream(context.Background(), c.library(p.quirks, r), nil, nil); !errors.Is(err, errRecorded) {
		return nil, fmt.Errorf("encoding the request: %w", err)
	}
	return r.body, nil
}

func (c *Client) library(q quirks, doer openai.HTTPDoer) *openai.Client {
	config := openai.DefaultConfig(c.endpoint.Key)
	config.BaseURL, config.HTTPClient = c.root(q), doer
	return openai.NewClientWithConfig(config)
}

// root is the address under which the compatible API lies.
func (c *Client) root(q quirks) string {
	if q[underV1] {
		return shown(c.address) + "/v1"
	}
	return shown(c.address)
}

// Address returns the base URL, without any secret that it holds.
func (c *Client) Address() string {
	if c.address == nil {
		return ""
	}
	return shown(c.address)
}

// BaseURL returns the address to save: whole, and with /v1 if it proved to need that.
func (c *Client) BaseURL() string {
	address := *c.address
	if c.known()[underV1] {
		address.Path += "/v1"
	}
	return address.String()
}

// Err returns why the endpoint, as given, cannot be called.
func (c *Client) Err() error { return c.invalid }

// Prompted reports whether tools are described in the prompt, because the
// server was found to have no support for them.
func (c *Client) Prompted() bool { return c.known()[noTools] }

func (o Observer) complete() Observer {
	if o.Text == nil {
		o.Text = func(string) {}
	}
	if o.Thinking == nil {
		o.Thinking = func(string) {}
	}
	if o.Retry == nil {
		o.Retry = func(string, time.Duration) {}
	}
	return o
}
