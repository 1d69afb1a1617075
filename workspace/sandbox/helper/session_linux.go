package helper

import (
	"encoding/gob"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// session is the first process of new user, mount and process namespaces, so
// the kernel ends every command when it exits. It sees the machine's files and
// network; commands are started from threads that have left them.
type session struct {
	Layout
	landlock int
	// view and network are the namespaces that commands start from.
	view, network int

	mu       sync.Mutex
	commands map[uint64]*command // by mount namespace
	born     chan struct{}
	// failed says that a command has failed since the caches were refreshed.
	failed atomic.Bool
	spare  atomic.Pointer[thread]
}

func serve() {
	// No command gets the lock on the store, or a file that Pincer was started with.
	_ = unix.CloseRange(controlFD, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC)
	s := &session{commands: map[uint64]*command{}, born: make(chan struct{}, 1)}
	// Until the answer, the control socket carries nothing else.
	control := os.NewFile(controlFD, "control")
	defer control.Close()
	if os.Getpid() != 1 || gob.NewDecoder(control).Decode(&s.Layout) != nil {
		return
	}
	defer s.end()
	ready, err := s.begin()
	if err != nil {
		ready.Err = err.Error()
	}
	if gob.NewEncoder(control).Encode(ready) != nil || err != nil {
		return
	}
	go s.reapAll()
	for {
		op, fds, err := Receive(controlFD)
		if err != nil {
			return
		}
		if op == OpRun {
			go s.run(fds[0], fds[1])
		} else {
			s.lend(op, fds[0])
		}
	}
}

func (s *session) begin() (ready Ready, err error) {
	s.landlock = landlockVersion(s.MaxLandlock)
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return ready, fmt.Errorf("mounts are not allowed in a user namespace: %w", err)
	}
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return ready, fmt.Errorf("mounting /proc: %w", err)
	}
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return ready, err
	}
	networked := newThread(newNetwork)
	ready.Rehearses = s.chooseLayers()
	ready.Bare = s.overlayCaches()
	err = onOwnThread(func() (err error) {
		if err = unix.Unshare(unix.CLONE_NEWNS); err != nil {
			return err
		}
		if err = buildView(s.Grafts); err == nil {
			s.view, err = openNamespace("mnt")
		}
		return err
	})
	if err != nil {
		return ready, err
	}
	if err := networked.do(func() (err error) {
		s.network, err = openNamespace("net")
		return err
	}); err != nil {
		return ready, fmt.Errorf("making a private network: %w", err)
	}
	return ready, nil
}

func (s *session) end() {
	s.mu.Lock() // for good: no command may start now
	_ = unix.Kill(-1, unix.SIGKILL)
	for hasChildren() {
		_, _, _ = reap()
	}
	_ = RemoveAll(s.Scratch)
}

// lend hands Pincer a descriptor that only this process can make. Closing the
// connection without one is the refusal.
func (s *session) lend(op byte, conn int) {
	defer unix.Close(conn)
	var fd int
	err := onOwnThread(func() (err error) {
		if op == OpLayers {
			fd, err = unix.Open(filepath.Join(s.Layers, Rehearsals), unix.O_PATH|unix.O_CLOEXEC, 0)
			return err
		}
		family := unix.AF_INET
		if op == OpSocket6 {
			family = unix.AF_INET6
		}
		if err = unix.Setns(s.network, unix.CLONE_NEWNET); err == nil {
			fd, err = unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		}
		return err
	})
	if err == nil {
		_ = Send(conn, op, fd)
		unix.Close(fd)
	}
}
