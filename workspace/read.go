package workspace

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"pincer/workspace/text"
)

// Why a path cannot be used as a file.
var (
	ErrFolder   = errors.New("is a folder, not a file")
	ErrSpecial  = errors.New("is a pipe, socket or device, not a regular file")
	ErrTooLarge = errors.New("is too large")
)

// Open opens a regular file for reading. It never blocks and follows no link.
func (w *Workspace) Open(p Path) (*os.File, error) {
	// Look first: merely opening a device or a pipe can have an effect.
	var stat unix.Stat_t
	if unix.Lstat(p.Abs, &stat) == nil {
		if err := regular(&stat); err != nil {
			return nil, p.fail(err)
		}
	}
	fd, err := openDirect(p.Abs, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY)
	if err != nil {
		return nil, p.fail(err)
	}
	if err = unix.Fstat(fd, &stat); err == nil {
		err = regular(&stat)
	}
	if err != nil {
		unix.Close(fd)
		return nil, p.fail(err)
	}
	return os.NewFile(uintptr(fd), p.Abs), nil
}

// OpenDir opens a folder, following no link.
func (w *Workspace) OpenDir(p Path) (*os.File, error) {
	fd, err := openDirect(p.Abs, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return nil, p.fail(err)
	}
	return os.NewFile(uintptr(fd), p.Abs), nil
}

// ReadBytes reads a whole regular file. It fails with ErrTooLarge above limit bytes.
func (w *Workspace) ReadBytes(p Path, limit int64) ([]byte, error) {
	file, err := w.Open(p)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, p.fail(err)
	}
	var data bytes.Buffer
	if info.Size() <= limit {
		data.Grow(int(info.Size()) + bytes.MinRead)
		if _, err := data.ReadFrom(io.LimitReader(file, limit+1)); err != nil {
			return nil, p.fail(err)
		}
	}
	if max(info.Size(), int64(data.Len())) > limit {
		return nil, fmt.Errorf("%s %w: the limit is %d bytes", p.Shown, ErrTooLarge, limit)
	}
	return data.Bytes(), nil
}

// ReadText is ReadBytes followed by DecodeText.
func (w *Workspace) ReadText(p Path, limit int64) (string, error) {
	data, err := w.ReadBytes(p, limit)
	return DecodeText(data), err
}

// DecodeText turns a file's bytes into valid UTF-8 with no BOM and no CRLF.
func DecodeText(data []byte) string { return text.Clean(data) }

func regular(stat *unix.Stat_t) error {
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		return nil
	case unix.S_IFDIR:
		return ErrFolder
	case unix.S_IFLNK:
		return unix.ELOOP
	}
	return ErrSpecial
}

// fail words an error about the path for a model or a person.
func (p Path) fail(err error) error {
	switch err = cause(err); {
	case errors.Is(err, ErrFolder), errors.Is(err, ErrSpecial):
		return fmt.Errorf("%s %w", p.Shown, err)
	case errors.Is(err, unix.ELOOP):
		return fmt.Errorf("%s now leads through a link that was not there when it was checked; try again", p.Shown)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s: %w", p.Shown, fs.ErrNotExist)
	}
	return fmt.Errorf("%s: %w", p.Shown, err)
}

// openAt opens one name in a folder, unless it is a link.
func openAt(dir int, name string, flags int, perm uint32) (int, error) {
	return retry(func() (int, error) { return unix.Openat(dir, name, flags|unix.O_NOFOLLOW|unix.O_CLOEXEC, perm) })
}

func retry(open func() (int, error)) (int, error) {
	for {
		if fd, err := open(); !errors.Is(err, unix.EINTR) {
			return fd, err
		}
	}
}
