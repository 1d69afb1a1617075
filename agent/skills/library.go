// Package skills loads what people write for the model in Markdown:
// instructions, skills, slash commands and the roles of sub-agents.
package skills

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pincer/agent/event"
	"pincer/workspace"
	"pincer/workspace/clip"
)

// listingBytes is shared among the descriptions of one list in the prompt.
const listingBytes = 8000

// Options says where to look.
type Options struct {
	Dir, Home, ConfigDir string
	// Hidden reports the files that must not reach the model.
	Hidden func(abs string) bool
}

// Library is what was found when a session began. It is safe for concurrent use.
type Library struct {
	// Warnings name the files that were skipped or cut, and why.
	Warnings []string

	files        *reader
	instructions []event.Attachment
	// given holds the real paths of the instructions.
	given map[string]bool
	// These are keyed by name in lower case; the first found wins.
	skills, commands map[string]prompt
	roles            map[string]Role
}

// shelf is a folder that may hold the folders skills, commands and agents.
type shelf struct {
	dir   string
	owner owner
}

// Load reads the project's files, then the user's, then the built-in ones.
func Load(options Options) *Library {
	l := &Library{given: map[string]bool{}, skills: map[string]prompt{}, commands: map[string]prompt{}, roles: map[string]Role{}}
	ws, err := workspace.Open(options.Dir)
	if err != nil {
		l.warn(options.Dir, err)
		return l
	}
	l.files = newReader(ws, options)
	l.loadInstructions()
	for _, s := range l.shelves() {
		l.loadSkills(s)
		l.loadCommands(s)
		l.loadRoles(s)
	}
	l.loadBuiltIn()
	return l
}

// shelves lists the shelves that exist, strongest first.
func (l *Library) shelves() (found []shelf) {
	add := func(dir, name string, owner owner) {
		if _, err := os.Lstat(filepath.Join(dir, name)); dir != "" && err == nil {
			found = append(found, shelf{filepath.Join(dir, name), owner})
		}
	}
	for _, dir := range slices.Backward(l.files.levels) {
		if dir != l.files.home {
			for _, name := range []string{".pincer", ".agents", ".claude"} {
				add(dir, name, project)
			}
		}
	}
	add(l.files.config, "", user)
	add(l.files.home, ".agents", user)
	add(l.files.home, ".claude", user)
	return found
}

func (l *Library) warn(path string, err error) {
	l.Warnings = append(l.Warnings, fmt.Sprintf("skipped %s: %v", path, err))
}

// Listed gives the skills that the model may load, for the prompt.
func (l *Library) Listed() (items []event.Item) {
	for _, p := range sorted(l.skills) {
		if p.forModel {
			items = append(items, event.Item{Value: p.name, Detail: p.description})
		}
	}
	return ration(items)
}

// Commands gives what a user may type after a slash.
func (l *Library) Commands() (items []event.Item) {
	all := maps.Clone(l.commands)
	maps.Copy(all, l.skills)
	for _, p := range sorted(all) {
		if p, ok := l.command(p.name); ok {
			items = append(items, event.Item{Value: p.name, Group: p.group, Detail: clip.Head(p.description, 200)})
		}
	}
	return items
}

// Roles gives the roles that a sub-agent may take.
func (l *Library) Roles() (items []event.Item) {
	for _, role := range sorted(l.roles) {
		items = append(items, event.Item{Value: role.Name, Detail: role.Description})
	}
	return ration(items)
}

// ration shortens descriptions as a list grows.
func ration(items []event.Item) []event.Item {
	for i := range items {
		items[i].Detail = clip.Head(items[i].Detail, min(max(listingBytes/len(items), 60), 1024))
	}
	return items
}

func sorted[V any](byName map[string]V) (values []V) {
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		values = append(values, byName[name])
	}
	return values
}

func keepFirst[V any](byName map[string]V, name string, value V) {
	if _, taken := byName[strings.ToLower(name)]; !taken {
		byName[strings.ToLower(name)] = value
	}
}
