package sandbox

import (
	"bytes"
	"encoding/binary"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// watcher lets the kernel queue changes until they are wanted, so it costs nothing while idle.
type watcher struct {
	fd, budget int
	buffer     []byte
}

// add returns a watch on a folder, or zero if it cannot be watched.
func (w *watcher) add(dir string, inUse int) int {
	if w.buffer == nil {
		w.open()
	}
	var fs unix.Statfs_t
	if inUse >= w.budget || unix.Statfs(dir, &fs) != nil {
		return 0
	}
	switch uint32(fs.Type) {
	case unix.NFS_SUPER_MAGIC, unix.FUSE_SUPER_MAGIC, unix.V9FS_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CEPH_SUPER_MAGIC:
		return 0 // another machine's changes would go unreported
	}
	id, _ := unix.InotifyAddWatch(w.fd, dir, unix.IN_CREATE|unix.IN_DELETE|unix.IN_MOVE|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW)
	return max(id, 0)
}

func (w *watcher) open() {
	w.buffer = make([]byte, 64<<10)
	var err error
	if w.fd, err = unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC); err == nil {
		limit, _ := os.ReadFile("/proc/sys/fs/inotify/max_user_watches")
		watches, _ := strconv.Atoi(strings.TrimSpace(string(limit)))
		w.budget = watches / 3 // editors and dev servers need the rest
	}
}

func (w *watcher) remove(id int) { _, _ = unix.InotifyRmWatch(w.fd, uint32(id)) }

// drain returns the queued changes, and whether some were lost.
func (w *watcher) drain() (changes map[change]bool, lost bool) {
	if w.budget == 0 {
		return nil, false
	}
	// Ask how much is queued, or a busy job could keep this going for ever.
	queued, _ := unix.IoctlGetInt(w.fd, unix.TIOCINQ)
	changes = map[change]bool{}
	for queued > 0 {
		n, err := unix.Read(w.fd, w.buffer)
		if err != nil {
			return changes, true
		}
		queued -= n
		for events := w.buffer[:n]; len(events) > 0; {
			field := func(i int) uint32 { return binary.NativeEndian.Uint32(events[4*i:]) }
			end := unix.SizeofInotifyEvent + field(3)
			lost = lost || field(1)&unix.IN_Q_OVERFLOW != 0
			changes[change{int(field(0)), string(bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00"))}] = true
			events = events[end:]
		}
	}
	return changes, lost
}

func (w *watcher) close() {
	if w.fd > 0 {
		go unix.Close(w.fd) // slow, and nothing waits on it
	}
}
