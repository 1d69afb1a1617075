package cmdline

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// maxFolders is how many folders one line may change into.
const maxFolders = 64

// invocation is a command on its way to being recorded.
type invocation struct {
	args  []word
	env   []string
	typed string
	// outer are the spellings of the wrappers around it.
	outer []string
	// stdin is the text of its here-document.
	stdin string
	// fed covers the file names on its input, when that is all the input holds.
	fed []word
}

// usage is what a program does with its arguments.
type usage struct {
	readOnly, discards bool
	// onlyEdits and repository are as in File, for all its paths.
	onlyEdits, repository bool
	paths                 []pathUse
}

type pathUse struct {
	word
	use Use
}

func (u *usage) add(use Use, words ...word) {
	for _, a := range words {
		u.paths = append(u.paths, pathUse{a, use})
	}
}

// removeDotted adds what a removal's leading "*" also matches under dotglob.
func (u *usage) removeDotted() {
	for _, p := range u.paths {
		if dir, name := path.Split(p.text); p.use == Remove && p.kind == glob && strings.HasPrefix(name, "*") {
			u.add(Remove, p.with(dir+"."+name))
		}
	}
}

// harmlessVariables change how a program reports or builds, not what runs.
const harmlessVariables = "LANG LANGUAGE LC_ALL LC_COLLATE LC_CTYPE TZ TERM COLUMNS NO_COLOR FORCE_COLOR CI DEBUG " +
	"CGO_ENABLED GOOS GOARCH GOMAXPROCS NODE_ENV RUST_BACKTRACE RUST_LOG PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE " +
	"PAGER=cat GIT_PAGER=cat"

func harmless(assignment string) bool {
	name, _, _ := strings.Cut(assignment, "=")
	return among(name, harmlessVariables) || among(assignment, harmlessVariables)
}

// invoke records a command, and those that it would start.
func (w *walker) invoke(in invocation) {
	if !w.afford(in.args...) {
		return
	}
	program, args := in.args[0], in.args[1:]
	// Letter case does not tell programs apart on every file system.
	name := strings.ToLower(path.Base(program.text))
	genuine := program.kind == literal && slices.Contains([]string{name, "/bin/" + name, "/usr/bin/" + name}, program.text)

	env := slices.DeleteFunc(slices.Clone(in.env), harmless)
	command := describe(name, env, in)
	at := len(w.line.Commands)
	w.line.Commands = append(w.line.Commands, Command{})

	in.env, in.outer = env, command.Spellings
	var used usage
	if wraps, transparent := w.unwrap(name, in); wraps {
		command.Wrapper = transparent && genuine && len(env) == 0
	} else {
		used = w.use(name, args)
	}
	command.ReadOnly = command.Wrapper || used.readOnly && genuine && len(env) == 0
	command.Discards = used.discards
	if !genuine {
		used.add(Look, program)
	}
	if w.dotglob = w.dotglob || name == "shopt" && slices.Contains(texts(args), "dotglob"); w.dotglob {
		used.removeDotted()
	}
	for _, p := range used.paths {
		for _, file := range w.files(p.word, p.use, w.dirs) {
			file.OnlyNames = command.ReadOnly && among(name, "ls test [")
			file.OnlyEdits, file.Repository = used.onlyEdits, used.repository
			command.Files = append(command.Files, file)
		}
	}
	w.line.Commands[at] = command

	if name == "cd" || name == "pushd" {
		w.change(used)
	} else if among(name, "read mapfile readarray getopts eval source . unset printf") && !used.readOnly {
		clear(w.vars)
	}
}

