package policy

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
)

// boundRule is a rule with its paths tied to this workspace and home.
type boundRule struct {
	Rule
	dir   string
	globs []pathGlob
	// name, if set, is a pattern with no slash, which matches at any depth.
	name string
	// namesSecret and namesProtected say that the pattern spells out such a
	// path, where "**" would only happen to cover it.
	namesSecret, namesProtected bool
}

// pathGlob is a folder or file, and a pattern below it that may be empty.
type pathGlob struct{ base, rest string }

func checkGlob(pattern string) error {
	if !doublestar.ValidatePattern(pattern) {
		return errors.New("the pattern has an unclosed [ or {")
	}
	if strings.HasPrefix(pattern, "!") {
		return errors.New(`a pattern cannot be negated; put it in another list, or write \! for a name`)
	}
	return nil
}

func bind(rules []Rule, facts Facts, places *layout) []boundRule {
	bound := make([]boundRule, len(rules))
	for i, rule := range rules {
		bound[i].Rule = rule
		if rule.kind == readRule || rule.kind == writeRule {
			bound[i].bindPath(facts, places)
		}
	}
	return bound
}

func (r *boundRule) bindPath(facts Facts, places *layout) {
	restricts := r.List != allowList
	r.dir = r.fold(facts.Dir)
	pattern, roots := r.pattern, []string{facts.Dir}
	switch {
	case pattern == "~" || strings.HasPrefix(pattern, "~/"):
		pattern, roots = "."+pattern[1:], []string{facts.Home}
	case strings.HasPrefix(pattern, "/"):
		roots = []string{"/"}
		if restricts && !strings.HasPrefix(pattern, "//") {
			// In ignore files and Claude Code's rules, "/x" starts at the project.
			roots = append(roots, facts.Dir)
		}
	default:
		if name := strings.TrimSuffix(strings.TrimPrefix(pattern, "**/"), "/"); !strings.Contains(name, "/") && strings.Trim(name, ".") != "" {
			r.name = r.fold(name)
		}
	}
	base, rest := splitGlob(pattern)
	for _, root := range roots {
		abs := filepath.Join(root, base)
		r.globs = append(r.globs, pathGlob{r.fold(abs), r.fold(rest)})
		// A link that the project brings must not widen what the user allowed.
		if restricts || !under(abs, facts.Dir) {
			if target := facts.Resolve(abs); target != abs {
				r.globs = append(r.globs, pathGlob{r.fold(target), r.fold(rest)})
			}
		}
		for _, sample := range samples(filepath.Join(abs, rest)) {
			r.namesSecret = r.namesSecret || places.secret(sample) || places.private(sample)
			r.namesProtected = r.namesProtected || places.protected(sample) || inGit(sample)
		}
	}
}

// splitGlob splits a pattern before its first part that has a wildcard.
func splitGlob(pattern string) (base, rest string) {
	pattern = strings.TrimSuffix(pattern, "/")
	var plain strings.Builder
	kept, start := 0, 0
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\' && i+1 < len(pattern):
			i++
		case c == '/':
			kept, start = plain.Len(), i+1
		case strings.IndexByte("*?[{", c) >= 0:
			return plain.String()[:kept], pattern[start:]
		}
		plain.WriteByte(pattern[i])
	}
	return plain.String(), ""
}

// samples gives two paths that a pattern matches.
func samples(pattern string) []string {
	return []string{strings.ReplaceAll(pattern, "*", ""), strings.ReplaceAll(pattern, "*", "x")}
}

// fold makes a rule that restricts ignore letter case, as some file systems do.
func (r *boundRule) fold(text string) string {
	if r.List == allowList {
		return text
	}
	return strings.ToLower(text)
}

// coversPath reports whether the rule matches a path or a folder above it.
func (r *boundRule) coversPath(abs string) bool {
	abs = r.fold(abs)
	if r.name != "" {
		rel, inside := relative(abs, r.dir)
		if !inside && r.List != allowList && strings.Trim(r.name, "*") != "" {
			rel = filepath.Base(abs)
		}
		for part := range strings.SplitSeq(rel, "/") {
			if part != "" && doublestar.MatchUnvalidated(r.name, part) {
				return true
			}
		}
	}
	for _, glob := range r.globs {
		if rel, inside := relative(abs, glob.base); inside && (glob.rest == "" || matchesOrAbove(glob.rest, rel)) {
			return true
		}
	}
	return false
}

// below reports whether all that the rule matches lies in a folder.
func (r *boundRule) below(dir string) bool {
	return r.name == "" && slices.ContainsFunc(r.globs, func(glob pathGlob) bool { return under(glob.base, r.fold(dir)) })
}

func matchesOrAbove(pattern, name string) bool {
	for !doublestar.MatchUnvalidated(pattern, name) {
		slash := strings.LastIndexByte(name, '/')
		if slash <= 0 {
			return false
		}
		name = name[:slash]
	}
	return true
}

// relative gives a clean absolute path from a folder, if it is in it.
func relative(abs, dir string) (string, bool) {
	rest, ok := strings.CutPrefix(abs, strings.TrimSuffix(dir, "/"))
	if !ok || dir == "" || rest != "" && rest[0] != '/' {
		return "", false
	}
	return strings.TrimPrefix(rest, "/"), true
}

func under(abs, dir string) bool {
	_, ok := relative(abs, dir)
	return ok
}

// escapeGlob makes a pattern that matches only this path.
func escapeGlob(path string) string {
	var out strings.Builder
	trimmed := strings.TrimRightFunc(path, unicode.IsSpace)
	for i := range len(trimmed) {
		if strings.IndexByte(`*?[]{}\`, trimmed[i]) >= 0 {
			out.WriteByte('\\')
		}
		out.WriteByte(trimmed[i])
	}
	// Space at the end of a pattern would be dropped.
	for _, space := range path[len(trimmed):] {
		out.WriteString("[" + string(space) + "]")
	}
	return out.String()
}
