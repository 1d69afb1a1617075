package config

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strings"
	"time"

	"pincer/agent/hooks"
	"pincer/agent/model"
	"pincer/policy"
)

// layer is the settings of one source. Its tags are the keys of config.toml.
type layer struct {
	Model         string            `toml:"model,omitempty"`
	BaseURL       string            `toml:"base_url,omitempty"`
	APIKey        string            `toml:"api_key,omitempty"`
	APIKeyEnv     string            `toml:"api_key_env,omitempty"`
	Effort        string            `toml:"effort,omitempty"`
	Wire          string            `toml:"wire,omitempty"`
	Mode          string            `toml:"mode,omitempty"`
	Temperature   *float64          `toml:"temperature,omitempty"`
	Tools         []string          `toml:"tools,omitempty"`
	MaxSteps      int               `toml:"max_steps,omitempty"`
	ContextWindow int               `toml:"context_window,omitempty"`
	MaxCost       float64           `toml:"max_cost,omitempty"`
	Check         string            `toml:"check,omitempty"`
	Browser       string            `toml:"browser,omitempty"`
	PassEnv       []string          `toml:"pass_env,omitempty"`
	Permissions   permissions       `toml:"permissions,omitempty"`
	Hooks         []hookTable       `toml:"hooks,omitempty"`
	Prices        map[string]price  `toml:"prices,omitempty"`
	Search        *searchTable      `toml:"search,omitempty"`
	Databases     map[string]string `toml:"databases,omitempty"`

	source  string
	rules   []policy.Rule
	servers []namedServer
}

type permissions struct {
	Allow []string `toml:"allow,omitempty" json:"allow,omitempty"`
	Ask   []string `toml:"ask,omitempty" json:"ask,omitempty"`
	Deny  []string `toml:"deny,omitempty" json:"deny,omitempty"`
}

func (p *permissions) list(name string) *[]string {
	return map[string]*[]string{"allow": &p.Allow, "ask": &p.Ask, "deny": &p.Deny}[name]
}

type hookTable struct {
	Event   string  `toml:"event"`
	Matcher string  `toml:"matcher,omitempty"`
	Command string  `toml:"command"`
	Timeout float64 `toml:"timeout,omitempty"`
}

func (h hookTable) hook() hooks.Hook {
	return hooks.Hook{Event: h.Event, Matcher: h.Matcher, Command: h.Command, Timeout: time.Duration(h.Timeout * float64(time.Second))}
}

type price struct {
	Input  *float64 `toml:"input"`
	Cached *float64 `toml:"cached,omitempty"`
	Output *float64 `toml:"output"`
}

type searchTable struct {
	Service   string `toml:"service"`
	URL       string `toml:"url,omitempty"`
	APIKey    string `toml:"api_key,omitempty"`
	APIKeyEnv string `toml:"api_key_env,omitempty"`
}

// valueError is a setting with a value that cannot be used.
type valueError struct {
	key string
	// near is text on the line at fault, and skip how many such lines precede it.
	near    string
	skip    int
	problem error
}

func (e *valueError) Error() string { return e.problem.Error() }

func badValue(key, format string, args ...any) error {
	return &valueError{key: key, near: key, problem: fmt.Errorf(key+" "+format, args...)}
}

// flagError words a bad value for the flag that gave it.
func flagError(err error) error {
	bad, ok := errors.AsType[*valueError](err)
	if !ok {
		return err
	}
	problem := strings.TrimPrefix(bad.Error(), bad.key+" ")
	return fmt.Errorf("--%s: %s", strings.ReplaceAll(bad.key, "_", "-"), problem)
}

// check tidies and validates the values, and parses the rules.
func (l *layer) check() error {
	l.Mode, l.Effort, l.Wire = tidy(l.Mode), tidy(l.Effort), tidy(l.Wire)
	l.BaseURL = strings.TrimSpace(l.BaseURL)
	for _, check := range []func() error{l.checkValues, l.checkTools, l.checkTables, l.parseRules} {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

func tidy(choice string) string { return strings.ToLower(strings.TrimSpace(choice)) }

func between(value, low, high float64) bool { return value >= low && value <= high }

func (l *layer) checkValues() error {
	switch {
	case !slices.Contains([]string{"", "plan", "ask", "auto"}, l.Mode):
		return badValue("mode", "must be plan, ask or auto, not %q", l.Mode)
	case !slices.Contains([]string{"", model.Chat, model.Responses}, l.Wire):
		return badValue("wire", "must be %s or %s, not %q", model.Chat, model.Responses, l.Wire)
	case l.BaseURL != "" && !webAddress(l.BaseURL):
		return badValue("base_url", "must be an http:// or https:// address, such as http://localhost:11434/v1")
	case l.Temperature != nil && !between(*l.Temperature, 0, 2):
		return badValue("temperature", "must be from 0 to 2, not %v", *l.Temperature)
	case l.MaxSteps < 0:
		return badValue("max_steps", "must be above zero")
	case l.ContextWindow < 0:
		return badValue("context_window", "must be above zero")
	case !between(l.MaxCost, 0, math.MaxFloat64):
		return badValue("max_cost", "must be a number of dollars above zero")
	}
	return nil
}

func webAddress(text string) bool {
	address, err := url.Parse(text)
	return err == nil && address.Host != "" && (address.Scheme == "http" || address.Scheme == "https")
}

func (l *layer) checkTools() error {
	if l.Tools == nil {
		return nil
	}
	l.Tools = strings.Fields(strings.ReplaceAll(strings.Join(l.Tools, " "), ",", " "))
	if len(l.Tools) == 0 {
		return badValue("tools", "must name at least one tool")
	}
	return nil
}

func (l *layer) checkTables() error {
	const week = 7 * 24 * 60 * 60
	for i, table := range l.Hooks {
		err := table.hook().Check()
		if !between(table.Timeout, 0, week) {
			err = errors.New("a hook's timeout must be a number of seconds, up to a week")
		}
		if err != nil {
			return &valueError{key: "hooks", near: "[[hooks]]", skip: i, problem: err}
		}
	}
	for name, p := range l.Prices {
		invalid := func(amount *float64) bool { return amount != nil && !between(*amount, 0, math.MaxFloat64) }
		if p.Input == nil || p.Output == nil || invalid(p.Input) || invalid(p.Cached) || invalid(p.Output) {
			return &valueError{key: "prices", near: name, problem: fmt.Errorf("the price of %q needs input and output, in dollars for a million tokens", name)}
		}
	}
	if l.Search != nil {
		if l.Search.Service = tidy(l.Search.Service); l.Search.Service == "" {
			return badValue("search", "needs a service")
		}
	}
	return nil
}

func (l *layer) parseRules() error {
	l.rules = nil
	for _, list := range []string{"deny", "ask", "allow"} {
		for _, text := range *l.Permissions.list(list) {
			rule, err := policy.ParseRule(list, text, l.source)
			if err != nil {
				return &valueError{key: list, near: text, problem: err}
			}
			l.rules = append(l.rules, rule)
		}
	}
	return nil
}
