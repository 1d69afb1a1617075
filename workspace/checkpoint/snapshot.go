package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"
)

const (
	packName = "tree-v1.pack"
	// refusalLasts spares each command in a huge folder the wait for the same answer.
	refusalLasts = 2 * time.Minute
)

// snapshot is the whole workspace at one moment.
type snapshot struct {
	tree *node
	pack *pack
	// index is the last tree that was saved in the pack.
	index index
}

// mirror is the newest snapshot, with what is needed to look after it.
type mirror struct {
	snapshot
	live size
	// unsaved is what a later session would have to read again.
	unsaved size
	indexed bool
	damaged bool

	refusal   error
	refusedAt time.Time
}

// snapshot brings the mirror up to date, unless that means copying more than most bytes.
func (s *Store) snapshot(ctx context.Context, most int64) (snapshot, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.closed, cancel)()
	release, err := s.acquire(ctx)
	if err != nil {
		return snapshot{}, err
	}
	defer release()
	m := &s.mirror
	if m.refusal != nil && time.Since(m.refusedAt) < refusalLasts {
		return snapshot{}, m.refusal
	}
	if err := s.openMirror(); err != nil {
		return snapshot{}, err
	}
	slow := fmt.Errorf("%w: listing it takes over %s", errTooBig, s.limits.listing)
	listing, stop := context.WithTimeoutCause(ctx, s.limits.listing, slow)
	defer stop()
	w, err := s.walker(listing)
	if err != nil {
		return snapshot{}, err
	}
	tree, err := w.walk(m.tree)
	if errors.Is(err, errTooBig) {
		m.refusal, m.refusedAt = err, time.Now()
	}
	if err != nil {
		return snapshot{}, err
	}
	err = s.advance(ctx, w, tree, most)
	return m.snapshot, err
}

// snapshotAfter takes the snapshot that ends a step. If the step made more
// than the store can take, partial is set and new paths are left out.
func (s *Store) snapshotAfter(ctx context.Context, before snapshot) (after snapshot, partial bool, err error) {
	release, err := s.acquire(ctx)
	if err != nil {
		return snapshot{}, false, err
	}
	defer release()
	w, err := s.walker(ctx)
	if err != nil {
		return snapshot{}, false, err
	}
	w.ending, s.mirror.snapshot = true, before
	tree, err := w.walk(before.tree)
	if errors.Is(err, fs.ErrNotExist) { // the workspace itself was deleted
		tree, err = &node{name: w.root, stamp: before.tree.stamp, unsure: true}, nil
	}
	if err == nil {
		err = s.advance(ctx, w, tree, s.limits.tree.bytes)
	}
	if !errors.Is(err, errTooBig) {
		s.mirror.tree = tree
		return s.mirror.snapshot, false, err
	}
	s.mirror.snapshot = before
	w.knownOnly, w.limits.tree.bytes = true, 2*w.limits.tree.bytes
	if tree, err = w.walk(before.tree); err == nil {
		files, _, _ := survey(tree)
		err = capture(ctx, before.pack, w.root, files, w.began)
	}
	return snapshot{tree: tree, pack: before.pack}, true, err
}

func (s *Store) walker(ctx context.Context) (*walker, error) {
	ws, err := s.workspace()
	if err != nil {
		return nil, err
	}
	return &walker{ctx: ctx, root: ws.Dir(), limits: s.limits, unwatched: s.unwatched()}, nil
}

// openMirror starts from the saved index, and afresh when the pack is damaged
// or mostly holds what the workspace no longer does.
func (s *Store) openMirror() (err error) {
	m, path := &s.mirror, s.packFile()
	if m.pack == nil || !m.pack.isAt(path) {
		*m = mirror{}
		if err := s.makeDirs(); err != nil {
			return err
		}
		if m.pack, err = openPack(path); err != nil {
			return err
		}
		if m.index = m.pack.newestIndex(); m.index.tree != nil {
			m.tree, m.indexed = m.index.tree, true
			_, _, m.live = survey(m.tree)
		}
	}
	if !m.damaged && m.pack.size() <= 2*m.live.bytes+s.limits.garbage {
		return nil
	}
	// An open step may still read the old pack; the collector closes it.
	*m = mirror{}
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	m.pack, err = openPack(path)
	return err
}

// advance captures what a walk left unread, and makes its tree the mirror's.
// Even when cancelled it keeps what it has read, for the next try.
func (s *Store) advance(ctx context.Context, w *walker, tree *node, most int64) error {
	m := &s.mirror
	files, bytes, live := survey(tree)
	if room := min(most, s.spare(bytes)); bytes > room {
		return fmt.Errorf("%w: it needs %s, and the disk can spare %s", errTooBig,
			humanize.IBytes(uint64(bytes)), humanize.IBytes(uint64(room)))
	}
	err := capture(ctx, m.pack, w.root, files, w.began)
	m.tree, m.live = tree, live
	m.unsaved.entries += int64(len(files))
	m.unsaved.bytes += bytes
	if !m.indexed || m.unsaved.entries > 64+live.entries/50 || m.unsaved.bytes > 16<<20 {
		if saved, failure := m.pack.saveIndex(tree); failure == nil { // without it a later session is only slower
			m.index, m.indexed, m.unsaved = saved, err == nil, size{}
		}
	}
	return err
}

// survey finds the unread files of a tree, their bytes, and the size of the whole.
func survey(tree *node) (files []unread, bytes int64, all size) {
	tree.each(".", func(dir string, n *node) {
		if all.entries++; !n.stored() {
			return
		}
		if all.bytes += n.size; n.unsure {
			files, bytes = append(files, unread{dir, n}), bytes+n.size
		}
	})
	return files, bytes, all
}

// spare is how much of the disk a copy of this many bytes may take.
func (s *Store) spare(bytes int64) int64 {
	var disk unix.Statfs_t
	if bytes < batchSize || unix.Statfs(s.dir, &disk) != nil || disk.Blocks == 0 {
		return bytes
	}
	return int64(disk.Bavail * uint64(disk.Bsize) / 4)
}

// distrust has the next snapshot start from nothing.
func (s *Store) distrust(ctx context.Context) {
	if release, err := s.acquire(ctx); err == nil {
		s.mirror.damaged = true
		release()
	}
}
