package agent

import (
	"context"
	"sync"

	"pincer/agent/event"
	"pincer/agent/prompt"
	"pincer/tools"
)

// runner is one agent: the session's main one, or a sub-agent.
type runner struct {
	*Session
	// parent is the call that started a sub-agent; empty for the main agent.
	parent   string
	tools    *tools.Registry
	maxSteps int
	// role and readOnly narrow a sub-agent.
	role     role
	readOnly bool

	// briefedFor is the bytes that the system prompt had for instructions; zero before the first.
	briefedFor int
	// summaryFailed puts off the next try at a summary until there is no other way.
	summaryFailed bool
	// recording orders the calls that run side by side as they finish.
	recording sync.Mutex
	folded    *prompt.History
}

func newRunner(s *Session, parent string) *runner {
	return &runner{Session: s, parent: parent, tools: s.Tools, maxSteps: s.MaxSteps, folded: prompt.NewHistory(parent)}
}

// loop asks the model and runs its calls until the work is done or something stops it.
func (r *runner) loop(ctx context.Context) error {
	var progress progress
	for step := 0; ; step++ {
		if err := r.withinLimits(ctx, step); err != nil {
			return err
		}
		if _, err := r.steer(ctx); err != nil {
			return err
		}
		reply, err := r.ask(ctx)
		if err != nil {
			return err
		}
		outcomes := r.callAll(ctx, reply.Calls)
		if err := r.watch(ctx, &progress, reply, outcomes); err != nil {
			return err
		}
		if reply.Fault != "" || len(reply.Calls) > 0 && !reply.Final {
			continue
		}
		if more, err := r.unfinished(ctx, &progress, reply.Text); !more || err != nil {
			return err
		}
	}
}

func (r *runner) emit(e event.Event) {
	e.Parent = r.parent
	r.Log.Append(e)
}

// tell gives the model a word from Pincer itself.
func (r *runner) tell(text string) {
	r.emit(event.Event{Type: event.UserMessage, Origin: event.Automatic, Text: text})
}

func (r *runner) warn(texts ...string) {
	for _, text := range texts {
		r.emit(event.Event{Type: event.Notice, Status: event.Error, Text: text})
	}
}

func (r *runner) history() *prompt.History { return r.folded.Update(r.Log.Events()) }
