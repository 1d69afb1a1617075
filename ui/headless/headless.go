// Package headless runs one turn without a screen: the answer goes to one
// writer and the steps to another.
package headless

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"pincer/agent/event"
)

// Options say where a run's output goes.
type Options struct {
	Answer, Steps io.Writer
	// JSON writes events to Answer, one a line, in place of the answer.
	JSON bool
	// Live streams the model's words to Answer. That suits a terminal only,
	// since a remark or a retried attempt cannot be taken back out of a pipe.
	Live bool
}

// Run sends a prompt and reports on its turn. Ending ctx interrupts the turn.
func Run(ctx context.Context, client event.Client, prompt event.Command, options Options) (event.Reason, error) {
	report := &printer{Options: options, targets: map[string]string{}}
	defer report.denials()
	show := report.show
	if options.JSON {
		encoder := json.NewEncoder(options.Answer)
		encoder.SetEscapeHTML(false)
		report.Answer, report.Live = io.Discard, false
		show = func(e event.Event) error { return errors.Join(encoder.Encode(e), report.show(e)) }
	}

	reading, sent := context.WithoutCancel(ctx), false
	for batch, err := range client.Events(reading, 0) {
		if err != nil {
			return event.Failed, err
		}
		if !sent {
			batch, sent = sinceLastTurn(batch), true
			if err := client.Send(ctx, prompt); err != nil {
				return event.Failed, err
			}
			stop := context.AfterFunc(ctx, func() { _ = client.Send(reading, event.Command{Type: event.Cancel}) })
			defer stop()
		}
		for _, e := range batch {
			if err := show(e); err != nil {
				return event.Failed, err
			}
			if e.Type == event.TurnEnded {
				return e.Reason, nil
			}
		}
	}
	return event.Failed, errors.New("the session ended before its turn")
}

// sinceLastTurn leaves out a resumed session's past.
func sinceLastTurn(events []event.Event) []event.Event {
	for i, e := range slices.Backward(events) {
		if e.Type == event.TurnEnded {
			return events[i+1:]
		}
	}
	return events
}
