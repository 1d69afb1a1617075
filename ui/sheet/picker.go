package sheet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/sahilm/fuzzy"

	"pincer/ui/desk"
	"pincer/ui/field"
	"pincer/ui/keys"
	"pincer/ui/render"
)

// Choice is one entry of a list.
type Choice struct {
	Label, Detail string
	Run           func()
}

// Menu is a list with one entry selected.
type Menu struct {
	Choices  []Choice
	Selected int
	top      int
}

// Move steps the selection, stopping at the ends.
func (m *Menu) Move(by int) { m.Selected = max(min(m.Selected+by, len(m.Choices)-1), 0) }

// View is at most height rows.
func (m *Menu) View(look render.Look, height int) []string {
	m.top = max(min(m.top, m.Selected), m.Selected-height+1)
	visible := m.Choices[min(m.top, len(m.Choices)):min(m.top+height, len(m.Choices))]
	labels, details := 0, 0
	for _, choice := range visible {
		labels = max(labels, look.Cells(render.Line(choice.Label)))
		details = max(details, look.Cells(render.Line(choice.Detail)))
	}
	column := look.Narrower(max(look.Width-labels, 4+min(details, look.Width/3)))
	lines := make([]string, len(visible))
	for i, choice := range visible {
		text := column.Fit(render.Line(choice.Label)) + "  " + look.Dim.Paint(render.Line(choice.Detail))
		if lines[i] = look.Fit("  " + text); m.top+i == m.Selected {
			lines[i] = look.Select(look.Fit(look.Accent.Paint("› ") + text))
		}
	}
	return lines
}

// Picker is a list that typing narrows.
type Picker struct {
	// Intro is shown above the list.
	Intro render.Viewport
	// Other, if set, takes what was typed when nothing matches it.
	Other func(typed string)

	desk   *desk.Desk
	title  string
	empty  string
	all    []Choice
	menu   Menu
	filter field.Field
}

// A list of up to fewChoices is a plain question, with no offer to narrow it.
const pickerRows, fewChoices = 12, 3

// Pick opens a picker. Choices may also come later, through Fill.
func Pick(d *desk.Desk, title string, choices ...Choice) *Picker {
	p := &Picker{desk: d, title: title}
	p.Fill(choices, "Loading…")
	d.Show(p)
	return p
}

// Fill sets the choices, and what to say if there are none.
func (p *Picker) Fill(choices []Choice, empty string) {
	p.all, p.empty = choices, empty
	p.narrow()
}

// narrow lists entries that hold every typed word, in their own order, and
// failing that those that hold the letters, best first.
func (p *Picker) narrow() {
	typed := strings.Fields(p.filter.Text())
	p.menu = Menu{}
	labels := make([]string, len(p.all))
	for i, choice := range p.all {
		labels[i] = render.Line(choice.Label)
		misses := func(word string) bool {
			return !render.Contains(choice.Label, word) && !render.Contains(choice.Detail, word)
		}
		if !slices.ContainsFunc(typed, misses) {
			p.menu.Choices = append(p.menu.Choices, choice)
		}
	}
	if len(p.menu.Choices) == 0 && p.Other == nil {
		for _, match := range fuzzy.Find(strings.Join(typed, ""), labels) {
			p.menu.Choices = append(p.menu.Choices, p.all[match.Index])
		}
	}
	exact := func(c Choice) bool { return c.Label == p.filter.Text() }
	p.menu.Move(slices.IndexFunc(p.menu.Choices, exact))
}

// Key implements desk.Sheet.
func (p *Picker) Key(key tea.KeyPressMsg) {
	switch action := keys.List.Action(key); {
	case keys.Anywhere.Action(key) == keys.Back:
		p.desk.Hide(p)
	case action == keys.Up, action == keys.Down:
		p.menu.Move(action.Direction())
	case action == keys.PageUp, action == keys.PageDown:
		p.Intro.Page(action.Direction())
		if len(p.menu.Choices) > pickerRows {
			p.menu.Move(action.Direction() * pickerRows)
		}
	case action == keys.Open:
		p.choose()
	default:
		p.filter.Key(key)
		p.narrow()
	}
}

func (p *Picker) choose() {
	if len(p.menu.Choices) > 0 {
		p.desk.Hide(p)
		p.menu.Choices[p.menu.Selected].Run()
	} else if typed := strings.TrimSpace(p.filter.Text()); p.Other != nil && typed != "" {
		p.desk.Hide(p)
		p.Other(typed)
	}
}

// Paste implements desk.Sheet.
func (p *Picker) Paste(text string) {
	p.filter.Paste(text)
	p.narrow()
}

// Scroll implements desk.Sheet.
func (p *Picker) Scroll(lines int) { p.menu.Move(cmp.Compare(lines, 0)) }

// View implements desk.Sheet.
func (p *Picker) View(look render.Look, height int) render.Frame {
	inside := look.Inside()
	var list render.Frame
	if len(p.all) > fewChoices || p.Other != nil || p.filter.Text() != "" {
		list = p.filter.View(inside, 1, look.Accent.Paint("/ "), "type to narrow")
	}
	rows := max(min(len(p.all), pickerRows, height-3-min(len(p.Intro.Doc)*4, height/2)), 1)
	lines := p.menu.View(inside, rows)
	if len(lines) == 0 {
		lines = []string{inside.Fit(look.Dim.Paint("  " + render.Line(p.nothing())))}
	}
	list.Lines = append(list.Lines, inside.Fill(lines, rows)...)
	box := titled(look, p.title)
	box.Foot = look.Hints(keys.Open.Key(), "choose", keys.Back.Key(), "close")
	if len(p.menu.Choices) > rows {
		box.Note = look.Dim.Paint(fmt.Sprintf("%d of %d", p.menu.Selected+1, len(p.menu.Choices)))
	}
	return introduced(look, height, box, &p.Intro, list)
}

func (p *Picker) nothing() string {
	switch {
	case p.Other != nil && p.filter.Text() != "":
		return "Enter uses what you typed."
	case len(p.all) > 0:
		return "Nothing matches."
	}
	return p.empty
}

// introduced boxes a frame below as much of its introduction as fits.
func introduced(look render.Look, height int, box render.Box, intro *render.Viewport, below render.Frame) render.Frame {
	var content render.Frame
	if len(intro.Doc) > 0 {
		lines := intro.View(look.Inside(), max(height-3-len(below.Lines), 1))
		content.Lines = look.Inside().Fill(lines, len(lines)+1)
		if intro.More() {
			content.Lines[len(lines)] = look.Inside().Fit(Overflow(look, intro) + " " + look.Hints(keys.PageDown.Key(), "read on"))
		}
	}
	content.Add(below)
	return box.Around(look, content)
}
