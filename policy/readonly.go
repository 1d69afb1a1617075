package policy

import (
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"pincer/policy/cmdline"
)

// unproved says why a file keeps a reading command from being provably
// read-only, if it does. On the way it asks about tracked secrets.
func (j *lineJudge) unproved(file cmdline.File) string {
	j.exposure(file)
	if file.Unknown {
		return "names a path that is not known until it runs"
	}
	if !j.inside(file.Path) {
		return "names " + brief(file.Path) + ", outside the workspace"
	}
	return j.throughLinks(file)
}

// throughLinks judges where the links among a pattern's matches lead. The
// sandbox would not stop a read outside the workspace.
func (j *lineJudge) throughLinks(file cmdline.File) string {
	tree := strings.Contains(file.Word, "**")
	if !file.FollowsLinks || file.Use >= cmdline.Write || tree && file.Use == cmdline.Look {
		return ""
	}
	rel, _ := relative(file.Path, j.facts.Dir)
	base, pattern := splitGlob(strings.ReplaceAll(rel, `\`, "?"))
	dir := filepath.Join(j.facts.Dir, base)
	links, complete := j.facts.Links(dir, pattern)
	if !complete || climbs(file) {
		return "has a pattern that might lead outside the workspace"
	}
	for _, link := range links {
		target := j.facts.Resolve(link)
		// The links in another part of the tree have not been looked at.
		if tree && file.Use == cmdline.PrintTree && !under(target, dir) {
			return "follows the link " + j.shown(link) + " to " + brief(target)
		}
		use := file.Use
		if use == cmdline.Print {
			use = cmdline.PrintTree // the pattern may go on below the link
		}
		if why := j.unproved(cmdline.File{Path: target, Use: use}); why != "" {
			return why
		}
	}
	return ""
}

// climbs reports that a pattern may go up after a wildcard, which may have
// matched a link. Before bash 5.2, ".*" also matches "..".
func climbs(file cmdline.File) bool {
	_, pattern := splitGlob(file.Word)
	parts := strings.Split(pattern, "/")
	for i, part := range parts {
		entered := i < len(parts)-1 || file.Use == cmdline.PrintTree
		if part == ".." || entered && len(part) > 1 && part[0] == '.' && (strings.Trim(part, ".*?") == "" || part[1] == '[') {
			return true
		}
	}
	return false
}

func (p *Policy) trackedSecrets() []string {
	var tracked []string
	for _, secret := range p.facts.TrackedSecrets() {
		if !filepath.IsAbs(secret) {
			secret = filepath.Join(p.facts.Dir, secret)
		}
		// A tracked .npmrc holds a project's settings; tokens live in untracked ones.
		if p.Hidden(secret) && (filepath.Base(secret) != ".npmrc" || p.restrictsRead(secret)) {
			tracked = append(tracked, secret)
		}
	}
	return tracked
}

// reaches reports whether printing a file, pattern or tree could show this path.
func (p *Policy) reaches(file cmdline.File, abs string) bool {
	if file.Use == cmdline.PrintTree && under(abs, file.Path) {
		return true
	}
	shown := p.shown
	if !p.inside(file.Path) {
		shown = filepath.Clean
	}
	// Without the workspace's own name, which is no pattern.
	path, abs := strings.ToLower(shown(file.Path)), strings.ToLower(shown(abs))
	if path == abs || file.Use == cmdline.PrintTree && under(abs, path) {
		return true
	}
	if !file.Glob {
		return false
	}
	// Classes such as [[:alpha:]] are beyond the matcher, so a class may match anything.
	if at := strings.IndexAny(path, "[{\\"); at >= 0 {
		return wildcard(strings.ReplaceAll(path[:at], "?", "*")+"*", abs)
	}
	if file.Use == cmdline.PrintTree {
		return matchesOrAbove(path, abs)
	}
	return doublestar.MatchUnvalidated(path, abs)
}
