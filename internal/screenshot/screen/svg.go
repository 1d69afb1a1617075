package screen

import (
	"fmt"
	"html"
	"image/color"
	"strings"

	uv "github.com/charmbracelet/ultraviolet"
)

// Sizes in pixels. Every run of text is stretched to its cells, so the picture
// lines up in whichever monospaced font the viewer has.
const cellWidth, cellHeight, fontSize, baseline, margin = 9, 20, 15, 15, 14

// run is neighbouring cells of one style.
type run struct {
	x, y, cells int
	text        string
	style       uv.Style
}

// SVG is a picture of the screen.
func (s *Screen) SVG() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	width, height := s.emulator.Width()*cellWidth+2*margin, s.emulator.Height()*cellHeight+2*margin
	var backs, fronts strings.Builder
	for y := range s.emulator.Height() {
		for _, r := range s.runs(y) {
			s.paint(&backs, &fronts, r)
		}
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" `+
		`font-family="ui-monospace,Menlo,'DejaVu Sans Mono',Consolas,monospace" font-size="%d">
<style>text{white-space:pre}</style>
<rect width="%[1]d" height="%[2]d" rx="10" fill="%[4]s"/>
<g transform="translate(%[5]d %[5]d)">
<g shape-rendering="crispEdges">
%[6]s</g>
%[7]s</g>
</svg>
`, width, height, fontSize, hex(s.scheme.Background), margin, backs.String(), fronts.String())
}

// runs keeps each character outside ASCII apart, as its font may be another.
func (s *Screen) runs(y int) []run {
	var runs []run
	for x := range s.emulator.Width() {
		cell := s.emulator.CellAt(x, y)
		if cell == nil || cell.Width == 0 {
			continue
		}
		if n := len(runs) - 1; n >= 0 && runs[n].style.Equal(&cell.Style) && joins(runs[n].text, cell.Content) {
			runs[n].text += cell.Content
			runs[n].cells += cell.Width
		} else {
			runs = append(runs, run{x, y, cell.Width, cell.Content, cell.Style})
		}
	}
	return runs
}

func joins(text, next string) bool {
	return len(next) == 1 && text[0] < 0x80 || next == "─" && strings.HasPrefix(text, next)
}

func (s *Screen) paint(backs, fronts *strings.Builder, r run) {
	var ink, paper color.Color = s.scheme.Text, s.scheme.Background
	if r.style.Fg != nil {
		ink = r.style.Fg
	}
	if r.style.Bg != nil {
		paper = r.style.Bg
	}
	if r.style.Attrs&uv.AttrReverse != 0 {
		ink, paper = paper, ink
	}
	x, y, width := r.x*cellWidth, r.y*cellHeight, r.cells*cellWidth
	if hex(paper) != hex(s.scheme.Background) {
		fmt.Fprintf(backs, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/>`+"\n", x, y, width, cellHeight, hex(paper))
	}
	word := strings.Trim(r.text, " ")
	if path := stroke(r); path != "" {
		fmt.Fprintf(fronts, `<path transform="translate(%d %d)" d="%s" fill="none" stroke="%s"%s/>`+"\n", x, y, path, hex(ink), attributes(r.style))
	} else if word != "" {
		indent, spaces := strings.Index(r.text, word), len(r.text)-len(word)
		fmt.Fprintf(fronts, `<text x="%d" y="%d" textLength="%d" fill="%s"%s>%s</text>`+"\n",
			x+indent*cellWidth, y+baseline, width-spaces*cellWidth, hex(ink), attributes(r.style), html.EscapeString(word))
	}
}

// stroke draws borders as lines, since fonts leave gaps between them.
func stroke(r run) string {
	if strings.HasPrefix(r.text, "─") {
		return fmt.Sprintf("M0 10.5h%d", r.cells*cellWidth)
	}
	return map[string]string{
		"│": "M4.5 0v20", "┬": "M0 10.5h9M4.5 10.5V20", "┴": "M0 10.5h9M4.5 0v10.5", "┼": "M0 10.5h9M4.5 0v20",
		"╭": "M4.5 20v-5q0-4.5 4.5-4.5", "╮": "M4.5 20v-5q0-4.5-4.5-4.5", "╰": "M4.5 0v6q0 4.5 4.5 4.5", "╯": "M4.5 0v6q0 4.5-4.5 4.5",
	}[r.text]
}

func attributes(style uv.Style) string {
	var all string
	if style.Attrs&uv.AttrBold != 0 {
		all += ` font-weight="bold"`
	}
	if style.Attrs&uv.AttrItalic != 0 {
		all += ` font-style="italic"`
	}
	if style.Attrs&uv.AttrFaint != 0 {
		all += ` opacity=".6"`
	}
	if style.Underline != uv.UnderlineNone {
		all += ` text-decoration="underline"`
	}
	return all
}

func hex(c color.Color) string {
	r, g, b, _ := c.RGBA()
	return fmt.Sprintf("#%02x%02x%02x", r>>8, g>>8, b>>8)
}
