package config

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"pincer/workspace"
	"pincer/workspace/process"
)

// variable reads the environment. A file with CRLF line ends leaves a CR there.
func variable(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// key gives a key that is written out, or named by its variable.
func (s *Settings) key(written, name, source string) string {
	if written != "" || name == "" {
		return strings.TrimSpace(written)
	}
	if variable(name) == "" {
		s.warn("%s is not set; %s names it as api_key_env", name, source)
	}
	return variable(name)
}

// chooseKey takes the strongest key that was not given for another server.
func (s *Settings) chooseKey(layers []layer) {
	withheld := ""
	for _, l := range slices.Backward(layers) {
		switch {
		case l.APIKey == "" && l.APIKeyEnv == "":
		case l.BaseURL == "" || sameServer(l.BaseURL, s.BaseURL):
			s.APIKey = s.key(l.APIKey, l.APIKeyEnv, l.source)
			return
		default:
			withheld = cmp.Or(withheld, l.source)
		}
	}
	if withheld != "" {
		s.warn("the key from %s is for another address, so it is not sent to %s", withheld, origin(s.BaseURL))
	}
}

// Environ is the environment for commands, hooks and MCP servers.
func (s Settings) Environ() []string { return process.Environ(s.PassEnv, s.APIKey, s.Search.Key) }

// sameServer compares whole addresses, as one gateway can serve many parties.
func sameServer(a, b string) bool {
	route := func(address string) string {
		parsed, err := url.Parse(address)
		if err != nil {
			return address
		}
		return origin(address) + strings.TrimSuffix(strings.TrimRight(parsed.Path, "/"), "/v1")
	}
	return route(a) == route(b)
}

func origin(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return parsed.Scheme + "://" + strings.ToLower(parsed.Host)
}

// SaveEndpoint writes a server, model and key to the user's settings, and
// keeps the rest of the file. With no key, one saved for that server stays.
func (s Settings) SaveEndpoint(baseURL, model, key string) error {
	return s.locked("config.lock", func() error {
		text, err := readOwn(s.File())
		if err != nil {
			return err
		}
		want, err := parseLayer(s.File(), text)
		if err != nil {
			return err
		}
		if key != "" || !sameServer(want.BaseURL, baseURL) {
			want.APIKey, want.APIKeyEnv = key, ""
		}
		want.BaseURL, want.Model = strings.TrimSpace(baseURL), model
		head, err := toml.Marshal(layer{BaseURL: want.BaseURL, Model: model, APIKey: want.APIKey, APIKeyEnv: want.APIKeyEnv})
		if err != nil {
			return err
		}
		text = string(head) + withoutEndpoint(text)
		got, err := parseLayer(s.File(), text)
		if err != nil {
			return fmt.Errorf("the endpoint was not saved: %w", err)
		}
		if !reflect.DeepEqual(got, want) {
			return fmt.Errorf("%s could not be updated without changing other settings; set base_url and model in it by hand", s.File())
		}
		return workspace.WriteAtomic(s.File(), []byte(text), 0o600)
	})
}

// withoutEndpoint drops the lines of the endpoint's keys, which come before
// the first table.
func withoutEndpoint(text string) string {
	var kept strings.Builder
	inTable := false
	for line := range strings.Lines(text) {
		inTable = inTable || strings.HasPrefix(strings.TrimSpace(line), "[")
		name, _, _ := strings.Cut(line, "=")
		if inTable || !slices.Contains([]string{"model", "base_url", "api_key", "api_key_env"}, strings.Trim(tidy(name), `"'`)) {
			kept.WriteString(line)
		}
	}
	return kept.String()
}
