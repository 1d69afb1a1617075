package workspace

import (
	"os"
	"path/filepath"
	"strings"
)

// Within reports whether path is dir or lies in it. Both are clean and
// absolute; nothing lies in an empty dir.
func Within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && dir != "" && (rest == "" || rest[0] == '/' || dir == "/")
}

// RealPath follows the links in a path, if it exists.
func RealPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil && path != "" {
		return resolved
	}
	return path
}

// Exists reports whether anything is at path, even a dangling link.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
