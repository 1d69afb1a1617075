package policy

import (
	"path/filepath"
	"slices"
	"strings"
)

// ProtectedPaths lists, relative to a workspace, what runs later or grants power.
func ProtectedPaths() []string {
	return []string{".git/hooks", ".git/config", ".git/config.worktree", ".pincer", ".mcp.json", ".agents", ".claude"}
}

// HomeSecrets lists, relative to a home folder, the usual credential stores.
func HomeSecrets() []string {
	return []string{
		".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker/config.json", ".password-store", ".vault-token",
		".netrc", ".npmrc", ".pypirc", ".pgpass", ".my.cnf", ".git-credentials", ".config/git/credentials",
		".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", ".m2/settings.xml", ".gradle/gradle.properties",
		".terraform.d/credentials.tfrc.json", ".cache/huggingface/token",
		".config/gh", ".config/glab-cli", ".config/gcloud", ".config/op", ".config/rclone", ".config/sops",
		".claude.json", ".claude/.credentials.json", ".codex/auth.json", ".gemini/oauth_creds.json", ".local/share/opencode/auth.json",
		".local/share/keyrings", "Library/Keychains", ".mozilla", ".config/google-chrome", ".config/chromium",
		".bash_history", ".zsh_history",
	}
}

// homeStartup lists, relative to a home folder, what a login or git runs.
func homeStartup() []string {
	return []string{
		".profile", ".bashrc", ".bash_profile", ".bash_login", ".zshrc", ".zshenv", ".zprofile", ".config/fish",
		".gitconfig", ".config/git", ".config/autostart", ".config/systemd", "Library/LaunchAgents",
	}
}

// layout knows the special places. It ignores letter case, as some file
// systems do, so all its paths are in lower case.
type layout struct {
	dir                               string
	homes                             []string
	own, secrets, startup, protecting []string
}

func newLayout(facts Facts) *layout {
	spellings := func(abs string) []string {
		return slices.Compact(lower([]string{filepath.Clean(abs), facts.Resolve(abs)}))
	}
	l := &layout{
		dir: strings.ToLower(facts.Dir), secrets: lower(HomeSecrets()), startup: lower(homeStartup()), protecting: ProtectedPaths(),
	}
	if facts.Home != "" {
		l.homes = spellings(facts.Home)
	}
	for _, abs := range facts.Private {
		if abs != "" {
			l.own = append(l.own, spellings(abs)...)
		}
	}
	return l
}

func lower(paths []string) []string {
	for i, path := range paths {
		paths[i] = strings.ToLower(path)
	}
	return paths
}

func underAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return under(path, dir) })
}

func (l *layout) private(abs string) bool { return underAny(strings.ToLower(abs), l.own) }

func (l *layout) inHome(abs string, list []string) bool {
	for _, home := range l.homes {
		if rel, ok := relative(abs, home); ok && (strings.HasPrefix(rel, ".") || strings.HasPrefix(rel, "library/")) && underAny(rel, list) {
			return true
		}
	}
	return false
}

func (l *layout) secret(abs string) bool {
	abs = strings.ToLower(abs)
	name := abs[strings.LastIndexByte(abs, '/')+1:]
	switch {
	case secretName(name), l.inHome(abs, l.secrets):
		return true
	case name == "environ":
		return strings.HasPrefix(abs, "/proc/")
	case name == "shadow" || name == "gshadow":
		return abs == "/etc/"+name
	}
	return strings.Contains(abs, "/.") && (hasPart(abs, ".ssh") || hasPart(abs, ".gnupg") || hasPart(abs, ".aws"))
}

func secretName(name string) bool {
	switch name {
	case ".env", ".envrc", ".dev.vars", ".netrc", ".npmrc", ".pypirc", ".pgpass", ".git-credentials", ".htpasswd", ".vault-token",
		"credentials.json", ".credentials.json", "service-account.json", "service_account.json",
		"secrets.json", "secrets.yaml", "secrets.yml", "secrets.toml", "terraform.tfstate.backup":
		return true
	case "go.env", "process.env", "import.meta.env":
		return false
	}
	extension := filepath.Ext(name)
	if strings.HasPrefix(name, ".env.") || strings.HasPrefix(name, ".env-") || strings.HasPrefix(name, ".env_") || name == ".env~" || extension == ".env" {
		return !containsAny(name, "example", "sample", "template", ".tmpl", ".tpl", ".dist", ".defaults", ".schema", ".d.ts")
	}
	switch extension {
	case ".key":
		return name != extension && !containsAny(name, "public", ".pub")
	case ".p12", ".pfx", ".jks", ".keystore", ".kdbx", ".ppk", ".tfstate":
		return true
	case ".pem":
		// Certificates are public, and package managers need their bundles.
		return containsAny(name, "priv", "key") && !strings.Contains(name, "pub") ||
			name != "ca.pem" && !containsAny(name, "cert", "chain", "bundle", "roots", "pub", "crt")
	case "", ".bak", ".old":
		return strings.HasPrefix(name, "id_") && containsAny(name, "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519")
	}
	return false
}

func containsAny(text string, pieces ...string) bool {
	return slices.ContainsFunc(pieces, func(piece string) bool { return strings.Contains(text, piece) })
}

// hasPart reports whether a path goes through, or ends in, these whole names.
func hasPart(path, part string) bool {
	for {
		at := strings.Index(path, part)
		if at < 0 {
			return false
		}
		whole := at == 0 || path[at-1] == '/'
		if rest := path[at+len(part):]; whole && (rest == "" || rest[0] == '/') {
			return true
		}
		slash := strings.IndexByte(path[at:], '/')
		if slash < 0 {
			return false
		}
		path = path[at+slash:]
	}
}

func (l *layout) protected(abs string) bool {
	abs = strings.ToLower(abs)
	if underAny(abs, l.own) || l.inHome(abs, l.startup) {
		return true
	}
	// The workspace may itself lie in such a folder, as a worktree does.
	if rel, inside := relative(abs, l.dir); inside {
		abs = "/" + rel
	}
	if !strings.Contains(abs, "/.") {
		return false
	}
	if _, module, ok := strings.Cut(abs, "/.git/modules/"); ok && (hasPart(module, "hooks") || filepath.Base(module) == "config") {
		return true
	}
	return slices.ContainsFunc(l.protecting, func(part string) bool { return hasPart(abs, part) })
}

func inGit(abs string) bool { return hasPart(strings.ToLower(abs), ".git") }
