package cmdline

import (
	"slices"
	"strings"
)

// option is one flag, such as "-o" or "--output", with its value if it has one.
type option struct {
	name  string
	value *word
}

type arguments struct {
	options  []option
	operands []word
}

// scan splits arguments as getopt does. valued lists the flags that take a value.
func scan(args []word, valued string) arguments {
	var found arguments
	for len(args) > 0 {
		var options []option
		var ended bool
		options, args, ended = leading(args, valued)
		found.options = append(found.options, options...)
		if ended {
			found.operands = append(found.operands, args...)
			break
		}
		if len(args) > 0 {
			found.operands, args = append(found.operands, args[0]), args[1:]
		}
	}
	return found
}

// leading reads flags up to the first operand, or to a "--", which ends them.
func leading(args []word, valued string) (options []option, rest []word, ended bool) {
	for len(args) > 0 && len(args[0].text) > 1 && args[0].text[0] == '-' {
		arg := args[0]
		if args = args[1:]; arg.text == "--" {
			return options, args, true
		}
		options = append(options, flags(arg, valued)...)
		if last := &options[len(options)-1]; last.value == nil && among(last.name, valued) && len(args) > 0 {
			last.value, args = &args[0], args[1:]
		}
	}
	return options, args, false
}

// flags splits one word: "--name=value", or a cluster such as "-rnA3".
func flags(arg word, valued string) []option {
	if strings.HasPrefix(arg.text, "--") {
		if name, value, ok := strings.Cut(arg.text, "="); ok {
			return []option{{name, new(arg.with(value))}}
		}
		return []option{{name: arg.text}}
	}
	var options []option
	for i := 1; i < len(arg.text); i++ {
		name, rest := "-"+arg.text[i:i+1], arg.text[i+1:]
		if rest != "" && (among(name, valued) || strings.ContainsAny(rest[:1], "/.~=")) {
			return append(options, option{name, new(arg.with(rest))})
		}
		options = append(options, option{name: name})
	}
	return options
}

// in reports whether the flag is in a list. Long flags may be cut short.
func (o option) in(list string) bool {
	for name := range strings.FieldsSeq(list) {
		if name == o.name || len(o.name) > 2 && strings.HasPrefix(name, o.name) {
			return true
		}
	}
	return false
}

func (a arguments) has(list string) bool {
	return slices.ContainsFunc(a.options, func(o option) bool { return o.in(list) })
}

// spells is has for flags that earn trust, which must be spelled in full.
func (a arguments) spells(list string) bool {
	return slices.ContainsFunc(a.options, func(o option) bool { return among(o.name, list) })
}

// only reports that every flag is in the list.
func (a arguments) only(list string) bool {
	return !slices.ContainsFunc(a.options, func(o option) bool { return !among(o.name, list) })
}

func (a arguments) values(list string) []word {
	var values []word
	for _, o := range a.options {
		if o.value != nil && o.in(list) {
			values = append(values, *o.value)
		}
	}
	return values
}

// settled reports that no argument could turn into a flag at run time.
func settled(args []word) bool {
	return !slices.ContainsFunc(args, func(a word) bool {
		return a.kind == unknown || a.kind == glob && strings.HasPrefix(a.text, "-") && !strings.Contains(a.text, "=")
	})
}
