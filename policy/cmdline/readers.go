package cmdline

import (
	"slices"
	"strings"
)

// reader describes a program that changes nothing unless a flag tells it to.
type reader struct {
	// does is what it does with its operands.
	does Use
	// text lists the flags whose value is not a path, and paths those whose
	// value is a file that it reads.
	text, paths string
	// writes lists the flags whose value is a file that it writes, and banned
	// the others that write, run, or reach files that the line does not name.
	writes, banned string
	// follows lists the flags that make it follow the links in a tree; "*" is always.
	follows string
	// recursive lists the flags that make it print whole folders.
	recursive string
	// pattern says that its first operand is not a path, unless a flag in this
	// list is given.
	pattern string
	// outputs says that a second operand is a file to write.
	outputs bool
}

const searchText = "-e --regexp -m --max-count -A -B -C --after-context --before-context "

func readerNamed(name string) (reader, bool) {
	switch name {
	case "ls":
		return reader{banned: "-L --dereference"}, true
	case "readlink", "realpath", "df":
		return reader{}, true
	case "stat":
		return reader{text: "-c --format --printf"}, true
	case "du":
		return reader{text: "-d --max-depth --exclude", banned: "-L --dereference --files0-from -X --exclude-from"}, true
	case "tree":
		return reader{text: "-L -I -P", writes: "-o", banned: "-R -l --fromfile"}, true
	case "file":
		return reader{banned: "-C --compile -f --files-from -m --magic-file -z -Z --uncompress"}, true
	case "wc":
		return reader{banned: "--files0-from"}, true
	case "md5sum", "sha1sum", "sha256sum", "sha512sum", "shasum", "cksum":
		return reader{banned: "-c --check"}, true
	case "cat", "tac", "rev", "nl", "comm", "cmp", "od", "strings", "fold", "fmt", "expand", "unexpand":
		return reader{does: Print}, true
	case "head", "tail":
		return reader{does: Print, text: "-n -c"}, true
	case "hexdump":
		return reader{does: Print, text: "-e -n -s", paths: "-f"}, true
	case "cut", "paste":
		return reader{does: Print, text: "-d --delimiter --delimiters -f -c -b --output-delimiter"}, true
	case "column":
		return reader{does: Print, text: "-s -o -c"}, true
	case "base64":
		return reader{does: Print, text: "-w", paths: "-i", writes: "-o --output"}, true
	case "uniq":
		return reader{does: Print, text: "-f -s -w", outputs: true}, true
	case "xxd":
		return reader{does: Print, text: "-l -s -c -g", banned: "-r", outputs: true}, true
	case "sort":
		return reader{does: Print, text: "-k -t -S", writes: "-o --output", banned: "--compress-program -T --temporary-directory --files0-from --random-source"}, true
	case "diff":
		return reader{does: PrintTree, text: "-U -I -x --exclude --label", paths: "-X", banned: "-l --paginate --from-file --to-file", follows: "*"}, true
	case "grep", "egrep", "fgrep":
		return reader{
			does: Print, text: searchText + "--include --exclude --exclude-dir -d -D", paths: "-f --file --exclude-from",
			recursive: "-r -R --recursive --dereference-recursive -d --directories", pattern: "-e --regexp -f --file",
			follows: "-R -S --dereference-recursive",
		}, true
	case "rg":
		return reader{
			does: PrintTree, paths: "-f --file --ignore-file", pattern: "-e --regexp -f --file --files --type-list",
			text:   searchText + "--context -g --glob --iglob -t --type -T --type-not -r --replace -M -j -E -d --max-depth --color --sort",
			banned: "-L --follow --pre --hostname-bin -z --search-zip",
		}, true
	case "fd", "fdfind":
		return reader{text: "-e -t -d -E --exclude", banned: "-L --follow -x -X --exec --exec-batch -l --list-details --base-directory --search-path -C", pattern: "-"}, true
	case "jq":
		return reader{does: Print, text: "--indent", banned: "-f --from-file -L --rawfile --slurpfile --run-tests", pattern: "-"}, true
	}
	return reader{}, false
}

