package ui

import "time"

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
	case m.focus == onComposer && m.approval.Open():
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
