package agent

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"pincer/agent/event"
	"pincer/policy"
	"pincer/tools"
)

// approvals matches answers to the calls that wait for them.
type approvals struct {
	mu   sync.Mutex
	open map[string]*question
}

type question struct {
	what     tools.Call
	answers  chan event.Command
	previews chan struct{}
	// allowed says whether the rules as they now stand let the call run.
	allowed func() bool
}

// errSettled ends an approval that a new rule has made needless.
var errSettled = errors.New("a rule now allows this")

// askUser publishes an approval and waits for its answer, rehearsing the call on request.
func (r *runner) askUser(ctx context.Context, c *call, what tools.Call, ruling policy.Decision) (event.Command, error) {
	q := &question{what: what, answers: make(chan event.Command, 1), previews: make(chan struct{}, 1)}
	q.allowed = func() bool { return !c.hook.Ask && r.rule(c, what).Verdict == policy.Allow }
	r.approvals.set(c.Call, q)
	defer r.approvals.set(c.Call, nil)
	r.emit(event.Event{Type: event.ApprovalRequested, Call: c.Call, Tool: c.Name, Approval: &event.Approval{
		Target: what.Target, Why: ruling.Why, Blocks: what.Preview, Always: ruling.Always,
		Editable: what.Proposal != nil, Previewable: what.Rehearse != nil,
	}})

	// An answer ends a rehearsal, and the real run waits until it has.
	open, closed := context.WithCancel(ctx)
	var rehearsing sync.WaitGroup
	defer rehearsing.Wait()
	defer closed()
	rehearsing.Go(func() {
		for {
			select {
			case <-q.previews:
				r.rehearse(open, c, what)
			case <-open.Done():
				return
			}
		}
	})
	select {
	case answer, answered := <-q.answers:
		if !answered {
			return answer, errSettled
		}
		return answer, nil
	case <-ctx.Done():
		return event.Command{}, ctx.Err()
	}
}

func (r *runner) rehearse(ctx context.Context, c *call, what tools.Call) {
	previewed := event.Event{Type: event.Previewed, Call: c.Call, Tool: c.Name, Status: event.OK}
	if err := safely(func() (err error) {
		previewed.Blocks, err = what.Rehearse(ctx)
		return err
	}); err != nil {
		previewed.Status, previewed.Text = event.Error, err.Error()
	}
	if ctx.Err() == nil {
		r.emit(previewed)
	}
}

func (a *approvals) set(call string, q *question) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.open[call] = q; q == nil {
		delete(a.open, call)
	}
}

// settle closes the approvals that the rules now allow.
func (a *approvals) settle() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for call, q := range a.open {
		if q.allowed() {
			delete(a.open, call)
			close(q.answers)
		}
	}
}

// answer takes an Answer or a Preview. The first answer wins.
func (a *approvals) answer(c event.Command) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	q := a.open[c.Call]
	switch {
	case q == nil:
		return event.ErrNoApproval
	case c.Type == event.Preview && q.what.Rehearse == nil:
		return errors.New("this call cannot be previewed")
	case c.Type == event.Preview:
		select {
		case q.previews <- struct{}{}:
		default: // one is on its way already
		}
		return nil
	case (c.Hunks != nil || c.Edited != nil) && q.what.Proposal == nil:
		return errors.New("this call can only be approved whole")
	}
	delete(a.open, c.Call)
	q.answers <- c
	return nil
}

func (a *approvals) proposal(call string) (string, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	q := a.open[call]
	if q == nil {
		return "", event.ErrNoApproval
	}
	if q.what.Proposal == nil {
		return "", fmt.Errorf("call %s proposes no text", call)
	}
	return q.what.Proposal(), nil
}
