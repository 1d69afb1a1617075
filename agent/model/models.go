package model

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
)

// listed is an entry of /models, with the sizes that go-openai's type drops.
type listed struct {
	ID             string
	MaxModelLen    int `json:"max_model_len"`
	ContextLength  int `json:"context_length"`
	ContextWindow  int `json:"context_window"`
	MaxContext     int `json:"max_context_length"`
	MaxInputTokens int `json:"max_input_tokens"`
}

func (c *Client) askListing(ctx context.Context, _ *survey) (int, error) {
	list, err := c.list(ctx)
	for _, m := range list {
		if m.ID == c.endpoint.Model {
			return cmp.Or(m.MaxModelLen, m.ContextLength, m.ContextWindow, m.MaxContext, m.MaxInputTokens), nil
		}
	}
	return 0, err
}

func (c *Client) list(ctx context.Context) ([]listed, error) {
	var list struct{ Data []listed }
	err := c.ask(ctx, c.root(c.known())+"/models", nil, &list)
	if list.Data == nil && c.address.Path == "" && !c.known()[underV1] {
		if c.ask(ctx, c.Address()+"/v1/models", nil, &list) == nil && list.Data != nil {
			c.learn(underV1)
			return list.Data, nil
		}
	}
	return list.Data, err
}

// ErrNoList says that a server answers, and has no list of models.
var ErrNoList = errors.New("the server does not list its models: name one with --model, and check the base URL")

// Models lists the names of the server's models, without those that plainly
// cannot chat.
func (c *Client) Models(ctx context.Context) ([]string, error) {
	if c.invalid != nil {
		return nil, c.invalid
	}
	limited, cancel := context.WithTimeoutCause(ctx, c.timeouts.connect, errSilent)
	defer cancel()
	list, err := c.list(limited)
	if r, refused := errors.AsType[*refusal](err); refused && r.isMissing() {
		return nil, ErrNoList
	}
	if err != nil {
		return nil, cmp.Or(ctx.Err(), c.diagnose(err, nil).final())
	}
	var names []string
	for _, m := range list {
		if m.ID != "" && !containsAny(strings.ToLower(m.ID), "embed", "whisper", "tts", "dall-e", "moderation", "rerank", "transcribe") {
			names = append(names, m.ID)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
