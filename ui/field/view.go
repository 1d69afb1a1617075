package field

import (
	"image"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"pincer/ui/render"
)

// row is the bytes of the text on one line of the screen.
type row struct{ start, end int }

func (f *Field) shown(text string) string {
	if f.Secret {
		return strings.Repeat("•", utf8.RuneCountInString(text))
	}
	return render.Clean(text)
}

func (f *Field) cells(text string) int {
	if len(text) == 1 && text[0] != '\t' {
		return 1
	}
	return ansi.StringWidth(f.shown(text))
}

// rows wraps the text between words, and finds the row of the cursor.
func (f *Field) rows() (rows []row, current int) {
	start, space, used := 0, 0, 0
	for at := 0; at < len(f.text); {
		next := character(f.text[at:])
		size := f.cells(next)
		switch {
		case strings.HasSuffix(next, "\n"):
			rows, start, used = append(rows, row{start, at}), at+len(next), 0
		case used+size > f.width && at > start:
			if space > start {
				at = space
			}
			rows, start, used = append(rows, row{start, at}), at, 0
			continue
		default:
			used += size
		}
		if at += len(next); next == " " {
			space = at
		}
	}
	rows = append(rows, row{start, len(f.text)})
	for current+1 < len(rows) && rows[current+1].start <= f.cursor {
		current++
	}
	return rows, current
}

// Move goes up or down a row of the screen, and reports whether there was one.
func (f *Field) Move(direction int) bool {
	rows, current := f.rows()
	if current+direction < 0 || current+direction >= len(rows) {
		return false
	}
	column := f.cells(f.text[rows[current].start:f.cursor])
	target := rows[current+direction]
	wrapped := target.end < len(f.text) && f.text[target.end] != '\n'
	for f.cursor = target.start; f.cursor < target.end; {
		next := character(f.text[f.cursor:])
		if column -= f.cells(next); column < 0 || wrapped && f.cursor+len(next) == target.end {
			break
		}
		f.cursor += len(next)
	}
	return true
}

// View draws at most height rows after a painted prompt. An empty field shows
// the hint.
func (f *Field) View(look render.Look, height int, prompt, hint string) render.Frame {
	margin := look.Cells(prompt)
	f.width, height = max(look.Width-margin-1, 1), max(height, 1)
	rows, current := f.rows()
	f.top = max(min(f.top, current, len(rows)-height), current-height+1, 0)
	var lines []string
	for _, r := range rows[f.top:min(f.top+height, len(rows))] {
		lines = append(lines, f.shown(f.text[r.start:r.end]))
	}
	if f.text == "" {
		lines[0] = look.Dim.Paint(hint)
	}
	for i, line := range render.Hang(prompt, lines) {
		lines[i] = look.Fit(line)
	}
	column := look.Cells(f.shown(f.text[rows[current].start:f.cursor]))
	return render.Frame{Lines: lines, Cursor: &image.Point{X: margin + column, Y: current - f.top}}
}
