package cmdline

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

func (w *walker) useFind(args []word) usage {
	used := usage{readOnly: settled(args) && !anyAmong(texts(args), "-L -follow")}
	roots, tests := findRoots(args)
	used.add(Look, roots...)
	found := foundFiles(roots, tests)
	for ; len(tests) > 0 && w.err == nil; tests = tests[1:] {
		switch test := tests[0].text; {
		case among(test, "-exec -execdir -ok -okdir"):
			end := 1
			for end < len(tests) && tests[end].text != ";" && (tests[end].text != "+" || tests[end-1].text != "{}") {
				end++
			}
			if inner := replace(tests[1:end], "{}", found); len(inner) > 0 {
				w.nested(func() { w.invoke(invocation{args: inner}) })
			}
			used.readOnly = used.readOnly && test == "-exec"
			tests = tests[end-1:]
		case test == "-delete" && w.afford(found...):
			used.readOnly = false
			used.add(Remove, found...)
		case among(test, "-fprint -fprint0 -fprintf -fls"):
			used.readOnly = false
			used.add(Write, tests[1:min(2, len(tests))]...)
		case among(test, "-files0-from -f"):
			used.readOnly = false
		case among(test, "-newer -anewer -cnewer -samefile"):
			used.add(Look, tests[1:min(2, len(tests))]...)
		}
	}
	return used
}

func findRoots(args []word) (roots, tests []word) {
	for len(args) > 0 && among(args[0].text, "-H -L -P -E --") {
		args = args[1:]
	}
	count := slices.IndexFunc(args, func(a word) bool { return strings.HasPrefix(a.text, "-") || among(a.text, "( !") })
	if count < 0 {
		count = len(args)
	}
	roots, tests = args[:count], args[count:]
	if count == 0 {
		roots = []word{{text: "."}}
	}
	return roots, tests
}

// foundFiles gives patterns that cover all that a find can yield.
func foundFiles(roots, tests []word) []word {
	name, kind := cmp.Or(required(tests, "-name"), "*"), glob
	if required(tests, "-type") == "f" {
		kind = linkless
	}
	var found []word
	for _, root := range roots {
		found = append(found, below(root, name, kind))
		if itself, _ := path.Match(name, path.Base(root.text)); itself && root.text != "." || root.kind != literal {
			found = append(found, root)
		}
	}
	return found
}

// required gives the value of a test that every file found must pass.
func required(tests []word, test string) string {
	words := texts(tests)
	at := slices.Index(words, test)
	if at < 0 || at+1 == len(words) || anyAmong(words, "-o -or ,") || anyAmong(words[:at], "-exec -execdir -delete -print -print0 (") ||
		anyAmong(words[max(at-1, 0):at], "! -not") {
		return ""
	}
	return words[at+1]
}

// below is the pattern for files of a name at any depth in a folder.
func below(root word, name string, kind certainty) word {
	return word{root.text + "/**/" + name, max(root.kind, kind)}
}

func anyAmong(words []string, list string) bool {
	return slices.ContainsFunc(words, func(text string) bool { return among(text, list) })
}

// listed covers what a statement prints, if that can only be names of files.
func (w *walker) listed(stmt *syntax.Stmt) []word {
	for {
		pipe, ok := stmt.Cmd.(*syntax.BinaryCmd)
		if !ok {
			break
		}
		if pipe.Op != syntax.Pipe || !selectsLines(w.plainWords(pipe.Y)) {
			return nil
		}
		stmt = pipe.X
	}
	args := w.plainWords(stmt)
	if len(args) == 0 {
		return nil
	}
	words := texts(args)
	switch {
	case words[0] == "find" && !anyAmong(words, "-printf -ls -exec -execdir -L -follow"):
		return foundFiles(findRoots(args[1:]))
	case slices.ContainsFunc(words, func(text string) bool { return path.IsAbs(text) || strings.Contains(text, "..") }):
	case words[0] == "git" && len(words) > 1 && words[1] == "ls-files" && scan(args[2:], "").only("-z"):
		return []word{below(word{text: "."}, "*", glob)}
	case words[0] == "ls" && len(words) == 2 && among(words[1], "-A -a -1A -A1 -1a -a1"):
		return []word{{"./*", glob}, {"./.*", glob}}
	case among(words[0], "grep rg") && scan(args[1:], "-e -g -t").spells("-l --files --files-with-matches"):
		return []word{below(word{text: "."}, "*", linkless)}
	}
	return nil
}

// plainWords gives the words of a simple command that has no other input.
func (w *walker) plainWords(stmt *syntax.Stmt) []word {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || slices.ContainsFunc(stmt.Redirs, func(r *syntax.Redirect) bool { return r.Op != syntax.RdrOut }) {
		return nil
	}
	var args []word
	for _, node := range call.Args {
		value := w.value(node)
		if value.kind == unknown || slices.ContainsFunc(node.Parts, opensBrace) {
			return nil
		}
		args = append(args, value)
	}
	return args
}

// selectsLines reports that a command passes on whole lines of its input.
func selectsLines(args []word) bool {
	if len(args) == 0 {
		return false
	}
	switch found := scan(args[1:], "-n"); args[0].text {
	case "grep":
		return found.only("-v -i -E -F") && len(found.operands) == 1 && found.operands[0].kind == literal
	case "sort":
		return len(args) == 1 || len(args) == 2 && among(args[1].text, "-u -r")
	case "head", "tail":
		return found.only("-n -0 -1 -2 -3 -4 -5 -6 -7 -8 -9") && len(found.operands) == 0
	}
	return false
}

// feed adds what xargs reads from its input to a command's arguments.
func feed(args, markers, input []word) []word {
	if input == nil {
		input = []word{{"{}", unknown}}
	}
	if len(markers) == 0 {
		return slices.Concat(args, input)
	}
	return replace(args, markers[0].text, input)
}

// replace puts inputs where a command has the marker that stands for them.
func replace(args []word, marker string, inputs []word) []word {
	var out []word
	for _, a := range args {
		switch {
		case a.text == marker:
			out = append(out, inputs...)
			// Once covers them; more would let nested commands multiply the words.
			inputs = inputs[:min(1, len(inputs))]
		case strings.Contains(a.text, marker):
			out = append(out, word{a.text, unknown})
		default:
			out = append(out, a)
		}
	}
	return out
}
