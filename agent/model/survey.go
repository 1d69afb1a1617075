package model

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

const maxListing = 32 << 20

// errSurveyed ends a request that was made before the server's kind was known.
var errSurveyed = errors.New("the server needs another kind of request")

// survey asks a server, once and in the background, what kind it is.
type survey struct {
	// told is closed once the findings below, which shape requests, are in, and
	// done once the window has been looked for too.
	told, done chan struct{}

	ollama, ignoresTools bool
}

// startSurvey returns the survey, begun if need be.
func (c *Client) startSurvey() *survey {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.survey == nil {
		c.survey = &survey{told: make(chan struct{}), done: make(chan struct{})}
		go c.runSurvey(c.survey)
	}
	return c.survey
}

// pendingSurvey returns the survey if a request made now could be outdated by it.
func (c *Client) pendingSurvey() *survey {
	if c.preset.Name != "" {
		return nil
	}
	s := c.startSurvey()
	select {
	case <-s.told:
		return nil
	default:
		return s
	}
}

// outdates waits for the survey, and reports whether p was made in ignorance.
func (s *survey) outdates(ctx context.Context, p *plan) bool {
	select {
	case <-s.told:
		return s.ignoresTools && len(p.tools) > 0 || s.ollama && !p.guarded && p.mayExceed(ollamaSmallest)
	case <-ctx.Done():
		return false
	}
}

func (c *Client) runSurvey(s *survey) {
	defer close(s.done)
	ctx, cancel := context.WithTimeout(context.Background(), c.surveyWithin)
	defer cancel()
	unknown := c.preset.Name == "" && !c.probe(ctx, s, c.askLlama, c.askOllama)
	close(s.told)
	if unknown && !c.probe(ctx, s, c.askLMStudio, c.askOlderLMStudio) || c.preset.listsWindow {
		c.probe(ctx, s, c.askListing)
	}
}

// probe asks each question in turn, and reports whether one ended the survey.
func (c *Client) probe(ctx context.Context, s *survey, probes ...func(context.Context, *survey) (int, error)) bool {
	for _, probe := range probes {
		window, err := probe(ctx, s)
		if window > 0 || s.ollama {
			c.setWindow(window)
			return true
		}
		// A server that is down or still loading is asked again next time.
		r, refused := errors.AsType[*refusal](err)
		if _, down := errors.AsType[unreachableError](err); down && ctx.Err() == nil || refused && r.status == http.StatusServiceUnavailable {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.survey = nil
			return true
		}
	}
	return false
}

// Window returns the model's context size in tokens, or zero if the server does
// not say. The first call asks the server, and Ollama to load the model.
func (c *Client) Window(ctx context.Context) int {
	if c.invalid != nil {
		return 0
	}
	select {
	case <-c.startSurvey().done:
	case <-ctx.Done():
	}
	if c.isOllama() {
		return c.ollamaWindow(ctx)
	}
	return c.knownWindow()
}

func (c *Client) knownWindow() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.window
}

func (c *Client) setWindow(tokens int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.window = cmp.Or(tokens, c.window)
}

// own returns the address of a server's own API, which lies beside /v1.
func (c *Client) own(path string) string {
	return strings.TrimSuffix(shown(c.address), "/v1") + path
}

// ask gets JSON from the server; with a body, by POST.
func (c *Client) ask(ctx context.Context, address string, body []byte, into any) error {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := c.do(req)
	if _, refused := errors.AsType[*refusal](err); refused {
		return err
	} else if err != nil {
		return unreachableError{err}
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxListing))
	if err == nil && json.Unmarshal(data, into) != nil {
		return fmt.Errorf("%w: %s", errNotModel, data)
	}
	return err
}

func (c *Client) askLlama(ctx context.Context, s *survey) (int, error) {
	var props struct {
		Role     string
		Settings struct {
			Window int `json:"n_ctx"`
		} `json:"default_generation_settings"`
		Template struct {
			Tools *bool `json:"supports_tools"`
			Calls *bool `json:"supports_tool_calls"`
		} `json:"chat_template_caps"`
	}
	err := c.ask(ctx, c.own("/props"), nil, &props)
	if props.Role == "router" {
		err = c.ask(ctx, c.own("/props?model="+url.QueryEscape(c.endpoint.Model)), nil, &props)
	}
	// Such a server accepts tools, and the model never sees them, or never sees
	// the calls that it made.
	lacks := func(capability *bool) bool { return capability != nil && !*capability }
	if s.ignoresTools = lacks(props.Template.Tools) || lacks(props.Template.Calls); s.ignoresTools {
		c.learn(noTools)
	}
	return props.Settings.Window, err
}

func (c *Client) askLMStudio(ctx context.Context, _ *survey) (int, error) {
	var list struct {
		Models []struct {
			Loaded []struct {
				ID     string
				Config struct {
					Window int `json:"context_length"`
				}
			} `json:"loaded_instances"`
		}
	}
	err := c.ask(ctx, c.own("/api/v1/models"), nil, &list)
	for _, m := range list.Models {
		for _, instance := range m.Loaded {
			if instance.ID == c.endpoint.Model {
				return instance.Config.Window, nil
			}
		}
	}
	return 0, err
}

func (c *Client) askOlderLMStudio(ctx context.Context, _ *survey) (int, error) {
	var list struct {
		Data []struct {
			ID     string
			Loaded int `json:"loaded_context_length"`
		}
	}
	err := c.ask(ctx, c.own("/api/v0/models"), nil, &list)
	for _, m := range list.Data {
		if m.ID == c.endpoint.Model {
			return m.Loaded, nil
		}
	}
	return 0, err
}
