package files

import (
	"fmt"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"pincer/workspace"
	"pincer/workspace/walk"
)

// filter is a glob argument. The zero value lets everything through.
type filter struct {
	glob    string
	negated bool
	// byPath says that the glob is for the path below the root, not the name.
	byPath bool
}

func newFilter(glob string, root workspace.Path) (filter, error) {
	var f filter
	f.glob, f.negated = strings.CutPrefix(strings.TrimSpace(glob), "!")
	f.byPath = strings.Contains(f.glob, "/")
	// Models often repeat the folder in the glob.
	if rest, ok := strings.CutPrefix(f.glob, root.Abs+"/"); ok {
		f.glob = rest
	} else if f.glob = strings.TrimLeft(strings.TrimPrefix(f.glob, "./"), "/"); strings.HasPrefix(f.glob, root.Shown+"/") {
		f.glob = "{" + root.Shown + "/,}" + f.glob[len(root.Shown)+1:]
	}
	if strings.HasSuffix(f.glob, "/") {
		f.glob += "**"
	}
	if !doublestar.ValidatePattern(f.glob) {
		return f, fmt.Errorf("the glob %q has an unclosed [ or {; write it like *.go, src/**/*.ts or *.{c,h}", glob)
	}
	return f, nil
}

func (f filter) passes(e walk.Entry) bool {
	subject := e.Name
	if f.byPath {
		subject = e.Rel
	}
	return f.glob == "" || doublestar.MatchUnvalidated(f.glob, subject) != f.negated
}
