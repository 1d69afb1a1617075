package checkpoint

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"pincer/workspace"
	"pincer/workspace/ignore"
)

// rules is a chain of ignore files, each read only once something is asked.
// Being ignored only lowers the size up to which a path is covered.
type rules struct {
	outer    *rules
	dir      string // ends in a slash
	patterns func() ignore.Patterns
	// sum changes when any file of the chain does.
	sum int64
}

func (r *rules) with(dir, name string) *rules {
	path := filepath.Join(dir, name)
	var st unix.Stat_t
	if unix.Lstat(path, &st) != nil {
		return r
	}
	return &rules{
		outer: r, dir: strings.TrimSuffix(dir, "/") + "/", sum: stampOf(&st).sum(r.sum),
		patterns: sync.OnceValue(func() ignore.Patterns { return ignore.Parse(strings.Join(ignoreLines(path), "\n")) }),
	}
}

// enter adds the rules of the folder at path, which holds names.
func (r *rules) enter(root, path string, names []string) *rules {
	if _, found := slices.BinarySearch(names, ".git"); found {
		r = new(rules).with(filepath.Join(root, path), ".git/info/exclude")
	}
	if _, found := slices.BinarySearch(names, ".gitignore"); found {
		r = r.with(filepath.Join(root, path), ".gitignore")
	}
	return r
}

// outerRules are those of a repository that the workspace is only a part of.
func outerRules(root string) *rules {
	var above []string
	for dir := root; !workspace.Exists(filepath.Join(dir, ".git")); above = append(above, dir) {
		if dir == "/" {
			return new(rules)
		}
		dir = filepath.Dir(dir)
	}
	r := new(rules)
	for i, dir := range slices.Backward(above) {
		if i == len(above)-1 {
			r = r.with(dir, ".git/info/exclude")
		}
		r = r.with(dir, ".gitignore")
		inner := root
		if i > 0 {
			inner = above[i-1]
		}
		if r.ignore(inner, ".", true) { // as under a repository of dotfiles, which ignores all else
			return new(rules)
		}
	}
	return r
}

func (r *rules) ignore(root, path string, isFolder bool) bool {
	for abs := filepath.Join(root, path); r.outer != nil; r = r.outer {
		if ignored, matched := r.patterns().Match(abs[len(r.dir):], filepath.Base(abs), isFolder); matched {
			return ignored
		}
	}
	return false
}

// ignoreFolder counts a folder that ignores itself, as a virtual environment
// does, and never a repository, which is somebody's work.
func (r *rules) ignoreFolder(root, path string) bool {
	dir := filepath.Join(root, path)
	ignored := r.ignore(root, path, true) || slices.Equal(ignoreLines(filepath.Join(dir, ".gitignore")), []string{"*"})
	return ignored && !workspace.Exists(filepath.Join(dir, ".git"))
}

func ignoreLines(path string) (lines []string) {
	f, err := os.OpenFile(path, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	data, _ := io.ReadAll(io.LimitReader(f, 1<<20))
	for line := range strings.SplitSeq(workspace.DecodeText(data), "\n") {
		if strings.TrimSpace(line) != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	return lines
}
