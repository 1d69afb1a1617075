package sandbox

import (
	"os"
	"path/filepath"
	"strings"

	"pincer/workspace"
)

// repoOf returns the nearest folder, from dir up, that holds a .git.
func repoOf(dir string) string {
	for ; dir != "/"; dir = filepath.Dir(dir) {
		if workspace.Exists(dir + "/.git") {
			return dir
		}
	}
	return ""
}

// pointer reads one of git's files that hold a path.
func pointer(file, prefix string) string {
	path, ok := strings.CutPrefix(strings.TrimSpace(readStart(file, 8192)), prefix)
	if !ok || path == "" {
		return ""
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(file), path)
	}
	return workspace.RealPath(path)
}

// gitDirs returns a repository's own git folder and the one that its worktrees share.
func gitDirs(repo string) (own, common string) {
	if own = pointer(repo+"/.git", "gitdir: "); own == "" {
		own = workspace.RealPath(repo + "/.git")
	}
	if common = pointer(own+"/commondir", ""); common == "" {
		common = own
	}
	return own, common
}

// trustedCommonDir returns the folder that git must write to for a commit. A
// .git file could name any folder, so that folder has to vouch for it.
func trustedCommonDir(repo string) string {
	own, common := gitDirs(repo)
	if !workspace.Exists(own + "/HEAD") {
		return ""
	}
	super, _, inModules := strings.Cut(own, "/.git/modules/")
	plain := own == repo+"/.git" && common == own
	submodule := inModules && common == own && workspace.Within(repo, super)
	linked := filepath.Dir(own) == common+"/worktrees" && pointer(own+"/gitdir", "") == repo+"/.git"
	if plain || submodule || linked {
		return common
	}
	return ""
}

// gitControls lists the existing paths through which a repository makes git
// run programs, or use another repository's settings.
func gitControls(repo string) (paths []string) {
	if info, err := os.Lstat(repo + "/.git"); err != nil {
		return nil
	} else if !info.IsDir() {
		paths = append(paths, repo+"/.git")
	}
	own, common := gitDirs(repo)
	dirs := []string{own, common}
	worktrees, _ := os.ReadDir(common + "/worktrees")
	for _, worktree := range worktrees {
		dirs = append(dirs, filepath.Join(common, "worktrees", worktree.Name()))
	}
	for _, dir := range sorted(dirs) {
		for _, name := range []string{"/hooks", "/config", "/config.worktree", "/commondir"} {
			if workspace.Exists(dir + name) {
				paths = append(paths, dir+name)
			}
		}
	}
	return paths
}
