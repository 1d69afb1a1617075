package session

import (
	"fmt"
	"slices"

	"pincer/agent/event"
)

// Unknown is the result of a call whose end was never recorded.
const Unknown = "The outcome of this call is unknown: Pincer stopped before it was recorded. " +
	"It was not run again. Check what state things are in before you repeat it."

// Recover settles whatever a killed process or a fork left open, so that every
// call has one result and every turn an end. Nothing runs again.
func (l *Log) Recover() {
	open := unsettled{lost: map[string]*event.Checkpoint{}}
	for _, e := range l.Events() {
		open.apply(e)
	}
	for _, parent := range open.requests {
		l.Append(event.Event{Type: event.ModelFinished, Parent: parent, Status: event.Cancelled, Reply: &event.Reply{}, Text: "Pincer stopped during this request."})
	}
	// A sub-agent's calls end before the call that started it.
	for _, call := range slices.Backward(open.calls) {
		if call.Seq == 0 {
			l.Append(call)
		}
		l.Append(event.Event{Type: event.ToolFinished, Parent: call.Parent, Call: call.Call, Tool: call.Tool, Status: event.Cancelled, Text: Unknown, Checkpoint: open.lost[call.Call]})
	}
	if len(open.waiting) > 0 {
		l.Append(event.Event{Type: event.Queued})
	}
	if open.turn {
		l.Append(event.Event{Type: event.TurnEnded, Reason: event.Interrupted, Text: "This turn was cut short."})
	}
	for _, waiting := range open.waiting {
		l.Append(event.Event{Type: event.Notice, Text: "This message was still waiting, and was not sent: " + waiting.Text})
	}
	if l.damaged > 0 {
		l.Append(event.Event{Type: event.Notice, Status: event.Error, Text: fmt.Sprintf("Skipped %d damaged record(s); their bytes are still in %s.", l.damaged, l.path)})
	}
}

type unsettled struct {
	turn     bool
	waiting  []event.Waiting
	requests []string      // by parent
	calls    []event.Event // ToolStarted; unnumbered if the call never began
	// lost says, for each call that may have changed files, that undo cannot cover it.
	lost map[string]*event.Checkpoint
}

func (u *unsettled) apply(e event.Event) {
	sameCall := func(call event.Event) bool { return call.Call == e.Call }
	switch e.Type {
	case event.TurnStarted:
		u.turn = true
	case event.TurnEnded:
		*u = unsettled{waiting: u.waiting, lost: u.lost}
	case event.Queued:
		u.waiting = e.Queue
	case event.ModelStarted:
		u.requests = append(u.requests, e.Parent)
	case event.ModelFinished:
		u.requests = slices.DeleteFunc(u.requests, func(parent string) bool { return parent == e.Parent })
		for _, call := range e.Reply.Calls {
			u.calls = append(u.calls, event.Event{Type: event.ToolStarted, Parent: e.Parent, Call: call.Call, Tool: call.Name, Args: call.Args})
		}
	case event.ToolStarted:
		u.calls = append(slices.DeleteFunc(u.calls, sameCall), e)
	case event.Decided:
		changes := func(effect event.Effect) bool { return effect.Kind == event.Write || effect.Kind == event.Run }
		if e.Decision.Allowed && slices.ContainsFunc(e.Decision.Effects, changes) {
			u.lost[e.Call] = &event.Checkpoint{Uncovered: []string{"whatever " + e.Tool + " changed as Pincer stopped"}}
		}
	case event.ToolFinished:
		delete(u.lost, e.Call)
		u.calls = slices.DeleteFunc(u.calls, sameCall)
	}
}
