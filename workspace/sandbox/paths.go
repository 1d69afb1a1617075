package sandbox

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// readStart returns the start of a regular file. A command may have put
// anything in its place, even a pipe.
func readStart(file string, limit int64) string {
	f, err := os.OpenFile(file, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	data, _ := io.ReadAll(io.LimitReader(f, limit))
	return string(data)
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// memo remembers f's answers, for the many secrets that share a folder.
func memo(f func(string) string) func(string) string {
	known := map[string]string{}
	return func(key string) string {
		if _, ok := known[key]; !ok {
			known[key] = f(key)
		}
		return known[key]
	}
}

func children(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		paths = append(paths, filepath.Join(dir, entry.Name()))
	}
	return paths
}

// outermost drops the paths that lie in another of them.
func outermost(paths []string) []string {
	all := sorted(paths)
	return slices.DeleteFunc(slices.Clone(all), func(path string) bool { return covered(filepath.Dir(path), all) })
}

// covered reports whether a path is, or lies in, one of some sorted paths.
func covered(path string, paths []string) bool {
	for ; path != "/"; path = filepath.Dir(path) {
		if _, found := slices.BinarySearch(paths, path); found {
			return true
		}
	}
	return false
}

func sorted(paths []string) []string {
	slices.Sort(paths)
	return slices.Compact(paths)
}
