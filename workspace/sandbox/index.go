package sandbox

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"pincer/workspace"
)

// A few small folders are quicker to check than to watch: the kernel takes
// milliseconds to close a watcher.
const (
	fewFolders = 64
	fewEntries = 256
)

// mark is why a name matters to the sandbox.
type mark uint8

const (
	markHidden mark = 1 << iota
	markProtected
	markRepo
)

// deep is the depth of a folder that is indexed to the bottom.
const deep = 1 << 20

// index knows which names in some trees matter, and learns of changes without
// reading the trees again: from the kernel, or else from each folder's change time.
type index struct {
	ctx context.Context
	// judge marks a name, and says whether to look inside it.
	judge   func(path string, kind fs.FileMode) (m mark, enter bool)
	watcher watcher
	work    errgroup.Group

	mu      sync.Mutex
	all     map[*folder]bool
	polled  map[*folder]bool
	marked  map[*folder]bool
	watched map[int]*folder
}

type folder struct {
	path  string
	depth int
	watch int
	stamp stamp
	subs  map[string]*folder
	// marks may hold the empty name, for a folder that could not be read.
	marks map[string]mark
}

// stamp tells whether a file has changed. With changed zero, it may have.
type stamp struct {
	inode   uint64
	changed int64
}

func stampOf(path string) stamp {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil {
		return stamp{}
	}
	return stamp{stat.Ino, stat.Ctim.Nano()}
}

// settled forgets a time so recent that another change could get the same one.
func (s stamp) settled() stamp {
	if !workspace.Settled(s.changed, time.Now()) {
		s.changed = 0
	}
	return s
}

func newIndex(ctx context.Context, judge func(string, fs.FileMode) (mark, bool), roots map[string]int) *index {
	x := &index{
		ctx: ctx, judge: judge,
		all: map[*folder]bool{}, polled: map[*folder]bool{}, marked: map[*folder]bool{}, watched: map[int]*folder{},
	}
	x.work.SetLimit(min(runtime.GOMAXPROCS(0), 8) - 1)
	for path, depth := range roots {
		x.read(&folder{path: path, depth: depth})
	}
	_ = x.work.Wait()
	return x
}

// refresh catches up with the disk.
func (x *index) refresh() {
	changes, lost := x.watcher.drain()
	for change := range changes {
		if f := x.watched[change.watch]; f != nil && change.name == "" {
			x.polled[f] = true // the watch has ended
		} else if f != nil {
			x.update(f, change.name)
			_ = x.work.Wait()
		}
	}
	suspects := x.polled
	if lost {
		suspects = x.all
	}
	var stale []*folder
	for f := range suspects {
		if f.stamp != stampOf(f.path) {
			stale = append(stale, f)
		}
	}
	for _, f := range stale {
		if x.all[f] {
			x.read(f)
			_ = x.work.Wait()
		}
	}
}

// each visits every marked path.
func (x *index) each(visit func(path string, m mark)) {
	for f := range x.marked {
		for name, m := range f.marks {
			visit(f.join(name), m)
		}
	}
}

func (f *folder) join(name string) string {
	if name == "" || f.path == "/" {
		return f.path + name
	}
	return f.path + "/" + name
}

// read lists a folder, and those in it that are new.
func (x *index) read(f *folder) {
	if x.ctx.Err() != nil {
		return
	}
	x.track(f, f.watch != 0)
	entries, err := f.list()
	if len(entries) > fewEntries && f.watch == 0 && x.track(f, true) && f.stamp != stampOf(f.path) {
		entries, err = f.list()
	}
	old := f.subs
	f.subs, f.marks = nil, nil
	if errors.Is(err, fs.ErrPermission) && f.depth > 1 {
		// It may hold secrets, and a command could make it readable again.
		x.mark(f, "", markHidden)
		x.mu.Lock()
		x.polled[f] = true
		x.mu.Unlock()
	}
	for _, entry := range entries {
		name := entry.Name()
		if !x.note(f, name, entry.Type()) || f.depth == 1 && len(entries) > fewEntries {
			continue
		}
		if sub := old[name]; sub != nil && sub.stamp.inode == stampOf(sub.path).inode {
			delete(old, name)
			f.adopt(name, sub)
		} else {
			x.enter(f, name)
		}
	}
	for _, sub := range old {
		x.forget(sub)
	}
}

func (f *folder) list() ([]fs.DirEntry, error) {
	f.stamp = stampOf(f.path).settled()
	fd, err := unix.Open(f.path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	dir := os.NewFile(uintptr(fd), f.path)
	defer dir.Close()
	return dir.ReadDir(0)
}

func (f *folder) adopt(name string, sub *folder) {
	if f.subs == nil {
		f.subs = map[string]*folder{}
	}
	f.subs[name] = sub
}

// update looks again at one name that was made, moved or removed.
func (x *index) update(f *folder, name string) {
	if sub := f.subs[name]; sub != nil {
		x.forget(sub)
		delete(f.subs, name)
	}
	delete(f.marks, name)
	info, err := os.Lstat(f.join(name))
	if errors.Is(err, fs.ErrPermission) {
		f.stamp = stamp{}
		x.polled[f] = true
	} else if err == nil && x.note(f, name, info.Mode().Type()) {
		x.enter(f, name)
	}
}

// note judges a name, and reports whether it is a folder to enter.
func (x *index) note(f *folder, name string, kind fs.FileMode) bool {
	m, enter := x.judge(f.join(name), kind)
	if m != 0 {
		x.mark(f, name, m)
	}
	return enter && f.depth > 0
}

func (x *index) mark(f *folder, name string, m mark) {
	if f.marks == nil {
		f.marks = map[string]mark{}
	}
	f.marks[name] = m
	x.mu.Lock()
	defer x.mu.Unlock()
	x.marked[f] = true
}

func (x *index) enter(f *folder, name string) {
	sub := &folder{path: f.join(name), depth: f.depth - 1}
	f.adopt(name, sub)
	if !x.work.TryGo(func() error { x.read(sub); return nil }) {
		x.read(sub)
	}
}

// track arranges to learn of changes to a folder, and reports whether by a watch.
func (x *index) track(f *folder, watch bool) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	watch = watch || !x.all[f] && len(x.all) >= fewFolders
	x.all[f], x.polled[f] = true, true
	if !watch {
		return false
	}
	id := x.watcher.add(f.path, len(x.watched))
	if id != f.watch {
		x.unwatch(f)
	}
	if id == 0 {
		return false
	}
	// A moved folder keeps its watch, which its old entry must give up.
	if other := x.watched[id]; other != nil && other != f {
		other.watch, x.polled[other] = 0, true
	}
	f.watch, x.watched[id] = id, f
	delete(x.polled, f)
	return true
}

func (x *index) unwatch(f *folder) {
	if f.watch != 0 {
		x.watcher.remove(f.watch)
		delete(x.watched, f.watch)
		f.watch = 0
	}
}

func (x *index) forget(f *folder) {
	for _, sub := range f.subs {
		x.forget(sub)
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.unwatch(f)
	delete(x.all, f)
	delete(x.polled, f)
	delete(x.marked, f)
}

// change is a name that came or went in a watched folder.
type change struct {
	watch int
	name  string
}
