package cmdline

import (
	"path"
	"slices"
	"strings"
)

// gitOptions splits off the options that come before git's verb.
func gitOptions(args []word) (arguments, []word) {
	options, rest, _ := leading(args, "-C -c --git-dir --work-tree --namespace --config-env")
	return arguments{options: options}, rest
}

// gitText lists the flags of reading verbs whose value is not a path.
const gitText = "--format --pretty --grep --author --since --until --date --sort --exclude -e -S -G"

func (w *walker) useGit(args []word) usage {
	global, rest := gitOptions(args)
	if len(rest) == 0 {
		return usage{readOnly: global.spells("--version") && global.only("--version")}
	}
	verb, rest := rest[0].text, rest[1:]
	valued := gitText
	if among(verb, "commit merge stash tag") {
		valued += " -m --message"
	} else if among(verb, "blame shortlog cat-file config ls-files") {
		valued = "--format"
	}
	found := scan(rest, valued)
	dir := word{text: "."}
	for _, next := range global.values("-C") {
		if dir = within(dir, next); len(dir.text) > maxPath {
			return usage{discards: true}
		}
	}
	isPath := func(name word) bool { return w.isPathspec(within(dir, name)) }
	used := usage{
		readOnly:  settled(args) && global.only("-C -P --no-pager --no-optional-locks") && gitReads(verb, found),
		discards:  gitDiscards(verb, found, rest, isPath),
		onlyEdits: verb == "diff" && !found.has("--cached --staged --no-index") && comparesIndex(rest, found),
	}
	used.add(Look, dir)
	for _, p := range gitPaths(verb, found, rest, valued) {
		used.add(p.use, within(dir, p.word))
	}
	if gitReads(verb, found) && gitPrints(verb, found) && !gitLimited(verb, found, rest) {
		used.add(PrintTree, word{text: w.place.Dir})
		used.repository = verb != "grep"
	}
	return used
}

// comparesIndex reports that a diff names no revision.
func comparesIndex(args []word, found arguments) bool {
	paths := 0
	if at := slices.Index(texts(args), "--"); at >= 0 {
		paths = len(args) - at - 1
	}
	return len(found.operands) == paths || join(found.operands) == "."
}

func within(dir, name word) word {
	if path.IsAbs(name.text) || dir.text == "." {
		return name
	}
	return word{dir.text + "/" + name.text, max(dir.kind, name.kind)}
}

func gitPaths(verb string, found arguments, args []word, valued string) []pathUse {
	var used usage
	operands, use := found.operands, Look
	switch {
	case verb == "config" || verb == "check-ignore":
		operands = nil
	case verb == "grep" && len(operands) > 0 && !found.has("-e -f") && args[0].text != "--":
		operands, use = operands[1:], PrintTree
	case gitPrints(verb, found):
		use = PrintTree
	case verb == "mv" || verb == "rm" && !found.spells("--cached"):
		use = Remove
	}
	for _, a := range operands {
		if excludes(a.text) {
			continue
		}
		// "HEAD:file" and "-L 1,5:file" name a file after the colon.
		if _, name, ok := strings.Cut(a.text, ":"); ok && !path.IsAbs(a.text) && !strings.HasPrefix(name, "/") {
			used.add(use, a.with(name))
		}
		if strings.ContainsAny(a.text, "*?[") {
			// In a pathspec, "*" also matches "/".
			a = word{path.Join(path.Dir(a.text), "**", path.Base(a.text)), max(a.kind, linkless)}
		}
		used.add(use, a)
	}
	for _, o := range found.options {
		if o.value != nil && !among(o.name, valued) {
			used.add(Print, *o.value)
		}
	}
	return used.paths
}

func gitReads(verb string, found arguments) bool {
	const listing = "-l --list -a --all -r --remotes -v --verbose -n --show-current --contains --no-contains --merged " +
		"--no-merged --points-at --sort --format --color --no-color"
	if found.has("--output --ext-diff --textconv --filters -O --open-files-in-pager --show-signature --help") {
		return false
	}
	action := ""
	if len(found.operands) > 0 {
		action = found.operands[0].text
	}
	switch verb {
	case "branch", "tag":
		return found.only(listing) && (action == "" || found.spells("-l --list --contains --no-contains --merged --no-merged --points-at"))
	case "remote":
		return action == "" || action == "get-url"
	case "stash":
		return among(action, "list show") && !found.has("-m --message")
	case "worktree":
		return action == "list"
	case "submodule":
		return action == "status"
	case "reflog":
		return action == "" || among(action, "show HEAD")
	case "symbolic-ref":
		return len(found.operands) == 1 && found.only("--short -q --quiet")
	case "config":
		return found.only("--get --get-all --get-regexp -l --list --local --show-origin") &&
			(found.spells("--get --get-all --get-regexp -l --list") || len(found.operands) == 1 && strings.Contains(action, "."))
	}
	return among(verb, "status diff log show blame grep shortlog describe version ls-files ls-tree rev-parse rev-list "+
		"merge-base cat-file show-ref for-each-ref name-rev check-ignore count-objects diff-tree cherry")
}

