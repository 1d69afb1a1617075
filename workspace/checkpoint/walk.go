package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

const (
	openFolder = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	maxDepth   = 256
	glanceAt   = 128
)

// errTooBig marks a tree that is beyond a limit.
var errTooBig = errors.New("the folder is too big for checkpoints")

// budget counts a tree against its limit.
type budget struct {
	limit          size
	entries, bytes atomic.Int64
}

func (b *budget) spend(entries, bytes int64) error {
	if b.entries.Add(entries) > b.limit.entries {
		return fmt.Errorf("%w: it has over %s files", errTooBig, humanize.Comma(b.limit.entries))
	}
	if b.bytes.Add(bytes) > b.limit.bytes {
		return fmt.Errorf("%w: it holds over %s", errTooBig, humanize.IBytes(uint64(b.limit.bytes)))
	}
	return nil
}

// walker takes the stamps of a tree, and reads no file's content. Given the
// last snapshot it costs one system call a file, as unchanged folders need no listing.
type walker struct {
	ctx       context.Context
	root      string
	limits    limits
	unwatched map[string]bool
	// ending keeps covering what the step began with, whatever it did to .gitignore.
	ending bool
	// knownOnly looks only at paths that the last snapshot has.
	knownOnly bool

	began   time.Time
	helpers chan struct{}
}

// place is where the walk is.
type place struct {
	path    string
	depth   int
	rules   *rules
	ignored bool
	budget  *budget
}

func (w *walker) walk(old *node) (*node, error) {
	w.began = time.Now()
	w.helpers = make(chan struct{}, min(runtime.GOMAXPROCS(0), 8)*2-1)
	var st unix.Stat_t
	if err := unix.Lstat(w.root, &st); err != nil {
		return nil, fmt.Errorf("%s: %w", w.root, err)
	}
	at := place{path: ".", rules: outerRules(w.root), budget: &budget{limit: w.limits.tree}}
	tree, err := w.folder(unix.AT_FDCWD, &node{name: w.root, stamp: stampOf(&st)}, old, at)
	if err == nil && tree.gap != whole {
		return nil, fmt.Errorf("%s %s", w.root, tree.gap)
	}
	return tree, err
}

// folder completes n, which has its name and stamp, or returns old if that still holds.
func (w *walker) folder(parent int, n, old *node, at place) (*node, error) {
	if err := context.Cause(w.ctx); err != nil {
		return nil, err
	}
	if old.kind() != folder {
		old = nil
	}
	n.unsure = !n.settledBy(w.began)
	fd, err := unix.Openat(parent, n.name, openFolder, 0)
	if err == nil {
		defer unix.Close(fd)
		err = w.enter(fd, n, old, at)
	}
	if errors.As(err, new(unix.Errno)) {
		n.gap, n.children, err = unreadable, nil, nil
	}
	if err != nil {
		return nil, err
	}
	if old.vouchesFor(n.stamp) && old.gap == n.gap && old.ruledBy == n.ruledBy && old.glance == n.glance &&
		slices.Equal(old.children, n.children) {
		return old, nil
	}
	return n, nil
}

func (w *walker) enter(fd int, n, old *node, at place) error {
	if at.depth > maxDepth {
		return unix.ENAMETOOLONG
	}
	if at.depth == 0 || at.ignored {
		return w.fill(fd, n, old, at)
	}
	n.ruledBy = n.sum(at.rules.sum)
	switch {
	case old != nil && (w.ending || old.ruledBy == n.ruledBy):
		n.ignored, n.ruledBy = old.ignored, old.ruledBy
	default:
		n.ignored = at.rules.ignoreFolder(w.root, at.path)
	}
	if !n.ignored {
		return w.fill(fd, n, old, at)
	}
	return w.fillIfSmall(fd, n, old, at)
}

// fillIfSmall covers an ignored folder only if it fits a budget of its own.
func (w *walker) fillIfSmall(fd int, n, old *node, at place) (err error) {
	if old != nil && old.gap == bigIgnoredFolder {
		if n.glance = glance(fd); old.stamp == n.stamp && old.glance == n.glance {
			n.gap = bigIgnoredFolder
			return nil
		}
	}
	outer := at.budget
	at.ignored, at.budget = true, &budget{limit: w.limits.ignoredFolder}
	if err = w.fill(fd, n, old, at); errors.Is(err, errTooBig) && w.ctx.Err() == nil {
		n.gap, n.children, n.glance = bigIgnoredFolder, nil, glance(fd)
		return nil
	}
	if err != nil {
		return err
	}
	n.glance = 0
	return outer.spend(at.budget.entries.Load(), at.budget.bytes.Load())
}

