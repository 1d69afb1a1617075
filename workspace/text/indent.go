package text

import (
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

const tabWidth = 4

// anchor is one line's indentation as the model wrote it and as the file has it.
type anchor struct {
	line  int
	width int
	file  string
}

// indenter translates the model's indentation into the file's.
type indenter struct {
	anchors   []anchor
	modelStep int
	fileStep  string
}

// reindent turns the edit from old to replacement into an edit of actual, which
// differs from old in whitespace alone. Lines that the edit keeps stay as the
// file has them. wholeLine says that actual starts at the start of a line.
func reindent(actual, old, replacement, around string, wholeLine bool) string {
	oldLines, newLines := strings.Split(old, "\n"), strings.Split(replacement, "\n")
	kept := counterparts(oldLines, strings.Split(actual, "\n"))
	in := newIndenter(oldLines, kept, wholeLine)
	in.chooseSteps(old+"\n"+replacement, around)

	var out []string
	at := 0
	for _, d := range append(diffLines(oldLines, newLines), lcs.Diff{Start: len(oldLines), End: len(oldLines)}) {
		for _, lines := range kept[at:d.Start] {
			out = append(out, lines...)
		}
		for i := d.ReplStart; i < d.ReplEnd; i++ {
			indent, content := cutIndent(newLines[i])
			switch {
			case content == "":
				indent = ""
			case i == 0 && len(kept[0]) > 0 && !blank(oldLines[0]) && indent == indentOf(oldLines[0]):
				indent = indentOf(kept[0][0])
			case i > 0 || wholeLine:
				indent = in.translate(indent, min(d.Start+i-d.ReplStart, d.End-1))
			}
			out = append(out, indent+content)
		}
		at = d.End
	}
	return strings.Join(out, "\n")
}

// counterparts gives for each old line the file's lines that stand for it: its
// own last, after any blank ones that old lacks; none for a blank too many.
func counterparts(old, actual []string) [][]string {
	kept := make([][]string, len(old))
	for i, line := range old {
		n := min(1, len(actual))
		if !blank(line) {
			n = slices.IndexFunc(actual, func(s string) bool { return !blank(s) }) + 1
		} else if n > 0 && !blank(actual[0]) {
			n = 0
		}
		kept[i], actual = actual[:n], actual[n:]
	}
	return kept
}

func newIndenter(old []string, kept [][]string, wholeLine bool) *indenter {
	in := new(indenter)
	for i, line := range old {
		if !blank(line) && len(kept[i]) > 0 && (i > 0 || wholeLine) {
			in.anchors = append(in.anchors, anchor{i, width(indentOf(line)), indentOf(kept[i][len(kept[i])-1])})
		}
	}
	// A quote that starts at a line's first word says nothing about its indentation.
	if len(in.anchors) > 1 && in.anchors[0].line == 0 && in.anchors[0].width == 0 &&
		!slices.ContainsFunc(in.anchors[1:], func(a anchor) bool { return a.width != width(a.file) }) {
		in.anchors = in.anchors[1:]
	}
	return in
}

// chooseSteps works out what one level is to the model and in the file.
func (in *indenter) chooseSteps(model, file string) {
	in.modelStep, in.fileStep = width(stepOf(model, "    ")), stepOf(file, stepOf(model, "    "))
	if len(in.anchors) == 0 {
		in.anchors = []anchor{{}}
	}
	first := in.anchors[0]
	for _, a := range in.anchors {
		if strings.HasPrefix(a.file, "\t") {
			in.fileStep = "\t"
		}
	}
	if in.fileStep == "\t" || strings.Contains(model, "\n\t") {
		return
	}
	// With spaces on both sides, a block that is only shifted keeps its inner spacing.
	shift := width(first.file) - first.width
	shifted := !slices.ContainsFunc(in.anchors, func(a anchor) bool { return width(a.file)-a.width != shift })
	nested := slices.ContainsFunc(in.anchors, func(a anchor) bool { return a.width != first.width })
	if shifted && (nested || shift == 0) {
		in.modelStep, in.fileStep = 1, " "
	}
}

// translate indents a new line that lies near the old line numbered near. It
// starts from the deepest anchor that is no deeper, and adds the levels between.
func (in *indenter) translate(indent string, near int) string {
	want := width(indent)
	distance := func(a anchor) int {
		const perColumn, deeper = 1 << 20, 1 << 40
		d := max(a.line-near, near-a.line)
		if a.width > want {
			return d + (a.width-want)*perColumn + deeper
		}
		return d + (want-a.width)*perColumn
	}
	from := slices.MinFunc(in.anchors, func(a, b anchor) int { return distance(a) - distance(b) })
	extra := want - from.width
	if extra < 0 {
		levels := (-extra + in.modelStep - 1) / in.modelStep
		return from.file[:max(0, len(from.file)-levels*len(in.fileStep))]
	}
	return from.file + strings.Repeat(in.fileStep, extra/in.modelStep) + strings.Repeat(" ", extra%in.modelStep)
}

// stepOf returns what a text most often adds to indent a line further.
func stepOf(body, fallback string) string {
	votes := map[string]int{}
	best, above := fallback, ""
	for line := range strings.Lines(body) {
		if blank(line) {
			continue
		}
		indent := indentOf(line)
		step, deeper := strings.CutPrefix(indent, above)
		if strings.HasPrefix(step, "\t") {
			step = "\t"
		}
		if deeper && (step == "\t" || len(step) > 1) {
			if votes[step]++; votes[step] > votes[best] || votes[step] == votes[best] && len(step) < len(best) {
				best = step
			}
		}
		above = indent
	}
	return best
}

func cutIndent(line string) (indent, content string) {
	content = strings.TrimLeft(line, blanks)
	return line[:len(line)-len(content)], content
}

func indentOf(line string) string {
	indent, _ := cutIndent(line)
	return indent
}

func width(indent string) int { return len(indent) + (tabWidth-1)*strings.Count(indent, "\t") }
