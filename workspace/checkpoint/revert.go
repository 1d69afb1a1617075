package checkpoint

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"pincer/agent/event"
)

// scratchName is where a file is written before it takes its place. It is
// fixed, so that a second try clears away what a killed one left.
const scratchName = ".pincer-undo.tmp"

// Revert takes back the steps, given oldest first, and says what it restored
// and skipped. What it replaces is stored first, as a checkpoint that can be
// reverted in turn. After an error nothing has changed.
func (s *Store) Revert(ctx context.Context, ids []string) (event.Checkpoint, string, error) {
	if err := s.makeDirs(); err != nil {
		return event.Checkpoint{}, "", err
	}
	lock := flock.New(filepath.Join(s.dir, "revert.lock"))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return event.Checkpoint{}, "", err
	}
	defer lock.Close()
	p, err := s.plan(ctx, ids)
	if err != nil {
		return event.Checkpoint{}, "", err
	}
	defer p.close()
	id, lost, err := s.save(&record{Changes: p.ordered()}, true)
	if err != nil {
		return event.Checkpoint{}, "", err
	}
	for _, m := range lost {
		p.skip(m.path, errMoved.Error())
	}
	p.apply()
	s.keepToQuota(id)
	if len(p.moves) == 0 {
		id = ""
	}
	done := record{Changes: p.ordered()}
	return done.checkpoint(id), p.summary("Restored", "Removed", "Skipped", "Nothing was restored."), nil
}

// apply makes the moves. It cannot be cancelled: half an undo helps nobody.
func (p *plan) apply() {
	w := writer{disk: p.disk, modes: map[string]uint32{}}
	moves := p.ordered()
	attempt := func(move change) {
		if err := w.move(move); err != nil {
			p.skip(move.path(), err.Error())
		}
	}
	for _, move := range slices.Backward(moves) {
		if move.After.Kind == absent {
			attempt(move)
		}
	}
	for _, move := range moves {
		if move.After.Kind != absent {
			attempt(move)
		}
	}
	for _, dir := range slices.Backward(sortedKeys(w.modes)) {
		if err := w.root.Chmod(dir, fileMode(w.modes[dir])); err != nil {
			p.skip(dir, err.Error())
		}
	}
}

// writer changes the workspace.
type writer struct {
	*disk
	// modes are those that folders get at the end, as they may forbid writing.
	modes map[string]uint32
}

func (w *writer) move(c change) error {
	name := c.path()
	if !w.isFolder(path.Dir(name)) {
		return errMoved
	}
	now, err := w.look(name)
	if err != nil {
		return err
	}
	if mode, unlocked := w.modes[name]; unlocked {
		now.Mode = mode
	}
	if !now.equal(c.Before) {
		return errMoved
	}
	if now.sameContent(c.After) {
		return w.chmod(name, c.After)
	}
	err = w.replace(name, now, c.After)
	if errors.Is(err, fs.ErrPermission) && w.unlock(path.Dir(name)) {
		err = w.replace(name, now, c.After)
	}
	return err
}

func (w *writer) replace(name string, now, target state) error {
	if now.Kind == folder || now.Kind != absent && (target.Kind == absent || target.Kind == folder) {
		if err := w.root.Remove(name); err != nil {
			return err
		}
		delete(w.modes, name)
		w.folders[name] = false
	}
	switch target.Kind {
	case absent:
		return nil
	case folder:
		if err := w.root.Mkdir(name, fs.FileMode(target.Mode&0o777)); err != nil {
			return err
		}
		w.folders[name] = true
		w.chown(name, target)
		return w.chmod(name, target)
	}
	scratch := join(path.Dir(name), scratchName)
	err := w.create(scratch, target)
	if errors.Is(err, fs.ErrExist) && w.root.Remove(scratch) == nil {
		err = w.create(scratch, target)
	}
	if err == nil {
		err = w.root.Rename(scratch, name)
	}
	if err != nil {
		_ = w.root.Remove(scratch)
	}
	return err
}

func (w *writer) create(name string, target state) error {
	if target.Kind == link {
		defer w.chown(name, target)
		return w.root.Symlink(string(target.Target), name)
	}
	data, err := target.content()
	if err != nil {
		return err
	}
	f, err := w.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	w.chown(name, target)
	return errors.Join(err, f.Chmod(fileMode(target.Mode)), f.Close())
}

// chown matters to root, and fails harmlessly for others.
func (w *writer) chown(name string, target state) {
	_ = w.root.Lchown(name, int(target.UID), int(target.GID))
}

func (w *writer) chmod(name string, target state) error {
	mode := target.Mode
	delete(w.modes, name)
	if target.Kind == folder && mode&0o700 != 0o700 {
		w.modes[name] = mode
		mode |= 0o700
	}
	return w.root.Chmod(name, fileMode(mode))
}

// unlock lets the owner write in a read-only folder until the moves are done.
func (w *writer) unlock(dir string) bool {
	now, err := w.look(dir)
	return err == nil && now.Kind == folder && w.chmod(dir, now) == nil
}
