package walk

import (
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// pattern is one line of an ignore file.
type pattern struct {
	glob                       string
	negated, dirOnly, anchored bool
	// prefix and suffix are the glob's literal ends, which rule out most names cheaply.
	prefix, suffix string
}

func parsePatterns(content string) []pattern {
	// Translates git's dialect. Escaped characters come first, so that they stay.
	dialect := strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`,
		"[:digit:]", "0-9", "[:lower:]", "a-z", "[:upper:]", "A-Z", "[:alpha:]", "a-zA-Z",
		"[:alnum:]", "a-zA-Z0-9", "[:xdigit:]", "a-fA-F0-9", "[:space:]", " \t")
	var patterns []pattern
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

func (p *pattern) matches(rel, name string, isDir bool) bool {
	if p.anchored {
		name = rel
	}
	return (isDir || !p.dirOnly) && strings.HasSuffix(name, p.suffix) && strings.HasPrefix(name, p.prefix) &&
		doublestar.MatchUnvalidated(p.glob, name)
}
