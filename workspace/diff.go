package workspace

import (
	"bytes"
	"fmt"
	"strings"

	"pincer/agent/event"
	"pincer/workspace/text"
)

const (
	maxDiffLines = 10_000
	maxDiffBytes = 1 << 20
	// maxDiffWidth is how much of one line is shown, around its first change.
	maxDiffWidth = 2000
)

// Diff shows how a file changes. A nil side means that the file does not
// exist. The block's remark says what the hunks do not show.
func Diff(path string, before, after []byte) event.Block {
	block := event.Block{Kind: event.DiffBlock, Title: path}
	var remarks []string
	switch {
	case before == nil && after != nil:
		remarks = append(remarks, "new file")
	case after == nil && before != nil:
		remarks = append(remarks, "deleted")
	}
	if text.Binary(before) || text.Binary(after) {
		block.Text = strings.Join(append(remarks, "binary"), ", ")
		return block
	}
	from, oldEncoding := text.Decode(before)
	to, newEncoding := text.Decode(after)
	if len(before) > 0 && len(after) > 0 {
		remarks = append(remarks, unseenChanges(from, to, oldEncoding != newEncoding)...)
	}
	view := diffView{from: from, to: to}
	for _, hunk := range text.Compare(from, to) {
		view.hunk(hunk)
	}
	if view.omitted > 0 {
		remarks = append(remarks, fmt.Sprintf("%d more changed lines not shown", view.omitted))
	}
	if view.clipped {
		remarks = append(remarks, "long lines cut")
	}
	block.Hunks, block.Text = view.hunks, strings.Join(remarks, ", ")
	return block
}

func unseenChanges(from, to []byte, recoded bool) []string {
	var remarks []string
	if recoded {
		remarks = append(remarks, "byte order mark changed")
	}
	if text.LineEnd(from) != text.LineEnd(to) {
		remarks = append(remarks, "line ends changed")
	}
	switch had, has := bytes.HasSuffix(from, []byte("\n")), bytes.HasSuffix(to, []byte("\n")); {
	case had && !has:
		remarks = append(remarks, "final newline removed")
	case has && !had:
		remarks = append(remarks, "final newline added")
	}
	return remarks
}

// diffView draws hunks until its budget is spent, then only counts.
type diffView struct {
	from, to              []byte
	hunks                 []event.Hunk
	lines, bytes, omitted int
	clipped               bool
}

func (v *diffView) hunk(hunk text.Hunk) {
	first, last := hunk[0], hunk[len(hunk)-1]
	at := text.LinesBack(v.from, first.Start, text.Context)
	lead := bytes.Count(v.from[at:first.Start], []byte("\n"))
	var lines []string
	for _, change := range hunk {
		removed, added := v.from[change.Start:change.End], v.to[change.NewStart:change.NewEnd]
		focus := text.CommonPrefix(removed, added)
		lines = v.draw(lines, " ", v.from[at:change.Start], 0)
		lines = v.draw(lines, "-", removed, focus)
		lines = v.draw(lines, "+", added, focus)
		at = change.End
	}
	lines = v.draw(lines, " ", v.from[at:text.LinesOn(v.from, last.End, text.Context)], 0)
	if len(lines) > 0 {
		v.hunks = append(v.hunks, event.Hunk{OldLine: first.Line - lead, NewLine: first.NewLine - lead, Lines: lines})
	}
}

func (v *diffView) draw(lines []string, sign string, body []byte, focus int) []string {
	for line := range bytes.Lines(body) {
		if v.lines >= maxDiffLines || v.bytes >= maxDiffBytes {
			if sign != " " {
				v.omitted++
			}
			continue
		}
		v.clipped = v.clipped || sign != " " && len(line) > maxDiffWidth
		shown := text.Excerpt(text.TrimEnd(line), focus, maxDiffWidth)
		lines = append(lines, sign+shown)
		v.lines, v.bytes, focus = v.lines+1, v.bytes+len(shown), 0
	}
	return lines
}
