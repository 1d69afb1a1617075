package files

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"pincer/workspace"
	"pincer/workspace/walk"
)

// walkTime bounds a listing or a search; what was found by then is returned.
const walkTime = 30 * time.Second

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

// enters reports whether a walk from root should go into an entry.
func (f *Files) enters(root workspace.Path, e walk.Entry) bool {
	return e.Type.IsDir() && !f.hidden(filepath.Join(root.Abs, e.Rel))
}

// walkNotes tells a model how a walk fell short. Running out of time is no error.
func walkNotes(skipped walk.Skipped, err error) (string, error) {
	var notes string
	if skipped.Unreadable > 0 {
		notes += fmt.Sprintf("\n[%s could not be read.]", count(skipped.Unreadable, "path", "paths"))
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return notes + fmt.Sprintf("\n[Incomplete: stopped after %v. Give a narrower path.]", walkTime), nil
	}
	return notes, err
}
