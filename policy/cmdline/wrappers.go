package cmdline

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// wrapper is a program whose arguments end in another command.
type wrapper struct {
	valued string
	// skip counts its own operands before the command.
	skip int
	// passive lists the flags with which it does nothing of its own. A wrapper
	// that always does something has "-".
	passive string
}

func wrapperNamed(name string) (wrapper, bool) {
	switch name {
	case "command", "builtin":
		return wrapper{passive: "-p"}, true
	case "nice":
		return wrapper{valued: "-n --adjustment", passive: "-n --adjustment"}, true
	case "time":
		return wrapper{valued: "-f --format -o --output", passive: "-p -v -f --format"}, true
	case "timeout":
		return wrapper{valued: "-s --signal -k --kill-after", skip: 1, passive: "-s --signal -k --kill-after --foreground --preserve-status"}, true
	case "stdbuf":
		return wrapper{valued: "-i -o -e --input --output --error", passive: "-i -o -e"}, true
	case "nohup":
		return wrapper{}, true
	case "env":
		return wrapper{valued: "-u --unset -C --chdir -S --split-string -a --argv0"}, true
	case "xargs":
		return wrapper{
			valued:  "-a --arg-file -d --delimiter -E -I -L -n --max-args -P --max-procs -s --max-chars",
			passive: "-0 --null -r --no-run-if-empty -I -L -n --max-args -P --max-procs",
		}, true
	case "exec":
		return wrapper{valued: "-a", passive: "-"}, true
	case "sudo", "doas":
		return wrapper{valued: "-u --user -g --group -C -D --chdir -h --host -p --prompt -R -r -T -t -U", passive: "-"}, true
	case "setsid", "busybox", "ionice", "unbuffer", "caffeinate":
		return wrapper{valued: "-c -n", passive: "-"}, true
	case "flock", "taskset", "chrt", "chroot":
		return wrapper{valued: "-w --timeout -E", skip: 1, passive: "-"}, true
	}
	return wrapper{}, false
}

// unwrap records the commands that this one starts. It is transparent if it
// does nothing besides.
func (w *walker) unwrap(name string, in invocation) (wraps, transparent bool) {
	args := in.args[1:]
	switch {
	case among(name, "sh bash dash zsh ksh ash"):
		return w.shell(name, in)
	case name == "eval" && len(args) > 0:
		w.evaluate(args...)
		return true, false
	case among(name, "trap watch"):
		if _, rest, _ := leading(args, "-n --interval"); len(rest) > 0 {
			if name == "trap" {
				rest = rest[:1]
			}
			w.evaluate(rest...)
			return true, false
		}
	}
	wrap, ok := wrapperNamed(name)
	if !ok {
		return false, false
	}
	options, rest, _ := leading(args, wrap.valued)
	own := arguments{options: options}
	if name == "command" && own.has("-v -V") {
		return false, false
	}
	if split := own.values("-S --split-string"); name == "env" && len(split) > 0 {
		w.evaluate(append(split, rest...)...)
		return true, false
	}
	inner := invocation{outer: in.outer, stdin: in.stdin}
	for among(name, "env sudo") && len(rest) > 0 && (rest[0].text == "-" || strings.Contains(rest[0].text, "=")) {
		inner.env, rest = append(inner.env, rest[0].text), rest[1:]
	}
	if len(rest) <= wrap.skip {
		return false, false
	}
	inner.args = rest[wrap.skip:]
	transparent = wrap.passive != "-" && own.only(wrap.passive) && settled(args[:len(args)-len(inner.args)])
	if name == "xargs" {
		inner.args = feed(inner.args, own.values("-I"), in.fed)
	}
	// A cd behind a wrapper may or may not move the shell.
	defer w.rejoin(w.dirs, len(w.visited))
	w.nested(func() { w.invoke(inner) })
	return true, transparent
}

func (w *walker) shell(name string, in invocation) (wraps, transparent bool) {
	args := slices.Clone(in.args[1:])
	for i, a := range args {
		// "+e" turns off what "-e" turns on.
		if letters, ok := strings.CutPrefix(a.text, "+"); ok {
			args[i].text = "-" + letters
		}
	}
	options, rest, _ := leading(args, "-o -O --rcfile --init-file")
	own := arguments{options: options}
	switch {
	case own.spells("-c") && len(rest) > 0:
		w.evaluate(rest[0])
		// Other shells read the text in ways that the parse does not cover.
		return true, among(name, "sh bash") && len(rest) == 1 && own.only("-c -e -u -x")
	case len(rest) > 0 && rest[0].text != "-" && !device(rest[0].text) && !own.spells("-s"), own.spells("--version"):
		return false, false
	case in.stdin != "":
		w.evaluate(word{text: in.stdin})
	default:
		w.unseen(name + " (commands from its input)")
	}
	return true, false
}

// evaluate walks text that a shell will read as a script.
func (w *walker) evaluate(words ...word) {
	text := join(words)
	if slices.ContainsFunc(words, func(a word) bool { return a.kind != literal }) {
		w.unseen(text)
		if _, err := syntax.NewParser().Parse(strings.NewReader(text), ""); err != nil {
			return
		}
	}
	w.nested(func() { w.script(text) })
}

// unseen records commands that are known only at run time.
func (w *walker) unseen(text string) {
	command := Verbatim(text)
	command.Open, command.Unwritten = true, true
	w.line.Commands = append(w.line.Commands, command)
}
