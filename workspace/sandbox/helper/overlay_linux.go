package helper

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// overlay mounts a view of lower whose changes go to layer, and returns its path.
func overlay(lower, layer string) (string, error) {
	upper, work, merged := filepath.Join(layer, Upper), filepath.Join(layer, "work"), filepath.Join(layer, "merged")
	info, err := os.Stat(lower)
	if err != nil {
		return "", err
	}
	// Volatile spares a sync of the whole disk at exit, but wants a fresh work folder.
	options := "userxattr,volatile"
	if err := RemoveAll(work); err != nil {
		return "", err
	}
	for _, dir := range []string{upper, work, merged} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return "", err
		}
	}
	if err := os.Chmod(upper, info.Mode()); err != nil {
		return "", err
	}
	// Descriptors stand in for paths, which may hold commas and colons.
	for name, dir := range map[string]string{"lowerdir": lower, "upperdir": upper, "workdir": work} {
		fd, err := unix.Open(dir, unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			return "", err
		}
		defer unix.Close(fd)
		options += fmt.Sprintf(",%s=/proc/self/fd/%d", name, fd)
	}
	err = unix.Mount("overlay", merged, "overlay", unix.MS_NODEV|unix.MS_NOSUID, options)
	// The kernel's own folders have no permissions, so their owner's rm -r would fail on them.
	for _, name := range []string{"work", "work/incompat", "work/incompat/volatile"} {
		_ = os.Chmod(filepath.Join(work, name), 0o700) // a failed mount has made only some
	}
	return merged, err
}

// chooseLayers keeps layers in memory if their disk cannot hold them, as in a
// container or on NFS. It reports whether the workspace can be overlaid.
func (s *session) chooseLayers() bool {
	rehearsals := filepath.Join(s.Layers, Rehearsals)
	_ = RemoveAll(rehearsals)
	try := func(lower string) bool {
		_, err := overlay(lower, filepath.Join(rehearsals, "try-"+LayerName(lower)))
		return err == nil
	}
	workspace := s.Grafts[slices.IndexFunc(s.Grafts, func(g Graft) bool { return g.Access == Project })].From
	if try(workspace) {
		return true
	}
	if try(s.Scratch) { // the fault is the workspace's
		return false
	}
	return unix.Mount("tmpfs", s.Layers, "tmpfs", unix.MS_NODEV|unix.MS_NOSUID, "mode=700") == nil && try(workspace)
}

// overlayCaches points each cache at an overlay, and returns those that have none.
func (s *session) overlayCaches() (bare []string) {
	for i, graft := range s.Grafts {
		if graft.Access != Cache {
			continue
		}
		if merged, err := overlay(graft.From, filepath.Join(s.Layers, LayerName(graft.To))); err == nil {
			s.Grafts[i].From = merged
		} else {
			s.Grafts[i].Access = Visible
			bare = append(bare, graft.To)
		}
	}
	return bare
}

// refreshCaches makes the overlays forget which files were missing. After a
// failure, the user may well have installed them.
func (s *session) refreshCaches() {
	for _, graft := range s.Grafts {
		if graft.Access != Cache {
			continue
		}
		if fs, err := unix.Fspick(unix.AT_FDCWD, graft.From, unix.FSPICK_CLOEXEC); err == nil {
			_ = unix.FsconfigReconfigure(fs)
			unix.Close(fs)
		}
	}
}

// rehearsalView moves the thread to a view and a network of its own, where
// nothing that a command does is real.
func (s *session) rehearsalView(name string) error {
	if err := unix.Unshare(unix.CLONE_NEWNS | unix.CLONE_NEWIPC); err != nil {
		return err
	}
	grafts := slices.Clone(s.Grafts)
	for i, graft := range grafts {
		if graft.Access != Project && graft.Access != Temp {
			continue
		}
		merged, err := overlay(graft.From, filepath.Join(s.Layers, Rehearsals, name, LayerName(graft.To)))
		if err != nil {
			return fmt.Errorf("overlaying %s: %w", graft.To, err)
		}
		grafts[i].From = merged
	}
	if err := buildView(grafts); err != nil {
		return err
	}
	return newNetwork()
}
