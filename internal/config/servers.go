package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"pincer/agent/event"
)

// serverEntry is an MCP server as assistants write it. The file is shared with
// them, so keys that Pincer has no use for are no error.
type serverEntry struct {
	Type     string            `json:"type"`
	Command  string            `json:"command"`
	Args     []scalar          `json:"args"`
	Env      map[string]scalar `json:"env"`
	URL      string            `json:"url"`
	Headers  map[string]scalar `json:"headers"`
	Disabled bool              `json:"disabled"`
}

type namedServer struct {
	name string
	serverEntry
}

// scalar is text, or a number or boolean written without quotes.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	if strings.ContainsAny(string(data[:1]), `"[{n`) {
		return json.Unmarshal(data, (*string)(s))
	}
	*s = scalar(data)
	return nil
}

func (s *Settings) parseServers(path, text string) ([]namedServer, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	var file struct {
		Servers map[string]serverEntry `json:"mcpServers"`
		Editor  map[string]serverEntry `json:"servers"`
	}
	if err := json.Unmarshal([]byte(text), &file); err != nil {
		return nil, jsonError(path, text, err)
	}
	entries := file.Servers
	if entries == nil {
		entries = file.Editor
	}
	if entries == nil && strings.Contains(text, ":") {
		s.warn(`%s has no "mcpServers" object, so it names no server`, path)
	}
	var servers []namedServer
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if problem := entries[name].problem(); problem != "" {
			s.warn("%s: the MCP server %q is ignored: %s", path, name, problem)
		} else if !entries[name].Disabled {
			servers = append(servers, namedServer{name, entries[name]})
		}
	}
	return servers, nil
}

func jsonError(path, text string, err error) error {
	lineAt := func(offset int64) int { return 1 + strings.Count(text[:min(int(offset), len(text))], "\n") }
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fileError(path, lineAt(max(syntax.Offset-1, 0)), err.Error())
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fileError(path, 0, fmt.Sprintf("%s cannot be a JSON %s", cmp.Or(wrong.Field, "the file"), wrong.Value))
	}
	return fileError(path, 0, err.Error())
}

func (e serverEntry) problem() string {
	switch {
	case !slices.Contains([]string{"", "stdio", "http", "streamable-http", "streamablehttp", "sse"}, tidy(e.Type)):
		return fmt.Sprintf("the type %q is not supported; use stdio or http", e.Type)
	case (e.Command == "") == (e.URL == ""):
		return "it needs either a command or a url"
	}
	return ""
}

func (e serverEntry) describe() string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(e.Env)) {
		words = append(words, name+"="+quoteSpaced(string(e.Env[name])))
	}
	words = append(words, quoteSpaced(e.Command+e.URL))
	for _, arg := range e.Args {
		words = append(words, quoteSpaced(string(arg)))
	}
	for _, name := range slices.Sorted(maps.Keys(e.Headers)) {
		words = append(words, quoteSpaced(name+": "+string(e.Headers[name])))
	}
	return strings.Join(words, " ")
}

// addServers adds servers, each in place of any with its name.
func (s *Settings) addServers(servers []namedServer) {
	for _, entry := range servers {
		expand := func(text string) string { return s.expand(text, "MCP server "+entry.name) }
		expandAll := func(values map[string]scalar) map[string]string {
			expanded := make(map[string]string, len(values))
			for name, value := range values {
				expanded[name] = expand(string(value))
			}
			return expanded
		}
		server := event.MCPServer{
			Name: entry.name, Command: expand(entry.Command), Env: expandAll(entry.Env), URL: expand(entry.URL), Headers: expandAll(entry.Headers),
		}
		for _, arg := range entry.Args {
			server.Args = append(server.Args, expand(string(arg)))
		}
		s.Servers = append(slices.DeleteFunc(s.Servers, func(other event.MCPServer) bool { return other.Name == entry.name }), server)
	}
}

// expand fills in ${VAR} and ${VAR:-default}. A bare $VAR is left alone, and
// so, with a warning, is a variable that is not set.
func (s *Settings) expand(text, user string) string {
	var out strings.Builder
	for {
		before, rest, _ := strings.Cut(text, "${")
		inner, after, closed := strings.Cut(rest, "}")
		if !closed {
			return out.String() + text
		}
		name, fallback, hasFallback := strings.Cut(strings.TrimPrefix(inner, "env:"), ":-")
		value, set := os.LookupEnv(name)
		switch {
		case hasFallback:
			value = cmp.Or(value, fallback)
		case name == "workspaceFolder" || name == "CLAUDE_PROJECT_DIR":
			value = s.Dir
		case !set:
			value = "${" + inner + "}"
			s.warn("%s uses %s, which is not set", user, value)
		}
		out.WriteString(before + value)
		text = after
	}
}
