package workspace

import "golang.org/x/sys/unix"

// openDirect opens abs, and fails if any part of it is a link.
func openDirect(abs string, flags int) (int, error) {
	return retry(func() (int, error) { return unix.Open(abs, flags|unix.O_NOFOLLOW_ANY|unix.O_CLOEXEC, 0) })
}

// openUnnamed fails, as macOS has no files without a name.
func openUnnamed(int, string, uint32) (fd int, link func() error, err error) {
	return -1, nil, unix.ENOTSUP
}
