package files

import (
	"hash/maphash"
	"io/fs"
	"os"
	"sync"
)

// stamp is what one caller knows a file to hold.
type stamp struct {
	// hash is of the content. A file too large to hash for one read has info instead.
	hash uint64
	info fs.FileInfo
	// excused is the file as the session's own command left it.
	excused fs.FileInfo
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
	seed   maphash.Seed
	byPath map[string]map[string]stamp
}

// note records that the caller saw content or, if that is nil, the file in info.
func (s *stamps) note(caller, abs string, content []byte, info fs.FileInfo) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byPath == nil {
		s.seed, s.byPath = maphash.MakeSeed(), map[string]map[string]stamp{}
	}
	if s.byPath[abs] == nil {
		s.byPath[abs] = map[string]stamp{}
	}
	if content != nil {
		info = nil
	}
	s.byPath[abs][caller] = stamp{hash: maphash.Bytes(s.seed, content), info: info}
}

// excuse accepts the file as it is now as the session's own doing.
func (s *stamps) excuse(abs string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for caller, known := range s.byPath[abs] {
		known.excused, _ = os.Lstat(abs) // nil if it is gone
		s.byPath[abs][caller] = known
	}
}

func (s *stamps) compare(caller, abs string, content []byte) knowledge {
	s.mu.Lock()
	defer s.mu.Unlock()
	known, ok := s.byPath[abs][caller]
	now, _ := os.Lstat(abs) // nil matches nothing
	switch {
	case !ok:
		return unread
	case known.info == nil && known.hash == maphash.Bytes(s.seed, content), unchanged(known.info, now):
		return current
	case unchanged(known.excused, now):
		return excused
	}
	return stale
}

func unchanged(then, now fs.FileInfo) bool {
	return os.SameFile(then, now) && then.Size() == now.Size() && then.ModTime().Equal(now.ModTime())
}
