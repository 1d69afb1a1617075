// Package walk visits a tree's files in parallel, as git would see them: it
// obeys ignore files, never enters .git and follows no link.
package walk

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"pincer/workspace"
)

// Entry is a file, folder or link that is not ignored.
type Entry struct {
	// Rel is the path from the root of the walk.
	Rel, Name string
	Type      fs.FileMode
	// Dir is the open folder that holds the entry, valid during the visit.
	Dir *os.File
}

// Visitor sees an entry and, for a folder, says whether to enter it.
type Visitor func(Entry) (enter bool)

// Skipped counts what a walk passed over.
type Skipped struct{ Ignored, Unreadable int }

// Walk visits everything below root, in no particular order. Each of several
// goroutines asks newVisitor for a visitor of its own.
func Walk(ctx context.Context, ws *workspace.Workspace, root workspace.Path, newVisitor func() Visitor) (Skipped, error) {
	dir, err := ws.OpenDir(root)
	if err != nil {
		return Skipped{}, err
	}
	dir.Close()
	w := &walker{ws: ws, root: root.Abs, open: 1}
	w.wake.L = &w.mu
	w.todo = []job{{rules: inherited(ws, root)}}
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), maxWorkers) {
		workers.Go(func() {
			visit := newVisitor()
			for j, ok := w.next(); ok; j, ok = w.next() {
				w.finish(w.run(ctx, j, visit))
			}
		})
	}
	workers.Wait()
	return w.skipped, ctx.Err()
}

const (
	maxWorkers = 12
	// share is how many of a folder's entries one worker takes at a time.
	share = 128
)

// job is a folder to read or, with entries, a share of one already read.
type job struct {
	rel     string
	rules   *rules
	entries []fs.DirEntry
}

type walker struct {
	ws   *workspace.Workspace
	root string

	mu      sync.Mutex
	wake    sync.Cond
	todo    []job
	open    int // jobs waiting or running
	skipped Skipped
}

func (w *walker) next() (job, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.todo) == 0 {
		if w.open == 0 {
			return job{}, false
		}
		w.wake.Wait()
	}
	j := w.todo[0] // shallow first, so that a walk cut short has the likeliest files
	w.todo[0], w.todo = job{}, w.todo[1:]
	return j, true
}

func (w *walker) add(j job) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.todo, w.open = append(w.todo, j), w.open+1
	w.wake.Signal()
}

func (w *walker) finish(skipped Skipped) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.skipped.Ignored += skipped.Ignored
	w.skipped.Unreadable += skipped.Unreadable
	if w.open--; w.open == 0 {
		w.wake.Broadcast()
	}
}

func (w *walker) run(ctx context.Context, j job, visit Visitor) (skipped Skipped) {
	if ctx.Err() != nil {
		return skipped
	}
	abs := filepath.Join(w.root, j.rel)
	dir, err := w.ws.OpenDir(w.ws.At(abs))
	if err != nil {
		return Skipped{Unreadable: 1}
	}
	defer dir.Close()
	if j.entries == nil {
		if j.entries, err = dir.ReadDir(-1); err != nil {
			skipped.Unreadable++
		}
		j.rules = j.rules.enter(w.ws, abs, func(name string) bool {
			return slices.ContainsFunc(j.entries, func(e fs.DirEntry) bool { return e.Name() == name })
		})
		// Asking for a folder by name lifts a rule such as "logs/*", or the "*" in a .venv.
		if j.rel == "" && abs != w.ws.Dir() && j.rules.ignoreAllIn(abs) {
			j.rules = nil
		}
	}
	if len(j.entries) > share {
		w.add(job{j.rel, j.rules, j.entries[share:]})
		j.entries = j.entries[:share]
	}
	prefix := withSlash(abs)
	for _, entry := range j.entries {
		name := entry.Name()
		if name == gitDir || ctx.Err() != nil {
			continue
		}
		path := prefix + name
		if j.rules.ignore(path, name, entry.IsDir()) {
			skipped.Ignored++
			continue
		}
		rel := path[len(withSlash(w.root)):]
		if visit(Entry{Rel: rel, Name: name, Type: entry.Type(), Dir: dir}) && entry.IsDir() {
			w.add(job{rel: rel, rules: j.rules})
		}
	}
	return skipped
}

func withSlash(dir string) string {
	if dir == "/" {
		return dir
	}
	return dir + "/"
}
