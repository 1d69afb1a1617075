package workspace

import (
	"context"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// ReadIn hands use the content of the file with this name in an open folder,
// unless it is a link. It takes half the system calls of Open, for callers
// that read thousands of files whose type they know from the folder.
func ReadIn(dir *os.File, name string, use func(io.Reader) error) error {
	fd, err := openAt(int(dir.Fd()), name, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return use(descriptor(fd))
}

type descriptor int

func (fd descriptor) Read(buffer []byte) (int, error) {
	n, err := retry(func() (int, error) { return unix.Read(int(fd), buffer) })
	if n == 0 && err == nil && len(buffer) > 0 {
		err = io.EOF
	}
	return max(n, 0), err
}

// Interruptible returns a reader that fails once ctx ends.
func Interruptible(ctx context.Context, r io.Reader) io.Reader { return interruptible{ctx, r} }

type interruptible struct {
	ctx context.Context
	r   io.Reader
}

func (i interruptible) Read(buffer []byte) (int, error) {
	if err := i.ctx.Err(); err != nil {
		return 0, err
	}
	return i.r.Read(buffer)
}