// describe fills in the texts that rules are matched against.
func describe(name string, env []string, in invocation) Command {
	settings := ""
	if len(env) > 0 {
		settings = strings.Join(env, " ") + " "
	}
	if program := in.args[0]; program.kind != unknown && strings.ContainsFunc(program.text, unicode.IsSpace) {
		// A file named "go test /x" is not go.
		in.args = append([]word{program.with(strconv.Quote(program.text))}, in.args[1:]...)
		in.typed, in.outer = "", nil
	}
	c := Verbatim(settings + join(in.args))
	c.Spellings = append(c.Spellings, in.outer...)
	if in.typed != "" && in.typed != c.Text {
		c.Spellings = append(c.Spellings, in.typed)
	}
	args := in.args[1:]
	if name == "git" {
		_, args = gitOptions(args)
	}
	plain := append([]word{{text: name}}, args...)
	c.Plain = join(plain)
	if in.args[0].kind != literal {
		c.Open, c.Unwritten = true, true
		return c
	}
	if i := slices.IndexFunc(plain, func(a word) bool { return a.kind == unknown }); i > 0 {
		c.Open, c.Known = true, join(plain[:i])+" "
	}
	if words := prefixLength(name, in.args); words > 0 {
		c.Prefix = strings.TrimSpace(settings + join(in.args[:words]))
	} else {
		c.Unwritten = c.Open || in.stdin != "" || runsInput(in.args)
	}
	return c
}

func (w *walker) use(name string, args []word) usage {
	switch name {
	case "git":
		return w.useGit(args)
	case "find":
		return w.useFind(args)
	case "sed":
		return useSed(args)
	case "awk", "gawk", "mawk":
		return useAwk(args)
	case "cd", "pushd":
		return w.useCd(args)
	case "test", "[":
		return useTest(args)
	}
	if used, ok := w.useChecker(name, args); ok {
		return used
	}
	if reader, ok := readerNamed(name); ok {
		return reader.use(args)
	}
	if used, ok := useWriter(name, args); ok {
		return used
	}
	if reportsOnly(name, args) {
		// The shell still lists folders for a pattern.
		used := usage{readOnly: true}
		used.add(Look, slices.DeleteFunc(slices.Clone(args), func(a word) bool { return a.kind != glob })...)
		return used
	}
	return mentions(args)
}

// mentions takes whatever could be a path from the arguments of a program
// that is not known. Prose, such as a commit message, is left out.
func mentions(args []word) usage {
	var used usage
	for i, a := range args {
		if strings.ContainsAny(a.text, " \t\n") || excludes(a.text) || i > 0 && args[i-1].text == "--exclude" {
			continue
		}
		if _, value, ok := strings.Cut(a.text, "="); ok {
			a.text = value
		}
		if a.text = strings.TrimPrefix(a.text, "@"); a.text != "" && a.text[0] != '-' {
			used.add(Look, a)
		}
	}
	return used
}

func excludes(arg string) bool {
	return strings.HasPrefix(arg, "--exclude=") || strings.HasPrefix(arg, ":!") || strings.HasPrefix(arg, ":(exclude")
}

func (w *walker) useCd(args []word) usage {
	target := word{text: w.place.Home}
	if operands := scan(args, "").operands; len(operands) > 0 {
		target = operands[0]
	}
	if target.text == "-" || target.kind != literal {
		target.kind = unknown
	}
	return usage{readOnly: true, paths: []pathUse{{target, Look}}}
}

// change follows a cd. One to an unknown folder already keeps the line from
// being read-only, and later paths are judged as if it had not moved.
func (w *walker) change(cd usage) {
	if len(cd.paths) == 0 || cd.paths[0].kind != literal {
		return
	}
	var dirs []string
	for _, file := range w.files(cd.paths[0].word, Look, w.dirs) {
		// Bash undoes ".." by name first, and only then by following links.
		dirs = append(dirs, file.Named)
		if w.place.Resolve(file.Named) != file.Path {
			dirs = append(dirs, file.Path)
		}
	}
	if len(dirs) == 0 {
		return
	}
	w.dirs, w.visited = dirs, append(slices.Clip(w.visited), dirs...)
	if len(w.visited) > maxFolders {
		w.err = fmt.Errorf("it may run in more than %d folders; use absolute paths with cd", maxFolders)
	}
}
