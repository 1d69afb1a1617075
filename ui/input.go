package ui

import (
	"time"

	tea "charm.land/bubbletea/v2"

	"pincer/agent/event"
	"pincer/ui/desk"
	"pincer/ui/keys"
	"pincer/ui/sheet"
)

func (m *model) key(key tea.KeyPressMsg) {
	quitting := m.desk.Note.Text == quitNote
	m.quietSince, m.desk.Note = time.Now(), desk.Note{}
	m.desk.Typed()
	m.releaseAsText()
	switch action := keys.Anywhere.Action(key); {
	case action == keys.Quit:
		m.quit(quitting)
	case m.screenKey(action):
	case m.desk.Top() != nil:
		m.desk.Top().Key(key)
	case m.sessionKey(action, key), m.replayKey(key):
	case m.focus == onTrace:
		m.trace.Key(key)
	case m.focus == onApproval && m.approval.Settles(key):
		m.hold(key)
	case m.focus == onApproval && m.approval.Key(key):
	case m.focus == onApproval && key.Text == "":
	default:
		// A letter that answers nothing starts a message, and takes the rest along.
		m.setFocus(onComposer)
		m.composerKey(key)
	}
}

const quitNote = "Press Ctrl+C again to quit."

func (m *model) quit(again bool) {
	switch {
	case again, m.tape != nil:
		m.desk.Do(tea.Quit)
	case m.desk.Top() != nil:
		m.desk.Hide(m.desk.Top())
		m.desk.Say(quitNote)
	default:
		if !m.composer.Empty() {
			m.composer.Clear()
		}
		m.desk.Say(quitNote)
	}
}

// screenKey handles the keys that work whatever is open.
func (m *model) screenKey(action keys.Action) bool {
	switch action {
	case keys.Zoom:
		m.zoomed = !m.zoomed
	case keys.Wider, keys.Narrower:
		m.moveDivider(m.divider() + 4*action.Direction())
	case keys.Mouse:
		if m.mouseFree = !m.mouseFree; m.mouseFree {
			m.desk.Say("The mouse now selects text; " + action.Key() + " takes it back.")
		}
	case keys.Redraw:
		m.desk.Do(tea.ClearScreen)
	case keys.Suspend:
		m.desk.Do(tea.Suspend)
	default:
		return false
	}
	return true
}

func (m *model) sessionKey(action keys.Action, key tea.KeyPressMsg) bool {
	switch {
	case action == keys.Back:
		m.back()
	case action == keys.Focus && (m.focus != onComposer || !m.composer.Completing()):
		m.nextFocus()
	case action == keys.Mode:
		m.commands.CycleMode()
	case action == keys.Help && (key.Text == "" || !m.typing()):
		m.commands.Help()
	case action == keys.Thinking:
		m.chat.ToggleThinking()
	case action == keys.Panels:
		sheet.Page(m.desk, "Panels", m.panels.Whole())
	default:
		return false
	}
	return true
}

// typing reports whether a printable key is part of some text.
func (m *model) typing() bool {
	switch m.focus {
	case onApproval:
		return m.approval.Typing()
	case onTrace:
		return m.trace.Searching()
	}
	return !m.composer.Empty()
}

func (m *model) back() {
	switch {
	case m.focus == onApproval:
		m.approval.Back()
	case m.focus == onComposer && m.composer.Back():
	case m.focus == onTrace && m.trace.Back():
	case m.state.Running && m.tape == nil:
		m.desk.Send(event.Command{Type: event.Cancel}, m.desk.Report)
	default:
		m.setFocus(onComposer)
		m.chat.End()
	}
}

func (m *model) composerKey(key tea.KeyPressMsg) {
	switch action := keys.Composer.Action(key); action {
	case keys.PageUp, keys.PageDown:
		m.chat.Page(action.Direction())
	case keys.Send:
		m.chat.End()
		m.composer.Key(key)
	default:
		m.composer.Key(key)
	}
}

// replayKey moves the tape. Going back folds the events again from the start.
func (m *model) replayKey(key tea.KeyPressMsg) bool {
	if m.tape == nil || m.typing() {
		return false
	}
	switch action := keys.Replay.Action(key); action {
	case keys.None:
		return m.chatFirst && sheet.Move(&m.chat.Viewport, keys.Reading.Action(key))
	case keys.Close:
		m.desk.Do(tea.Quit)
	default:
		shown := len(m.tape.Played())
		if m.tape.Move(action); len(m.tape.Played()) < shown {
			m.reset()
			shown = 0
		}
		m.fold(m.tape.Played()[shown:])
		m.trace.Leave()
		m.chat.End()
	}
	return true
}

// paste never answers an approval.
func (m *model) paste(text string) {
	m.quietSince = time.Now()
	switch {
	case m.desk.Top() != nil:
		m.desk.Top().Paste(text)
	case m.focus == onApproval && m.typing():
		m.approval.Paste(text)
	case m.focus == onTrace && m.typing():
		m.trace.Paste(text)
	default:
		m.setFocus(onComposer)
		m.composer.Paste(text)
	}
}

const wheelLines = 3

func (m *model) mouse(msg tea.MouseMsg) {
	at := msg.Mouse()
	switch msg.(type) {
	case tea.MouseWheelMsg:
		if lines, ok := map[tea.MouseButton]int{tea.MouseWheelUp: -wheelLines, tea.MouseWheelDown: wheelLines}[at.Button]; ok {
			m.scroll(m.regionAt(at.X, at.Y), lines)
		}
	case tea.MouseClickMsg:
		if at.Button == tea.MouseLeft {
			m.click(m.regionAt(at.X, at.Y), at.Y-m.bodyTop)
		}
	case tea.MouseMotionMsg:
		if m.dragging {
			m.moveDivider(at.X)
		}
	case tea.MouseReleaseMsg:
		m.dragging = false
	}
}

func (m *model) scroll(where region, lines int) {
	switch {
	case where == inTrace:
		m.trace.Scroll(lines)
	case where == inBox && m.desk.Top() != nil:
		m.desk.Top().Scroll(lines)
	case where == inBox && m.approval.Open():
		m.approval.Scroll(lines)
	default:
		m.chat.Scroll(lines)
	}
}

func (m *model) click(where region, row int) {
	switch {
	case where == onDivider:
		m.dragging = true
	case where == inTrace:
		m.setFocus(onTrace)
		m.trace.Click(row)
	case m.desk.Top() != nil:
	case where == inBox && m.approval.Open():
		m.setFocus(onApproval)
	default:
		m.passed = m.passed || m.focus == onApproval
		m.setFocus(onComposer)
	}
}
