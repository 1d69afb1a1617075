package cmdline

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// printingSed matches the sed scripts that only select and substitute. What it
// does not know, such as the w, r and e commands, is not read-only.
var printingSed = sync.OnceValue(func() *regexp.Regexp {
	// A bracket may not hold the delimiter, on which the seds disagree.
	text := func(delimiter string) string {
		member := `(?:[^\]\[\\\n` + delimiter + `]|\[:[a-z]+:\])`
		first := `(?:[^\]\[\\\n^` + delimiter + `]|\[:[a-z]+:\]|\^` + member + `)`
		return `(?:[^\\\[\n` + delimiter + `]|\\[^\nc]|\[` + first + member + `*\])*`
	}
	action := `[pdq=]`
	for _, d := range []string{`/`, `\|`, `#`} {
		action += `|s` + d + text(d) + d + text(d) + d + `[gipI0-9]*`
	}
	address := `(?:[0-9]+(?:~[0-9]+)?|\+[0-9]+|\$|/` + text(`/`) + `/)`
	command := ` *(?:` + address + `(?:,` + address + `)?)? *!?(?:` + action + `|\{ *(?:[pdq=] *;? *)+\}) *`
	return regexp.MustCompile(`^` + command + `(?:;` + command + `)*;?$`)
})

func useSed(args []word) usage {
	found := scan(args, "-e --expression -f --file")
	scripts, files := found.values("-e --expression"), found.operands
	if !found.has("-e --expression -f --file") && len(files) > 0 {
		scripts, files = files[:1], files[1:]
	}
	var used usage
	used.add(Print, found.values("-f --file")...)
	if found.has("-i -I --in-place") {
		used.add(Write, files...)
		return used
	}
	used.add(Print, files...)
	used.readOnly = settled(args) && found.only("-n --quiet -e --expression -E -r -s -z") &&
		!slices.ContainsFunc(scripts, func(script word) bool {
			return script.kind != literal || !printingSed().MatchString(script.text)
		})
	return used
}

func useAwk(args []word) usage {
	options, rest, _ := leading(args, "-F -v")
	if len(rest) == 0 || !(arguments{options: options}).only("-F -v") {
		return mentions(args)
	}
	used := usage{readOnly: settled(args) && rest[0].kind == literal && printingAwk(rest[0].text)}
	used.add(Print, rest[1:]...)
	return used
}

// printingAwk reports that a program has no way to open a file or run a
// command. A ">" before the first print can only be a comparison.
func printingAwk(program string) bool {
	_, printing, _ := strings.Cut(program, "print")
	program = strings.ReplaceAll(program, "||", "")
	return !strings.Contains(printing, ">") && !slices.ContainsFunc(
		[]string{"|", "@", "\\\n", "system", "getline", "ARGV", "SYMTAB", "ENVIRON"},
		func(danger string) bool { return strings.Contains(program, danger) },
	)
}

func (w *walker) useFind(args []word) usage {
	used := usage{readOnly: settled(args)}
	for len(args) > 0 && among(args[0].text, "-H -L -P -E --") {
		args = args[1:]
	}
	count := slices.IndexFunc(args, func(a word) bool { return strings.HasPrefix(a.text, "-") || among(a.text, "( !") })
	if count < 0 {
		count = len(args)
	}
	roots, tests := args[:count], args[count:]
	if count == 0 {
		roots = []word{{text: "."}}
	}
	used.add(Look, roots...)
	found := foundFiles(roots, tests)
	for ; len(tests) > 0; tests = tests[1:] {
		switch test := tests[0].text; {
		case among(test, "-exec -execdir -ok -okdir"):
			end := 1
			for end < len(tests) && tests[end].text != ";" && (tests[end].text != "+" || tests[end-1].text != "{}") {
				end++
			}
			if inner := replace(tests[1:end], "{}", found...); len(inner) > 0 {
				w.nested(func() { w.invoke(invocation{args: inner}) })
			}
			used.readOnly = used.readOnly && test == "-exec"
			tests = tests[end-1:]
		case test == "-delete":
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

// foundFiles gives patterns that cover all that a find can yield.
func foundFiles(roots, tests []word) []word {
	name, words := "*", texts(tests)
	at := slices.Index(words, "-name")
	narrows := at >= 0 && at+1 < len(words) && !slices.ContainsFunc(words, func(test string) bool {
		return among(test, "-o -or , ! -not")
	}) && !slices.ContainsFunc(words[:at], func(test string) bool { return among(test, "-exec -execdir -delete") })
	if narrows {
		name = words[at+1]
	}
	var found []word
	for _, root := range roots {
		found = append(found, word{root.text + "/**/" + name, max(root.kind, glob)})
		if root.text != "." {
			// A root may itself be a file.
			found = append(found, root)
		}
	}
	return found
}
