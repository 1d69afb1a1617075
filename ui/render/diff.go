package render

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"pincer/agent/event"
)

// side is the old or the new text of a hunk, coloured a part at a time.
type side struct {
	file  string
	first int
	lines []string
	spans map[int][][]span
}

func (s *side) add(text string) int {
	s.lines = append(s.lines, text)
	return len(s.lines) - 1
}

func (s *side) coloured(line int) []span {
	start := line - line%partLines
	if s.spans[start] == nil {
		text := slices.Clone(s.lines[start:min(start+partLines, len(s.lines))])
		for i := range text {
			text[i] = strings.ReplaceAll(Clean(text[i]), "\n", "␊")
		}
		s.spans[start] = highlight(s.file, text)
	}
	return s.spans[start][line-start]
}

const absent = -1

// diffLine points into the two sides. A changed line that has both is one of
// a pair: a removed line and the added line that takes its place.
type diffLine struct {
	sign     byte
	old, new int
}

type hunk struct {
	old, new side
	lines    []diffLine
	digits   int
	// pairWidth is the width at which two columns read better than one.
	pairWidth int
}

// Two columns need this much room, and at the larger width may wrap.
const narrowestPair, widestPair = 100, 180

func parseHunk(file string, source event.Hunk) *hunk {
	h := &hunk{
		old: side{file: file, first: source.OldLine, spans: map[int][][]span{}},
		new: side{file: file, first: source.NewLine, spans: map[int][][]span{}},
	}
	var unpaired []int
	for _, text := range source.Lines {
		line := diffLine{' ', absent, absent}
		if text != "" {
			line.sign, text = text[0], text[1:]
		}
		switch line.sign {
		case '-':
			line.old, unpaired = h.old.add(text), append(unpaired, len(h.lines))
		case '+':
			line.new = h.new.add(text)
			if len(unpaired) > 0 {
				mate := &h.lines[unpaired[0]]
				mate.new, line.old, unpaired = line.new, mate.old, unpaired[1:]
			}
		default:
			line, unpaired = diffLine{' ', h.old.add(text), h.new.add(text)}, nil
		}
		h.lines = append(h.lines, line)
	}
	return h
}

// Hunks draws each hunk of a diff block, all laid out alike.
func Hunks(block event.Block) []Doc {
	longest, last := 0, 0
	for _, h := range block.Hunks {
		last = max(last, max(h.OldLine, h.NewLine)+len(h.Lines))
		for _, line := range h.Lines {
			longest = max(longest, len(line)+3*strings.Count(line, "\t"))
		}
	}
	digits := len(strconv.Itoa(last))
	added, removed := Changes(block)
	docs := make([]Doc, len(block.Hunks))
	for i, source := range block.Hunks {
		h := parseHunk(block.Title, source)
		h.digits = digits
		if added > 0 && removed > 0 {
			h.pairWidth = min(max(2*(longest+digits+4), narrowestPair), widestPair)
		}
		for start := 0; start < len(h.lines); start += partLines {
			end := min(start+partLines, len(h.lines))
			docs[i] = append(docs[i], NewPart(strings.Join(source.Lines[start:end], "\n"), func(l Look) []string {
				return h.draw(l, h.lines[start:end])
			}))
		}
	}
	return docs
}

func (h *hunk) draw(l Look, lines []diffLine) []string {
	var out []string
	for _, line := range lines {
		switch {
		case h.pairWidth == 0 || l.Width < h.pairWidth:
			out = append(out, h.cell(l, line, line.sign == '-')...)
		case line.sign != '+' || line.old == absent:
			out = append(out, h.pair(l, line)...)
		}
	}
	return out
}

func (h *hunk) pair(l Look, line diffLine) []string {
	half := Look{l.Theme, (l.Width - 1) / 2}
	left, right := h.cell(half, line, true), h.cell(half, line, false)
	out := make([]string, max(len(left), len(right)))
	for i := range out {
		out[i] = Spaces(half.Width + 1)
		if i < len(left) {
			out[i] = left[i] + " "
		}
		if i < len(right) {
			out[i] += right[i]
		}
	}
	return out
}

// cell draws the old or the new side of a line.
func (h *hunk) cell(l Look, line diffLine, old bool) []string {
	own, at, other, mate, style, sign := &h.new, line.new, &h.old, line.old, l.added, " + "
	if old {
		own, at, other, mate, style, sign = &h.old, line.old, &h.new, line.new, l.removed, " - "
	}
	if at == absent {
		return nil
	}
	var marks []extent
	if line.sign == ' ' {
		style, sign = change{sign: l.Dim}, "   "
	} else if mate != absent {
		marks = changedWords(Clean(own.lines[at]), Clean(other.lines[mate]))
	}
	gutter := style.sign.Paint(fmt.Sprintf("%*d%s", h.digits, own.first+at, sign))
	// Without backgrounds, colour has to say which side a line is on.
	syntax := l.Shade != "" || line.sign == ' '
	text := l.paintMarked(own.coloured(at), marks, style.word, syntax)
	lines := Hang(gutter, l.Narrower(h.digits+len(sign)).fold(text))
	for i := range lines {
		lines[i] = style.line.Behind(l.Fit(lines[i]))
	}
	return lines
}

// Changes counts the lines that the diffs among blocks add and remove.
func Changes(blocks ...event.Block) (added, removed int) {
	for _, block := range blocks {
		for _, h := range block.Hunks {
			for _, line := range h.Lines {
				if strings.HasPrefix(line, "+") {
					added++
				} else if strings.HasPrefix(line, "-") {
					removed++
				}
			}
		}
	}
	return added, removed
}

// Tally paints counts of changed lines, as in "+3 −1".
func (t *Theme) Tally(added, removed int) string {
	if added+removed == 0 {
		return ""
	}
	return t.Good.Paint("+"+strconv.Itoa(added)) + " " + t.Bad.Paint("−"+strconv.Itoa(removed))
}

// Diff is a diff block's hunks without its title.
func Diff(block event.Block) Doc {
	var doc Doc
	for i, h := range Hunks(block) {
		if i > 0 {
			doc = append(doc, Prose(Dim, "⋯")...)
		}
		doc = append(doc, h...)
	}
	return doc
}
