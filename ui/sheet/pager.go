// Package sheet has the boxes that open over the chat: a pager, a list to pick
// from, and a question.
package sheet

import (
	"cmp"
	"slices"

	tea "charm.land/bubbletea/v2"

	"pincer/agent/event"
	"pincer/ui/desk"
	"pincer/ui/field"
	"pincer/ui/keys"
	"pincer/ui/render"
)

// Pager shows a document, with scrolling and search.
type Pager struct {
	render.Viewport
	Title string
	// Hints are more keys and what they do; Keys handles them.
	Hints []string
	Keys  func(tea.KeyPressMsg) (handled bool)
	// Tall keeps the box at full height whatever it holds.
	Tall bool

	desk    *desk.Desk
	finder  render.Finder
	missing bool
	search  *field.Field
}

// Page opens a pager.
func Page(d *desk.Desk, title string, doc render.Doc) *Pager {
	p := &Pager{Title: title, desk: d}
	p.Doc = doc
	d.Show(p)
	return p
}

// Await opens a pager that Fill completes. Opening it before the answer comes
// means that it cannot take keys by surprise later.
func Await(d *desk.Desk, title string) *Pager {
	return Page(d, title, render.Prose(render.Dim, "Loading…"))
}

// Fill shows the answer to a query. With no blocks to show, it closes the
// pager, leaves a note and returns false.
func (p *Pager) Fill(report event.Report, err error, empty string) bool {
	if err != nil || len(report.Blocks) == 0 {
		p.desk.Hide(p)
		p.desk.Say(cmp.Or(report.Text, empty))
		p.desk.Report(err)
		return false
	}
	if p.Doc = render.Blocks(report.Blocks); report.Text != "" {
		p.Doc = slices.Concat(render.Prose(render.Plain, report.Text), render.Doc{render.Gap()}, p.Doc)
	}
	return true
}

// Ask makes the pager a question, to which yes runs the action.
func (p *Pager) Ask(action func()) {
	p.Hints = []string{keys.Yes.Key(), "yes", keys.No.Key(), "no"}
	p.Keys = func(key tea.KeyPressMsg) bool {
		switch answer := keys.Approval.Action(key); {
		case answer == keys.Yes, keys.List.Action(key) == keys.Open:
			p.desk.Hide(p)
			action()
		case answer == keys.No:
			p.desk.Hide(p)
		default:
			return false
		}
		return true
	}
}

// Key implements desk.Sheet.
func (p *Pager) Key(key tea.KeyPressMsg) {
	if p.search != nil {
		p.searchKey(key)
		return
	}
	if p.Keys != nil && p.Keys(key) {
		return
	}
	switch action := keys.Reading.Action(key); {
	case action == keys.Search:
		p.search = &field.Field{}
	case action == keys.NextMatch && p.finder.Text != "":
		p.missing = !p.finder.Next(&p.Viewport)
	case action == keys.Close, keys.Anywhere.Action(key) == keys.Back:
		p.desk.Hide(p)
	default:
		Move(&p.Viewport, action)
	}
}

// Move scrolls a viewport as a reading key asks, and reports whether it did.
func Move(v *render.Viewport, action keys.Action) bool {
	switch action {
	case keys.Up, keys.Down:
		v.Scroll(action.Direction())
	case keys.PageUp, keys.PageDown:
		v.Page(action.Direction())
	case keys.Top:
		v.Jump(0)
	case keys.Bottom:
		v.End()
	default:
		return false
	}
	return true
}

func (p *Pager) searchKey(key tea.KeyPressMsg) {
	switch {
	case keys.Anywhere.Action(key) == keys.Back:
		p.search = nil
	case keys.List.Action(key) == keys.Open:
		p.finder, p.search = render.Finder{Text: p.search.Text()}, nil
		p.missing = p.finder.Text != "" && !p.finder.Next(&p.Viewport)
	default:
		p.search.Key(key)
	}
}

// Paste implements desk.Sheet.
func (p *Pager) Paste(text string) {
	if p.search != nil {
		p.search.Paste(text)
	}
}

// View implements desk.Sheet.
func (p *Pager) View(look render.Look, height int) render.Frame {
	inside := look.Inside()
	var foot render.Frame
	if p.search != nil {
		foot = p.search.View(inside, 1, look.Accent.Paint("/ "), "search")
	} else if len(p.Hints) > 0 {
		foot.Lines = append(inside.Fill(nil, 1), inside.HintLines(p.Hints...)...)
	}
	room := max(height-2-len(foot.Lines), 1)
	content := render.Frame{Lines: p.Viewport.View(inside, room)}
	p.finder.Mark(look.Theme, content.Lines)
	if p.Tall {
		content.Lines = inside.Fill(content.Lines, room)
	}
	content.Add(foot)
	box := titled(look, p.Title)
	box.Foot, box.Aside = look.Hints(keys.Back.Key(), "close", keys.Search.Key(), "search"), Overflow(look, &p.Viewport)
	if p.missing {
		box.Foot += "  " + look.Warn.Paint("no match")
	} else if p.finder.Text != "" {
		box.Foot += "  " + look.Hints(keys.NextMatch.Key(), "next")
	}
	return box.Around(look, content)
}

// Overflow warns that a viewport has more below.
func Overflow(look render.Look, v *render.Viewport) string {
	if !v.More() {
		return ""
	}
	return look.Warn.Paint("↓ more")
}

func titled(look render.Look, title string) render.Box {
	return render.Box{Border: look.Accent, Title: render.Bold.Paint(render.Line(title))}
}
