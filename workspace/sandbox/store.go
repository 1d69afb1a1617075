package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"pincer/workspace"
	"pincer/workspace/sandbox/helper"
)

// storeLife is how long the caches of a workspace outlast its last session.
const storeLife = 14 * 24 * time.Hour

// store is the folder of one session. The next session in the same workspace
// takes it over, and so finds warm caches.
type store struct {
	root, dir string
	lock      *os.File
	// passing marks a store with no lasting home.
	passing bool
}

func (s *store) scratch() string { return filepath.Join(s.dir, "scratch") }
func (s *store) temp() string    { return filepath.Join(s.scratch(), "tmp") }
func (s *store) notes() string   { return filepath.Join(s.dir, "notes") }
func (s *store) layers() string  { return filepath.Join(s.dir, "layers") }
func (s *store) caches() string  { return filepath.Join(s.dir, "caches") }

func openStore(cacheDir, workspaceDir string) (*store, error) {
	s := &store{root: filepath.Join(cacheDir, "sandbox")}
	if cacheDir == "" || os.MkdirAll(s.root, 0o700) != nil || s.claim(workspaceDir) != nil {
		root, err := os.MkdirTemp("", "pincer-")
		if err != nil {
			return nil, err
		}
		s = &store{root: root, passing: true}
		if err := s.claim(workspaceDir); err != nil {
			return nil, err
		}
	}
	go prune(s.root)
	if err := errors.Join(s.furnish(), s.writeNotes()); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

// claim takes the workspace's first folder that no other session holds.
func (s *store) claim(workspaceDir string) (err error) {
	s.root = workspace.RealPath(s.root)
	for slot := 0; ; slot++ {
		s.dir = filepath.Join(s.root, fmt.Sprintf("%s-%d", helper.LayerName(workspaceDir), slot))
		if err = os.MkdirAll(s.dir, 0o700); err != nil {
			return err
		}
		if s.lock, err = lockDir(s.dir); !errors.Is(err, syscall.EWOULDBLOCK) {
			return err
		}
	}
}

func lockDir(dir string) (*os.File, error) {
	lock, err := os.OpenFile(filepath.Join(dir, "lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		lock.Close()
		return nil, err
	}
	return lock, nil
}

// furnish makes the folders that a helper starts with.
func (s *store) furnish() error {
	return errors.Join(
		helper.RemoveAll(s.scratch()),
		os.MkdirAll(s.layers(), 0o700),
		os.MkdirAll(s.caches(), 0o700),
		os.MkdirAll(s.temp(), 0o700),
		os.Chmod(s.temp(), os.ModeSticky|0o777),
	)
}

// writeNotes starts the session's notes. They outlast a helper that is killed,
// since git's settings among them keep hidden files out of commits.
func (s *store) writeNotes() error {
	hiddenDir := filepath.Join(s.notes(), helper.HiddenDir)
	err := errors.Join(
		helper.RemoveAll(s.notes()),
		os.MkdirAll(hiddenDir, 0o755),
		os.WriteFile(filepath.Join(hiddenDir, "hidden-by-the-sandbox"), []byte(helper.Notice+"\n"), 0o444),
	)
	for _, format := range []string{"", ".json", ".xml"} {
		name, text := helper.StandIn(format)
		err = errors.Join(err, os.WriteFile(filepath.Join(s.notes(), name), []byte(text), 0o444))
	}
	return err
}

// prune removes the stores of workspaces that are no longer in use. Making
// the scratch folder dates a store.
func prune(root string) {
	entries, _ := os.ReadDir(root)
	for _, entry := range entries {
		if info, err := entry.Info(); err != nil || time.Since(info.ModTime()) < storeLife {
			continue
		}
		dir := filepath.Join(root, entry.Name())
		if lock, err := lockDir(dir); err == nil {
			_ = helper.RemoveAll(dir)
			lock.Close()
		}
	}
}

func (s *store) close() error {
	defer s.lock.Close()
	if s.passing {
		return helper.RemoveAll(s.root)
	}
	return errors.Join(helper.RemoveAll(s.scratch()), helper.RemoveAll(s.notes()))
}
