package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"pincer/agent/event"
	"pincer/workspace"
)

// A journal's time is renewed at each beat. Its step may have written for a
// little longer, since the kill fell between beats and commands get time to end.
const (
	beat     = 100 * time.Millisecond
	lastGasp = 500 * time.Millisecond
)

const (
	journalsName = "open"
	afterKill    = "changed after Pincer stopped"
)

// journal is a step's start on disk, from which a later run can finish the step
// if this one is killed. It is a record, with a link to the pack beside it. It
// stays until the next step, as the caller may die before noting how this one ended.
type journal struct {
	path string

	mu      sync.Mutex
	stopped bool
}

func (s *Store) journalDir() string { return filepath.Join(s.dir, journalsName) }

func (s *Store) journalFile(name string) string {
	return filepath.Join(s.journalDir(), hashOf([]byte(name))[:32])
}

// keepJournal replaces the last step's journal with this step's.
func (step *Step) keepJournal(name string) error {
	s := step.store
	path := s.journalFile(name)
	step.journal = &journal{path: path}
	s.adopt(step.journal)
	rec := record{Began: time.Now(), Uncovered: step.outside}
	for name, before := range step.paths {
		rec.Changes = append(rec.Changes, change{Path: rawText(name), Before: before})
	}
	if step.paths == nil {
		rec.Tree = step.before.encode()
		// The link outlasts a rebuilding of the pack. Not every file system has links.
		_ = os.Link(s.packFile(), path+".pack")
		_ = os.Chtimes(s.packFile(), time.Time{}, rec.Began) // or Sweep could take it before the journal
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err == nil {
		_, err = writeRecord(f, &rec)
		err = errors.Join(err, f.Close())
	}
	if err != nil {
		return fmt.Errorf("cannot keep a checkpoint: %w", err)
	}
	step.journal.renew()
	return nil
}

// renew sets the journal's time, now and at each beat until stop.
func (j *journal) renew() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.stopped {
		_ = os.Chtimes(j.path, time.Time{}, time.Now())
		time.AfterFunc(beat, j.renew)
	}
}

func (j *journal) stop() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.stopped = true
}

// adopt makes j, which may be nil, the store's one journal.
func (s *Store) adopt(j *journal) {
	if last := s.journal.Swap(j); last != nil {
		last.stop()
		os.Remove(last.path)
		os.Remove(last.path + ".pack")
	}
}

// Recover ends the named step, which a killed process began. What was written
// after the kill is someone else's, and is only named. A deletion leaves no
// time, so it counts as the step's. After an error it can be tried again.
func (s *Store) Recover(name string) (event.Checkpoint, error) {
	path := s.journalFile(name)
	info, err := os.Stat(path)
	if err != nil {
		return event.Checkpoint{}, err
	}
	rec, err := readRecord(path, contents{})
	if err != nil {
		return event.Checkpoint{}, err
	}
	step := &Step{
		store: s, journal: &journal{path: path}, outside: rec.Uncovered,
		began: rec.Began, died: death(info.ModTime().Add(lastGasp).UnixNano()),
	}
	if rec.Tree == nil {
		step.paths = map[string]state{}
		for _, c := range rec.Changes {
			step.paths[c.path()] = c.Before
		}
		step.clearDrafts()
	} else {
		pack := path + ".pack"
		if !workspace.Exists(pack) {
			pack = s.packFile()
		}
		if step.before, err = decodeSnapshot(rec.Tree, pack); err != nil {
			return event.Checkpoint{}, err
		}
	}
	checkpoint, _, err := step.End(context.Background())
	if err == nil {
		s.adopt(step.journal)
	}
	return checkpoint, err
}

// clearDrafts removes what a file tool left beside its file when it was killed.
func (step *Step) clearDrafts() {
	d, err := step.store.openDisk()
	if err != nil {
		return
	}
	defer d.close()
	for written := range step.paths {
		dir := filepath.Dir(written)
		names, _ := d.list(dir)
		for _, name := range names {
			if workspace.IsDraft(name) && !step.foreign(d.stamp(join(dir, name))) {
				_ = d.root.Remove(join(dir, name))
			}
		}
	}
}

// foreign reports whether a file was written before a killed step or after it.
// An older one has been moved here with its folder.
func (step *Step) foreign(s stamp) bool {
	return step.died.precedes(s) || s.changed != 0 && !step.began.IsZero() && workspace.Settled(s.changed, step.began)
}

// death is when a step was killed, or zero.
type death int64

// precedes reports whether a path changed when the step no longer could have done it.
func (d death) precedes(s stamp) bool { return d != 0 && s.changed > int64(d) }
