package cmdline

import (
	"path"
	"slices"
	"strings"
)

// interprets reports that a program runs a script, inline code or its input.
func interprets(program string) bool {
	name := strings.TrimRight(strings.ToLower(path.Base(program)), "0123456789.")
	return among(name, "sh bash dash zsh ksh ash fish pwsh python pypy ipython node nodejs tsx ts-node deno bun "+
		"ruby perl php lua luajit rscript julia osascript")
}

// takesCode reports that a program's arguments are code, or another command.
func takesCode(name string) bool {
	_, wraps := wrapperNamed(name)
	return wraps || among(name, "eval trap watch source . find fd fdfind parallel ssh su script strace sed awk gawk mawk sqlite3 psql mysql")
}

// prefixLength counts the words that say what kind of work a command is:
// "mkdir", "go test", "npm run build", "python3 -m pytest". It is zero if no
// start does, as for "node -e", "git -c" or "uv run python".
func prefixLength(name string, args []word) int {
	const withVerbs = "git go cargo npm pnpm yarn npx bunx uv uvx pip pip3 pipx poetry make just docker podman kubectl gh " +
		"dotnet mvn gradle gradlew bundle rake composer mix swift zig terraform apt apt-get brew systemctl"
	switch {
	case takesCode(name):
		return 0
	case !among(name, withVerbs) && !interprets(name):
		return 1
	case len(args) == 1:
		return 0
	}
	words, verb := 2, args[1].text
	switch {
	case among(name, "docker podman kubectl") && among(verb, "run exec"):
		return 0
	case name != "go" && among(verb, "run exec x dlx tool compose"), verb == "-m" && interprets(name):
		words = 3
	}
	if words > len(args) {
		return 0
	}
	last := args[words-1]
	if last.kind == unknown || strings.HasPrefix(last.text, "-") || device(last.text) ||
		among(last.text, "run exec") && words == 3 || interprets(last.text) || takesCode(last.text) && last.text != "." {
		return 0
	}
	return words
}

// runsInput reports that an interpreter among the words is given neither code
// nor a script, so that it would run whatever comes on its input.
func runsInput(args []word) bool {
	at := slices.IndexFunc(args, func(a word) bool { return interprets(a.text) })
	if at < 0 {
		return false
	}
	found := scan(args[at+1:], "")
	if slices.ContainsFunc(found.operands, func(a word) bool { return a.text == "-" || device(a.text) }) {
		return true
	}
	inline := found.spells("-c -e -p -m --eval --print") && len(found.operands) > 0
	return !inline && !slices.ContainsFunc(found.operands, func(a word) bool { return a.text == "eval" || strings.ContainsAny(a.text, "./(") })
}
