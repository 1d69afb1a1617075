package sandbox

import (
	"path/filepath"
	"slices"
	"strings"

	"pincer/workspace"
)

// site is what is settled when the session starts, so that no command can widen it.
type site struct {
	Options
	store *store
	// repo is the repository that the workspace lies in, or else the workspace.
	repo string
	// project is the workspace, then git's folder if that lies outside it.
	project []string
	caches  []cache
}

// cache is a folder that a toolchain insists on writing to.
type cache struct {
	variable, dir string
	// downloads marks one that is of more use read-only than empty.
	downloads bool
	exists    bool
}

func newSite(options Options, store *store) *site {
	options.Home = workspace.RealPath(options.Home)
	options.Private = append(slices.Clone(options.Private), store.root)
	s := &site{Options: options, store: store, repo: options.Dir, project: []string{options.Dir}}
	// A home folder kept in git does not make its repository every folder's.
	if root := repoOf(s.Dir); root != "" && (root == s.Dir || !workspace.Within(s.Home, root)) {
		s.repo = root
		if common := trustedCommonDir(root); common != "" && !workspace.Within(common, s.Dir) {
			s.project = append(s.project, common)
		}
	}
	s.findCaches()
	return s
}

func (s *site) findCaches() {
	for _, c := range []cache{
		{variable: "XDG_CACHE_HOME", dir: ".cache"},
		{variable: "GOPATH", dir: "go", downloads: true},
		{variable: "CARGO_HOME", dir: ".cargo", downloads: true},
		{variable: "npm_config_cache", dir: ".npm"},
		{variable: "GRADLE_USER_HOME", dir: ".gradle"},
		{variable: "BUN_INSTALL_CACHE_DIR", dir: ".bun/install/cache"},
		{variable: "NUGET_PACKAGES", dir: ".nuget/packages", downloads: true},
		{variable: "PUB_CACHE", dir: ".pub-cache", downloads: true},
		{variable: "YARN_GLOBAL_FOLDER", dir: ".yarn/berry", downloads: true},
		{variable: "GOMODCACHE", downloads: true},
		{variable: "GOCACHE"}, {variable: "PIP_CACHE_DIR"}, {variable: "UV_CACHE_DIR"}, {variable: "CCACHE_DIR"},
		{variable: "CARGO_TARGET_DIR"}, {variable: "NPM_CONFIG_CACHE"},
		{dir: ".m2"}, {dir: ".ivy2"}, {dir: ".local/share/pnpm"},
	} {
		if set, _, _ := strings.Cut(getenv(s.Env, c.variable), ":"); filepath.IsAbs(set) {
			c.dir = set
		} else if c.dir != "" && s.Home != "" {
			c.dir = filepath.Join(s.Home, c.dir)
		} else {
			continue
		}
		c.dir = workspace.RealPath(filepath.Clean(c.dir))
		projects := workspace.Within(c.dir, s.Dir) && (c.dir == s.Dir || !workspace.Within(s.Home, s.Dir))
		if projects || workspace.Within(s.Home, c.dir) || c.dir == "/tmp" {
			continue
		}
		c.exists = isDir(c.dir)
		s.caches = append(s.caches, c)
	}
}

// redirect points toolchains whose cache is missing or cannot be overlaid at
// folders under private.
func (s *site) redirect(private string, overlaid func(dir string) bool) (env []string) {
	for _, c := range s.caches {
		if c.variable != "" && (!c.exists || !overlaid(c.dir) && !c.downloads) {
			env = append(env, c.variable+"="+filepath.Join(private, strings.ToLower(c.variable)))
		}
	}
	return env
}

// trustedPath is PATH without the folders where a command could plant a program.
func (s *site) trustedPath() string {
	trusted := slices.DeleteFunc(filepath.SplitList(getenv(s.Env, "PATH")), func(dir string) bool {
		dir = workspace.RealPath(dir)
		return !filepath.IsAbs(dir) || workspace.Within(dir, s.Dir) || workspace.Within(dir, "/tmp") ||
			slices.ContainsFunc(s.caches, func(c cache) bool { return workspace.Within(dir, c.dir) })
	})
	return strings.Join(append(trusted, "/usr/bin", "/bin"), ":")
}

func getenv(env []string, name string) string {
	for _, variable := range slices.Backward(env) {
		if key, value, _ := strings.Cut(variable, "="); key == name {
			return value
		}
	}
	return ""
}

// setenv returns a copy of env with the variables set.
func setenv(env []string, variables ...string) []string {
	set := make(map[string]bool, len(variables))
	for _, variable := range variables {
		name, _, _ := strings.Cut(variable, "=")
		set[name] = true
	}
	kept := slices.DeleteFunc(slices.Clone(env), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return set[name]
	})
	return append(kept, variables...)
}
