// Package ignore matches paths against the lines of a .gitignore file.
package ignore

import (
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Patterns are the lines of one folder's ignore files, in order.
type Patterns []pattern

// pattern is one line of an ignore file.
type pattern struct {
	glob                       string
	negated, dirOnly, anchored bool
	// prefix and suffix are the glob's literal ends, which rule out most names cheaply.
	prefix, suffix string
}

// Parse reads an ignore file, skipping the lines that are not valid patterns.
func Parse(content string) Patterns {
	// Translates git's dialect. Escaped characters come first, so that they stay.
	dialect := strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`,
		"[:digit:]", "0-9", "[:lower:]", "a-z", "[:upper:]", "A-Z", "[:alpha:]", "a-zA-Z",
		"[:alnum:]", "a-zA-Z0-9", "[:xdigit:]", "a-fA-F0-9", "[:space:]", " \t")
	var patterns Patterns
	for line := range strings.SplitSeq(content, "\n") {
		glob := strings.TrimRight(line, " ")
		if strings.HasSuffix(glob, `\`) && glob != line {
			glob += " "
		}
		if glob == "" || glob[0] == '#' {
			continue
		}
		var p pattern
		glob, p.negated = strings.CutPrefix(glob, "!")
		glob, p.dirOnly = strings.CutSuffix(glob, "/")
		p.anchored = strings.Contains(glob, "/")
		p.glob = dialect.Replace(strings.TrimPrefix(glob, "/"))
		if strings.HasSuffix(p.glob, "/**") {
			p.glob += "/*" // everything inside, but not the folder itself
		}
		const special = `*?[]\`
		p.prefix, p.suffix = p.glob, strings.TrimPrefix(p.glob[strings.LastIndexAny(p.glob, special)+1:], "/")
		if i := strings.IndexAny(p.glob, special); i >= 0 {
			p.prefix = p.glob[:i]
		}
		if doublestar.ValidatePattern(p.glob) {
			patterns = append(patterns, p)
		}
	}
	return patterns
}

// Match applies the last pattern that matches rel, a path from the patterns'
// folder that ends in name. The folders on the way to it are not judged.
func (ps Patterns) Match(rel, name string, isDir bool) (ignored, matched bool) {
	for i := len(ps) - 1; i >= 0; i-- {
		if p := &ps[i]; p.matches(rel, name, isDir) {
			return !p.negated, true
		}
	}
	return false, false
}

func (p *pattern) matches(rel, name string, isDir bool) bool {
	if p.anchored {
		name = rel
	}
	return (isDir || !p.dirOnly) && strings.HasSuffix(name, p.suffix) && strings.HasPrefix(name, p.prefix) &&
		doublestar.MatchUnvalidated(p.glob, name)
}
