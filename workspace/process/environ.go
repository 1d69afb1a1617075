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
func Environ(pass []string, keys ...string) (env []string) {
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		named := slices.ContainsFunc(pass, func(pattern string) bool {
			ok, _ := path.Match(pattern, name)
			return ok
		})
		switch {
		case named || !credentialName(name) && !credentialValue(value) && !holdsKey(value, keys):
			env = append(env, variable)
		// Git refuses to run if either half of a numbered setting is missing.
		case strings.HasPrefix(name, "GIT_CONFIG_KEY_"):
			env = append(env, name+"=pincer.withheld")
		case strings.HasPrefix(name, "GIT_CONFIG_VALUE_"):
			env = append(env, name+"=")
		}
	}
	return env
}

// tokenLength is the least that a text needs not to turn up by chance.
const tokenLength = 20

func holdsKey(value string, keys []string) bool {
	// Local servers take a placeholder such as "none" or "lm-studio", which other variables may hold too.
	const shortest = 8
	return slices.ContainsFunc(keys, func(key string) bool {
		return len(key) >= shortest && key == strings.TrimSpace(value) || len(key) >= tokenLength && strings.Contains(value, key)
	})
}

func credentialName(name string) bool {
	name = strings.ToUpper(name)
	// Git's keys are the names of settings, and corepack's are public.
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
		if strings.HasPrefix(value, start) && len(value) >= tokenLength && !strings.ContainsAny(value, " /") {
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
		if user, _, ok := strings.Cut(authority, "@"); ok && (strings.Contains(user, ":") || credentialValue(user)) {
			return true
		}
	}
	return false
}
