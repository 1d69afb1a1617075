// Package workspace is Pincer's access to files. A name is first resolved to a
// Path without links, which policy judges. Opening a Path then follows no link
// at all, so what was judged is what is opened, inside the workspace or out.
package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"pincer/agent/event"
)

// Workspace is the folder that a session works in.
type Workspace struct{ dir string }

// Open returns the workspace at dir, which must be a folder.
func Open(dir string) (*Workspace, error) {
	abs, err := filepath.Abs(dir)
	if err == nil {
		abs, err = filepath.EvalSymlinks(abs)
	}
	if err != nil {
		return nil, fmt.Errorf("workspace %s: %w", dir, cause(err))
	}
	if info, err := os.Stat(abs); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("workspace %s is not a folder", dir)
	}
	return &Workspace{dir: abs}, nil
}

// Dir is the workspace's absolute path, with links resolved.
func (w *Workspace) Dir() string { return w.dir }

// Path is a place in the file system. It need not exist.
type Path struct {
	// Abs has links resolved. Named is the absolute path as it was given.
	Abs, Named string
	// Inside says that Abs is the workspace or below it.
	Inside bool
	// Shown is Abs, relative to the workspace when inside it.
	Shown string
}

// Effect describes reading or writing the path.
func (p Path) Effect(kind event.EffectKind) event.Effect {
	effect := event.Effect{Kind: kind, Path: p.Abs}
	if p.Named != p.Abs {
		effect.Named = p.Named
	}
	return effect
}

// Resolve finds where a name leads. The name is absolute, starts with "~/" or
// is relative to the workspace. A dangling link leads to its missing target.
func (w *Workspace) Resolve(name string) (Path, error) {
	if strings.ContainsRune(name, 0) {
		return Path{}, fmt.Errorf("the path %q contains a NUL character", name)
	}
	if name == "~" || strings.HasPrefix(name, "~/") {
		home, err := os.UserHomeDir()
		if err != nil {
			return Path{}, fmt.Errorf("%s: %w", name, err)
		}
		name = home + name[1:]
	}
	from := w.dir
	if filepath.IsAbs(name) {
		from = "/"
	}
	abs, err := follow(from, name)
	if err != nil {
		return Path{}, fmt.Errorf("%s: %w", name, err)
	}
	p := w.At(abs)
	p.Named = filepath.Join(from, name)
	return p, nil
}

// At returns the Path of a clean absolute path that is known to have no links.
func (w *Workspace) At(abs string) Path {
	p := Path{Abs: abs, Named: abs, Shown: abs}
	if abs == w.dir {
		p.Inside, p.Shown = true, "."
	} else if rel, ok := strings.CutPrefix(abs, strings.TrimSuffix(w.dir, "/")+"/"); ok {
		p.Inside, p.Shown = true, rel
	}
	return p
}

const (
	maxLinks = 40
	maxPath  = 4096
)

// follow resolves rest from the link-free folder at, as the kernel would.
// Unlike filepath.EvalSymlinks it goes on past a part that does not exist.
func follow(at, rest string) (string, error) {
	if len(rest) > maxPath {
		return "", syscall.ENAMETOOLONG
	}
	for links := 0; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(at, part)
		target, err := os.Readlink(next)
		if err != nil {
			at = next
			continue
		}
		if links++; links > maxLinks {
			return "", syscall.ELOOP
		}
		if filepath.IsAbs(target) {
			at = "/"
		}
		rest = target + "/" + rest
	}
	return at, nil
}

// cause drops the operation and the absolute path from an error of package os.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
