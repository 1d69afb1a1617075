package ui

import (
	"time"

	tea "charm.land/bubbletea/v2"
)

type focus int

const (
	onComposer focus = iota
	onApproval
	onTrace
)

// quiet is how long the keyboard must rest, with the approval in view, before
// a key can count as its answer.
const quiet = 500 * time.Millisecond

type focusState struct {
	focus focus
	// serial is that of the approval in front; passed says that the user has
	// moved away from it on purpose.
	serial     int
	passed     bool
	quietSince time.Time
	waiting    bool
	// held is an answer that may yet turn out to be the start of a paste.
	held *tea.KeyPressMsg
}

func (m *model) setFocus(to focus) {
	if m.tape != nil {
		return
	}
	if m.focus == onTrace && to != onTrace {
		m.trace.Leave()
	}
	m.focus = to
}

func (m *model) nextFocus() {
	switch {
	case m.tape != nil:
		m.chatFirst = !m.chatFirst
	case m.approval.Open() && (m.focus == onComposer || m.focus == onTrace && !m.passed):
		m.setFocus(onApproval)
	case m.focus == onTrace:
		m.setFocus(onComposer)
	default:
		m.passed = true
		m.setFocus(onTrace)
	}
}

// willOffer reports whether an open approval will take focus by itself.
func (m *model) willOffer() bool {
	return m.approval.Open() && m.focus == onComposer && !m.passed && m.composer.Empty() && m.desk.Top() == nil
}

// offerApproval gives an approval the focus once no key can be meant for
// anything else. Each new approval has to earn it afresh.
func (m *model) offerApproval() {
	if serial := m.approval.Serial(); serial != m.serial {
		m.serial, m.passed, m.quietSince = serial, false, time.Now()
		if m.focus == onApproval {
			m.setFocus(onComposer)
		}
	}
	if m.focus == onApproval && m.desk.Top() != nil {
		m.setFocus(onComposer)
	}
	if !m.willOffer() || m.waiting {
		return
	}
	if wait := quiet - time.Since(m.quietSince); wait > 0 {
		m.waiting = true
		m.after(wait, func() { m.waiting = false })
	} else {
		m.setFocus(onApproval)
	}
}

// burst is less than the time between two keys of a typist. Some terminals
// paste without saying so, and only the speed gives that away.
const burst = 20 * time.Millisecond

// hold lets a key answer the approval unless another comes right behind it.
func (m *model) hold(key tea.KeyPressMsg) {
	m.held = &key
	m.after(burst, func() {
		if m.held == &key {
			if m.held = nil; m.focus == onApproval {
				m.approval.Key(key)
			}
		}
	})
}

func (m *model) releaseAsText() {
	if m.held != nil {
		m.setFocus(onComposer)
		m.composer.Key(*m.held)
		m.held = nil
	}
}
