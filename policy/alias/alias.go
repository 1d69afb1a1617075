// Package alias knows Claude Code's names for tools, so that the rules, hooks
// and roles that were written for it work here.
package alias

import (
	"slices"
	"strings"
	"sync"
)

// names has the current one first.
var names = sync.OnceValue(func() map[string][]string {
	return map[string][]string{
		"read_file":      {"Read", "NotebookRead"},
		"write_file":     {"Write"},
		"edit_file":      {"Edit", "MultiEdit"},
		"list_directory": {"Glob", "LS"},
		"search":         {"Grep"},
		"shell":          {"Bash"},
		"job":            {"BashOutput", "KillShell", "KillBash"},
		"web_fetch":      {"WebFetch"},
		"web_search":     {"WebSearch"},
		"task":           {"Task", "Agent"},
		"todo":           {"TodoWrite"},
		"skill":          {"Skill"},
	}
})

// Of returns Claude Code's name for one of Pincer's tools. It is empty if there is none.
func Of(tool string) string {
	if known := names()[tool]; known != nil {
		return known[0]
	}
	return ""
}

// Tool returns the tool that Claude Code knows by a name, in any letter case.
// It is empty if there is none.
func Tool(name string) string {
	for tool, known := range names() {
		if slices.ContainsFunc(known, func(alias string) bool { return strings.EqualFold(alias, name) }) {
			return tool
		}
	}
	return ""
}
