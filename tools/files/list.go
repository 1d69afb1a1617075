package files

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"pincer/agent/event"
	"pincer/tools"
	"pincer/workspace"
	"pincer/workspace/walk"
)

const (
	maxListed = 500
	// glanceTime is short because a request waits for it.
	glanceTime = 2 * time.Second
)

type listArgs struct {
	Path string `json:"path,omitempty"`
	Glob string `json:"glob,omitempty"`
}

// List returns the list_directory tool.
func (f *Files) List() tools.Tool {
	const description = "List a folder, or with glob (*.go, src/**/*.ts) find files by name at any depth. Skips ignored files. Not for file contents."
	return tools.New("list_directory", description, func(_ context.Context, args listArgs) (tools.Call, error) {
		root, err := f.resolve(args.Path)
		if err != nil {
			return tools.Call{}, err
		}
		only, err := newFilter(args.Glob, root)
		return tools.Call{
			Target:  filepath.Join(root.Shown, args.Glob),
			Effects: []event.Effect{root.Effect(event.Read)},
			Run: func(ctx context.Context, grant tools.Grant) (tools.Result, error) {
				if info, err := os.Lstat(root.Abs); err == nil && !info.IsDir() {
					return tools.Result{}, fmt.Errorf("%s is a file, not a folder; use read_file", root.Shown)
				}
				return f.list(ctx, root, only, room(grant.Limit))
			},
		}, err
	})
}

func (f *Files) list(ctx context.Context, root workspace.Path, only filter, room int) (tools.Result, error) {
	var found listing
	skipped, err := f.walk(ctx, root, walkTime, func(e walk.Entry) bool {
		if only.passes(e) {
			found.add(e)
		}
		return only.glob != ""
	})
	notes, err := walkNotes(skipped, err)
	if err != nil {
		return tools.Result{}, f.advise(root, err)
	}
	lines := found.lines(root, room)
	switch {
	case found.total == 0 && only.glob == "":
		lines = []string{"[No entries.]"}
	case found.total == 0:
		lines = []string{"[No names match.]"}
	case found.total > len(lines):
		notes += fmt.Sprintf("\n[%d of %d entries. Narrow it with path or glob.]", len(lines), found.total)
	}
	if skipped.Ignored > 0 && (only.glob == "" || found.total == 0) {
		notes += fmt.Sprintf("\n[%s left out by ignore rules.]", count(skipped.Ignored, "entry", "entries"))
	}
	return tools.Result{Text: strings.Join(lines, "\n") + notes}, nil
}

// Glance names the top of the workspace in one line of about limit bytes.
func (f *Files) Glance(ctx context.Context, limit int) string {
	root := f.ws.At(f.ws.Dir())
	var found listing
	_, err := f.walk(ctx, root, glanceTime, func(e walk.Entry) bool {
		if !f.hidden(filepath.Join(root.Abs, e.Rel)) {
			found.add(e)
		}
		return false
	})
	names := found.lines(root, limit)
	if more := found.total - len(names); err != nil && len(names) > 0 {
		names = append(names, "and more")
	} else if more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(names, ", ")
}

// listing keeps the shallowest entries of a walk, and counts them all.
type listing struct {
	mu      sync.Mutex
	entries []listed
	total   int
}

type listed struct {
	depth int
	rel   string
	kind  fs.FileMode
}

func (l *listing) add(e walk.Entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.total++
	if l.entries = append(l.entries, listed{strings.Count(e.Rel, "/"), e.Rel, e.Type}); len(l.entries) > 8*maxListed {
		l.prune()
	}
}

func (l *listing) prune() {
	slices.SortFunc(l.entries, func(a, b listed) int {
		return cmp.Or(a.depth-b.depth, cmp.Compare(b.kind&fs.ModeDir, a.kind&fs.ModeDir), strings.Compare(a.rel, b.rel))
	})
	l.entries = l.entries[:min(len(l.entries), maxListed)]
}

func (l *listing) lines(root workspace.Path, room int) []string {
	l.prune()
	var lines []string
	for _, e := range l.entries {
		line := quoted(filepath.Join(root.Shown, e.rel))
		switch {
		case e.kind.IsDir():
			line = quoted(filepath.Join(root.Shown, e.rel) + "/")
		case e.kind&fs.ModeSymlink != 0:
			target, _ := os.Readlink(filepath.Join(root.Abs, e.rel)) // empty if it has just gone
			line += " -> " + quoted(target)
		case !e.kind.IsRegular():
			line += " (special file)"
		}
		if room -= len(line) + 1; room < 0 {
			break
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return lines
}
