package session

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"syscall"

	"github.com/dustin/go-humanize/english"

	"pincer/agent/event"
)

// Unknown is the result of a call whose end was never recorded.
const Unknown = "The outcome of this call is unknown: Pincer stopped before it was recorded. " +
	"It was not run again. Check what state things are in before you repeat it."

// wording says why things were left open.
type wording struct{ request, call, turn, changes string }

func (l *Log) wording() wording {
	if !l.forked {
		return wording{"Pincer stopped during this request.", Unknown, "This turn was cut short.", "as Pincer stopped"}
	}
	return wording{
		request: "The fork was made during this request.",
		call: "The outcome of this call is unknown: this session was forked before it ended, and it may go on in the original. " +
			"It was not run again. Check what state things are in before you repeat it.",
		turn:    "The rest of this turn belongs to the original session.",
		changes: "in the original session",
	}
}

// Recover settles whatever a killed process or a fork left open, so that every
// call has one result and every turn an end. Nothing runs again. If set, changed
// finds what an open call did to files. Where that needs more room on the disk,
// Recover fails and leaves the call open for another try.
func (l *Log) Recover(changed func(call string) (event.Checkpoint, error)) error {
	words := l.wording()
	open := unsettled{lost: map[string]bool{}}
	for _, e := range l.Events() {
		open.apply(e)
	}
	for _, parent := range open.requests {
		l.Append(event.Event{Type: event.ModelFinished, Parent: parent, Status: event.Cancelled, Reply: &event.Reply{}, Text: words.request})
	}
	// A sub-agent's calls end before the call that started it.
	for _, call := range slices.Backward(open.calls) {
		if call.Seq == 0 {
			l.Append(call)
		}
		finished := event.Event{Type: event.ToolFinished, Parent: call.Parent, Call: call.Call, Tool: call.Tool, Status: event.Cancelled, Text: words.call}
		if open.lost[call.Call] {
			finished.Checkpoint = &event.Checkpoint{Uncovered: []string{"whatever " + call.Tool + " changed " + words.changes}}
		}
		if changed != nil {
			switch saved, err := changed(call.Call); {
			case errors.Is(err, fs.ErrNotExist):
			case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT), errors.Is(err, syscall.EFBIG):
				return fmt.Errorf("a step was cut short, and there is no room for what undo needs; make some and try again: %w", err)
			case err != nil:
				finished.Checkpoint = &event.Checkpoint{Uncovered: []string{fmt.Sprintf("whatever %s changed %s (%v)", call.Tool, words.changes, err)}}
			case saved.ID != "" || len(saved.Uncovered) > 0:
				finished.Checkpoint = &saved
			default:
				finished.Checkpoint = nil
			}
		}
		l.Append(finished)
	}
	if open.jobs { // they belonged to another run
		l.Append(event.Event{Type: event.PanelChanged, Target: jobsPanel})
	}
	if len(open.waiting) > 0 {
		l.Append(event.Event{Type: event.Queued})
	}
	if open.turn {
		l.Append(event.Event{Type: event.TurnEnded, Reason: event.Interrupted, Text: words.turn})
	}
	for _, waiting := range open.waiting {
		l.Append(event.Event{Type: event.Notice, Text: "This message was still waiting, and was not sent: " + waiting.Text})
	}
	if l.forked {
		l.Append(event.Event{Type: event.Notice, Text: "This is a fork of session " + l.info.ForkedFrom + ". Both work on the same files; any jobs stay with the original."})
	}
	if l.damaged > 0 {
		l.Append(event.Event{Type: event.Notice, Status: event.Error, Text: fmt.Sprintf("Skipped %s; the bytes are still in %s.", english.Plural(l.damaged, "damaged record", ""), l.path)})
	}
	return nil
}

const jobsPanel = "jobs"

type unsettled struct {
	turn, jobs bool
	waiting    []event.Waiting
	requests   []string      // by parent
	calls      []event.Event // ToolStarted; unnumbered if the call never began
	// lost are the calls that may have changed files.
	lost map[string]bool
}

func (u *unsettled) apply(e event.Event) {
	sameCall := func(call event.Event) bool { return call.Call == e.Call }
	switch e.Type {
	case event.TurnStarted:
		u.turn = true
	case event.TurnEnded:
		*u = unsettled{waiting: u.waiting, lost: u.lost, jobs: u.jobs}
	case event.PanelChanged:
		if e.Target == jobsPanel {
			u.jobs = len(e.Blocks) > 0
		}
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
			u.lost[e.Call] = true
		}
	case event.ToolFinished:
		delete(u.lost, e.Call)
		u.calls = slices.DeleteFunc(u.calls, sameCall)
	}
}
