package helper

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// buildView turns the thread's mount namespace into a read-only system with
// harmless devices, and adds the grafts.
func buildView(grafts []Graft) error {
	grafts = slices.Clone(grafts)
	for _, name := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		grafts = append(grafts, Graft{From: "/dev/" + name, To: "/dev/" + name})
	}
	slices.SortStableFunc(grafts, func(a, b Graft) int { return len(a.To) - len(b.To) })
	// Take hold of every source before anything covers it.
	trees := make([]int, len(grafts))
	for i, graft := range grafts {
		tree, err := unix.OpenTree(unix.AT_FDCWD, graft.From, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
		if err != nil {
			return fmt.Errorf("opening %s: %w", graft.From, err)
		}
		defer unix.Close(tree)
		trees[i] = tree
	}
	sealed := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NODEV}
	if err := unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, &sealed); err != nil {
		return fmt.Errorf("making the system read-only, which needs Linux 5.12: %w", err)
	}
	if err := mountDevices(); err != nil {
		return fmt.Errorf("making /dev: %w", err)
	}
	for i, graft := range grafts {
		if err := attach(trees[i], graft.To, graft.Access == Visible); err != nil {
			return fmt.Errorf("mounting %s: %w", graft.To, err)
		}
	}
	return unix.MountSetattr(unix.AT_FDCWD, "/dev", 0, &sealed)
}

func mountDevices() error {
	for _, m := range [][3]string{{"/dev", "tmpfs", "mode=755"}, {"/dev/shm", "tmpfs", "mode=1777"}, {"/dev/pts", "devpts", "newinstance,ptmxmode=666"}} {
		if err := errors.Join(os.MkdirAll(m[0], 0o755), unix.Mount(m[1], m[0], m[1], unix.MS_NOSUID, m[2])); err != nil {
			return err
		}
	}
	return errors.Join(
		os.Symlink("pts/ptmx", "/dev/ptmx"),
		os.Symlink("/proc/self/fd", "/dev/fd"),
		os.Symlink("fd/0", "/dev/stdin"),
		os.Symlink("fd/1", "/dev/stdout"),
		os.Symlink("fd/2", "/dev/stderr"),
	)
}

// attach mounts a tree at a path. Only in /dev and /tmp can that be missing.
func attach(tree int, to string, readOnly bool) error {
	var stat unix.Stat_t
	err := unix.Fstat(tree, &stat)
	if _, missing := os.Lstat(to); err == nil && missing != nil {
		if stat.Mode&unix.S_IFMT == unix.S_IFDIR {
			err = os.MkdirAll(to, 0o755)
		} else {
			err = os.WriteFile(to, nil, 0o644)
		}
	}
	if err != nil {
		return err
	}
	return move(tree, to, readOnly)
}

func move(tree int, to string, readOnly bool) error {
	if readOnly {
		if err := unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
			return err
		}
	}
	return unix.MoveMount(tree, "", unix.AT_FDCWD, to, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

// narrowView applies one command's restrictions to the thread's mount namespace.
func narrowView(request Request, grafts []Graft) error {
	for _, graft := range grafts {
		if request.ReadOnly && graft.Access == Project {
			if err := unix.MountSetattr(unix.AT_FDCWD, graft.To, unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
				return err
			}
		}
	}
	return errors.Join(
		each(request.Pin, func(path string) error { return rebind(path, false) }),
		each(request.Protect, func(path string) error { return rebind(path, true) }),
		each(request.Hide, hide),
	)
}

// each passes over a path that is out of reach: a command cannot reach it either.
func each(paths []string, guard func(string) error) error {
	for _, path := range paths {
		err := guard(path)
		if err != nil && !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ENOTDIR) && !errors.Is(err, unix.EACCES) {
			return fmt.Errorf("guarding %s: %w", path, err)
		}
	}
	return nil
}

// rebind mounts a path on itself, after which it cannot be renamed or removed.
func rebind(path string, readOnly bool) error {
	tree, err := unix.OpenTree(unix.AT_FDCWD, path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE|unix.AT_SYMLINK_NOFOLLOW)
	if err != nil {
		return err
	}
	defer unix.Close(tree)
	return move(tree, path, readOnly)
}

func hide(path string) error {
	name, _ := StandIn(path)
	err := unix.Mount(Notes+"/"+name, path, "", unix.MS_BIND, "")
	if errors.Is(err, unix.ENOTDIR) {
		return unix.Mount(Notes+"/"+HiddenDir, path, "", unix.MS_BIND, "")
	}
	return err
}
