package walk

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pincer/workspace"
	"pincer/workspace/ignore"
)

const (
	gitDir        = ".git"
	maxIgnoreFile = 4 << 20
)

// rules are the patterns of one folder, and those of the folders above it.
// Nil ignores nothing.
type rules struct {
	above    *rules
	dir      string // ends in a slash
	patterns ignore.Patterns
}

// ignore applies the last matching pattern of the deepest folder that has one.
func (r *rules) ignore(abs, name string, isDir bool) bool {
	for ; r != nil; r = r.above {
		if ignored, matched := r.patterns.Match(abs[len(r.dir):], name, isDir); matched {
			return ignored
		}
	}
	return false
}

// ignoreAllIn reports whether whatever is put in dir is ignored, file or folder.
func (r *rules) ignoreAllIn(dir string) bool {
	const anything = "\x00\x00\x00" // a name that only a wildcard matches
	abs := withSlash(dir) + anything
	return r.ignore(abs, anything, false) && r.ignore(abs, anything, true)
}

// enter returns the rules in force in a folder. A repository starts afresh.
func (r *rules) enter(ws *workspace.Workspace, dir string, has func(name string) bool) *rules {
	var files []workspace.Path
	if has(gitDir) {
		r, files = nil, repositoryFiles(ws, dir)
	}
	for _, name := range []string{".gitignore", ".ignore"} {
		if has(name) {
			files = append(files, ws.At(filepath.Join(dir, name))) // like git, not through a link
		}
	}
	var patterns ignore.Patterns
	for _, file := range files {
		content, _ := ws.ReadText(file, maxIgnoreFile) // an unreadable file ignores nothing
		patterns = append(patterns, ignore.Parse(content)...)
	}
	if len(patterns) == 0 {
		return r
	}
	return &rules{above: r, dir: withSlash(dir), patterns: patterns}
}

// inherited gathers the rules above root, from its repository or else the
// workspace. Asking for an ignored folder by name lifts the rules that hid it.
func inherited(ws *workspace.Workspace, root workspace.Path) *rules {
	exists := func(dir string) func(string) bool {
		return func(name string) bool { return workspace.Exists(filepath.Join(dir, name)) }
	}
	chain := []string{root.Abs}
	for dir := root.Abs; !exists(dir)(gitDir); {
		if dir == "/" {
			chain = chain[:max(0, slices.Index(chain, ws.Dir()))+1]
			break
		}
		dir = filepath.Dir(dir)
		chain = append(chain, dir)
	}
	var r *rules
	for i := len(chain) - 1; i > 0; i-- {
		r = r.enter(ws, chain[i], exists(chain[i]))
		if r.ignore(chain[i-1], filepath.Base(chain[i-1]), true) {
			r = nil
		}
	}
	return r
}

// repositoryFiles returns the user's ignore file and the repository's private one.
func repositoryFiles(ws *workspace.Workspace, dir string) []workspace.Path {
	read := func(name string) string {
		p, err := ws.Resolve(name)
		if err != nil {
			return ""
		}
		content, _ := ws.ReadText(p, maxIgnoreFile) // most of these are missing
		return strings.TrimSpace(content)
	}
	from := func(base, name string) string {
		if filepath.IsAbs(name) || strings.HasPrefix(name, "~/") {
			return name
		}
		return filepath.Join(base, name)
	}
	git := filepath.Join(dir, gitDir)
	if elsewhere, ok := strings.CutPrefix(read(git), "gitdir: "); ok { // a worktree or submodule
		git = from(dir, elsewhere)
		git = from(git, read(git+"/commondir"))
	}
	config := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), "~/.config") + "/git"
	global := config + "/ignore"
	for _, file := range []string{config + "/config", "~/.gitconfig", git + "/config"} {
		for line := range strings.Lines(read(file)) {
			if key, value, _ := strings.Cut(line, "="); strings.EqualFold(strings.TrimSpace(key), "excludesfile") {
				global = from(dir, strings.Trim(value, " \t\n\""))
			}
		}
	}
	var files []workspace.Path
	for _, name := range []string{global, git + "/info/exclude"} {
		if p, err := ws.Resolve(name); err == nil {
			files = append(files, p)
		}
	}
	return files
}
