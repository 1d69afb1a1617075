package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
)

// except returns what is left of some guarded paths once a command has been
// let into those that opened accepts. A folder that it accepts is opened, and
// each of its entries judged in turn.
func except(paths []string, opened func(abs string) bool) (kept []string) {
	if opened == nil {
		return paths
	}
	for _, path := range paths {
		if !opened(path) {
			kept = append(kept, path)
			continue
		}
		entries, err := os.ReadDir(path)
		if err != nil && isDir(path) {
			kept = append(kept, path)
			continue
		}
		var inside []string
		for _, entry := range entries {
			// Covering a link would cover its target, which is judged by itself.
			if entry.Type() != fs.ModeSymlink {
				inside = append(inside, filepath.Join(path, entry.Name()))
			}
		}
		kept = append(kept, except(inside, opened)...)
	}
	return sorted(kept)
}
