package config

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"pincer/agent/event"
	"pincer/policy"
	"pincer/workspace"
)

// The project's own files.
const (
	projectFile = ".pincer/config.toml"
	serversFile = ".mcp.json"
)

// Untrusted is the settings of a project that the user has not accepted.
type Untrusted struct {
	// Lines list all that trusting would turn on, safe to print.
	Lines []string
	// digest stands for the exact content that Lines describe.
	digest string
}

// projectLayer reads the project's files. Until that content is trusted, it
// keeps only the rules that restrict.
func (s *Settings) projectLayer(ws *workspace.Workspace, kept record, trust bool) (layer, error) {
	settings, err := s.readProject(ws, projectFile)
	if err != nil {
		return layer{}, err
	}
	servers, err := s.readProject(ws, serversFile)
	if err != nil {
		return layer{}, err
	}
	l, err := parseLayer(projectFile, settings)
	if err != nil {
		return layer{}, err
	}
	if l.APIKey != "" || l.Search != nil && l.Search.APIKey != "" {
		return layer{}, fileError(projectFile, 0, "a key here could be read by the model or committed; name its variable with api_key_env")
	}
	if l.servers, err = s.parseServers(serversFile, servers); err != nil {
		return layer{}, err
	}
	digest := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%d:%s%s", len(settings), settings, servers)))
	if trust || slices.Contains(kept.Trusted, digest) {
		return l, nil
	}
	if lines := l.describe(); len(lines) > 0 {
		s.Untrusted = &Untrusted{Lines: lines, digest: digest}
	}
	return layer{rules: slices.DeleteFunc(l.rules, func(rule policy.Rule) bool { return rule.List == "allow" })}, nil
}

// readProject reads a file that came with the project, and so may be a trap.
func (s *Settings) readProject(ws *workspace.Workspace, name string) (string, error) {
	path, err := ws.Resolve(name)
	if err != nil {
		if !missing(err) {
			s.warn("%s is ignored: %v", name, err)
		}
		return "", nil
	}
	linked := path.Abs != filepath.Join(s.Dir, name)
	facts := policy.Facts{Dir: s.Dir, Home: s.Home, Private: []string{s.ConfigDir, s.StateDir}}
	if linked && (!path.Inside || policy.New(event.Ask, nil, facts).Hidden(path.Abs)) {
		s.warn("%s is ignored: it is a link that leads out of the workspace or to a secret", name)
		return "", nil
	}
	text, err := ws.ReadText(path, maxFile)
	switch {
	case missing(err):
		return "", nil
	case errors.Is(err, workspace.ErrSpecial) || errors.Is(err, workspace.ErrFolder):
		s.warn("%s is ignored: it is not a regular file", name)
		return "", nil
	}
	return text, err
}

// describe lists, whole and one to a line, the settings that need trust.
func (l layer) describe() []string {
	var lines []string
	add := func(format string, args ...any) {
		lines = append(lines, strings.ReplaceAll(event.Visible(fmt.Sprintf(format, args...)), "\n", `\n`))
	}
	if l.BaseURL != "" {
		add("base_url = %s (it gets your prompts, your files and your key)", l.BaseURL)
	}
	for _, setting := range []struct {
		key   string
		value any
	}{
		{"api_key_env", l.APIKeyEnv}, {"model", l.Model}, {"mode", l.Mode}, {"effort", l.Effort}, {"wire", l.Wire},
		{"tools", strings.Join(l.Tools, ", ")}, {"max_steps", l.MaxSteps}, {"context_window", l.ContextWindow}, {"max_cost", l.MaxCost},
		{"check", l.Check}, {"browser", l.Browser}, {"pass_env", strings.Join(l.PassEnv, ", ")},
	} {
		if setting.value != "" && setting.value != 0 && setting.value != 0.0 {
			add("%s = %v", setting.key, setting.value)
		}
	}
	if l.Temperature != nil {
		add("temperature = %v", *l.Temperature)
	}
	for _, rule := range l.Permissions.Allow {
		add("allow %s", rule)
	}
	for _, hook := range l.Hooks {
		add("hook on %s, outside the sandbox: %s", strings.TrimSpace(hook.Event+" "+hook.Matcher), hook.Command)
	}
	for _, server := range l.servers {
		add("MCP server %s: %s", server.name, server.describe())
	}
	if search := l.Search; search != nil {
		add("search with %s", strings.Join(strings.Fields(search.Service+" "+search.URL+" "+search.APIKeyEnv), ", "))
	}
	for _, name := range slices.Sorted(maps.Keys(l.Databases)) {
		add("database %s = %s", name, l.Databases[name])
	}
	for _, name := range slices.Sorted(maps.Keys(l.Prices)) {
		add("price of %s = %v in, %v out", name, *l.Prices[name].Input, *l.Prices[name].Output)
	}
	return lines
}

// quoteSpaced keeps the edges of a word visible in a line of words.
func quoteSpaced(word string) string {
	if word == "" || strings.ContainsAny(word, " \t\"") {
		return strconv.Quote(word)
	}
	return word
}
