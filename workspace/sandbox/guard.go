package sandbox

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"pincer/workspace"
)

// plan is what one command must be kept from.
type plan struct {
	pin, protect, hide []string
	// tracked would be hidden, but git tracks it.
	tracked []string
	// blobs maps each of those to its entry in git's index.
	blobs map[string]string
	// env makes git ignore what is hidden.
	env []string
}

// guard works out each command's plan from the disk as it then is.
type guard struct {
	*site
	ctx   context.Context
	close func()
	// turn is a lock that a cancelled command need not wait for.
	turn  chan struct{}
	rules []string
	// named is what rules and the lists of secrets name outright.
	named []string
	roots map[string]int
	index *index
	links hardLinks
	git   tracker
}

func newGuard(ctx context.Context, site *site, ask askFunc) *guard {
	ctx, cancel := context.WithCancel(ctx)
	g := &guard{site: site, ctx: ctx, turn: make(chan struct{}, 1), git: newTracker(site, ask)}
	g.close = sync.OnceFunc(func() {
		cancel()
		g.turn <- struct{}{}
		g.index.watcher.close()
	})
	g.turn <- struct{}{}
	go func() {
		g.survey(g.ReadRules())
		<-g.turn
	}()
	return g
}

// survey indexes the workspace, the places that rules name, and the top of
// the folders nearby, where other projects keep their secrets.
func (g *guard) survey(rules []string) {
	g.rules, g.named, g.roots = rules, nil, map[string]int{}
	for _, name := range g.HomeSecrets {
		g.named = append(g.named, filepath.Join(g.Home, name))
	}
	g.named = append(g.named, "/etc/shadow", "/etc/gshadow")
	for dir := filepath.Dir(g.Dir); dir != "/"; dir = filepath.Dir(dir) {
		g.roots[dir] = 0
	}
	if g.Home != "" && !workspace.Within(g.Home, g.Dir) {
		g.roots[g.Home] = 0
	}
	if parent := filepath.Dir(g.Dir); parent != "/" && runtime.GOOS != "darwin" { // which would ask about Documents
		g.roots[parent] = 1
	}
	for _, glob := range rules {
		if rest, ok := strings.CutPrefix(glob, "~/"); ok {
			glob = filepath.Join(g.Home, rest)
		} else if !filepath.IsAbs(glob) {
			glob = filepath.Join(g.Dir, glob)
		}
		base, _ := doublestar.SplitPattern(glob)
		g.named = append(g.named, glob, base)
		if dir := workspace.RealPath(base); strings.ContainsAny(glob, "*?[{") && dir != "/" && !workspace.Within(dir, g.Dir) && !g.hides(base, true) {
			g.roots[dir] = deep
		}
	}
	g.roots[g.Dir] = deep
	g.index = newIndex(g.ctx, g.judge, g.roots)
}

// ruledOn reports whether a rule may be why a path is hidden.
func (g *guard) ruledOn(path string) bool {
	return slices.ContainsFunc(g.rules, func(glob string) bool {
		glob = "**/" + strings.Trim(strings.TrimPrefix(glob, "./"), "~/") + "/**"
		return doublestar.MatchUnvalidated(strings.ToLower(glob), strings.ToLower(path[1:]))
	})
}

// hides reports whether a file, or everything in a folder, is hidden. A folder
// is not secret by its name: .env is often a Python environment.
func (g *guard) hides(path string, isDir bool) bool {
	if isDir {
		path += "/\x01"
	}
	return g.Hidden(path)
}

func (g *guard) judge(path string, kind fs.FileMode) (m mark, enter bool) {
	inside := workspace.Within(path, g.Dir) && path != g.Dir
	if strings.HasSuffix(path, "/.git") {
		if inside {
			m = markRepo
		}
		return m, false
	}
	if g.hides(path, kind.IsDir()) || kind == fs.ModeSymlink && inside && g.linksToHidden(path) {
		return markHidden, false
	}
	if inside && g.Protected(path) && !g.Protected(filepath.Dir(path)) {
		m = markProtected
	}
	if !kind.IsDir() {
		return m, false
	}
	isCache := slices.ContainsFunc(g.caches, func(c cache) bool { return c.dir == path })
	return m, !isCache && path != g.store.root && g.roots[path] != deep
}

func (g *guard) linksToHidden(link string) bool {
	target, err := os.Readlink(link)
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(link), target)
	}
	return err == nil && !workspace.Within(target, g.Dir) && g.Hidden(target)
}

// plan returns the restrictions for a command that starts now.
func (g *guard) plan(ctx context.Context) (plan, error) {
	select {
	case g.turn <- struct{}{}:
		defer func() { <-g.turn }()
	case <-ctx.Done():
		return plan{}, ctx.Err()
	case <-g.ctx.Done():
		return plan{}, errClosed
	}
	if rules := g.ReadRules(); slices.Equal(rules, g.rules) {
		g.index.refresh()
	} else {
		g.index.watcher.close()
		g.survey(rules)
	}
	secrets, protect := slices.Clone(g.Private), gitControls(g.repo)
	for _, path := range g.named {
		if info, err := os.Stat(path); err == nil && g.hides(path, info.IsDir()) {
			secrets = append(secrets, path)
		}
	}
	for _, name := range g.ProtectedPaths {
		if path := filepath.Join(g.Dir, name); workspace.Exists(path) {
			protect = append(protect, path)
		}
	}
	g.index.each(func(path string, m mark) {
		switch {
		case cameWithPackage(path) && !g.ruledOn(path):
		case m == markHidden:
			secrets = append(secrets, path)
		case m == markProtected:
			protect = append(protect, path)
		default:
			protect = append(protect, gitControls(filepath.Dir(path))...)
		}
	})
	p, err := g.git.sift(ctx, g.targets(secrets))
	p.protect = g.writable(protect)
	p.pin = g.pins(p)
	if g.ctx.Err() != nil {
		return plan{}, errClosed // the index may be partial
	}
	return p, err
}

// writable follows links, and keeps the paths that a command could change.
func (g *guard) writable(paths []string) (kept []string) {
	for _, path := range sorted(paths) {
		for _, name := range []string{path, workspace.RealPath(path)} {
			if g.projectOf(name) != "" {
				kept = append(kept, name)
			}
		}
	}
	return sorted(kept)
}

// projectOf returns the writable folder that a path lies below, if any.
func (g *guard) projectOf(path string) string {
	for _, dir := range g.project {
		if path != dir && workspace.Within(path, dir) {
			return dir
		}
	}
	return ""
}

// pins lists the folders that must not move, since a path is special only
// while it is in them: think of mv .git old; cp -r old .git.
func (g *guard) pins(p plan) (pins []string) {
	pinAbove := func(path string, special func(moved string) bool) {
		top := g.projectOf(path)
		for dir := filepath.Dir(path); top != "" && dir != top; dir = filepath.Dir(dir) {
			if special("/\x01" + path[len(dir):]) {
				return
			}
			pins = append(pins, dir)
		}
	}
	for _, path := range p.protect {
		pinAbove(path, func(moved string) bool { return strings.Contains(moved, "/.git/") || g.Protected(moved) })
	}
	for _, path := range p.hide {
		pinAbove(path, g.Hidden)
	}
	return sorted(pins)
}
