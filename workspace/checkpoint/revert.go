package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"pincer/agent/event"
	"pincer/workspace"
)

// scratchName is where a file is written before it takes its place. It is
// fixed, so that a later undo clears away what a killed one left.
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
	// The journal of an undo names the record of what it replaces.
	j := &journal{path: s.journalFile("undo " + strings.Join(ids, " "))}
	made := p.madeByKilled(j)
	id, lost, err := s.save(&record{Changes: append(p.ordered(), made...)}, true)
	if err == nil {
		s.adopt(j)
		err = os.WriteFile(j.path, []byte(id), 0o600)
	}
	if err != nil {
		return event.Checkpoint{}, "", err
	}
	for _, m := range lost {
		p.skip(m.path, errMoved.Error())
	}
	p.apply()
	for _, move := range made {
		p.moves[move.path()] = move
	}
	s.keepToQuota(id)
	if len(p.moves) == 0 {
		id = ""
	}
	done := record{Changes: p.ordered()}
	return done.checkpoint(id), p.summary("Restored", "Removed", "Skipped", "Nothing was restored."), nil
}

// madeByKilled returns the moves that a killed try at this undo has made, so
// that one redo reverses both. It also clears away that try's scratch file.
func (p *plan) madeByKilled(j *journal) []change {
	id, _ := os.ReadFile(j.path)
	tried, err := readRecord(p.store.stepFile(string(id)), contents{})
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(tried.Changes, func(c change) bool {
		if dir := path.Dir(c.path()); p.disk.isFolder(dir) {
			_ = p.disk.root.Remove(join(dir, scratchName))
		}
		_, pending := p.moves[c.path()]
		now, err := p.disk.look(c.path())
		return pending || err != nil || !now.equal(c.After)
	})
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
		if !now.sameOwner(c.After) {
			err = w.root.Lchown(name, int(c.After.UID), int(c.After.GID))
		}
		if now.Kind == link {
			return err
		}
		return cmp.Or(w.chmod(name, c.After), err)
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
	var original *os.File
	if now.Kind == file {
		original, _ = w.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		defer original.Close()
	}
	err := w.create(scratch, target, original)
	if errors.Is(err, fs.ErrExist) && w.root.Remove(scratch) == nil {
		err = w.create(scratch, target, original)
	}
	if err == nil {
		err = w.root.Rename(scratch, name)
	}
	if err != nil {
		_ = w.root.Remove(scratch)
	}
	return err
}

// create makes a link, or a file with the extended attributes of any original.
func (w *writer) create(name string, target state, original *os.File) error {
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
	_ = f.Chown(int(target.UID), int(target.GID)) // as in chown
	if original != nil {
		workspace.CopyAttributes(int(f.Fd()), int(original.Fd()))
	}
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
