package sandbox

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/charlievieth/fastwalk"

	"pincer/workspace"
)

// targets returns every existing name under which the secrets can be read:
// links are followed, and hard links in the workspace are found.
func (g *guard) targets(secrets []string) []string {
	t := targetSet{guard: g, resolveDir: memo(workspace.RealPath), shared: map[fileID]uint64{}}
	for _, path := range sorted(secrets) {
		t.add(path)
	}
	return outermost(append(t.paths, g.links.find(g.Dir, t.shared)...))
}

type targetSet struct {
	*guard
	resolveDir func(string) string
	paths      []string
	// shared counts the names of each secret that has more than one.
	shared map[fileID]uint64
}

func (t *targetSet) add(path string) {
	target := filepath.Join(t.resolveDir(filepath.Dir(path)), filepath.Base(path))
	info, err := os.Lstat(target)
	linked := err == nil && info.Mode()&fs.ModeSymlink != 0
	if linked {
		target = workspace.RealPath(target)
		info, err = os.Stat(target)
	}
	if err != nil || info.Mode()&fs.ModeDevice != 0 || workspace.Within(target, "/proc") {
		return
	}
	switch {
	case !info.IsDir():
		if id, names := identify(info); names > 1 {
			t.shared[id] = names
		}
	case linked && !t.hides(path, true) && !slices.Contains(t.Private, path):
		return // a link called .env that leads to a Python environment
	case workspace.Within(t.Dir, target):
		// Hide what is around the workspace, and not the workspace.
		for _, child := range children(target) {
			if child != t.Dir && workspace.RealPath(child) == child {
				t.add(child)
			}
		}
		return
	case slices.Contains(t.named, path):
		// Credential stores often hold links into a folder of dotfiles.
		for _, child := range children(target) {
			if !isDir(child) {
				t.add(child)
			}
		}
	}
	t.paths = append(t.paths, target)
}

type fileID struct{ device, inode uint64 }

func identify(info fs.FileInfo) (id fileID, names uint64) {
	stat := info.Sys().(*syscall.Stat_t)
	return fileID{uint64(stat.Dev), stat.Ino}, uint64(stat.Nlink) //nolint:unconvert // the types differ by system
}

// hardLinks remembers the other names of secrets, since finding them takes a walk.
type hardLinks struct {
	wanted map[fileID]uint64
	found  []string
}

func (h *hardLinks) find(dir string, wanted map[fileID]uint64) []string {
	if len(wanted) == 0 {
		return nil
	}
	other := func(path string) bool {
		info, err := os.Lstat(path)
		if err != nil {
			return true
		}
		id, _ := identify(info)
		return wanted[id] == 0
	}
	if maps.Equal(wanted, h.wanted) && !slices.ContainsFunc(h.found, other) {
		return h.found
	}
	h.wanted, h.found = wanted, nil
	var mu sync.Mutex
	_ = fastwalk.Walk(nil, dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && !other(path) {
			mu.Lock()
			defer mu.Unlock()
			h.found = append(h.found, path)
		}
		return nil
	})
	return h.found
}
