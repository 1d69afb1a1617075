// Package replay steps through a stored session.
package replay

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"pincer/agent/event"
	"pincer/ui/keys"
	"pincer/ui/render"
)

// Tape is a stored session and a place in it. As a Client it only answers queries.
type Tape struct {
	events []event.Event
	query  func(context.Context, event.Query) (event.Report, error)
	// stops are the numbers of events after which the tape can rest.
	stops []int
	at    int
}

// New rests at the first message.
func New(events []event.Event, query func(context.Context, event.Query) (event.Report, error)) *Tape {
	t := &Tape{events: events, query: query}
	for i, e := range events[:max(len(events)-1, 0)] {
		switch e.Type {
		case event.UserMessage, event.ModelFinished, event.ApprovalRequested, event.Previewed, event.ToolFinished,
			event.Compacted, event.Rewound, event.Restored, event.TurnEnded:
			if events[i+1].Type != event.TurnEnded {
				t.stops = append(t.stops, i+1)
			}
		}
	}
	t.stops = append(t.stops, len(events))
	return t
}

// Played is the events up to the present place.
func (t *Tape) Played() []event.Event { return t.events[:t.stops[t.at]] }

// Move follows a key of the replay scope.
func (t *Tape) Move(action keys.Action) {
	switch action {
	case keys.Top:
		t.at = 0
	case keys.Bottom:
		t.at = len(t.stops) - 1
	default:
		t.at = max(min(t.at+action.Direction(), len(t.stops)-1), 0)
	}
}

// View takes the composer's place.
func (t *Tape) View(look render.Look) string {
	place := (look.Accent + render.Bold).Paint(" Replay ") + fmt.Sprintf("%d of %d   ", t.at+1, len(t.stops))
	return look.Fit(place + look.Hints("← →", "step", "home end", "jump", keys.Close.Key(), "quit"))
}

// ID implements event.Client.
func (t *Tape) ID() string { return "" }

// Send implements event.Client.
func (t *Tape) Send(context.Context, event.Command) error {
	return errors.New("a replay changes nothing; resume the session to do that")
}

// Events implements event.Client. Keys move the tape, so nothing comes by itself.
func (t *Tape) Events(ctx context.Context, _ int64) iter.Seq2[[]event.Event, error] {
	return func(func([]event.Event, error) bool) { <-ctx.Done() }
}

// Query implements event.Client.
func (t *Tape) Query(ctx context.Context, query event.Query) (event.Report, error) {
	if t.query == nil {
		return event.Report{}, errors.New("this replay has only the events")
	}
	return t.query(ctx, query)
}

// Close implements event.Client.
func (t *Tape) Close() error { return nil }
