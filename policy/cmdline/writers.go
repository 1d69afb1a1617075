package cmdline

import (
	"path"
	"slices"
	"strings"
)

// useWriter knows which operands the usual file programs change, so that
// write rules and protected paths apply to them.
func useWriter(name string, args []word) (usage, bool) {
	var used usage
	switch name {
	case "rm", "rmdir", "unlink", "shred":
		found := scan(args, "")
		used.add(Remove, found.operands...)
		// Another command's output can name .git, as that of "ls -A" does.
		used.discards = found.has("-r -R --recursive") && slices.ContainsFunc(found.operands, func(w word) bool {
			return strings.HasPrefix(w.text, "$(") || strings.HasPrefix(w.text, "`")
		})
	case "tee":
		used.add(Write, scan(args, "").operands...)
	case "touch", "mkdir", "truncate", "chmod", "chown":
		used.add(Write, scan(args, "-d -t -m -s").operands...)
	case "cp", "mv", "ln", "install":
		found := scan(args, "-t --target-directory -S -m -o -g")
		sources, targets := found.operands, found.values("-t --target-directory")
		if last := len(sources) - 1; len(targets) == 0 && last > 0 {
			sources, targets = sources[:last], sources[last:]
		}
		if name == "mv" {
			used.add(Remove, sources...)
		} else {
			used.add(Look, sources...)
		}
		used.add(Write, targets...)
		// The target may be a folder.
		for _, source := range sources {
			if len(targets) > 0 && len(targets[0].text) <= maxPath {
				used.add(Write, within(targets[0], source.with(path.Base(source.text))))
			}
		}
	case "rsync":
		used = mentions(args)
		found := scan(args, "--exclude --include -f --filter -e --rsh")
		spares := slices.ContainsFunc(found.values("--exclude"), func(a word) bool { return strings.Trim(a.text, "/*") == ".git" })
		if last := len(found.operands) - 1; last > 0 && !spares && found.has("--delete-before --delete-during --delete-delay --delete-after --delete-excluded") {
			used.add(Remove, found.operands[last])
		}
	case "dd":
		used = mentions(args)
		for _, a := range args {
			if target, ok := strings.CutPrefix(a.text, "of="); ok {
				used.add(Write, a.with(target))
			}
		}
	default:
		return used, false
	}
	return used, true
}
