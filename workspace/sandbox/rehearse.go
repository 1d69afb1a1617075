package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"pincer/workspace/sandbox/helper"
)

// Change is a path that a rehearsed command changed. Before and After are
// where its two versions can be read, and are empty where there is none.
type Change struct{ Path, Before, After string }

// Rehearsal is a command that runs on a throw-away copy of the workspace.
type Rehearsal struct {
	*Process
	project []string
	layers  string
	release func()
}

// Rehearses reports whether this system can rehearse commands.
func (s *Sandbox) Rehearses() bool { return s.Confined() == nil && s.system.rehearses }

// Rehearse starts a command so that it changes nothing and reaches no server.
func (s *Sandbox) Rehearse(ctx context.Context, line string, output io.Writer) (*Rehearsal, error) {
	if !s.Rehearses() {
		return nil, errors.New("this system cannot preview a command")
	}
	name := rand.Text()
	p, err := s.Start(ctx, Command{Line: line, Output: output, rehearsal: name})
	if err != nil {
		return nil, err
	}
	dir, release, err := s.system.rehearsals()
	if err != nil {
		p.Stop()
		return nil, err
	}
	return &Rehearsal{Process: p, project: s.system.project, layers: filepath.Join(dir, name), release: release}, nil
}

// Changes stops the command and lists what it wrote or removed. A file that it
// only touched is listed too.
func (r *Rehearsal) Changes() (changes []Change) {
	r.Stop()
	for _, dir := range r.project {
		compare(Change{Path: dir, Before: dir, After: filepath.Join(r.layers, helper.LayerName(dir), helper.Upper)}, false, &changes)
	}
	return changes
}

// Close throws the copy away.
func (r *Rehearsal) Close() {
	r.Stop()
	_ = helper.RemoveAll(r.layers)
	r.release()
}

// compare lists the changes at and below c, whose After is in the overlay's
// upper folder. Where that is whole, nothing of Before shows through.
func compare(c Change, whole bool, changes *[]Change) {
	before, after := kindOf(c.Before), kindOf(c.After)
	if before == kindFile || after == kindFile {
		*changes = append(*changes, c.only(before == kindFile, after == kindFile))
	}
	var names []string
	if after == kindFolder {
		names = children(c.After)
	}
	if whole = whole || after != kindFolder || opaque(c.After); whole && before == kindFolder {
		names = append(names, children(c.Before)...)
	}
	if len(names) == 0 && before != after && before != kindFile && after != kindFile { // an empty folder came or went
		*changes = append(*changes, c.only(before == kindFolder, after == kindFolder))
	}
	for i, name := range names {
		names[i] = filepath.Base(name)
	}
	for _, name := range sorted(names) {
		child := Change{c.Path + "/" + name, c.Before + "/" + name, c.After + "/" + name}
		compare(child.only(before == kindFolder, after == kindFolder), whole, changes)
	}
}

func (c Change) only(before, after bool) Change {
	if !before {
		c.Before = ""
	}
	if !after {
		c.After = ""
	}
	return c
}

type kind int

const (
	kindNone kind = iota
	kindFile
	kindFolder
)

func kindOf(path string) kind {
	info, err := os.Lstat(path)
	switch {
	case err != nil:
		return kindNone
	case info.Mode()&fs.ModeCharDevice != 0 && info.Sys().(*syscall.Stat_t).Rdev == 0:
		return kindNone // how an overlay records a removal
	case info.IsDir():
		return kindFolder
	}
	return kindFile
}

// opaque reports whether a folder was removed and made again.
func opaque(dir string) bool {
	value := make([]byte, 1)
	n, _ := unix.Lgetxattr(dir, "user.overlay.opaque", value)
	return n == 1 && value[0] == 'y'
}