func (w *walker) fill(fd int, n, old *node, at place) error {
	names, err := w.names(fd, n, old, at.budget)
	if err != nil {
		return err
	}
	if !at.ignored {
		at.rules = at.rules.enter(w.root, at.path, names)
	}
	n.children = make([]*node, len(names))
	var group errgroup.Group
	err = w.visitAll(fd, n, old, names, at, &group)
	if waited := group.Wait(); err == nil {
		err = waited
	}
	n.children = slices.DeleteFunc(n.children, func(child *node) bool { return child == nil })
	return err
}

func (w *walker) visitAll(fd int, n, old *node, names []string, at place, group *errgroup.Group) error {
	var st unix.Stat_t
	var bytes int64
	for i, name := range names {
		if i%1024 == 1023 && w.ctx.Err() != nil {
			return context.Cause(w.ctx)
		}
		if err := unix.Fstatat(fd, name, &st, unix.AT_SYMLINK_NOFOLLOW); errors.Is(err, unix.ENOENT) {
			continue
		} else if errors.Is(err, unix.EACCES) {
			return err
		} else if err != nil { // such as a dead mount, which should not cost its neighbours their cover
			n.children[i] = &node{name: name, gap: unreadable}
			continue
		}
		var was *node
		if old != nil && i < len(old.children) && old.children[i].name == name {
			was = old.children[i]
		} else {
			was = old.child(name)
		}
		now := stampOf(&st)
		if kindOf(now.mode) == folder && !isGit(name) {
			if err := w.descend(fd, &n.children[i], &node{name: name, stamp: now}, was, at, group); err != nil {
				return err
			}
		} else if n.children[i] = w.leaf(fd, name, now, was, at); n.children[i].stored() {
			bytes += now.size
		}
	}
	return at.budget.spend(0, bytes)
}

// descend walks a subfolder into slot, on another goroutine if one is free.
func (w *walker) descend(fd int, slot **node, n, old *node, at place, group *errgroup.Group) error {
	at.path, at.depth = join(at.path, n.name), at.depth+1
	if w.unwatched[at.path] { // listed, lest a session that does watch it take it for new
		*slot = &node{name: n.name, gap: private}
		return nil
	}
	walk := func() (err error) {
		*slot, err = w.folder(fd, n, old, at)
		return err
	}
	select {
	case w.helpers <- struct{}{}:
		group.Go(func() error {
			defer func() { <-w.helpers }()
			return walk()
		})
		return nil
	default:
		return walk()
	}
}

func (w *walker) leaf(fd int, name string, now stamp, old *node, at place) *node {
	if old.vouchesFor(now) && old.gap != hugeFile {
		return old
	}
	n := &node{name: name, stamp: now}
	switch {
	case isGit(name):
		n.gap = repository
	case n.kind() == special:
		n.gap = specialFile
	case n.kind() == link:
		target := make([]byte, unix.PathMax)
		if length, err := unix.Readlinkat(fd, name, target); err == nil {
			n.target = string(target[:length])
		} else {
			n.gap = unreadable
		}
		n.unsure = !n.settledBy(w.began)
	case n.size > w.limits.file,
		n.size > w.limits.ignoredFile && (at.ignored || at.rules.ignore(w.root, join(at.path, name), false)):
		n.gap = hugeFile
	default:
		n.unsure = true
	}
	return n
}

// names lists a folder in order, from the last snapshot if that still holds.
func (w *walker) names(fd int, n, old *node, b *budget) ([]string, error) {
	if !w.knownOnly && (!old.listed() || !old.vouchesFor(n.stamp)) {
		names, err := readNames(fd, func(more int) error { return b.spend(int64(more), 0) })
		slices.Sort(names)
		return names, err
	}
	if old == nil {
		return nil, nil
	}
	names := make([]string, len(old.children))
	for i, child := range old.children {
		names[i] = child.name
	}
	return names, b.spend(int64(len(names)), 0)
}

// readNames lists a folder until admit, which hears of each batch, objects.
func readNames(fd int, admit func(more int) error) (names []string, err error) {
	if _, err := unix.Seek(fd, 0, 0); err != nil {
		return nil, err
	}
	buffer := make([]byte, 8<<10)
	for {
		length, err := unix.ReadDirent(fd, buffer)
		if err != nil || length == 0 {
			return names, err
		}
		var more int
		_, more, names = unix.ParseDirent(buffer[:length], -1, names)
		if err := admit(more); err != nil {
			return names, err
		}
	}
}

// glance notices most installs and deletions in a folder too big to walk.
func glance(fd int) (sum int64) {
	names, _ := readNames(fd, func(int) error { return errTooBig })
	var st unix.Stat_t
	for _, name := range names[:min(len(names), glanceAt)] {
		if unix.Fstatat(fd, name, &st, unix.AT_SYMLINK_NOFOLLOW) == nil {
			sum = stampOf(&st).sum(sum)
		}
	}
	return sum
}
