package browser

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"pincer/agent/event"
	"pincer/tools/egress"
)

const (
	actionTimeout = 45 * time.Second
	// maxQuestions keeps one page from burying the user in approvals.
	maxQuestions = 40
)

var errStuck = errors.New("the page did not respond for 45 s; its server or one of its scripts may be stuck")

// visit is one call's use of the tab. Its clock stops while the user is asked.
type visit struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	clock   *time.Timer
	ask     egress.Permit
	journal *journal
	// call is the context that ask knows the call by.
	call    context.Context
	endCall context.CancelFunc

	mu      sync.Mutex
	allowed []event.Effect
	asked   int
}

func (t *tab) newVisit(call context.Context, allowed []event.Effect, ask egress.Permit) *visit {
	v := &visit{ask: ask, allowed: slices.Clone(allowed), journal: t.journal}
	v.ctx, v.cancel = context.WithCancelCause(t.ctx)
	v.call, v.endCall = context.WithCancel(call)
	context.AfterFunc(v.call, func() { v.cancel(nil) })
	v.clock = time.AfterFunc(actionTimeout, func() { v.cancel(errStuck) })
	return v
}

// permit asks one question at a time. Leave to change covers reading.
func (v *visit) permit(_ context.Context, effect event.Effect) error {
	defer v.journal.hold()()
	v.mu.Lock()
	defer v.mu.Unlock()
	changing := effect
	changing.Mutates = true
	switch {
	case slices.Contains(v.allowed, effect), slices.Contains(v.allowed, changing):
		return nil
	case v.call.Err() != nil:
		return errors.New("the call ended before it could be allowed")
	case v.asked == maxQuestions:
		return fmt.Errorf("the page asks for more than %d hosts", maxQuestions)
	}
	v.asked++
	v.clock.Stop()
	defer v.clock.Reset(actionTimeout)
	err := v.ask(v.call, effect)
	if err == nil {
		v.allowed = append(v.allowed, effect)
	}
	return err
}

// end withdraws any open question, and waits until it is gone.
func (v *visit) end() {
	v.endCall()
	v.cancel(nil)
	v.mu.Lock()
	defer v.mu.Unlock()
	v.clock.Stop()
}
