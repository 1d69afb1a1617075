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
