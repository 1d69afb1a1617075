// Package links finds the symbolic links that a pattern of paths would follow.
package links

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxEntries is how many names one search looks at before it gives up.
const maxEntries = 200_000

// Matching lists the links that a pattern below dir goes through or ends in,
// and reports whether that is all of them. The pattern is a shell's, but "**"
// stands for any number of real folders. It errs towards more links.
func Matching(dir, pattern string) (found []string, complete bool) {
	s := search{left: maxEntries}
	s.walk(dir, strings.Split(pattern, "/"), false)
	slices.Sort(s.found)
	return slices.Compact(s.found), s.left >= 0
}

type search struct {
	found []string
	left  int
}

// walk matches parts in dir, and with deep also in every folder below it.
func (s *search) walk(dir string, parts []string, deep bool) {
	for len(parts) > 1 && parts[0] == "**" {
		parts, deep = parts[1:], true
	}
	entries, _ := os.ReadDir(dir) // what cannot be listed here cannot be matched there
	for _, entry := range entries {
		if s.left--; s.left < 0 {
			return
		}
		isLink := entry.Type()&fs.ModeSymlink != 0
		if deep && entry.IsDir() {
			s.walk(filepath.Join(dir, entry.Name()), parts, true)
		}
		if !isLink && (len(parts) == 1 || !entry.IsDir()) || !matches(parts[0], entry.Name(), deep) {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		if len(parts) > 1 {
			if info, err := os.Stat(path); err != nil || !info.IsDir() {
				continue
			}
			s.walk(path, parts[1:], false)
		}
		if isLink {
			s.found = append(s.found, path)
		}
	}
}

// matches ignores letter case, and takes a part with a class or an escape to
// match anything. As in a shell, only a dot matches a leading dot, unless deep.
func matches(part, name string, deep bool) bool {
	if !deep && name[0] == '.' && !strings.HasPrefix(part, ".") {
		return false
	}
	ok, _ := filepath.Match(strings.ToLower(part), strings.ToLower(name))
	return ok || strings.ContainsAny(part, `[\`)
}
