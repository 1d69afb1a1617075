package helper

import (
	"encoding/gob"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"pincer/workspace/process"
)

// command is a shell and all that it starts. They share a mount namespace,
// which setsid and double forks do not leave.
type command struct {
	conn      *os.File
	pid       int
	exited    bool
	gone      chan struct{}
	namespace uint64
	// hold keeps the namespace, and so its number, until the command is forgotten.
	hold int
}

func (s *session) run(connFD, output int) {
	_ = unix.SetNonblock(connFD, true)
	c := &command{conn: os.NewFile(uintptr(connFD), "command"), gone: make(chan struct{}), hold: -1}
	defer func() {
		c.conn.Close()
		unix.Close(c.hold)
	}()
	var request Request
	err := gob.NewDecoder(c.conn).Decode(&request)
	if err == nil {
		request.Hide = append(request.Hide, s.outsideSockets()...)
		if s.failed.Swap(false) {
			s.refreshCaches()
		}
		err = s.threadFor(request).do(func() error { return s.start(c, request, output) })
	}
	unix.Close(output)
	if err != nil {
		Report{Err: err.Error()}.Write(c.conn)
		return
	}
	awaitHangUp(c.conn)
	stop(func() []int {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.commands[c.namespace] != c {
			return nil
		}
		return s.members(c)
	})
	// The reaper must report first, or the status would be lost.
	<-c.gone
	s.prepareSpare()
}

// threadFor returns a thread in the namespaces that a request needs.
func (s *session) threadFor(request Request) thread {
	if !request.Network && request.Rehearsal == "" {
		if spare := s.spare.Swap(nil); spare != nil {
			return *spare
		}
	}
	return newThread(func() error {
		if err := s.enter(request); err != nil {
			return err
		}
		return dropPowers()
	})
}

// prepareSpare does the first part of the next command while the model thinks.
func (s *session) prepareSpare() {
	spare := s.threadFor(Request{})
	if extra := s.spare.Swap(&spare); extra != nil {
		_ = extra.do(func() error { return nil })
	}
}

// start narrows the calling thread to the request and starts the command from it.
func (s *session) start(c *command, request Request, output int) (err error) {
	if c.hold, err = openNamespace("mnt"); err != nil {
		return err
	}
	c.namespace = namespaceOf("thread-self")
	if err := narrowView(request, s.Grafts); err != nil {
		return err
	}
	if err := s.restrict(request); err != nil {
		return err
	}
	var cloneFlags uintptr
	if request.Rehearsal != "" && s.landlock < landlockScopes {
		cloneFlags = unix.CLONE_NEWPID // or a rehearsed kill would be real
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.pid, err = spawn(request, output, cloneFlags); err != nil {
		return err
	}
	s.commands[c.namespace] = c
	select {
	case s.born <- struct{}{}:
	default:
	}
	return nil
}

func (s *session) enter(request Request) error {
	if request.Rehearsal != "" {
		return s.rehearsalView(request.Rehearsal)
	}
	if !request.Network {
		if err := unix.Setns(s.network, unix.CLONE_NEWNET); err != nil {
			return err
		}
	}
	if err := unix.Unshare(unix.CLONE_FS); err != nil {
		return err
	}
	if err := unix.Setns(s.view, unix.CLONE_NEWNS); err != nil {
		return err
	}
	return unix.Unshare(unix.CLONE_NEWNS)
}

func namespaceOf(pid string) uint64 {
	var stat unix.Stat_t
	_ = unix.Stat("/proc/"+pid+"/ns/mnt", &stat)
	return stat.Ino
}

// members lists a command's processes. An orphan that has made a namespace of
// its own could be anyone's, so it counts as everyone's.
func (s *session) members(c *command) []int {
	if !hasChildren() {
		return nil
	}
	return process.Family(func(p process.Entry) bool { return p.Parent == 1 && s.owner(p, c) == c })
}

func (s *session) owner(p process.Entry, otherwise *command) *command {
	if c := s.commands[namespaceOf(strconv.Itoa(p.PID))]; c != nil {
		return c
	}
	for _, c := range s.commands {
		if c.pid == p.Session {
			return c
		}
	}
	return otherwise
}

// reapAll collects every process that ends, orphans included.
func (s *session) reapAll() {
	for {
		if pid, status, err := reap(); err == nil {
			s.reaped(pid, status)
		} else {
			<-s.born
		}
	}
}

func (s *session) reaped(pid int, status syscall.WaitStatus) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.commands {
		if !c.exited && c.pid != pid {
			continue
		}
		// Look twice, as a daemon can fork and exit between two reads of /proc.
		lingers := len(s.members(c)) > 0
		lingers = lingers || len(s.members(c)) > 0
		if !c.exited {
			c.exited = true
			if status != 0 {
				s.failed.Store(true)
			}
			Report{Status: status, Lingers: lingers}.Write(c.conn)
		}
		if !lingers {
			delete(s.commands, c.namespace)
			close(c.gone)
			c.conn.Close()
		}
	}
}
