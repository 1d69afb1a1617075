package sandbox

import (
	"encoding/gob"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"pincer/workspace"
	"pincer/workspace/sandbox/helper"
)

// system confines commands on Linux, through the session's helper process.
type system struct {
	*site
	env       []string
	rehearses bool

	mu       sync.Mutex
	helper   *exec.Cmd
	control  *os.File
	forwards map[int][]net.Listener
}

func notesPath(*store) string { return helper.Notes }

func openSystem(site *site) (*system, error) {
	s := &system{site: site, forwards: map[int][]net.Listener{}}
	ready, err := s.startHelper()
	if err != nil {
		return nil, err
	}
	s.rehearses = ready.Rehearses
	s.env = append(s.redirect(helper.Own+"/caches", func(dir string) bool { return !slices.Contains(ready.Bare, dir) }), "TMPDIR="+s.tempPath())
	s.env = append(s.env, s.npmSettings()...)
	for _, name := range []string{"TMP", "TEMP", "XDG_RUNTIME_DIR", "GOTMPDIR"} {
		if getenv(s.Env, name) != "" {
			s.env = append(s.env, name+"="+s.tempPath())
		}
	}
	return s, nil
}

func (s *system) tempPath() string {
	if s.Dir == "/tmp" {
		return helper.Own + "/tmp"
	}
	return "/tmp"
}

func (s *system) layout() helper.Layout {
	var grafts []helper.Graft
	add := func(from, to string, access helper.Access) {
		if !slices.ContainsFunc(grafts, func(g helper.Graft) bool { return g.To == to }) {
			grafts = append(grafts, helper.Graft{From: from, To: to, Access: access})
		}
	}
	for _, dir := range s.project {
		add(dir, dir, helper.Project)
	}
	add(s.store.temp(), s.tempPath(), helper.Temp)
	add(s.store.notes(), helper.Notes, helper.Visible)
	add(s.store.caches(), helper.Own+"/caches", helper.Store)
	for _, c := range s.caches {
		if c.exists {
			add(c.dir, c.dir, helper.Cache)
		}
	}
	// The private /tmp would cover these. A toolchain is the folder above its bin.
	for _, dir := range append(filepath.SplitList(getenv(s.Env, "PATH")), s.Home, s.repo) {
		if above := filepath.Dir(dir); filepath.Base(dir) == "bin" && above != "/tmp" {
			dir = above
		}
		shown := slices.ContainsFunc(grafts, func(g helper.Graft) bool { return g.From == g.To && workspace.Within(dir, g.To) })
		if strings.HasPrefix(dir, "/tmp/") && !shown && workspace.Exists(dir) {
			add(dir, dir, helper.Visible)
		}
	}
	return helper.Layout{Grafts: grafts, Layers: s.store.layers(), Scratch: s.store.scratch(), MaxLandlock: s.maxLandlock}
}

func (s *system) startHelper() (ready helper.Ready, err error) {
	control, peer, err := socketPair()
	if err != nil {
		return ready, err
	}
	cmd, err := s.spawn(peer, os.Getuid() == 0)
	if err != nil && os.Getuid() == 0 {
		cmd, err = s.spawn(peer, false)
	}
	peer.Close()
	if err != nil {
		control.Close()
		return ready, fmt.Errorf("this system does not allow user namespaces: %w", errors.Unwrap(err))
	}
	s.helper, s.control = cmd, control
	_ = control.SetReadDeadline(time.Now().Add(patience))
	if err = gob.NewEncoder(control).Encode(s.layout()); err == nil {
		err = gob.NewDecoder(control).Decode(&ready)
	}
	if err != nil {
		_ = cmd.Process.Kill()
		err = fmt.Errorf("the sandbox's helper process did not start: %w", err)
	} else if ready.Err != "" {
		err = errors.New(ready.Err)
	}
	if err != nil {
		s.stopHelper()
	}
	return ready, err
}

// spawn starts the helper under the user's own id. Root maps every id, so
// that files keep their owners.
func (s *system) spawn(peer *os.File, everyone bool) (*exec.Cmd, error) {
	cmd := helperCommand(helper.SessionName, peer)
	cmd.ExtraFiles = append(cmd.ExtraFiles, s.store.lock)
	attr := cmd.SysProcAttr
	attr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getuid(), HostID: os.Getuid(), Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getgid(), HostID: os.Getgid(), Size: 1}}
	if everyone {
		attr.UidMappings, attr.GidMappings = sameIDs("uid_map"), sameIDs("gid_map")
		attr.GidMappingsEnableSetgroups = readStart("/proc/self/setgroups", 16) == "allow\n"
	}
	attr.AmbientCaps = []uintptr{
		unix.CAP_SYS_ADMIN, unix.CAP_SYS_CHROOT, unix.CAP_SYS_PTRACE, unix.CAP_NET_ADMIN,
		unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_CHOWN, unix.CAP_KILL,
	}
	return cmd, cmd.Start()
}

func sameIDs(file string) (ids []syscall.SysProcIDMap) {
	for line := range strings.Lines(readStart("/proc/self/"+file, 1<<16)) {
		var first, outer, size int
		if _, err := fmt.Sscan(line, &first, &outer, &size); err == nil {
			ids = append(ids, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: size})
		}
	}
	return ids
}

func (s *system) start(request *helper.Request, peer, output *os.File) error {
	request.Env = setenv(request.Env, s.env...)
	s.mu.Lock()
	defer s.mu.Unlock()
	run := func() error {
		s.forward(s.HostPorts())
		return s.send(helper.OpRun, int(peer.Fd()), int(output.Fd()))
	}
	if run() == nil {
		return nil
	}
	// Something killed the helper. A command never runs without one.
	s.stopHelper()
	if err := s.store.furnish(); err != nil {
		return err
	}
	if _, err := s.startHelper(); err != nil {
		return err
	}
	return run()
}

func (s *system) send(op byte, fds ...int) error {
	raw, err := s.control.SyscallConn()
	if err != nil {
		return err
	}
	waitErr := raw.Write(func(socket uintptr) bool {
		err = helper.Send(int(socket), op, fds...)
		return !errors.Is(err, unix.EAGAIN)
	})
	return errors.Join(waitErr, err)
}

// borrow asks the helper for a descriptor. The caller holds the lock.
func (s *system) borrow(op byte) (int, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	defer unix.Close(pair[0])
	err = s.send(op, pair[1])
	unix.Close(pair[1])
	if err != nil {
		return 0, err
	}
	_, fds, err := helper.Receive(pair[0])
	if err != nil {
		return 0, fmt.Errorf("the sandbox's helper process refused: %w", err)
	}
	return fds[0], nil
}

// rehearsals opens the folder that holds what rehearsals changed, and returns a path to it.
func (s *system) rehearsals() (path string, release func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fd, err := s.borrow(helper.OpLayers)
	return fmt.Sprintf("/proc/self/fd/%d", fd), func() { unix.Close(fd) }, err
}

func (s *system) stopHelper() {
	s.forward(nil)
	s.control.Close()
	_ = s.helper.Wait()
}

func (s *system) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopHelper()
}
