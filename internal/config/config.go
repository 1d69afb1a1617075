// Package config gathers the settings from flags, the environment and files,
// and keeps what the user has trusted and saved for each project.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"

	"pincer/agent/event"
	"pincer/agent/hooks"
	"pincer/policy"
	"pincer/workspace"
)

const (
	defaultTemperature = 0.2
	defaultMaxSteps    = 100
)

// Flags are the settings given on the command line. Unset ones are zero.
type Flags struct {
	Model, BaseURL, Effort, Mode string
	Allow, Deny, Tools           []string
	Temperature                  *float64
	MaxSteps, ContextWindow      int
	MaxCost                      float64
	// Trust turns on the project's own settings for this run.
	Trust     bool
	NoSandbox bool
	// Gateway marks flags that apply afresh whenever a session is reopened.
	Gateway bool
}

// Settings is what a session in one folder runs with.
type Settings struct {
	// Dir is the workspace, with links resolved.
	Dir, Home, ConfigDir, StateDir string

	Model, BaseURL, APIKey, Effort, Wire string
	Temperature                          float64
	Prices                               map[string]Price

	Mode  event.Mode
	Rules []policy.Rule
	// Tools is an allowlist; nil allows every tool.
	Tools                   []string
	MaxSteps, ContextWindow int
	MaxCost                 float64

	Check     string
	NoSandbox bool
	PassEnv   []string
	Hooks     []hooks.Hook
	Servers   []event.MCPServer
	Search    Search
	Databases map[string]string
	Browser   string

	// Untrusted is set while the project has settings that are not in force.
	Untrusted *Untrusted
	Warnings  []string
}

// Price is what a model costs, in dollars for a million tokens.
type Price struct{ Input, Cached, Output float64 }

// Search is the service behind web_search.
type Search struct{ Service, URL, Key string }

// Load reads the settings for a folder. Any error is the user's to mend, and
// names the flag, variable or file at fault.
func Load(dir string, flags Flags) (Settings, error) {
	ws, err := workspace.Open(dir)
	if err != nil {
		return Settings{}, err
	}
	s := Settings{
		Dir: ws.Dir(), Mode: event.Ask, Temperature: defaultTemperature, MaxSteps: defaultMaxSteps, NoSandbox: flags.NoSandbox,
		Prices: map[string]Price{}, Databases: map[string]string{},
	}
	if err := s.findFolders(); err != nil {
		return Settings{}, err
	}
	layers, err := s.layers(ws, flags)
	if err != nil {
		return Settings{}, err
	}
	for _, l := range layers {
		s.apply(l)
	}
	s.chooseKey(layers)
	return s, nil
}

// layers reads every source of settings, weakest first.
func (s *Settings) layers(ws *workspace.Workspace, flags Flags) ([]layer, error) {
	own, err := s.userLayer()
	if err != nil {
		return nil, err
	}
	kept, err := s.readRecord()
	if err != nil {
		return nil, err
	}
	project, err := s.projectLayer(ws, kept, flags.Trust)
	if err != nil {
		return nil, err
	}
	saved := layer{source: savedSource, Permissions: kept.Rules}
	if err := saved.check(); err != nil {
		return nil, fmt.Errorf("%s: %w", s.recordPath(), err)
	}
	environment := layer{
		source: "the environment", Model: variable("MODEL_NAME"), BaseURL: variable("MODEL_BASE_URL"), APIKey: variable("MODEL_API_KEY"),
	}
	if err := environment.check(); err != nil {
		return nil, fmt.Errorf("MODEL_BASE_URL: %w", err)
	}
	given := flags.layer()
	if err := given.check(); err != nil {
		return nil, flagError(err)
	}
	return []layer{own, project, saved, environment, given}, nil
}

func (f Flags) layer() layer {
	source := "the command line"
	if f.Gateway {
		source = gatewaySource
	}
	return layer{
		source: source, Model: f.Model, BaseURL: f.BaseURL, Effort: f.Effort, Mode: f.Mode, Temperature: f.Temperature,
		Tools: f.Tools, MaxSteps: f.MaxSteps, ContextWindow: f.ContextWindow, MaxCost: f.MaxCost,
		Permissions: permissions{Allow: f.Allow, Deny: f.Deny},
	}
}

func (s *Settings) findFolders() error {
	s.Home = os.Getenv("HOME")
	if s.Home == "" {
		if account, err := user.Current(); err == nil {
			s.Home = account.HomeDir
		}
	}
	s.ConfigDir = s.folder("XDG_CONFIG_HOME", ".config")
	s.StateDir = s.folder("XDG_STATE_HOME", ".local/state")
	if !filepath.IsAbs(s.ConfigDir) || !filepath.IsAbs(s.StateDir) {
		return errors.New("there is no home folder; set HOME, or XDG_CONFIG_HOME and XDG_STATE_HOME, to an absolute path")
	}
	return nil
}

// folder ignores a relative XDG variable, as the specification says to.
func (s *Settings) folder(name, usual string) string {
	if base := os.Getenv(name); filepath.IsAbs(base) {
		return filepath.Join(base, "pincer")
	}
	return filepath.Join(s.Home, usual, "pincer")
}

// apply puts a layer over the settings so far. Lists of rules, hooks and
// variables add up; everything else is replaced.
func (s *Settings) apply(l layer) {
	s.Model, s.BaseURL = cmp.Or(l.Model, s.Model), cmp.Or(l.BaseURL, s.BaseURL)
	s.Effort, s.Wire = cmp.Or(l.Effort, s.Effort), cmp.Or(l.Wire, s.Wire)
	s.Mode = cmp.Or(event.Mode(l.Mode), s.Mode)
	s.MaxSteps, s.ContextWindow = cmp.Or(l.MaxSteps, s.MaxSteps), cmp.Or(l.ContextWindow, s.ContextWindow)
	s.MaxCost = cmp.Or(l.MaxCost, s.MaxCost)
	s.Check, s.Browser = cmp.Or(l.Check, s.Check), cmp.Or(l.Browser, s.Browser)
	if l.Temperature != nil {
		s.Temperature = *l.Temperature
	}
	if l.Tools != nil {
		s.Tools = l.Tools
	}
	if search := l.Search; search != nil {
		s.Search = Search{search.Service, search.URL, s.key(search.APIKey, search.APIKeyEnv, l.source)}
		if search.APIKeyEnv != "" && s.Search.Key == "" {
			s.Search = Search{} // an editor or a script may lack the variable, which has been warned of
		}
	}
	s.Rules = append(s.Rules, l.rules...)
	s.PassEnv = append(s.PassEnv, l.PassEnv...)
	for _, hook := range l.Hooks {
		s.Hooks = append(s.Hooks, hook.hook())
	}
	for name, p := range l.Prices {
		s.Prices[name] = Price{Input: *p.Input, Cached: *cmp.Or(p.Cached, p.Input), Output: *p.Output}
	}
	for name, address := range l.Databases {
		s.Databases[name] = s.expand(address, "database "+name)
	}
	s.addServers(l.servers)
}

func (s *Settings) warn(format string, args ...any) {
	s.Warnings = append(s.Warnings, event.Visible(fmt.Sprintf(format, args...)))
}
