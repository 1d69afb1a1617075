package agent

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"

	"pincer/agent/event"
)

const (
	// A step repeats if the same calls gave the same results within recentSteps.
	recentSteps = 12
	warnRepeats = 2
	stopRepeats = 4
	// maxFaults bounds unusable replies in a row.
	maxFaults = 3
)

// stop ends a turn for a named reason.
type stop struct {
	reason event.Reason
	text   string
}

func (s stop) Error() string { return s.text }

func endingOf(ctx context.Context, err error) event.Event {
	end := event.Event{Type: event.TurnEnded, Reason: event.Done}
	var named stop
	switch {
	case ctx.Err() != nil:
		end.Reason, end.Text = event.Interrupted, "Interrupted."
	case errors.As(err, &named):
		end.Reason, end.Text = named.reason, named.text
	case err != nil:
		end.Reason, end.Text = event.Failed, err.Error()
	}
	return end
}

func (r *runner) withinLimits(ctx context.Context, step int) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if step >= r.maxSteps {
		return stop{event.StepLimit, fmt.Sprintf("Stopped at the limit of %d steps.", r.maxSteps)}
	}
	if err := r.status.withinBudget(r.MaxCost); err != nil {
		return err
	}
	return r.Log.Flush()
}

// progress is what one turn remembers in order to notice that it is stuck.
type progress struct {
	recent          []uint64
	repeats, faults int
	// failedChecks and continuations count the times that an ending was refused.
	failedChecks, continuations int
}

var stepSeed = maphash.MakeSeed()

// watch tells the model when a step got nowhere, and stops it if that goes on.
func (r *runner) watch(ctx context.Context, p *progress, reply event.Reply, outcomes []outcome) error {
	if halt := haltIn(outcomes); halt != nil {
		return halt
	}
	if reply.Fault != "" {
		if p.faults++; p.faults > maxFaults {
			return fmt.Errorf("the model gave %d unusable replies in a row. The last: %s", p.faults, reply.Fault)
		}
		r.tell(reply.Fault)
		return nil
	}
	p.faults = 0
	if len(outcomes) == 0 {
		return nil
	}
	switch p.repeated(reply.Calls, outcomes) {
	case warnRepeats:
		r.tell("You are repeating calls and getting the same results. If you have what you need, answer now without a call. Otherwise do something different.")
	case stopRepeats:
		r.conclude(ctx)
		return stop{event.Loop, "Stopped: the same calls kept giving the same results."}
	}
	return nil
}

// repeated returns how many steps in a row have brought nothing new.
func (p *progress) repeated(calls []event.ToolCall, outcomes []outcome) int {
	var hash maphash.Hash
	hash.SetSeed(stepSeed)
	for i, call := range calls {
		hash.WriteString(call.Name)
		hash.Write(outcomes[i].args)
		hash.WriteString(outcomes[i].Text)
	}
	if slices.Contains(p.recent, hash.Sum64()) {
		p.repeats++
	} else {
		p.repeats = 0
	}
	p.recent = append(p.recent[max(len(p.recent)+1-recentSteps, 0):], hash.Sum64())
	return p.repeats
}
