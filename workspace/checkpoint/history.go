package checkpoint

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
)

var errGone = errors.New("its backup is missing; the oldest are dropped when the store is full")

// history is a run of stored steps, read path by path.
type history struct {
	store *Store
	steps int
	// changes holds each path's changes, oldest first.
	changes              map[string][]change
	uncovered, unwatched []string
	contents             contents
}

func (s *Store) newHistory() *history {
	return &history{store: s, changes: map[string][]change{}, contents: contents{}}
}

// add reads the next step. An empty id is a step that changed nothing.
func (h *history) add(id string) error {
	if id == "" {
		return nil
	}
	rec, err := readRecord(h.store.stepFile(filepath.Base(id)), h.contents)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("checkpoint %s: %w", id, errGone)
	} else if err != nil {
		return fmt.Errorf("checkpoint %s: its backup cannot be read: %w", id, err)
	}
	h.steps++
	for _, c := range rec.Changes {
		c.step = h.steps
		h.changes[c.path()] = append(h.changes[c.path()], c)
	}
	h.uncovered, h.unwatched = union(h.uncovered, rec.Uncovered), union(h.unwatched, rec.Unwatched)
	return nil
}

// runs joins a path's changes wherever one starts from what the last left.
// Between two runs, someone else changed the path.
func runs(changes []change) (runs []change) {
	for _, c := range changes {
		if len(runs) == 0 || !runs[len(runs)-1].After.equal(c.Before) {
			runs = append(runs, c)
			continue
		}
		run := &runs[len(runs)-1]
		if run.Before.sameContent(run.After) { // only mode or owner so far, so it is c that knows the content
			c.Before.Mode, c.Before.UID, c.Before.GID = run.Before.Mode, run.Before.UID, run.Before.GID
			run.Before = c.Before
		}
		run.After = c.After
	}
	return runs
}

func union(list, more []string) []string {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
