package sandbox

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"pincer/workspace"
)

// cameWithPackage reports whether a path was unpacked with the npm package
// that it lies in. Packages ship stray .env files and .claude folders, which
// are public, and guarding one would make node_modules impossible to remove.
func cameWithPackage(path string) bool {
	const marker = "/node_modules/"
	at := strings.LastIndex(path, marker)
	if at < 0 {
		return false
	}
	modules, parts := path[:at+len(marker)], strings.Split(path[at+len(marker):], "/")
	depth := 1
	if strings.HasPrefix(parts[0], "@") {
		depth = 2
	}
	top := path[:strings.Index(path, marker)+len(marker)]
	installed := slices.ContainsFunc([]string{".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml"},
		func(record string) bool { return workspace.Exists(top + record) })
	if len(parts) <= depth || !installed {
		return false
	}
	// No program can set a change time, and moving a file or folder renews it.
	root := modules + filepath.Join(parts[:depth]...)
	unpacked := stampOf(root + "/package.json").changed
	for ; path != root; path = filepath.Dir(path) {
		if time.Duration(stampOf(path).changed-unpacked).Abs() > 10*time.Second {
			return false
		}
	}
	return true
}

// npmSettings gives npm the harmless lines of a hidden ~/.npmrc. Without them
// it would use another registry, or run scripts that the user has turned off.
func (s *site) npmSettings() (env []string) {
	if getenv(s.Env, "NPM_CONFIG_USERCONFIG")+getenv(s.Env, "npm_config_userconfig") != "" {
		return nil
	}
	var kept string
	for line := range strings.Lines(readStart(s.Home+"/.npmrc", 1<<16)) {
		key, value, _ := strings.Cut(line, "=")
		key, value = strings.TrimSpace(key), strings.Trim(value, " \t\r\n\"'")
		registry := key == "registry" || strings.HasPrefix(key, "@") && strings.HasSuffix(key, ":registry")
		if value == "true" || value == "false" || key == "cafile" || registry && plainURL(value) {
			kept += key + "=" + value + "\n"
		}
	}
	if kept == "" || os.WriteFile(s.store.notes()+"/npmrc", []byte(kept), 0o644) != nil {
		return nil
	}
	return []string{"NPM_CONFIG_USERCONFIG=" + notesPath(s.store) + "/npmrc"}
}

// plainURL reports whether an address has no part that could be a token.
func plainURL(address string) bool {
	u, err := url.Parse(address)
	return err == nil && u.User == nil && u.RawQuery == "" &&
		!slices.ContainsFunc(strings.Split(u.Path, "/"), func(part string) bool { return len(part) >= 16 })
}
