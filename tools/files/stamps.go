package files

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"sync"

	"pincer/agent/event"
)

// stamp is what one caller knows a file to hold.
type stamp struct {
	event.Stamp
	// excused is the version that the session's own command left.
	excused string
}

// knowledge is how a caller's idea of a file compares with the file.
type knowledge int

const (
	unread knowledge = iota
	current
	// excused means changed, but by the session itself.
	excused
	stale
)

// stamps remembers what each caller has read, by path and then caller.
type stamps struct {
	mu     sync.Mutex
	byPath map[string]map[string]stamp
}

// Stamp returns what the main agent knows of a file, for the transcript.
func (f *Files) Stamp(abs string) (event.Stamp, bool) {
	f.stamps.mu.Lock()
	defer f.stamps.mu.Unlock()
	known, ok := f.stamps.byPath[abs][""]
	return known.Stamp, ok
}

// Restore replaces all that is known with the main agent's stamps, oldest first.
func (f *Files) Restore(list []event.Stamp) {
	f.stamps.mu.Lock()
	defer f.stamps.mu.Unlock()
	f.stamps.byPath = nil
	for _, known := range list {
		f.stamps.set("", known)
	}
}

func (s *stamps) set(caller string, known event.Stamp) {
	if s.byPath == nil {
		s.byPath = map[string]map[string]stamp{}
	}
	if s.byPath[known.Path] == nil {
		s.byPath[known.Path] = map[string]stamp{}
	}
	s.byPath[known.Path][caller] = stamp{Stamp: known}
}

// wrote records the caller's own change. What it had not read, it still has not.
func (s *stamps) wrote(caller, abs string, content []byte, unseen int) {
	version := diskVersion(abs)
	if len(content) <= maxWhole {
		version = contentVersion(content)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.set(caller, event.Stamp{Path: abs, Version: version, Unseen: min(unseen, 1)}) // the lines have moved
}

// read records that the caller saw a version's lines from first up to next,
// or to the end if that is zero.
func (s *stamps) read(caller, abs, version string, first, next int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	unseen := 1
	if known := s.byPath[abs][caller]; known.Version == version {
		unseen = known.Unseen
	}
	if first <= unseen && (next == 0 || next > unseen) {
		unseen = next
	}
	s.set(caller, event.Stamp{Path: abs, Version: version, Unseen: unseen})
}

// excuse accepts the file as it is now as the session's own doing.
func (s *stamps) excuse(abs string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for caller, known := range s.byPath[abs] {
		known.excused = diskVersion(abs)
		s.byPath[abs][caller] = known
	}
}

// compare also returns the first line that the caller has not read, if any.
func (s *stamps) compare(caller, abs string, content []byte) (_ knowledge, unseen int) {
	s.mu.Lock()
	known, ok := s.byPath[abs][caller]
	s.mu.Unlock()
	switch now := diskVersion(abs); {
	case !ok:
		return unread, 0
	case now == "":
	case known.Version == now, known.Version == contentVersion(content):
		return current, known.Unseen
	case known.excused == now:
		return excused, known.Unseen
	}
	return stale, known.Unseen
}

func contentVersion(content []byte) string {
	sum := sha256.Sum256(content)
	return fmt.Sprintf("%x", sum[:12])
}

// infoVersion stands in for the content of a file too large to hash at every step.
func infoVersion(info fs.FileInfo) string {
	return fmt.Sprintf("%d@%d", info.Size(), info.ModTime().UnixNano())
}

// diskVersion is empty for a file that is gone.
func diskVersion(abs string) string {
	info, err := os.Lstat(abs)
	if err != nil {
		return ""
	}
	return infoVersion(info)
}
