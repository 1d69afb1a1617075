package workspace

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// Write creates or replaces a file, and any folders above it, following no
// link. An existing file keeps its mode, owner, attributes and hard links.
func (w *Workspace) Write(p Path, data []byte) error {
	if err := write(p.Abs, data); err != nil {
		return p.fail(err)
	}
	return nil
}

// WriteAtomic replaces one of Pincer's own files in one step. It makes private
// folders as needed, and writes through a link, as dotfile managers expect.
func WriteAtomic(abs string, data []byte, perm fs.FileMode) error {
	abs, err := filepath.Abs(abs)
	if err != nil {
		return err
	}
	target, err := follow("/", abs)
	if err == nil {
		err = writeOwn(target, data, uint32(perm.Perm()))
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", abs, cause(err))
	}
	return nil
}

func writeOwn(abs string, data []byte, perm uint32) error {
	dir, err := makeDir(filepath.Dir(abs), 0o700)
	if err != nil {
		return err
	}
	defer unix.Close(dir)
	draft, err := writeDraft(dir, data, perm, func(int) {})
	if err != nil {
		return err
	}
	return publish(dir, draft, filepath.Base(abs))
}

func write(abs string, data []byte) error {
	dir, err := makeDir(filepath.Dir(abs), 0o777)
	if err != nil {
		return err
	}
	defer unix.Close(dir)
	name := filepath.Base(abs)
	var stat unix.Stat_t
	err = unix.Fstatat(dir, name, &stat, unix.AT_SYMLINK_NOFOLLOW)
	if errors.Is(err, unix.ENOENT) {
		draft, err := writeDraft(dir, data, 0o666, func(int) {})
		if err != nil {
			return err
		}
		return publish(dir, draft, name)
	}
	if err == nil {
		err = regular(&stat)
	}
	if err != nil {
		return err
	}
	return replace(dir, name, &stat, data)
}

// replace renames a finished draft over the file. Where a new file could not
// stand for the old one (hard links, another's ownership, a mount point), the
// file is rewritten in place, and the draft guards the content meanwhile.
func replace(dir int, name string, stat *unix.Stat_t, data []byte) error {
	fd, err := openAt(dir, name, unix.O_WRONLY|unix.O_NONBLOCK, 0) // a rename would ignore "read-only"
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), name)
	defer file.Close()
	var alike bool
	draft, err := writeDraft(dir, data, 0o600, func(draft int) { alike = imitate(draft, fd, stat) })
	if err != nil {
		return err
	}
	if alike && stat.Nlink == 1 && unix.Renameat(dir, draft, dir, name) == nil {
		return nil
	}
	if _, err = file.WriteAt(data, 0); err == nil {
		err = errors.Join(file.Truncate(int64(len(data))), file.Sync())
	}
	if err != nil {
		return fmt.Errorf("%s; the whole new content is beside it in %s", cause(err).Error(), draft)
	}
	return unix.Unlinkat(dir, draft, 0)
}

// imitate gives the draft the original's owner, attributes and mode, and
// reports whether it could set the owner.
func imitate(draft, original int, stat *unix.Stat_t) bool {
	if unix.Fchown(draft, int(stat.Uid), int(stat.Gid)) != nil {
		return false
	}
	CopyAttributes(draft, original)
	_ = unix.Fchmod(draft, uint32(stat.Mode&0o7777)) //nolint:unconvert // narrower on macOS; FAT has no modes
	return true
}

// CopyAttributes gives one open file the extended attributes of another, which
// on Linux include its ACL.
func CopyAttributes(to, from int) {
	const maxAttribute = 64 << 10
	if size, _ := unix.Flistxattr(from, nil); size > 0 {
		names, value := make([]byte, size), make([]byte, maxAttribute)
		size, _ = unix.Flistxattr(from, names)
		for name := range strings.SplitSeq(string(names[:max(size, 0)]), "\x00") {
			if n, err := unix.Fgetxattr(from, name, value); err == nil {
				_ = unix.Fsetxattr(to, name, value[:n], 0) // some are the kernel's to set
			}
		}
	}
}

const draftNames = ".pincer-*.tmp"

// IsDraft reports whether a name is one that a killed Write may leave in a folder.
func IsDraft(name string) bool {
	is, _ := filepath.Match(draftNames, name)
	return is
}

// writeDraft stores data durably under a fresh name in dir. Where the system
// allows, the name comes last, so that a kill leaves no half-written file.
func writeDraft(dir int, data []byte, perm uint32, finish func(fd int)) (string, error) {
	name := strings.Replace(draftNames, "*", rand.Text()[:12], 1)
	fill := func(fd int, link func() error) error {
		file := os.NewFile(uintptr(fd), name)
		_, err := file.Write(data)
		if err == nil {
			finish(fd)
			err = unix.Fsync(fd)
		}
		if err == nil {
			err = link()
		}
		return errors.Join(err, file.Close())
	}
	if fd, link, err := openUnnamed(dir, name, perm); err == nil {
		if fill(fd, link) == nil {
			return name, nil
		}
		_ = unix.Unlinkat(dir, name, 0) // a named file may still work, as where /proc is missing
	}
	fd, err := openAt(dir, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, perm)
	if err != nil {
		return "", err
	}
	if err = fill(fd, func() error { return nil }); err != nil {
		_ = unix.Unlinkat(dir, name, 0)
	}
	return name, err
}

func publish(dir int, draft, name string) error {
	err := unix.Renameat(dir, draft, dir, name)
	if err != nil {
		_ = unix.Unlinkat(dir, draft, 0)
	}
	return err
}

// makeDir opens a folder, making it and its parents if they are missing.
func makeDir(abs string, perm uint32) (int, error) {
	const flags = unix.O_RDONLY | unix.O_DIRECTORY
	fd, err := openDirect(abs, flags)
	if !errors.Is(err, unix.ENOENT) {
		return fd, err
	}
	parent, err := makeDir(filepath.Dir(abs), perm)
	if err != nil {
		return -1, err
	}
	defer unix.Close(parent)
	if err := unix.Mkdirat(parent, filepath.Base(abs), perm); err != nil && !errors.Is(err, unix.EEXIST) {
		return -1, err
	}
	return openAt(parent, filepath.Base(abs), flags, 0)
}
