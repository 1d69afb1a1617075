// Package keys is the one table of key bindings. The panes, the help screen and
// docs/keys.md are all driven by it.
package keys

import (
	"slices"
	"strings"
	"sync"

	tea "charm.land/bubbletea/v2"
)

// Scope is where a binding applies. Its value is its heading in the help.
type Scope string

// The scopes.
const (
	Anywhere Scope = "Anywhere"
	Composer Scope = "In the composer"
	Editing  Scope = "Editing text"
	Approval Scope = "At an approval"
	Trace    Scope = "In the trace and the inspector"
	Reading  Scope = "Moving and reading"
	List     Scope = "In a list"
	Replay   Scope = "In a replay"
)

// Action is what a key does.
type Action int

// The actions. None is that of an unbound key.
const (
	None Action = iota
	Back
	Focus
	Mode
	Quit
	Help
	Zoom
	Wider
	Narrower
	Thinking
	Panels
	Mouse
	Redraw
	Suspend

	Send
	Newline
	Queue
	Withdraw
	Complete
	History
	Editor

	Left
	Right
	WordLeft
	WordRight
	LineStart
	LineEnd
	DeleteLeft
	DeleteRight
	KillWordLeft
	KillWordRight
	KillToStart
	KillToEnd
	Yank
	Transpose
	Undo

	Yes
	No
	Reason
	Always
	AlwaysSave
	ByHunk
	EditFirst
	Preview
	NextApproval

	Open
	Filter
	SameTool
	Copy
	Pin
	Drop
	Rewind
	Fork

	Up
	Down
	PageUp
	PageDown
	Top
	Bottom
	Search
	NextMatch
	Close
)

// Binding ties keys, named as Bubble Tea names them, to an action.
type Binding struct {
	Action Action
	Keys   []string
	Help   string
}

// Section is the bindings of one scope.
type Section struct {
	Scope    Scope
	Bindings []Binding
}

// Table is every binding, in the order of the help.
var Table = sync.OnceValue(table)

// Action is what a key press does in this scope.
func (s Scope) Action(key tea.KeyPressMsg) Action {
	name := key.String()
	for _, section := range Table() {
		for _, b := range section.Bindings {
			if section.Scope == s && slices.Contains(b.Keys, name) {
				return b.Action
			}
		}
	}
	return None
}

// Key names the first key bound to the action, for a hint.
func (a Action) Key() string {
	for _, section := range Table() {
		for _, b := range section.Bindings {
			if b.Action == a {
				return b.Keys[0]
			}
		}
	}
	return ""
}

// Direction is -1 for an action that moves up or back, and otherwise 1.
func (a Action) Direction() int {
	if a == Up || a == PageUp || a == Left || a == Narrower {
		return -1
	}
	return 1
}

func bind(action Action, keys, help string) Binding {
	return Binding{action, strings.Fields(keys), help}
}
