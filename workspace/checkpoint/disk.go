package checkpoint

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

var errMoved = errors.New("it changed in the meantime")

// disk looks at single paths of the workspace. It follows no link, and the
// root keeps a race from leading outside.
type disk struct {
	root    *os.Root
	maxFile int64
	folders map[string]bool
	names   map[string][]string
}

func (s *Store) openDisk() (*disk, error) {
	ws, err := s.workspace()
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(ws.Dir())
	if err != nil {
		return nil, err
	}
	return &disk{root: root, maxFile: s.limits.file, folders: map[string]bool{".": true}, names: map[string][]string{}}, nil
}

func (d *disk) close() { d.root.Close() }

// isFolder reports whether name and all above it were real folders when first asked.
func (d *disk) isFolder(name string) bool {
	is, known := d.folders[name]
	if !known {
		if is = d.isFolder(path.Dir(name)); is {
			info, err := d.root.Lstat(name)
			is = err == nil && info.IsDir()
		}
		d.folders[name] = is
	}
	return is
}

// look returns what name holds. A huge or unreadable file has no hash.
func (d *disk) look(name string) (state, error) {
	if !d.isFolder(path.Dir(name)) {
		return state{}, nil
	}
	info, err := d.root.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return state{}, nil
	} else if err != nil {
		return state{}, err
	}
	sys := info.Sys().(*syscall.Stat_t)
	st := stamp{
		inode: int64(sys.Ino), size: info.Size(), modified: info.ModTime().UnixNano(),
		mode: uint32(sys.Mode), uid: sys.Uid, gid: sys.Gid, //nolint:unconvert // narrower on macOS
	}.state()
	switch {
	case st.Kind == link:
		target, err := d.root.Readlink(name)
		st.Target = rawText(target)
		return st, err
	case st.Kind == file && st.Size <= d.maxFile:
		read := func() ([]byte, error) { return d.read(name, info) }
		if data, err := read(); err == nil {
			st.Hash, st.read = hashOf(data), read
		}
	}
	return st, nil
}

// stamp is zero for a path that is not there.
func (d *disk) stamp(name string) stamp {
	var st unix.Stat_t
	_ = unix.Lstat(path.Join(d.root.Name(), name), &st)
	return stampOf(&st)
}

func (d *disk) read(name string, seen fs.FileInfo) ([]byte, error) {
	f, err := d.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !os.SameFile(info, seen) || info.Size() != seen.Size() {
		return nil, errMoved
	}
	data := make([]byte, seen.Size())
	_, err = io.ReadFull(f, data)
	return data, err
}

// list returns, in order, what a folder held when first asked.
func (d *disk) list(name string) ([]string, error) {
	if names, known := d.names[name]; known {
		return names, nil
	}
	f, err := d.root.OpenFile(name, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	names, err := f.Readdirnames(-1)
	if slices.Sort(names); err == nil {
		d.names[name] = names
	}
	return names, err
}
