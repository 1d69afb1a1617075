package ui

import (
	"cmp"
	"context"
	"errors"

	tea "charm.land/bubbletea/v2"

	"pincer/agent/event"
	"pincer/ui/desk"
	"pincer/ui/keys"
	"pincer/ui/render"
	"pincer/ui/sheet"
)

// ErrDismissed says that the user closed a dialog without answering.
var ErrDismissed = errors.New("dismissed")

// Choose shows text above a list, and returns the Value of the chosen item.
func Choose(ctx context.Context, title, text string, items []event.Item) (string, error) {
	return chooser(title, text, items).run(ctx)
}

// Ask shows text above a line to type in. A secret answer is drawn as dots.
func Ask(ctx context.Context, title, text string, secret bool) (string, error) {
	return asker(title, text, secret).run(ctx)
}

// dialog is a program of one sheet.
type dialog struct {
	terminal
	desk   desk.Desk
	answer *string
}

func chooser(title, text string, items []event.Item) *dialog {
	d := &dialog{terminal: newTerminal()}
	choices := make([]sheet.Choice, len(items))
	for i, item := range items {
		choices[i] = sheet.Choice{Label: item.Value, Detail: render.Dots(item.Group, item.Detail), Run: func() { d.answer = &item.Value }}
	}
	sheet.Pick(&d.desk, title, choices...).Intro.Doc = render.Prose(render.Plain, text)
	return d
}

func asker(title, text string, secret bool) *dialog {
	d := &dialog{terminal: newTerminal()}
	sheet.Ask(&d.desk, title, text, func(answer string) { d.answer = &answer }).Secret = secret
	return d
}

func (d *dialog) run(ctx context.Context, options ...tea.ProgramOption) (string, error) {
	if err := finish(ctx, newProgram(ctx, d, options)); err != nil || d.answer == nil {
		return "", cmp.Or(err, ErrDismissed)
	}
	return *d.answer, nil
}

func (d *dialog) Init() tea.Cmd { return tea.RequestBackgroundColor }

func (d *dialog) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	d.learn(msg)
	if top := d.desk.Top(); top != nil {
		switch msg := msg.(type) {
		case tea.KeyPressMsg:
			if keys.Anywhere.Action(msg) == keys.Quit {
				d.desk.Hide(top)
			} else {
				top.Key(msg)
			}
		case tea.PasteMsg:
			top.Paste(msg.Content)
		}
	}
	if d.desk.Top() == nil {
		return d, tea.Quit
	}
	return d, nil
}

const dialogWidth = 96

func (d *dialog) View() tea.View {
	top := d.desk.Top()
	if top == nil || d.Width == 0 {
		return d.show(render.Frame{})
	}
	look := d.Narrower(max(d.Width-dialogWidth, 0))
	box := top.View(look, d.height)
	margin := (d.Width - look.Width) / 2
	if render.Hang(render.Spaces(margin), box.Lines); box.Cursor != nil {
		box.Cursor.X += margin
	}
	frame := render.Frame{Lines: d.Fill(nil, (d.height-len(box.Lines))/3)}
	frame.Add(box)
	return d.show(frame)
}
