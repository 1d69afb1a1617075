package files

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"pincer/workspace"
	"pincer/workspace/walk"
)

// walkTime bounds a listing or a search; what was found by then is returned.
const walkTime = 30 * time.Second

// walk visits names, from several goroutines, for at most the given time.
func (f *Files) walk(ctx context.Context, root workspace.Path, limit time.Duration, visit walk.Visitor) (walk.Skipped, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return walk.Walk(ctx, f.ws, root, func() walk.Visitor {
		return func(e walk.Entry) bool { return visit(e) && f.enters(root, e) }
	})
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
