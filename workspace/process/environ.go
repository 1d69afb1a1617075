// Package process starts other programs without credentials or a terminal,
// and ends them together with their children.
package process

import (
	"os"
	"path"
	"slices"
	"strings"
)

// Environ returns the environment without credential-like variables, except
// those that pass names. A name in pass may hold a * for any text. A variable
// that holds one of the keys is a credential whatever it is called.
func Environ(pass []string, keys ...string) []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		named := slices.ContainsFunc(pass, func(pattern string) bool {
			ok, _ := path.Match(pattern, name)
			return ok
		})
		return !named && (credentialName(name) || credentialValue(value) || holdsKey(value, keys))
	})
}

func holdsKey(value string, keys []string) bool {
	// Local servers take a placeholder such as "none", which other variables may hold by chance.
	const shortest = 8
	return len(value) >= shortest && slices.Contains(keys, strings.TrimSpace(value))
}

func credentialName(name string) bool {
	name = strings.ToUpper(name)
	// Git refuses to run if one of its numbered settings is missing, and
	// corepack's keys are public.
	if strings.HasPrefix(name, "GIT_CONFIG_KEY_") || name == "COREPACK_INTEGRITY_KEYS" {
		return false
	}
	words := strings.FieldsFunc(name, func(r rune) bool { return r < 'A' || r > 'Z' })
	for _, word := range words {
		switch word {
		case "KEY", "KEYS", "PASS", "PW", "PAT", "AUTH", "AUTHORIZATION", "BEARER", "JWT", "DSN", "CREDS", "COOKIE", "WEBHOOK", "MNEMONIC":
			return true
		case "PWD", "SESSION":
			// MYSQL_PWD and BW_SESSION are secrets; PWD and XDG_SESSION_TYPE are not.
			if len(words) > 1 && !slices.Contains([]string{"XDG", "DESKTOP", "TERM", "ITERM"}, words[0]) {
				return true
			}
		}
		for _, end := range []string{"TOKEN", "SECRET", "SECRETS", "PASSWORD", "PASSWD", "PASSPHRASE", "SSHPASS", "CREDENTIAL", "CREDENTIALS", "APIKEY", "ACCESSKEY", "SECRETKEY", "PRIVATEKEY"} {
			if strings.HasSuffix(word, end) {
				return true
			}
		}
	}
	return false
}

// credentialValue spots a credential under an innocent name, such as the
// password in DATABASE_URL.
func credentialValue(value string) bool {
	for _, start := range []string{"sk-", "sk_live_", "ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "AKIA", "AIza", "hf_"} {
		if strings.HasPrefix(value, start) && len(value) >= 20 && !strings.ContainsAny(value, " /") {
			return true
		}
	}
	lower := strings.ToLower(value)
	for _, mark := range []string{"private key-----", "password=", "authorization:"} {
		if strings.Contains(lower, mark) {
			return true
		}
	}
	for _, rest := range strings.Split(value, "://")[1:] {
		authority, _, _ := strings.Cut(rest, "/")
		if user, _, ok := strings.Cut(authority, "@"); ok && strings.Contains(user, ":") {
			return true
		}
	}
	return false
}
