// Package files has the tools that read, write, list and search files.
package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"pincer/workspace"
)

// Files is one session's file tools. It is safe for concurrent use.
type Files struct {
	ws     *workspace.Workspace
	hidden func(abs string) bool
	stamps stamps
	index  index
	// writing makes checking a file and replacing it one step among sub-agents.
	writing sync.Mutex
}

// New returns the tools for a workspace. hidden names the secret and denied
// paths, whose content search never prints.
func New(ws *workspace.Workspace, hidden func(abs string) bool) *Files {
	return &Files{ws: ws, hidden: hidden}
}

// Touched notes that the session's own command changed these files, so that
// they can be edited without another read.
func (f *Files) Touched(rel []string) {
	for _, name := range rel {
		f.stamps.excuse(filepath.Join(f.ws.Dir(), name))
	}
	if len(rel) > 0 {
		f.index.expire()
	}
}

// resolve also takes a name in the quoted form that listings give to odd ones.
func (f *Files) resolve(name string) (workspace.Path, error) {
	if strings.HasPrefix(name, `"`) {
		if plain, err := strconv.Unquote(name); err == nil {
			name = plain
		}
	}
	return f.ws.Resolve(name)
}

// quoted keeps a name on one line, and in a form that can be given back.
func quoted(name string) string {
	if !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) ||
		strings.HasPrefix(name, `"`) || strings.TrimSpace(name) != name {
		return strconv.Quote(name)
	}
	if strings.HasPrefix(name, "~/") {
		return "./" + name
	}
	return name
}

// advise adds to an error about a path what to do instead.
func (f *Files) advise(p workspace.Path, err error) error {
	switch {
	case errors.Is(err, workspace.ErrFolder):
		return fmt.Errorf("%w; use list_directory", err)
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	if names := f.lookalikes(p); len(names) > 0 {
		return fmt.Errorf("%w; did you mean %s?", err, strings.Join(names, " or "))
	}
	return fmt.Errorf("%w; find it with list_directory and a glob", err)
}

// lookalikes finds neighbours that differ in case, Unicode form or extension.
func (f *Files) lookalikes(p workspace.Path) []string {
	const maxNeighbours, maxNames = 10_000, 3
	parent := f.ws.At(filepath.Dir(p.Abs))
	if !parent.Inside || f.hidden(parent.Abs) {
		return nil
	}
	dir, err := f.ws.OpenDir(parent)
	if err != nil {
		return nil
	}
	defer dir.Close()
	stem := func(name string) string {
		return norm.NFKC.String(strings.ToLower(strings.TrimSpace(strings.TrimSuffix(name, filepath.Ext(name[1:])))))
	}
	want := stem(filepath.Base(p.Abs))
	neighbours, _ := dir.Readdirnames(maxNeighbours) // only a hint
	var names []string
	for _, name := range neighbours {
		if len(names) < maxNames && stem(name) == want {
			names = append(names, quoted(filepath.Join(parent.Shown, name)))
		}
	}
	return names
}

func isFolder(p workspace.Path) bool {
	info, err := os.Lstat(p.Abs)
	return err == nil && info.IsDir()
}

// count writes a number with its noun, such as "1 line" or "2 lines".
func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return strconv.Itoa(n) + " " + many
}

// room is what is left of a result's limit after its closing notes.
func room(limit int) int { return max(limit-400, limit/2) }
