package render

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Part is a few lines that are drawn when first seen and then remembered.
type Part struct {
	text  string
	draw  func(Look) []string
	look  Look
	lines []string
}

// NewPart wraps a drawing function. Text is what a search of the part reads.
func NewPart(text string, draw func(Look) []string) *Part {
	return &Part{text: text, draw: draw}
}

// Lines are exactly as wide as the look. The caller must not change them.
func (p *Part) Lines(look Look) []string {
	if p.look != look {
		p.look, p.lines = look, p.draw(look)
		for i, line := range p.lines {
			p.lines[i] = look.Fit(line)
		}
	}
	return p.lines
}

// Changed makes the part draw itself afresh.
func (p *Part) Changed() { p.look = Look{} }

// Doc is parts, one below the other.
type Doc []*Part

// Head is the first n lines, and whether more follow.
func (d Doc) Head(look Look, n int) (lines []string, more bool) {
	for _, part := range d {
		if lines = append(lines, part.Lines(look)...); len(lines) > n {
			return lines[:max(n, 0)], true
		}
	}
	return lines, false
}

// place is a line of a part. Holding a place, not a line number, means that
// nothing above the view has to be drawn and that new text does not move it.
type place struct{ part, line int }

func (p place) before(q place) bool { return p.part < q.part || p.part == q.part && p.line < q.line }

// Viewport is a scrolling window on a Doc.
type Viewport struct {
	Doc Doc
	// Sticky makes the window follow new text whenever it is at the end.
	Sticky bool

	top    place
	held   bool
	look   Look
	height int
	owners []int
	more   bool
}

// View is at most height lines.
func (v *Viewport) View(look Look, height int) []string {
	v.look, v.height = look, height
	if v.Following() {
		v.top = v.end()
	}
	lines := v.collect()
	if !v.more {
		v.top, v.held = v.end(), false
		lines = v.collect()
	}
	return lines
}

func (v *Viewport) collect() []string {
	lines := make([]string, 0, max(v.height, 0))
	v.owners, v.more = v.owners[:0], false
	for at := v.top; at.part < len(v.Doc); at = (place{part: at.part + 1}) {
		all := v.Doc[at.part].Lines(v.look)
		for _, line := range all[min(at.line, len(all)):] {
			if v.more = len(lines) >= v.height; v.more {
				return lines
			}
			lines, v.owners = append(lines, line), append(v.owners, at.part)
		}
	}
	return lines
}

func (v *Viewport) end() place { return v.move(place{part: len(v.Doc)}, -v.height) }

func (v *Viewport) move(from place, lines int) place {
	if v.look.Theme == nil {
		return from
	}
	at := place{min(from.part, len(v.Doc)), from.line + lines}
	for at.line < 0 && at.part > 0 {
		at.part--
		at.line += len(v.Doc[at.part].Lines(v.look))
	}
	for at.part < len(v.Doc) && at.line >= len(v.Doc[at.part].Lines(v.look)) {
		at.line -= len(v.Doc[at.part].Lines(v.look))
		at.part++
	}
	return place{at.part, max(at.line, 0)}
}

// Following reports whether the window moves along with new text.
func (v *Viewport) Following() bool { return v.Sticky && !v.held }

// More reports whether the last view left out lines below it.
func (v *Viewport) More() bool { return v.more }

// Owner is the index of the part on row y of the last view, or -1.
func (v *Viewport) Owner(y int) int {
	if y < 0 || y >= len(v.owners) {
		return -1
	}
	return v.owners[y]
}

// Scroll moves down by lines, or up if that is negative.
func (v *Viewport) Scroll(lines int) { v.top, v.held = v.move(v.top, lines), true }

// Page scrolls by screens, keeping a line for context.
func (v *Viewport) Page(screens int) { v.Scroll(screens * max(v.height-1, 1)) }

// Jump puts a part at the top.
func (v *Viewport) Jump(part int) { v.top, v.held = place{part: part}, true }

// End goes to the last line.
func (v *Viewport) End() { v.top, v.held = place{part: len(v.Doc)}, false }

// Reveal scrolls as little as it takes to show a part.
func (v *Viewport) Reveal(part int) {
	if lowest := v.move(place{part: part + 1}, -v.height); v.top.before(lowest) {
		v.top = lowest
	}
	if start := (place{part: part}); start.before(v.top) {
		v.top = start
	}
	v.held = true
}

// Finder steps through the lines of a viewport that hold Text, in any case.
type Finder struct {
	Text string
	next place
}

// Next scrolls to the next match, wrapping round, and reports if there is one.
func (f *Finder) Next(v *Viewport) bool {
	if len(v.Doc) == 0 || v.look.Theme == nil {
		return false
	}
	for step := range len(v.Doc) + 1 {
		part := (f.next.part + step) % len(v.Doc)
		if !Contains(v.Doc[part].text, f.Text) {
			continue
		}
		found := -1
		for i, line := range v.Doc[part].Lines(v.look) {
			if (step > 0 || i >= f.next.line) && Contains(ansi.Strip(line), f.Text) {
				found = i
				break
			}
		}
		if found < 0 && step == 0 && f.next.line > 0 {
			continue
		}
		// With no line found, the match is one that wrapping has split.
		at := place{part, max(found, 0)}
		v.top, v.held = v.move(at, -v.height/3), true
		f.next = place{part, at.line + 1}
		return true
	}
	return false
}

// Mark highlights those of the lines that match.
func (f *Finder) Mark(theme *Theme, lines []string) {
	for i, line := range lines {
		if f.Text != "" && Contains(ansi.Strip(line), f.Text) {
			lines[i] = theme.Select(ansi.Strip(line))
		}
	}
}

// Contains ignores letter case.
func Contains(text, part string) bool {
	return strings.Contains(strings.ToLower(text), strings.ToLower(part))
}
