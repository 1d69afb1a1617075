// Package checkpoint records what each step changes in a workspace, and takes
// it back.
//
// Each step is one zip file with everything needed
// to reverse it, so the quota can drop any step without harming another. The
// pack mirrors the workspace, because what a command will destroy is not known
// beforehand; it is only a cache, and is rebuilt whenever it is in doubt. A
// journal lets a step that was killed be finished later.
package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"pincer/workspace"
)

// limits bound the time and the disk that a store may take.
type limits struct {
	file, ignoredFile   int64 // bytes in one file
	tree, ignoredFolder size
	warm                int64 // bytes copied before any command needs them
	garbage             int64 // bytes of the pack, beyond twice the tree's
	quota               int64 // bytes of all steps
	listing             time.Duration
}

// size is the extent of a tree.
type size struct{ entries, bytes int64 }

// Store keeps one workspace's checkpoints. It is safe for concurrent use, also
// by several processes.
type Store struct {
	dir       string
	limits    limits
	workspace func() (*workspace.Workspace, error)
	// unwatched are the folders that no checkpoint looks into, by relative path.
	unwatched func() map[string]bool

	closed context.Context
	close  context.CancelFunc

	// turn guards mirror. It is a channel so that a wait can be cancelled.
	turn   chan struct{}
	mirror mirror

	// journal is the newest step's.
	journal atomic.Pointer[journal]

	// room is how much may be written before the quota is checked again.
	room atomic.Int64
}

// New returns the store in storeDir for the given workspace, and does no I/O.
// Folders named in private are left out, should they lie in the workspace.
func New(storeDir, workspaceDir string, private ...string) *Store {
	s := &Store{
		dir:  storeDir,
		turn: make(chan struct{}, 1),
		limits: limits{
			file:          32 << 20,
			ignoredFile:   8 << 20,
			tree:          size{entries: 200_000, bytes: 2 << 30},
			ignoredFolder: size{entries: 2_000, bytes: 32 << 20},
			warm:          512 << 20,
			garbage:       256 << 20,
			quota:         2 << 30,
			listing:       20 * time.Second,
		},
		workspace: sync.OnceValues(func() (*workspace.Workspace, error) {
			ws, err := workspace.Open(workspaceDir)
			if err == nil && underGit(ws.Dir()) {
				return nil, errors.New("undo never touches .git, where the workspace is")
			}
			return ws, err
		}),
	}
	s.closed, s.close = context.WithCancel(context.Background())
	s.unwatched = sync.OnceValue(func() map[string]bool {
		inside := map[string]bool{}
		for _, dir := range append([]string{storeDir, "/proc", "/sys", "/dev"}, private...) {
			if rel, ok, err := s.relative(dir); err == nil && ok {
				inside[rel] = true
			}
		}
		return inside
	})
	return s
}

// Warm takes the first snapshot, so that the first command need not wait for
// it. It returns when that is done, ctx ends or the store is closed.
func (s *Store) Warm(ctx context.Context) {
	_, _ = s.snapshot(ctx, s.limits.warm) // Begin reports the same failure to someone who can act on it
}

// Close stops a snapshot in progress and releases the store's files.
func (s *Store) Close() {
	s.close()
	s.adopt(nil)
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	s.mirror.pack.close()
	s.mirror = mirror{}
}

var errClosed = errors.New("the checkpoint store is closed")

// acquire waits for the mirror; the caller must release it.
func (s *Store) acquire(ctx context.Context) (release func(), err error) {
	select {
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if s.closed.Err() != nil {
		<-s.turn
		return nil, errClosed
	}
	return func() { <-s.turn }, nil
}

// relative resolves links in name, and says where in the workspace it lies.
func (s *Store) relative(name string) (rel string, inside bool, err error) {
	ws, err := s.workspace()
	if err != nil {
		return "", false, err
	}
	resolved, err := ws.Resolve(name)
	if err != nil || !resolved.Inside {
		return "", false, err
	}
	rel, err = filepath.Rel(ws.Dir(), resolved.Abs)
	return rel, true, err
}

func (s *Store) stepsDir() string { return filepath.Join(s.dir, "steps") }
func (s *Store) packFile() string { return filepath.Join(s.dir, packName) }

func (s *Store) makeDirs() error {
	if err := cmp.Or(os.MkdirAll(s.stepsDir(), 0o700), os.MkdirAll(s.journalDir(), 0o700)); err != nil {
		return fmt.Errorf("cannot keep checkpoints: %w", err)
	}
	return nil
}
