package checkpoint

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

const batchSize = 1 << 20

// unread is a file that a walk found new or changed.
type unread struct {
	dir string
	*node
}

// capture reads files into the pack. Those that it does not reach stay unsure.
func capture(ctx context.Context, p *pack, root string, files []unread, began time.Time) error {
	if len(files) == 0 {
		return nil
	}
	fd, err := unix.Open(root, openFolder, 0)
	if err != nil {
		return fmt.Errorf("%s: %w", root, err)
	}
	defer unix.Close(fd)
	var next atomic.Int64
	var group errgroup.Group
	for range min(runtime.GOMAXPROCS(0), 4, 1+len(files)/16) {
		group.Go(func() error {
			b := batch{pack: p, root: fd, began: began, starts: map[[sha256.Size]byte]int64{}}
			for i := next.Add(1) - 1; i < int64(len(files)) && ctx.Err() == nil; i = next.Add(1) - 1 {
				if err := b.add(files[i]); err != nil {
					return err
				}
			}
			return errors.Join(b.flush(), ctx.Err())
		})
	}
	return group.Wait()
}

// batch gathers small files, to write them to the pack in one go.
type batch struct {
	pack  *pack
	root  int
	began time.Time

	data    []byte
	starts  map[[sha256.Size]byte]int64
	waiting []*node
}

func (b *batch) add(f unread) error {
	start := len(b.data)
	room := slices.Grow(b.data, int(f.size))
	content, err := b.read(f, room[start:start+int(f.size)])
	if b.data = room; err != nil {
		f.gap = unreadable // and still unsure, so that the next snapshot tries again
		return nil
	}
	f.size, f.hash = int64(len(content)), sha256.Sum256(content)
	if offset, found := b.pack.find(f.hash); found {
		f.offset, f.unsure = offset, !f.settledBy(b.began)
		return nil
	}
	if _, found := b.starts[f.hash]; !found {
		b.starts[f.hash], b.data = int64(start), room[:start+len(content)]
	}
	if b.waiting = append(b.waiting, f.node); len(b.data) >= batchSize {
		return b.flush()
	}
	return nil
}

func (b *batch) read(f unread, into []byte) ([]byte, error) {
	if len(into) == 0 {
		return nil, nil
	}
	fd, err := unix.Openat(b.root, join(f.dir, f.name), unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	// A folder on the way may have become a link since the walk.
	var st unix.Stat_t
	if err := unix.Fstat(fd, &st); err != nil || stampOf(&st).inode != f.inode {
		return nil, errMoved
	}
	filled := 0
	for filled < len(into) {
		length, err := unix.Read(fd, into[filled:])
		if err != nil || length == 0 {
			return into[:filled], err
		}
		filled += length
	}
	return into, nil
}

func (b *batch) flush() error {
	if len(b.waiting) == 0 {
		return nil
	}
	start, err := b.pack.add(b.data, b.starts)
	if err != nil {
		return fmt.Errorf("cannot keep a snapshot: %w", err)
	}
	for _, n := range b.waiting {
		n.offset, n.unsure = start+b.starts[n.hash], !n.settledBy(b.began)
	}
	b.data, b.waiting = b.data[:0], b.waiting[:0]
	clear(b.starts)
	return nil
}
