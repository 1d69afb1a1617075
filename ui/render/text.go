package render

import (
	"strings"
	"unicode/utf8"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"pincer/agent/event"
)

// Look is all that drawing depends on, and so the key of every cache.
type Look struct {
	*Theme
	Width int
}

// Narrower leaves room for a margin.
func (l Look) Narrower(cells int) Look {
	l.Width = max(l.Width-cells, 1)
	return l
}

// Fit cuts or pads a line to the exact width.
func (l Look) Fit(line string) string {
	width := l.cells.StringWidth(line)
	if width > l.Width {
		line = l.cells.Truncate(line, l.Width, "…")
		width = l.cells.StringWidth(line)
	}
	return line + Spaces(l.Width-width)
}

// Spread puts left and right at the two ends of a line, cutting left if need be.
func (l Look) Spread(left, right string) string {
	if right == "" {
		return l.Fit(left)
	}
	return l.Narrower(l.cells.StringWidth(right)+1).Fit(left) + " " + right
}

// Cells is the width of painted text.
func (t *Theme) Cells(text string) int { return t.cells.StringWidth(text) }

// Spaces is n spaces, or none if n is negative.
func Spaces(n int) string { return strings.Repeat(" ", max(n, 0)) }

// Clean makes untrusted text safe to draw and to measure.
func Clean(text string) string {
	return strings.ReplaceAll(event.Visible(text), "\t", "    ")
}

// Line cleans text and keeps it to one line no longer than any screen.
func Line(text string) string {
	return strings.ReplaceAll(Clean(prefix(text, 1024)), "\n", " ↵ ")
}

// prefix is at most size bytes of text, ending on a whole character.
func prefix(text string, size int) string {
	if len(text) <= size {
		return text
	}
	for back := 0; back < utf8.UTFMax-1 && !utf8.RuneStart(text[size]); back++ {
		size--
	}
	return text[:size]
}

func unixLines(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// Wrap cleans prose, breaks it between words and paints it.
func (l Look) Wrap(style Style, text string) []string {
	lines := strings.Split(l.betweenWords(Clean(unixLines(text))), "\n")
	for i, line := range lines {
		lines[i] = style.Paint(line)
	}
	return lines
}

// fold breaks one painted line at the edge, losing no character or style.
func (l Look) fold(line string) []string { return l.broken(line, l.atEdge) }

func (l Look) atEdge(text string) string       { return l.cells.Hardwrap(text, l.Width, true) }
func (l Look) betweenWords(text string) string { return l.atEdge(l.cells.Wrap(text, l.Width, "")) }

// broken carries a painted line's styles across the breaks that wrap makes.
func (l Look) broken(line string, wrap func(string) string) []string {
	if l.cells.StringWidth(line) <= l.Width {
		return []string{line}
	}
	var out strings.Builder
	carry := lipgloss.NewWrapWriter(&out)
	_, _ = carry.Write([]byte(wrap(line)))
	_ = carry.Close()
	return strings.Split(out.String(), "\n")
}

// Hang puts first before the first line and as much space before the others.
func Hang(first string, lines []string) []string {
	rest := Spaces(ansi.StringWidth(first))
	for i := range lines {
		lines[i] = first + lines[i]
		first = rest
	}
	return lines
}

// Tail is the last n lines of a command's output, cleaned.
func Tail(output string, n int) []string {
	var lines []string
	for output = strings.TrimRight(output, "\r\n"); output != "" && len(lines) < n; {
		start := strings.LastIndexByte(output, '\n')
		lines = append([]string{Line(strings.TrimSuffix(output[start+1:], "\r"))}, lines...)
		output = output[:max(start, 0)]
	}
	return lines
}

// A part holds about a screenful, so that drawing one never delays a key.
const (
	partLines = 64
	partBytes = 8 << 10
)

// pieces cuts text into runs of whole lines, and overlong lines into pieces.
func pieces(text string) []string {
	var all []string
	for text != "" {
		head := prefix(text, partBytes)
		end := 0
		for range partLines {
			next := strings.IndexByte(head[end:], '\n')
			if next < 0 {
				if end == 0 || len(head) == len(text) {
					end = len(head)
				}
				break
			}
			end += next + 1
		}
		all = append(all, strings.TrimSuffix(text[:end], "\n"))
		text = text[end:]
	}
	return all
}

// Ink picks a style from whichever theme is in force when a part is drawn.
type Ink func(*Theme) Style

// Plain is the terminal's own text colour.
func Plain(*Theme) Style { return "" }

// Dim is for what matters less.
func Dim(t *Theme) Style { return t.Dim }

// Good is for success.
func Good(t *Theme) Style { return t.Good }

// Warn is for what needs attention.
func Warn(t *Theme) Style { return t.Warn }

// Bad is for failure.
func Bad(t *Theme) Style { return t.Bad }

// Prose is text as it was written, wrapped between words.
func Prose(ink Ink, text string) Doc {
	var doc Doc
	for _, piece := range pieces(text) {
		doc = append(doc, NewPart(piece, func(l Look) []string { return l.Wrap(ink(l.Theme), piece) }))
	}
	return doc
}

// Gap is an empty line.
func Gap() *Part { return NewPart("", func(Look) []string { return []string{""} }) }

// Heading names the section below it.
func Heading(title string) *Part {
	return NewPart(title, func(l Look) []string { return l.Wrap(l.Accent+Bold, title) })
}
