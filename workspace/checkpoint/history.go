package checkpoint

import (
	"archive/zip"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
)

const maxOpenSteps = 64

var errGone = errors.New("its backup is missing; the oldest are dropped when the store is full")

// history is a run of stored steps, read path by path.
type history struct {
	store *Store
	steps int
	// changes holds each path's changes, oldest first.
	changes              map[string][]change
	uncovered, unwatched []string
	// homes names a step that holds each content.
	homes map[string]string
	open  map[string]*zip.ReadCloser
}

func (s *Store) newHistory() *history {
	return &history{store: s, changes: map[string][]change{}, homes: map[string]string{}, open: map[string]*zip.ReadCloser{}}
}

func (h *history) close() {
	for _, archive := range h.open {
		archive.Close()
	}
	clear(h.open)
}

// add reads the next step. An empty id is a step that changed nothing.
func (h *history) add(id string) error {
	if id == "" {
		return nil
	}
	archive, err := h.archive(id)
	if err != nil {
		return fmt.Errorf("checkpoint %s: %w", id, err)
	}
	rec, err := readRecord(&archive.Reader)
	if err != nil {
		return fmt.Errorf("checkpoint %s cannot be read: %w", id, err)
	}
	for _, member := range archive.File {
		h.homes[member.Name] = id
	}
	h.steps++
	for _, c := range rec.Changes {
		c.step = h.steps
		c.Before.read, c.After.read = h.reader(c.Before.Hash), h.reader(c.After.Hash)
		h.changes[c.path()] = append(h.changes[c.path()], c)
	}
	h.uncovered, h.unwatched = union(h.uncovered, rec.Uncovered), union(h.unwatched, rec.Unwatched)
	return nil
}

func (h *history) archive(id string) (*zip.ReadCloser, error) {
	if archive, ok := h.open[id]; ok {
		return archive, nil
	}
	if filepath.Base(id) != id {
		return nil, errGone
	}
	if len(h.open) >= maxOpenSteps {
		h.close()
	}
	archive, err := zip.OpenReader(h.store.stepFile(id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errGone
	} else if err != nil {
		return nil, fmt.Errorf("its backup cannot be read: %w", err)
	}
	h.open[id] = archive
	return archive, nil
}

func (h *history) reader(hash string) func() ([]byte, error) {
	return func() ([]byte, error) {
		id, ok := h.homes[hash]
		if !ok {
			return nil, fs.ErrNotExist
		}
		archive, err := h.archive(id)
		if err != nil {
			return nil, err
		}
		return fs.ReadFile(archive, hash)
	}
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
		if run.Before.sameContent(run.After) { // only the mode so far, so it is c that knows the content
			c.Before.Mode = run.Before.Mode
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