// gitPrints reports that a reading verb may show what files hold.
func gitPrints(verb string, found arguments) bool {
	patch := found.has("-p -u -U -c -L -W --patch-with-stat --patch-with-raw --unified --cc --dd --word-diff --color-words " +
		"--remerge-diff --diff-merges --binary --check --function-context --word-diff-regex")
	switch verb {
	case "diff", "show":
		// "git show --stat HEAD:file" still prints the file.
		return patch || !found.spells("--stat --numstat --shortstat --name-only --name-status --quiet -s --no-patch") ||
			strings.Contains(join(found.operands), ":")
	case "log", "reflog", "stash", "diff-tree":
		return patch
	case "status":
		return found.has("-v --verbose")
	}
	return among(verb, "blame grep cat-file")
}

// gitLimited reports that a verb prints only the paths among its operands.
func gitLimited(verb string, found arguments, args []word) bool {
	if verb == "blame" {
		return true
	}
	words := texts(args)
	if found.has("--full-diff --follow") || slices.ContainsFunc(words, func(arg string) bool { return strings.HasPrefix(arg, ":") }) {
		return false
	}
	if at := slices.Index(words, "--"); at >= 0 && at < len(words)-1 {
		return among(verb, "diff log grep")
	}
	return verb == "show" && len(found.operands) > 0 &&
		!slices.ContainsFunc(found.operands, func(a word) bool { return !strings.Contains(a.text, ":") || strings.Contains(a.text, ":/") })
}

// gitDiscards reports that a command throws away work or history, which lives
// under .git or on a server, out of undo's reach.
func gitDiscards(verb string, found arguments, args []word, isPath func(word) bool) bool {
	operands := texts(found.operands)
	action := ""
	if len(operands) > 0 {
		action = operands[0]
	}
	switch verb {
	case "reset":
		moves := strings.ContainsAny(action, "~^@") || strings.HasPrefix(action, "origin/") ||
			len(action) >= 7 && strings.Trim(action, "0123456789abcdef") == ""
		return found.has("--hard --merge --keep") || moves && !found.spells("--soft") && len(operands) == 1
	case "clean":
		return !found.spells("-n --dry-run")
	case "restore":
		return !found.spells("-S --staged") || found.has("-W --worktree")
	case "checkout":
		branching := found.spells("-b --orphan -t --track")
		return found.has("-f --force -B -p --patch --ours --theirs --pathspec-from-file") || slices.Contains(texts(args), "--") ||
			!branching && (len(operands) > 1 || slices.ContainsFunc(found.operands, isPath))
	case "switch":
		return found.has("-f --force -C --force-create --discard-changes")
	case "branch":
		return found.has("-D -M -C -f --force")
	case "tag":
		return found.has("-d --delete -f --force")
	case "push":
		return found.has("-f --force-with-lease -d --delete --mirror --prune") ||
			slices.ContainsFunc(operands, func(ref string) bool { return strings.HasPrefix(ref, "+") || strings.HasPrefix(ref, ":") })
	case "commit":
		return found.has("--amend")
	case "rebase":
		return !found.spells("--continue --abort --show-current-patch")
	case "stash":
		return among(action, "drop clear")
	case "reflog":
		return among(action, "expire delete drop")
	case "gc":
		return found.has("--prune")
	case "rm":
		return found.has("-f --force")
	case "worktree", "submodule":
		return found.has("-f --force")
	case "read-tree", "checkout-index":
		return found.has("--reset -f --force")
	}
	return among(verb, "filter-branch filter-repo prune update-ref")
}

// isPathspec tells "git checkout src" from "git checkout fix/a.b".
func (w *walker) isPathspec(name word) bool {
	return name.kind != unknown && strings.ContainsAny(name.text, "*?[:") ||
		name.kind == literal && slices.ContainsFunc(w.files(name, Look, w.dirs), func(file File) bool { return w.place.Exists(file.Named) })
}
