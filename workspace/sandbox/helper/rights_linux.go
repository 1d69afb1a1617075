package helper

import (
	"errors"
	"os"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The versions of Landlock that added what the sandbox uses. The first version
// is of no use, as it forbids moving a file between folders.
const (
	landlockUsable  = 2
	landlockScopes  = 6
	landlockSockets = 9
)

func landlockVersion(limit int) int {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	switch {
	case errno != 0:
		return 0
	case limit > 0:
		return min(limit, int(version))
	}
	return int(version)
}

// restrict closes what read-only mounts leave open: pipes and sockets outside
// the writable folders, and other commands' views, through /proc.
func (s *session) restrict(request Request) error {
	if s.landlock < landlockUsable {
		return nil
	}
	attr := unix.LandlockRulesetAttr{Handled_access_fs: unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_REFER}
	if s.landlock >= landlockSockets {
		attr.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	}
	if s.landlock >= landlockScopes && request.Network {
		attr.Scoped |= unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	if s.landlock >= landlockScopes && request.Rehearsal != "" {
		attr.Scoped |= unix.LANDLOCK_SCOPE_SIGNAL
	}
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return errno
	}
	defer unix.Close(int(ruleset))
	err := allow(ruleset, "/dev", attr.Handled_access_fs)
	for _, graft := range s.Grafts {
		if graft.Access != Visible {
			err = errors.Join(err, each([]string{graft.To}, func(dir string) error { return allow(ruleset, dir, attr.Handled_access_fs) }))
		}
	}
	if err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

func allow(ruleset uintptr, dir string, access uint64) error {
	fd, err := unix.Open(dir, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	rule := unix.LandlockPathBeneathAttr{Allowed_access: access, Parent_fd: int32(fd)}
	if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// outsideSockets lists the machine's sockets, to be hidden one by one where
// Landlock cannot block them. A socket such as Docker's is a way out.
func (s *session) outsideSockets() []string {
	if s.landlock >= landlockSockets {
		return nil
	}
	// These are often mounted into a container, whose table then lacks them.
	sockets := []string{"/run/docker.sock", "/run/podman/podman.sock", "/run/containerd/containerd.sock", "/run/dbus/system_bus_socket"}
	table, _ := os.ReadFile("/proc/self/net/unix")
	for line := range strings.Lines(string(table)) {
		_, path, named := strings.Cut(strings.TrimSuffix(line, "\n"), " /")
		path = "/" + path
		ours := slices.ContainsFunc(s.Grafts, func(g Graft) bool { return g.Access == Project && strings.HasPrefix(path, g.To+"/") })
		if named && !ours {
			sockets = append(sockets, path)
		}
	}
	slices.Sort(sockets)
	return slices.DeleteFunc(slices.Compact(sockets), func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || info.Mode()&os.ModeSocket == 0
	})
}

// dropPowers keeps the thread's capabilities from the programs that it starts.
// Root keeps those over files and users, since a container's workspace often
// belongs to someone else; none of them undoes a mount.
func dropPowers() error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	header, sets := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return err
	}
	sets[0].Inheritable, sets[1].Inheritable = 0, 0 // which empties the ambient set too
	if err := unix.Capset(&header, &sets[0]); err != nil || os.Getuid() != 0 {
		return err
	}
	const kept = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_KILL |
		1<<unix.CAP_SETGID | 1<<unix.CAP_SETUID | 1<<unix.CAP_NET_BIND_SERVICE
	for capability := range uintptr(64) {
		if uint64(kept)>>capability&1 == 1 {
			continue
		}
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); errors.Is(err, unix.EINVAL) {
			break // past the kernel's last
		} else if err != nil {
			return err
		}
	}
	return nil
}
