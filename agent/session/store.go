package session

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"pincer/agent/event"
)

const extension = ".jsonl"

// Store is the folder of all transcripts, with a sub-folder for each workspace.
type Store struct{ Root string }

// Create starts a session in a workspace.
func (s Store) Create(dir string) *Log {
	return create(filepath.Join(s.Root, folderOf(dir)), event.Session{Dir: dir})
}

func create(folder string, info event.Session) *Log {
	info.Format = Format
	info.ID = time.Now().Format("20060102-") + strings.ToLower(rand.Text()[:8])
	log := &Log{info: info, path: filepath.Join(folder, info.ID+extension)}
	log.Append(event.Event{Type: event.SessionStarted, Session: &info})
	return log
}

// Open takes the session with this id, or this start of one, for writing.
// It fails with event.ErrInUse if another instance has it.
func (s Store) Open(id string) (*Log, error) {
	path, err := s.find(id)
	if err != nil {
		return nil, err
	}
	file, err := openLocked(path, 0)
	if err != nil {
		return nil, fmt.Errorf("session %s: %w", id, err)
	}
	log, data, err := load(path)
	if err != nil {
		file.Close()
		return nil, err
	}
	log.file, log.started = file, true
	if !bytes.HasSuffix(data, []byte("\n")) {
		log.unsaved.WriteByte('\n') // the torn bytes stay, on a line of their own
	}
	return log, nil
}

// Read returns a stored session for reading only, even one that is in use.
func (s Store) Read(id string) (*Log, error) {
	path, err := s.find(id)
	if err != nil {
		return nil, err
	}
	log, _, err := load(path)
	if err != nil {
		return nil, err
	}
	log.closed = true
	return log, nil
}

// Fork starts a session with another's events, up to but not including the
// one numbered before, or all of them if that is zero.
func (s Store) Fork(from *Log, before int64) (*Log, error) {
	events := from.Events()
	if before > 0 {
		events = events[:Search(events, before)]
	}
	// It goes beside the original, since a damaged header names no folder.
	log := create(filepath.Dir(from.path), event.Session{Dir: from.info.Dir, ForkedFrom: from.info.ID})
	log.forked = true
	for _, e := range events {
		if e.Seq > 1 {
			log.add(e)
		}
	}
	err := log.save()
	if err == nil {
		err = log.linkOutputs(from)
	}
	if err != nil {
		log.Close()
		return nil, err
	}
	return log, nil
}

// List describes a workspace's sessions, newest first; with no dir, all of them.
func (s Store) List(dir string) ([]event.Summary, error) {
	folder := "*"
	if dir != "" {
		folder = folderOf(dir)
	}
	paths, err := s.glob(folder + "/*" + extension)
	var list []event.Summary
	for _, path := range paths {
		summary, readErr := summarise(path)
		if readErr == nil {
			list = append(list, summary)
		} else if !errors.Is(readErr, fs.ErrNotExist) && !errors.Is(readErr, errEmpty) {
			err = errors.Join(err, readErr)
		}
	}
	slices.SortFunc(list, func(a, b event.Summary) int { return b.Updated.Compare(a.Updated) })
	return list, err
}

func (s Store) find(id string) (string, error) {
	paths, err := s.glob("*/*" + extension)
	if err != nil {
		return "", err
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return id == "" || !strings.HasPrefix(idOf(path), id) })
	switch len(paths) {
	case 0:
		return "", fmt.Errorf("%w: %q; `pincer sessions` lists them", event.ErrNoSession, id)
	case 1:
		return paths[0], nil
	}
	return "", fmt.Errorf("%d sessions start with %q; give more of the id", len(paths), id)
}

// glob matches below the root, whose own name is never taken for a pattern.
func (s Store) glob(pattern string) ([]string, error) {
	paths, err := fs.Glob(os.DirFS(s.Root), pattern)
	for i, path := range paths {
		paths[i] = filepath.Join(s.Root, path)
	}
	return paths, err
}

func folderOf(dir string) string {
	sum := sha256.Sum256([]byte(dir))
	return fmt.Sprintf("%x", sum[:8])
}

func idOf(path string) string { return strings.TrimSuffix(filepath.Base(path), extension) }
