package skills

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pincer/workspace"
)

const (
	maxFile    = 256 << 10
	maxDepth   = 4
	maxEntries = 5000
)

// owner is who wrote a file. A project's came with a clone, so its links are not trusted.
type owner bool

const (
	project owner = false
	user    owner = true
)

// reader reads files by the rules that bind read_file.
type reader struct {
	ws           *workspace.Workspace
	home, config string
	hidden       func(abs string) bool
	// levels are the folders from the repository's root down to the workspace.
	levels []string
}

func newReader(ws *workspace.Workspace, options Options) *reader {
	r := &reader{ws: ws, home: workspace.RealPath(options.Home), config: workspace.RealPath(options.ConfigDir), hidden: options.Hidden}
	r.levels = []string{ws.Dir()}
	// A repository of dotfiles does not make all of the home folder one project.
	var climbed []string
	for dir := ws.Dir(); dir != r.home && dir != "/"; dir = filepath.Dir(dir) {
		climbed = slices.Insert(climbed, 0, dir)
		if workspace.Exists(filepath.Join(dir, ".git")) {
			r.levels = climbed
			break
		}
	}
	return r
}

func (r *reader) resolve(name string, owner owner) (workspace.Path, error) {
	p, err := r.ws.Resolve(name)
	switch {
	case err != nil:
		return p, err
	case owner == project && !workspace.Within(p.Abs, r.levels[0]):
		return p, errors.New("it is a link that leads out of the project")
	case owner == user && workspace.Within(p.Abs, r.config) && (p.Abs == name || strings.EqualFold(filepath.Ext(p.Abs), ".md")):
		return p, nil // the settings folder is hidden from tools, but is where these belong
	case r.hidden != nil && (r.hidden(p.Abs) || owner == project && r.hidden(name)):
		return p, errors.New("it is, or leads to, a file that is hidden from the model")
	}
	return p, nil
}

// head reads the start of a text file, and says whether there is more.
func (r *reader) head(name string, owner owner) (text string, p workspace.Path, more bool, err error) {
	if p, err = r.resolve(name, owner); err != nil {
		return "", p, false, err
	}
	f, err := r.ws.Open(p)
	if err != nil {
		return "", p, false, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFile+1))
	if text = workspace.DecodeText(data); strings.ContainsRune(text, 0) {
		return "", p, false, errors.New("it is not a text file")
	}
	return text, p, len(data) > maxFile, err
}

func (r *reader) document(name string, owner owner) (document, error) {
	text, _, more, err := r.head(name, owner)
	if err != nil {
		return document{}, err
	}
	if more {
		return document{}, fmt.Errorf("it is over %d KiB", maxFile>>10)
	}
	return parse(text)
}

func (r *reader) list(dir string, owner owner) (names []string, resolved string, err error) {
	p, err := r.resolve(dir, owner)
	if err != nil {
		return nil, "", err
	}
	f, err := r.ws.OpenDir(p)
	if err != nil {
		return nil, "", err
	}
	defer f.Close()
	if names, err = f.Readdirnames(maxEntries + 1); errors.Is(err, io.EOF) {
		err = nil
	}
	slices.Sort(names)
	return names, p.Abs, err
}

// search visits a shelf's folder and those below it, nearest first. visit
// returns whether to look into the subfolders too.
func (l *Library) search(s shelf, kind string, visit func(dir string, names []string) bool) {
	top := filepath.Join(s.dir, kind)
	if _, err := os.Lstat(top); errors.Is(err, fs.ErrNotExist) {
		return
	}
	seen, entries := map[string]bool{}, 0
	for queue := []string{top}; len(queue) > 0; queue = queue[1:] {
		dir := queue[0]
		names, resolved, err := l.files.list(dir, s.owner)
		if entries += len(names); entries > maxEntries {
			l.warn("the rest of "+top, fmt.Errorf("it has over %d entries", maxEntries))
			return
		}
		if err != nil {
			l.warn(dir, err)
		}
		if err != nil || seen[resolved] {
			continue
		}
		seen[resolved] = true
		if !visit(dir, names) || strings.Count(dir[len(top):], "/") >= maxDepth {
			continue
		}
		for _, name := range names {
			if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.IsDir() && name != ".git" && name != "node_modules" {
				queue = append(queue, filepath.Join(dir, name))
			}
		}
	}
}

// eachMarkdown hands over every Markdown file in a shelf's folder, with its
// path from there less the extension.
func (l *Library) eachMarkdown(s shelf, kind string, take func(stem string, doc document) error) {
	l.search(s, kind, func(dir string, names []string) bool {
		for _, name := range names {
			ext := filepath.Ext(name)
			if !strings.EqualFold(ext, ".md") || strings.EqualFold(name, "README.md") || name[0] == '.' {
				continue
			}
			path := filepath.Join(dir, name)
			doc, err := l.files.document(path, s.owner)
			if err == nil {
				err = take(path[len(filepath.Join(s.dir, kind))+1:len(path)-len(ext)], doc)
			}
			if err != nil {
				l.warn(path, err)
			}
		}
		return true
	})
}
