package skills

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"pincer/policy/alias"
)

// Role is a kind of sub-agent.
type Role struct {
	Name, Description, Prompt string
	// Model is empty for the session's own.
	Model string
	// Tools is nil for all of the session's, and empty for none. Those in
	// Without are withheld in either case.
	Tools, Without []string
}

// Role finds a role by its name.
func (l *Library) Role(name string) (Role, bool) {
	role, ok := l.roles[strings.ToLower(name)]
	return role, ok
}

func (l *Library) loadRoles(s shelf) {
	l.eachMarkdown(s, "agents", func(stem string, doc document) error {
		role := Role{Name: cmp.Or(doc.Name, filepath.Base(stem)), Description: doc.Description, Prompt: doc.body, Model: doc.Model}
		if err := checkName(role.Name); err != nil {
			return err
		}
		if role.Prompt == "" {
			return errors.New("it has no prompt")
		}
		// These are Claude Code's nicknames, which no server knows.
		if slices.Contains([]string{"inherit", "sonnet", "opus", "haiku"}, strings.ToLower(role.Model)) {
			role.Model = ""
		}
		for _, name := range doc.DisallowedTools {
			name, _, _ = strings.Cut(name, "(")
			role.Without = append(role.Without, toolNames(name)...)
		}
		if doc.Tools != nil && !slices.Contains(doc.Tools, "*") {
			role.Tools = l.granted(role, doc.Tools)
		}
		keepFirst(l.roles, role.Name, role)
		return nil
	})
}

func (l *Library) granted(role Role, listed []string) []string {
	granted := []string{}
	for _, name := range listed {
		if strings.Contains(name, "(") { // the whole tool would be more than the file grants
			l.Warnings = append(l.Warnings, fmt.Sprintf("the role %s goes without %s: a role lists whole tools, and rules narrow them", role.Name, name))
			continue
		}
		for _, tool := range toolNames(name) {
			if !slices.Contains(granted, tool) && !slices.Contains(role.Without, tool) {
				granted = append(granted, tool)
			}
		}
	}
	return granted
}

// toolNames translates Claude Code's name for a tool.
func toolNames(name string) []string {
	if strings.EqualFold(name, "Bash") {
		return []string{"shell", "job"}
	}
	return []string{cmp.Or(alias.Tool(name), name)}
}
