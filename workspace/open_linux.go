package workspace

import (
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// openDirect opens abs, and fails if any part of it is a link.
func openDirect(abs string, flags int) (int, error) {
	how := unix.OpenHow{Flags: uint64(flags | unix.O_CLOEXEC), Resolve: unix.RESOLVE_NO_SYMLINKS}
	fd, err := retry(func() (int, error) { return unix.Openat2(unix.AT_FDCWD, abs, &how) })
	if err == unix.ENOSYS || err == unix.EPERM { //nolint:errorlint // a bare errno
		return openByParts(abs, flags) // Linux before 5.6, and some containers
	}
	return fd, err
}

func openByParts(abs string, flags int) (int, error) {
	const pass = unix.O_PATH | unix.O_DIRECTORY
	dir, err := openAt(unix.AT_FDCWD, "/", pass, 0)
	if err != nil {
		return -1, err
	}
	for part := range strings.FieldsFuncSeq(filepath.Dir(abs), func(r rune) bool { return r == '/' }) {
		next, err := openAt(dir, part, pass, 0)
		unix.Close(dir)
		if err != nil {
			return -1, err
		}
		dir = next
	}
	defer unix.Close(dir)
	return openAt(dir, filepath.Base(abs), flags, 0)
}

// openUnnamed makes a file in dir that vanishes with the process until link names it.
func openUnnamed(dir int, name string, perm uint32) (fd int, link func() error, err error) {
	fd, err = openAt(dir, ".", unix.O_WRONLY|unix.O_TMPFILE, perm)
	return fd, func() error {
		return unix.Linkat(unix.AT_FDCWD, "/proc/self/fd/"+strconv.Itoa(fd), dir, name, unix.AT_SYMLINK_FOLLOW)
	}, err
}
