// Package render turns text, Markdown, code and diffs into terminal lines.
// Everything is drawn in small parts, and only when it comes into view.
package render

import (
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/yuin/goldmark/renderer"
)

// Style is the escape sequence that starts a style. Unlike a lipgloss.Style it
// costs nothing to apply, which matters when a frame paints hundreds of spans.
type Style string

// Styles that need no colour.
const (
	Bold    Style = "\x1b[1m"
	Italic  Style = "\x1b[3m"
	Reverse Style = "\x1b[7m"
	faint   Style = "\x1b[2m"
	under   Style = "\x1b[4m"
	reset         = ansi.ResetStyle
)

// Paint styles one line of text.
func (s Style) Paint(text string) string {
	if s == "" || text == "" {
		return text
	}
	return string(s) + text + reset
}

// Behind styles a line that is already painted, as a background does.
func (s Style) Behind(line string) string {
	return s.Paint(strings.ReplaceAll(line, reset, reset+string(s)))
}

// Theme is how one terminal is drawn on.
type Theme struct {
	Accent, Dim, Border, Good, Bad, Warn Style
	// Shade is a quiet background; it is empty where the terminal's is unknown.
	Shade Style

	selected       Style
	added, removed change
	syntax         [classes]Style
	colours        palette
	// cells measures text as the terminal does, so that columns line up.
	cells ansi.Method
	// unwrapped is Glamour in these colours, made when it is first needed.
	unwrapped renderer.Renderer
}

// change is how one side of a diff is drawn.
type change struct{ sign, line, word Style }

// Background is what is known of the terminal's background.
type Background int

// Unknown also serves terminals with few colours or none.
const (
	Unknown Background = iota
	Dark
	Light
)

type palette struct {
	accent, dim, border, good, bad, warn, keyword, text, number, name string
	shade, selected, added, addedWord, removed, removedWord           string
}

func (b Background) palette() palette {
	switch b {
	case Dark:
		return palette{
			accent: "#7fb4f5", dim: "#8a919e", border: "#474d59", good: "#8fcb8a", bad: "#f08a8a", warn: "#e8c07a",
			keyword: "#c5a3f0", text: "#a8cf9a", number: "#eeae80", name: "#82cfd6",
			shade: "#272b33", selected: "#323d52", added: "#1c3524", addedWord: "#2a5a38", removed: "#402226", removedWord: "#70323a",
		}
	case Light:
		return palette{
			accent: "#1a62c5", dim: "#69707c", border: "#c2c7d0", good: "#1c7a37", bad: "#c22a35", warn: "#96600a",
			keyword: "#7d3fc7", text: "#25702e", number: "#a84d0c", name: "#0b7080",
			shade: "#f0f2f5", selected: "#dbe7fa", added: "#e2f7e6", addedWord: "#aee9bb", removed: "#fde9e9", removedWord: "#f9bfc0",
		}
	default:
		return palette{accent: "6", good: "2", bad: "1", warn: "3", keyword: "5", text: "2", number: "3", name: "6"}
	}
}

// NewTheme suits a terminal with that background and way of measuring text.
func NewTheme(background Background, cells ansi.Method) *Theme {
	p := background.palette()
	t := &Theme{
		Accent: ink(p.accent), Dim: ink(p.dim), Border: ink(p.border),
		Good: ink(p.good), Bad: ink(p.bad), Warn: ink(p.warn),
		Shade: paper(p.shade), selected: paper(p.selected),
		added:   change{ink(p.good), paper(p.added), paper(p.addedWord)},
		removed: change{ink(p.bad), paper(p.removed), paper(p.removedWord)},
		colours: p, cells: cells,
	}
	if background == Unknown {
		t.Dim, t.Border = faint, faint
		t.added.line, t.added.word = t.Good, t.Good+Bold+under
		t.removed.line, t.removed.word = t.Bad, t.Bad+Bold+under
	}
	t.syntax = [classes]Style{
		keyword: ink(p.keyword), literal: ink(p.text), number: ink(p.number), name: ink(p.name),
		comment: t.Dim, inserted: t.Good, deleted: t.Bad,
	}
	return t
}

// Select marks a whole line as the chosen one.
func (t *Theme) Select(line string) string {
	if t.selected == "" {
		return Reverse.Paint(ansi.Strip(line))
	}
	return t.selected.Behind(line)
}

func ink(colour string) Style {
	if colour == "" {
		return ""
	}
	return Style(ansi.Style{}.ForegroundColor(lipgloss.Color(colour)).String())
}

func paper(colour string) Style {
	if colour == "" {
		return ""
	}
	return Style(ansi.Style{}.BackgroundColor(lipgloss.Color(colour)).String())
}
