package checkpoint

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

type kind string

const (
	absent  kind = ""
	file    kind = "file"
	folder  kind = "folder"
	link    kind = "link"
	special kind = "special"
)

func kindOf(mode uint32) kind {
	switch mode & unix.S_IFMT {
	case unix.S_IFREG:
		return file
	case unix.S_IFDIR:
		return folder
	case unix.S_IFLNK:
		return link
	}
	return special
}

// state is what one path held at one moment.
type state struct {
	Kind kind   `json:"kind,omitempty"`
	Mode uint32 `json:"mode,omitempty"`
	UID  uint32 `json:"uid,omitempty"`
	GID  uint32 `json:"gid,omitempty"`
	Size int64  `json:"size,omitempty"`
	// Hash is the SHA-256 of a file. Mark stands in for it where the file
	// could not be read.
	Hash   string  `json:"hash,omitempty"`
	Mark   string  `json:"mark,omitempty"`
	Target rawText `json:"target,omitempty"`

	read func() ([]byte, error)
}

// stamp is what the file system says of a path without its being opened.
type stamp struct {
	inode, size, modified, changed int64
	mode, uid, gid                 uint32
}

func (s stamp) state() state {
	st := state{Kind: kindOf(s.mode), UID: s.uid, GID: s.gid}
	if st.Kind != link {
		st.Mode = s.mode & 0o7777
	}
	if st.Kind == file {
		st.Size, st.Mark = s.size, s.mark()
	}
	return st
}

// mark identifies a file or folder across a rename or a change of mode.
func (s stamp) mark() string { return fmt.Sprintf("%x:%x:%x", s.inode, s.size, s.modified) }

// equal leaves the owner out, as not everyone may restore it.
func (s state) equal(other state) bool { return s.Mode == other.Mode && s.sameContent(other) }

func (s state) sameOwner(other state) bool { return s.UID == other.UID && s.GID == other.GID }

func (s state) sameContent(other state) bool {
	switch {
	case s.Kind != other.Kind:
		return false
	case s.Hash != "" && other.Hash != "":
		return s.Hash == other.Hash
	}
	return s.Mark == other.Mark && s.Target == other.Target
}

var errDamaged = errors.New("it does not match its checksum")

// content returns a file's bytes, proved against its hash.
func (s state) content() ([]byte, error) {
	if s.read == nil {
		return nil, errors.New("no copy was kept")
	}
	data, err := s.read()
	if err == nil && hashOf(data) != s.Hash {
		return nil, errDamaged
	}
	return data, err
}

func hashOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func fileMode(mode uint32) fs.FileMode {
	perm := fs.FileMode(mode & 0o777)
	if mode&unix.S_ISUID != 0 {
		perm |= fs.ModeSetuid
	}
	if mode&unix.S_ISGID != 0 {
		perm |= fs.ModeSetgid
	}
	if mode&unix.S_ISVTX != 0 {
		perm |= fs.ModeSticky
	}
	return perm
}

// change is one path going from one state to another.
type change struct {
	Path   rawText `json:"path"`
	Before state   `json:"before"`
	After  state   `json:"after"`
	// step is the place in a history at which the change began.
	step int
}

func (c change) idle() bool { return c.Before.equal(c.After) && c.Before.sameOwner(c.After) }

func (c change) path() string { return string(c.Path) }

// rawText survives JSON even when it is not UTF-8, as file names need not be.
type rawText string

func (t rawText) MarshalText() ([]byte, error) {
	quoted := strconv.Quote(string(t))
	return []byte(quoted[1 : len(quoted)-1]), nil
}

func (t *rawText) UnmarshalText(text []byte) error {
	plain, err := strconv.Unquote(`"` + string(text) + `"`)
	*t = rawText(plain)
	return err
}

func isGit(name string) bool { return strings.EqualFold(name, ".git") }

func underGit(path string) bool {
	for name := range strings.SplitSeq(path, "/") {
		if isGit(name) {
			return true
		}
	}
	return false
}

// join is path.Join for parts that are known to be clean.
func join(dir, name string) string {
	if dir == "." {
		return name
	}
	return dir + "/" + name
}
