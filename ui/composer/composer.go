// Package composer is where the user writes: the draft, its history and
// completions, and the messages that wait for the model.
package composer

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"pincer/agent/event"
	"pincer/ui/desk"
	"pincer/ui/field"
	"pincer/ui/keys"
	"pincer/ui/render"
	"pincer/ui/status"
)

// Commands are the slash commands that the UI carries out itself.
type Commands interface {
	Items() []event.Item
	// Run reports whether the line was one of them.
	Run(line string) bool
}

// Pane outlives a change of session, and so do its draft and history.
type Pane struct {
	desk     *desk.Desk
	state    *status.State
	commands Commands

	draft      field.Field
	folds      []fold
	images     []image
	history    history
	completion completion
	queue      []event.Waiting
}

// New starts with an empty draft.
func New(d *desk.Desk, state *status.State, commands Commands) *Pane {
	return &Pane{desk: d, state: state, commands: commands}
}

// Apply folds in one event.
func (p *Pane) Apply(e *event.Event) {
	switch {
	case e.Parent != "":
	case e.Type == event.Queued, e.Type == event.SessionStarted:
		p.queue = e.Queue
	case e.Type == event.UserMessage && e.Origin != event.Automatic:
		p.history.add(e.Text)
	}
}

// Empty reports whether nothing is typed.
func (p *Pane) Empty() bool { return p.draft.Text() == "" }

// Clear empties the draft; the undo key brings it back.
func (p *Pane) Clear() {
	p.draft.Set("")
	p.history.back = 0
	p.completion.close()
}

// Offer puts text before whatever has been typed since.
func (p *Pane) Offer(text string) {
	if text = p.editable(text); !p.Empty() {
		text += "\n" + p.draft.Text()
	}
	p.draft.Set(text)
}

// Key handles a key while the composer has focus.
func (p *Pane) Key(key tea.KeyPressMsg) {
	action := keys.Composer.Action(key)
	if p.completionKey(action) {
		return
	}
	switch action {
	case keys.Send, keys.Queue:
		p.submit(action == keys.Queue)
	case keys.Newline:
		p.draft.Insert("\n")
	case keys.Up, keys.Down:
		if !p.draft.Move(action.Direction()) {
			p.recall(-action.Direction())
		}
	case keys.Withdraw:
		p.withdraw()
	case keys.History:
		p.searchHistory()
	case keys.Editor:
		p.desk.EditText("message.md", p.unfold(), func(text string) {
			p.draft.Set(p.editable(strings.TrimRight(unixLines(strings.TrimPrefix(text, "\ufeff")), "\n")))
		})
	default:
		p.draft.Key(key)
		p.complete()
		return
	}
	p.completion.close()
}

// isShell is false for a Markdown image, which also starts with "!".
func (p *Pane) isShell() bool {
	return strings.HasPrefix(p.draft.Text(), "!") && !strings.HasPrefix(p.draft.Text(), "![")
}

func (p *Pane) submit(later bool) {
	text := p.unfold()
	if strings.TrimSpace(text) == "" {
		if p.state.Resumable {
			p.state.Resumable = false
			p.desk.Send(event.Command{Type: event.Continue}, p.desk.Report)
		}
		return
	}
	command := event.Command{Type: event.Prompt, Text: text, Later: later, Attachments: p.attachments()}
	if p.isShell() {
		command = event.Command{Type: event.Shell, Text: strings.TrimSpace(text[1:])}
	}
	slash := strings.HasPrefix(p.draft.Text(), "/")
	p.history.add(text)
	p.Clear()
	if !slash || !p.commands.Run(text) {
		p.send(command, text)
	}
}

// Prompt sends a message that was not typed here.
func (p *Pane) Prompt(text string, attachments []event.Attachment) {
	p.send(event.Command{Type: event.Prompt, Text: text, Attachments: attachments}, text)
}

// send gives the text back if the agent refuses it.
func (p *Pane) send(command event.Command, typed string) {
	p.desk.Send(command, func(err error) {
		if p.desk.Report(err); err != nil {
			p.Offer(typed)
		}
	})
}

func (p *Pane) withdraw() {
	if len(p.queue) == 0 {
		p.desk.Say("No message is waiting.")
		return
	}
	newest := p.queue[len(p.queue)-1]
	p.desk.Send(event.Command{Type: event.Withdraw, Ref: newest.ID}, func(err error) {
		if p.desk.Report(err); err == nil {
			p.Offer(newest.Text)
		}
	})
}

const queueRows = 3

// View is the waiting messages, the completions, and at most height rows of
// the draft.
func (p *Pane) View(look render.Look, height int, focused bool) render.Frame {
	frame := render.Frame{Lines: slices.Concat(p.queueLines(look), p.imageLines(look))}
	prompt, hint := look.Dim.Paint(" > "), ""
	if focused {
		frame.Lines = append(frame.Lines, p.completion.menu.View(look, min(height, completionRows))...)
		prompt, hint = (look.Accent + render.Bold).Paint(" > "), p.hint()
	}
	if p.isShell() {
		prompt = (look.Warn + render.Bold).Paint(" $ ")
	}
	frame.Add(p.draft.View(look, height, prompt, hint))
	if !focused {
		frame.Cursor = nil
	}
	return frame
}

func (p *Pane) hint() string {
	switch {
	case p.state.Running:
		return fmt.Sprintf("%s steers this turn · %s queues for after it", keys.Send.Key(), keys.Queue.Key())
	case p.state.Resumable:
		return "Press Enter to go on, or say what to do instead"
	}
	return "Ask for a change, or about the code"
}

func (p *Pane) queueLines(look render.Look) []string {
	var lines []string
	hidden := max(len(p.queue)-queueRows, 0)
	if hidden > 0 {
		lines = append(lines, look.Fit(look.Dim.Paint(fmt.Sprintf(" and %d before these", hidden))))
	}
	for i, waiting := range p.queue[hidden:] {
		when, hint := " next step  ", ""
		if waiting.Later {
			when = " queued     "
		}
		if hidden+i == len(p.queue)-1 {
			hint = look.Hints(keys.Withdraw.Key(), "take back ")
		}
		lines = append(lines, look.Fit(look.Spread(look.Warn.Paint(when)+render.Line(waiting.Text), hint)))
	}
	return lines
}
