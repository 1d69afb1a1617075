package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/pelletier/go-toml/v2"

	"pincer/agent/event"
	"pincer/workspace"
)

// maxFile is the size of the largest file of settings.
const maxFile = 1 << 20

// File is the path of the user's own settings.
func (s Settings) File() string { return filepath.Join(s.ConfigDir, "config.toml") }

func (s *Settings) userLayer() (layer, error) {
	text, err := readOwn(s.File())
	if err != nil {
		return layer{}, err
	}
	l, err := parseLayer(s.File(), text)
	if err != nil {
		return layer{}, err
	}
	path := filepath.Join(s.ConfigDir, "mcp.json")
	if text, err = readOwn(path); err != nil {
		return layer{}, err
	}
	l.servers, err = s.parseServers(path, text)
	return l, err
}

// readOwn reads one of the user's files, which may be a link. A missing file
// is empty.
func readOwn(path string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case missing(err):
		return "", nil
	case err != nil:
		return "", err
	case info.Mode()&fs.ModeCharDevice != 0:
		return "", nil // linked to /dev/null
	case !info.Mode().IsRegular():
		return "", fmt.Errorf("%s is not a regular file", path)
	case info.Size() > maxFile:
		return "", fmt.Errorf("%s is larger than %d MiB", path, maxFile>>20)
	}
	data, err := os.ReadFile(path)
	return workspace.DecodeText(data), err
}

func missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// parseLayer reads a config.toml. Its errors start with the path and line.
func parseLayer(path, text string) (layer, error) {
	l := layer{source: path}
	if text == "" {
		return l, nil
	}
	err := toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(&l)
	if err == nil {
		err = l.check()
	}
	if err == nil && l.BaseURL == "" && l.APIKey+l.APIKeyEnv != "" {
		err = badValue("api_key", "needs a base_url in the same file, so that it goes to no other server")
	}
	if err == nil {
		return l, nil
	}
	line, problem := explain(err, text)
	return layer{}, fileError(path, line, problem)
}

func fileError(path string, line int, problem string) error {
	if line > 0 {
		path = fmt.Sprintf("%s:%d", path, line)
	}
	return errors.New(event.Visible(path + ": " + problem))
}

func explain(err error, text string) (line int, problem string) {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		first := unknown.Errors[0]
		line, _ = first.Position()
		return line, unknownKey(first.Key())
	}
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ = syntax.Position()
		problem = strings.TrimPrefix(syntax.Error(), "toml: ")
		if strings.HasPrefix(problem, "cannot ") && len(syntax.Key()) > 0 {
			problem = wrongType(syntax.Key())
		}
		return line, problem
	}
	if bad, ok := errors.AsType[*valueError](err); ok {
		line = bad.lineIn(text)
	}
	return line, err.Error()
}

func (e *valueError) lineIn(text string) int {
	skip := e.skip
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimLeft(line, " \t")
		found := strings.Contains(line, e.near) && !strings.HasPrefix(line, "#")
		if e.near == e.key {
			rest, named := strings.CutPrefix(strings.TrimPrefix(line, "["), e.key)
			found = named && strings.IndexAny(rest, " \t=]_.") == 0
		}
		if found {
			if skip--; skip < 0 {
				return i + 1
			}
		}
	}
	return 0
}
