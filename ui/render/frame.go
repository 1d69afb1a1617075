package render

import (
	"image"
	"strings"

	"charm.land/lipgloss/v2"
)

// Frame is drawn lines, with the place of the cursor if it is in them.
type Frame struct {
	Lines  []string
	Cursor *image.Point
}

// Add puts another frame below.
func (f *Frame) Add(below Frame) {
	if below.Cursor != nil {
		f.Cursor = new(below.Cursor.Add(image.Pt(0, len(f.Lines))))
	}
	f.Lines = append(f.Lines, below.Lines...)
}

// Fill pads with blank lines, or cuts, to the exact height.
func (l Look) Fill(lines []string, height int) []string {
	blank := Spaces(l.Width)
	for len(lines) < height {
		lines = append(lines, blank)
	}
	return lines[:max(height, 0)]
}

// Margin puts a space on both sides of lines drawn two cells narrower.
func Margin(lines []string) []string {
	for i, line := range lines {
		lines[i] = " " + line + " "
	}
	return lines
}

// Rule is a horizontal line with a title near its left end and a note near its
// right. The note gives way first.
func (l Look) Rule(line Style, title, note string) string {
	if title != "" {
		title = " " + l.cells.Truncate(title, max(l.Width-4, 0), "…") + " "
	}
	if note != "" {
		note = " " + note + " "
	}
	room := l.Width - 2 - l.Cells(title)
	if l.Cells(note) >= room {
		note = ""
	}
	dash := line.Paint("─")
	return l.Fit(dash + title + line.Paint(strings.Repeat("─", max(room-l.Cells(note), 0))) + note + dash)
}

// Box is a rounded border with words in its top and bottom edges.
type Box struct {
	Border                   Style
	Title, Note, Foot, Aside string
}

// Inside is the look of what a box holds.
func (l Look) Inside() Look { return l.Narrower(4) }

// Around draws the box round lines that are as wide as Inside.
func (b Box) Around(l Look, content Frame) Frame {
	edge, rounded := l.Narrower(2), lipgloss.RoundedBorder()
	top := b.Border.Paint(rounded.TopLeft) + edge.Rule(b.Border, b.Title, b.Note) + b.Border.Paint(rounded.TopRight)
	frame := Frame{Lines: append(make([]string, 0, len(content.Lines)+2), top)}
	left, right := b.Border.Paint(rounded.Left)+" ", " "+b.Border.Paint(rounded.Right)
	for _, line := range content.Lines {
		frame.Lines = append(frame.Lines, left+line+right)
	}
	frame.Lines = append(frame.Lines, b.Border.Paint(rounded.BottomLeft)+edge.Rule(b.Border, b.Foot, b.Aside)+b.Border.Paint(rounded.BottomRight))
	if content.Cursor != nil {
		frame.Cursor = new(content.Cursor.Add(image.Pt(2, 1)))
	}
	return frame
}

// Hints paints keys and what they do, given in turn.
func (t *Theme) Hints(pairs ...string) string {
	var hints []string
	for i := 0; i < len(pairs); i += 2 {
		hints = append(hints, (t.Accent+Bold).Paint(pairs[i])+" "+t.Dim.Paint(pairs[i+1]))
	}
	return strings.Join(hints, "  ")
}

// HintLines is Hints on as many lines as it takes.
func (l Look) HintLines(pairs ...string) []string {
	var lines []string
	for start, end := 0, 2; start < len(pairs); end += 2 {
		if end == len(pairs) || l.Cells(l.Hints(pairs[start:end+2]...)) > l.Width {
			lines, start = append(lines, l.Fit(l.Hints(pairs[start:end]...))), end
		}
	}
	return lines
}