func (r reader) use(args []word) usage {
	found := scan(args, r.text+" "+r.paths+" "+r.writes)
	used := usage{readOnly: settled(args) && !found.has(r.banned+" "+r.writes)}
	operands := found.operands
	if r.pattern != "" && len(operands) > 0 && operands[0].kind == literal && !r.givesPattern(found) {
		operands = operands[1:]
	}
	if r.outputs && len(operands) > 0 && (len(operands) > 1 || operands[0].kind != literal) {
		used.readOnly = false
		used.add(Write, operands[1:]...)
	}
	switch {
	case found.spells("--files"):
		used.add(Look, operands...)
	case r.does == PrintTree || found.has(r.recursive):
		used.search(operands, found, r.follows == "*" || found.has(r.follows))
	default:
		used.add(r.does, operands...)
	}
	for _, o := range found.options {
		switch {
		case o.value == nil || among(o.name, r.text):
		case o.in(r.writes):
			used.add(Write, *o.value)
		default:
			used.add(min(r.does, Print), *o.value)
		}
	}
	return used
}

// search adds the files that a recursive search may print.
func (u *usage) search(roots []word, found arguments, follows bool) {
	// What looks like a root may be the value of a long flag that is not known.
	doubtful := 0
	for _, o := range found.options {
		if o.value == nil && strings.HasPrefix(o.name, "--") {
			doubtful++
		}
	}
	if len(roots) <= doubtful {
		roots = append(slices.Clip(roots), word{text: "."})
	}
	for _, root := range roots {
		if follows && !device(root.text) {
			u.add(PrintTree, below(root, "*", glob))
		}
	}
	names := found.values("--include -g --glob")
	if len(names) == 0 || len(names) > 8 || found.has("--exclude --exclude-from --iglob -t --type") || strings.ContainsAny(join(names), "!/") {
		u.add(PrintTree, roots...)
		return
	}
	for _, root := range roots {
		u.add(Print, root)
		for _, name := range names {
			u.add(Print, below(root, name.text, linkless))
		}
	}
}

// givesPattern reports that no operand is the pattern. A flag that is cut
// short may take the first one as its value, so it counts too.
func (r reader) givesPattern(found arguments) bool {
	return found.has(r.pattern) || slices.ContainsFunc(found.options, func(o option) bool {
		return o.value == nil && o.in(r.paths)
	})
}

// reportsOnly knows the commands that open no file of the caller's choosing.
func reportsOnly(name string, args []word) bool {
	const toolchains = "go gofmt node npm pnpm yarn bun deno tsc python python3 pip pip3 uv ruby perl php java javac " +
		"cargo rustc gcc g++ cc clang make cmake bash docker"
	found := scan(args, "")
	switch name {
	case "echo", "true", "false", ":", "pwd", "exit", "break", "continue", "sleep", "seq", "tr", "basename", "dirname",
		"whoami", "id", "uname", "arch", "nproc", "uptime", "free", "which", "type", "expr":
		return true
	case "printf":
		// -v and %n assign to a variable, which evaluates subscripts.
		return len(args) > 0 && args[0].kind == literal && !strings.HasPrefix(args[0].text, "-v") && !assigns(args[0].text)
	case "command":
		return found.spells("-v -V")
	case "set":
		return len(args) > 0 && found.only("-e -u -x -o") && !slices.ContainsFunc(found.operands, func(a word) bool {
			return !among(a.text, "pipefail errexit nounset")
		})
	case "date":
		found = scan(args, "-d --date -I")
		return settled(args) && found.only("-u --utc -d --date -I --iso-8601 -R --rfc-3339") &&
			!slices.ContainsFunc(found.operands, func(a word) bool { return !strings.HasPrefix(a.text, "+") })
	case "hostname":
		return len(args) == 0
	case "go":
		if len(args) > 0 && args[0].text == "env" {
			return settled(args) && found.only("-j -s -o -n")
		}
	}
	return len(args) == 1 && among(name, toolchains) &&
		(args[0].text == "--version" || among(name+args[0].text, "goversion node-v npm-v java-version python-V python3-V"))
}

func assigns(format string) bool {
	for _, directive := range strings.Split(format, "%")[1:] {
		if strings.HasPrefix(strings.TrimLeft(directive, "0123456789.*#+-' lhjzLt"), "n") {
			return true
		}
	}
	return false
}

// useTest covers test, [ and [[, which evaluate subscripts in some operands.
func useTest(args []word) usage {
	used := mentions(args)
	used.readOnly = settled(args) && !strings.Contains(join(args), "[")
	return used
}
