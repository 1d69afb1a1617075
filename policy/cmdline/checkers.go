package cmdline

import (
	"path"
	"slices"
	"strings"
)

// useChecker knows the forms in which a toolchain reads a project and runs none of it.
func (w *walker) useChecker(name string, args []word) (used usage, ok bool) {
	if !among(name, "gofmt node npm") || len(args) == 0 || !settled(args) {
		return used, false
	}
	found := scan(args, "")
	switch name {
	case "gofmt":
		ok = found.only("-l -d -s -e")
		for _, root := range found.operands {
			used.add(Print, root, below(root, "*.go", glob))
		}
	case "node":
		// Any other flag might preload a module, and "inspect" would run one.
		ok = len(args) == 2 && among(args[0].text, "--check -c") && len(found.operands) == 1 &&
			args[1].kind == literal && among(path.Ext(args[1].text), ".js .mjs .cjs")
		used.add(Print, found.operands...)
	case "npm":
		ok = among(args[0].text, "ls list") && found.only("--depth --all -a --json --long -l --parseable -p --omit") &&
			!slices.ContainsFunc(found.operands, func(a word) bool { return a.kind != literal || strings.HasPrefix(a.text, ".") }) &&
			!slices.ContainsFunc(w.dirs, w.hasNpmSettings)
	}
	used.readOnly = true
	return used, ok
}

// hasNpmSettings looks for a project's .npmrc, which can send npm's logs
// anywhere and, up to npm 6, name a script to load.
func (w *walker) hasNpmSettings(dir string) bool {
	for ; dir != w.place.Home && dir != path.Dir(dir); dir = path.Dir(dir) {
		if w.place.Exists(path.Join(dir, ".npmrc")) {
			return true
		}
	}
	return false
}
