package render

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"pincer/agent/event"
)

// Blocks draws display blocks with a gap between them.
func Blocks(blocks []event.Block) Doc {
	var doc Doc
	for i, block := range blocks {
		if i > 0 {
			doc = append(doc, Gap())
		}
		doc = append(append(doc, title(block)...), body(block)...)
	}
	return doc
}

func title(block event.Block) Doc {
	switch {
	case block.Kind == event.DiffBlock:
		return Doc{NewPart(block.Title, func(l Look) []string {
			return l.fold(strings.TrimSpace(Bold.Paint(Line(block.Title)) + "  " + l.Tally(Changes(block)) + " " + l.Dim.Paint(Line(block.Text))))
		})}
	case block.Title == "":
		return nil
	case block.Kind == event.TerminalBlock:
		return command(block.Title)
	}
	return Doc{Heading(block.Title)}
}

// command shows every character of a command line, a carriage return included.
func command(line string) Doc {
	var doc Doc
	for i, piece := range pieces(line) {
		doc = append(doc, NewPart(piece, func(l Look) []string {
			prompt := "  "
			if i == 0 {
				prompt = l.Dim.Paint("$ ")
			}
			return Hang(prompt, l.Narrower(2).code("bash", piece))
		}))
	}
	return doc
}

func body(block event.Block) Doc {
	switch block.Kind {
	case event.MarkdownBlock:
		return Markdown(block.Text)
	case event.TerminalBlock:
		return Code("", unixLines(block.Text))
	case event.DiffBlock:
		return Diff(block)
	case event.TableBlock:
		return table(block.Rows)
	case event.ChartBlock:
		return chart(block.Bars, block.Total)
	case event.PlanBlock:
		return plan(block.Tasks)
	case event.ImageBlock:
		if block.Image == nil {
			return nil
		}
		return Prose(Dim, fmt.Sprintf("[%s, %s]", block.Image.Type, humanize.Bytes(uint64(len(block.Image.Data)))))
	}
	if block.Language == "" {
		return Prose(Plain, block.Text)
	}
	return Code(block.Language, block.Text)
}

func table(rows [][]string) Doc {
	var natural []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(natural) {
				natural = append(natural, 1)
			}
			natural[i] = max(natural[i], min(len(cell), 200))
		}
	}
	doc := make(Doc, len(rows))
	for i, row := range rows {
		doc[i] = NewPart(strings.Join(row, " "), func(l Look) []string {
			widths := squeeze(natural, l.Width)
			if widths == nil {
				return l.record(rows[0], row, i == 0)
			}
			if i == 0 {
				return l.tableRow(widths, row, l.Dim+Bold)
			}
			return l.tableRow(widths, row, "")
		})
	}
	return doc
}

const columnGap, narrowestColumn = 2, 8

// squeeze narrows the widest columns to fit; it is nil if they cannot.
func squeeze(natural []int, room int) []int {
	for limit := room; limit >= narrowestColumn; limit-- {
		widths, total := slices.Clone(natural), -columnGap
		for i := range widths {
			widths[i] = min(widths[i], limit)
			total += widths[i] + columnGap
		}
		if total <= room {
			return widths
		}
	}
	return nil
}

func (l Look) tableRow(widths []int, cells []string, style Style) []string {
	var lines []string
	offset := 0
	for i, cell := range cells {
		for y, text := range (Look{l.Theme, widths[i]}).Wrap(style, cell) {
			if y == len(lines) {
				lines = append(lines, "")
			}
			lines[y] += Spaces(offset-l.Cells(lines[y])) + text
		}
		offset += widths[i] + columnGap
	}
	return lines
}

// record shows a row of a table that is too wide as a line for each column.
func (l Look) record(header, cells []string, isHeader bool) []string {
	if isHeader {
		return nil
	}
	var lines []string
	for i, cell := range cells {
		if i < len(header) {
			cell = header[i] + ": " + cell
		}
		lines = append(lines, l.Wrap("", cell)...)
	}
	return append(lines, "")
}

func chart(bars []event.Bar, total float64) Doc {
	labels, figures, largest := 0, 0, 0.0
	values := make([]string, len(bars))
	for i, bar := range bars {
		values[i] = humanize.Commaf(bar.Value)
		if total > 0 {
			values[i] += fmt.Sprintf(" %3.0f%%", 100*bar.Value/total)
		}
		labels, figures, largest = max(labels, len(bar.Label)), max(figures, len(values[i])), max(largest, math.Abs(bar.Value))
	}
	doc := make(Doc, len(bars))
	for i, bar := range bars {
		doc[i] = NewPart(bar.Label, func(l Look) []string {
			label := Look{l.Theme, max(min(labels, l.Width/3), 1)}
			room := max(l.Width-label.Width-figures-4, 0)
			filled := min(max(int(math.Ceil(math.Abs(bar.Value)/cmp.Or(max(total, largest), 1)*float64(room))), 0), room)
			style := l.Accent
			if bar.Value < 0 {
				style = l.Bad
			}
			track := style.Paint(strings.Repeat("━", filled)) + l.Border.Paint(strings.Repeat("┈", room-filled))
			return []string{l.Spread(label.Fit(Line(bar.Label))+"  "+track, values[i])}
		})
	}
	return doc
}

func plan(tasks []event.Task) Doc {
	doc := make(Doc, len(tasks))
	for i, task := range tasks {
		doc[i] = NewPart(task.Text, func(l Look) []string {
			mark, style := l.Dim.Paint("○ "), Style("")
			switch task.Status {
			case "completed":
				mark, style = l.Good.Paint("✓ "), l.Dim
			case "in_progress":
				mark, style = l.Accent.Paint("● "), Bold
			}
			return Hang(mark, l.Narrower(2).Wrap(style, task.Text))
		})
	}
	return doc
}

// Facts lines up names and values, given in turn, and skips empty values.
func Facts(pairs ...string) Doc {
	names := 0
	for i := 0; i < len(pairs); i += 2 {
		names = max(names, len([]rune(pairs[i]))+columnGap)
	}
	var doc Doc
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			doc = append(doc, NewPart(pair[0]+" "+pair[1], func(l Look) []string {
				name := Look{l.Theme, min(names, l.Width/2+1)}
				return Hang(name.Fit(l.Dim.Paint(Line(pair[0]))), l.Narrower(name.Width).Wrap("", pair[1]))
			}))
		}
	}
	return doc
}

// Count is a number with its noun, as in "1 step" or "3 steps".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
