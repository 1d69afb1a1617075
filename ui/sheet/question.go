package sheet

import (
	"strings"

	tea "charm.land/bubbletea/v2"

	"pincer/ui/desk"
	"pincer/ui/field"
	"pincer/ui/keys"
	"pincer/ui/render"
)

// Question asks for a line of text.
type Question struct {
	field.Field
	desk  *desk.Desk
	title string
	intro render.Viewport
	done  func(answer string)
}

// Ask opens a question, and calls done unless it is dismissed.
func Ask(d *desk.Desk, title, text string, done func(answer string)) *Question {
	q := &Question{desk: d, title: title, done: done}
	q.intro.Doc = render.Prose(render.Plain, text)
	d.Show(q)
	return q
}

// Key implements desk.Sheet.
func (q *Question) Key(key tea.KeyPressMsg) {
	switch action := keys.List.Action(key); {
	case keys.Anywhere.Action(key) == keys.Back:
		q.desk.Hide(q)
	case action == keys.Open:
		q.desk.Hide(q)
		q.done(strings.TrimSpace(q.Text()))
	case action == keys.PageUp, action == keys.PageDown:
		q.intro.Page(action.Direction())
	default:
		q.Field.Key(key)
	}
}

// Scroll implements desk.Sheet.
func (q *Question) Scroll(lines int) { q.intro.Scroll(lines) }

// View implements desk.Sheet.
func (q *Question) View(look render.Look, height int) render.Frame {
	box := titled(look, q.title)
	box.Foot = look.Hints(keys.Open.Key(), "accept", keys.Back.Key(), "cancel")
	return introduced(look, height, box, &q.intro, q.Field.View(look.Inside(), 3, look.Accent.Paint("> "), ""))
}
