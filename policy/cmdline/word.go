package cmdline

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// maxBraces is how many words one brace expansion is followed to.
const maxBraces = 64

// certainty says how much of a word is known before the line runs.
type certainty int

const (
	literal certainty = iota
	// linkless is a pattern of a program that follows no links.
	linkless
	glob
	unknown
)

// word is an argument after quote removal. Unknown parts stand as typed.
type word struct {
	text string
	kind certainty
}

func (a word) with(text string) word { return word{text, a.kind} }

func texts(words []word) []string {
	out := make([]string, len(words))
	for i, a := range words {
		out[i] = a.text
	}
	return out
}

func join(words []word) string { return strings.Join(texts(words), " ") }

func (w *walker) words(nodes []*syntax.Word) []word {
	var out []word
	for _, node := range nodes {
		out = append(out, w.word(node)...)
	}
	return out
}

// word records the commands inside a word and returns what it expands to.
func (w *walker) word(node *syntax.Word) []word {
	w.substitutions(node)
	if !slices.ContainsFunc(node.Parts, opensBrace) {
		return []word{w.value(node)}
	}
	if typed := w.typed(node); len(typed) > 1024 || w.err != nil {
		return []word{{typed, unknown}}
	}
	split := *node
	syntax.SplitBraces(&split)
	var out []word
	for one, err := range expand.BracesSeq(nil, &split) {
		if err != nil || len(out) == maxBraces {
			return append(out, word{w.typed(node), unknown})
		}
		out = append(out, w.value(one))
	}
	return out
}

func opensBrace(part syntax.WordPart) bool {
	lit, ok := part.(*syntax.Lit)
	return ok && strings.Contains(lit.Value, "{")
}

func (w *walker) value(node *syntax.Word) word {
	value := w.parts(node.Parts, false)
	if !w.afford(value) || len(node.Parts) == 0 {
		return value
	}
	// To bash "**" is "*". Here it is kept for programs that search a tree.
	for value.kind == glob && strings.Contains(value.text, "**") {
		value.text = strings.ReplaceAll(value.text, "**", "*")
	}
	if lit, ok := node.Parts[0].(*syntax.Lit); !ok || !strings.HasPrefix(lit.Value, "~") {
		return value
	}
	home, known := w.vars["HOME"]
	if rest := value.text[1:]; known && (rest == "" || rest[0] == '/') {
		return value.with(home.text + rest)
	}
	return word{value.text, unknown}
}

func (w *walker) parts(parts []syntax.WordPart, quoted bool) word {
	var text strings.Builder
	kind := literal
	for _, part := range parts {
		if text.Len() > maxWork {
			break // afford fails next
		}
		piece := w.part(part, quoted)
		text.WriteString(piece.text)
		kind = max(kind, piece.kind)
	}
	return word{text.String(), kind}
}

func (w *walker) part(part syntax.WordPart, quoted bool) word {
	switch part := part.(type) {
	case *syntax.Lit:
		return unescape(part.Value, quoted)
	case *syntax.SglQuoted:
		if !part.Dollar {
			return word{text: part.Value}
		}
		if text, err := strconv.Unquote(`"` + part.Value + `"`); err == nil && !strings.Contains(text, "\x00") {
			return word{text: text}
		}
	case *syntax.DblQuoted:
		return w.parts(part.Parts, true)
	case *syntax.ProcSubst:
		return word{text: "/dev/fd/63"}
	case *syntax.ParamExp, *syntax.CmdSubst:
		name := strings.Trim(w.typed(part), "${}")
		if name == "(pwd)" {
			name = "PWD"
		}
		value, known := w.vars[name]
		if name == "PWD" {
			value, known = word{text: w.dirs[0]}, known && len(w.dirs) == 1
		}
		if known && (quoted || value.kind == glob || value.text != "" && !strings.ContainsAny(value.text, " \t\n*?[")) {
			return value
		}
	}
	return word{w.typed(part), unknown}
}

// unescape removes the backslashes that bash would, and notices wildcards.
func unescape(raw string, quoted bool) word {
	var text strings.Builder
	kind := literal
	for i := 0; i < len(raw); i++ {
		c := raw[i]
		if c == '\\' && i+1 < len(raw) && (!quoted || strings.IndexByte("$`\"\\", raw[i+1]) >= 0) {
			i++
			c = raw[i]
		} else if !quoted && (c == '*' || c == '?' || c == '[' && raw != "[") {
			kind = glob
		}
		text.WriteByte(c)
	}
	return word{text.String(), kind}
}

// maxPath is the longest word that can be a path.
const maxPath = 4096

// files gives what a word names, from each folder that the command may run in.
func (w *walker) files(a word, use Use, dirs []string) []File {
	if device(a.text) {
		return nil
	}
	if len(a.text) > maxPath {
		// No kernel opens it, but a shell may yet expand it to a shorter path.
		a = word{"…", unknown}
	}
	if filepath.IsAbs(a.text) {
		dirs = []string{"/"}
	}
	var files []File
	for _, dir := range dirs {
		if !w.afford(word{text: dir + a.text}) {
			break
		}
		files = append(files, File{
			Word: a.text, Named: filepath.Join(dir, a.text), Path: w.resolve(dir, a.text),
			Use: use, Glob: a.kind == glob || a.kind == linkless, FollowsLinks: a.kind == glob, Unknown: a.kind == unknown,
		})
	}
	return files
}

// resolve follows links before each "..", as the kernel does.
func (w *walker) resolve(dir, name string) string {
	for part := range strings.SplitSeq(name, "/") {
		if part == ".." {
			dir = w.place.Resolve(dir)
		}
		dir = filepath.Join(dir, part)
	}
	return w.place.Resolve(dir)
}

func device(name string) bool {
	if number, ok := strings.CutPrefix(name, "/dev/fd/"); ok {
		return strings.Trim(number, "0123456789") == ""
	}
	return among(name, "/dev/null /dev/stdin /dev/stdout /dev/stderr")
}

// among reports whether a list of words, separated by spaces, has this one.
func among(name, list string) bool {
	for item := range strings.FieldsSeq(list) {
		if item == name {
			return true
		}
	}
	return false
}
