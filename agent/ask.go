package agent

import (
	"context"
	"errors"
	"time"

	"pincer/agent/compact"
	"pincer/agent/event"
	"pincer/agent/model"
)

// maxOverflows bounds how often one step is shrunk and sent again.
const maxOverflows = 6

// ask gets the model's next reply, making room in its window as needed.
func (r *runner) ask(ctx context.Context) (event.Reply, error) {
	window := r.status.window(r.role.model)
	for overflows, refused := 0, 0; ; overflows++ {
		if err := r.brief(ctx); err != nil {
			return event.Reply{}, err
		}
		if err := r.fit(ctx, window); err != nil {
			return event.Reply{}, err
		}
		size := r.history().Tokens()
		request := r.history().Request()
		request.Callable = r.tools.Has
		reply, err := r.stream(ctx, request, event.Event{Context: size})
		var overflow *model.OverflowError
		if !errors.As(err, &overflow) || overflows == maxOverflows || size == refused {
			return reply, err
		}
		// The refusal proves that this size is too much, whatever the estimate said.
		refused = r.history().Tokens()
		window = min(r.status.window(r.role.model), refused)
	}
}

// conclude has an agent that is being stopped say what it found, so that the
// work is not lost with it. One that found nothing is not asked, as it would
// make something up. A failure shows in the trace, and changes nothing.
func (r *runner) conclude(ctx context.Context) {
	if ctx.Err() == nil && r.history().Learned() && r.status.withinBudget(r.MaxCost) == nil {
		_, _ = r.stream(ctx, compact.Closing(r.history()), event.Event{Origin: event.Automatic, Context: r.history().Tokens()})
	}
}

// stream sends a request, recording its start and its end.
func (r *runner) stream(ctx context.Context, request model.Request, started event.Event) (event.Reply, error) {
	name := r.status.name(r.role.model)
	started.Type, started.Target, request.CacheKey = event.ModelStarted, name, r.ID()
	r.emit(started)
	delta := func(kind event.Type) func(string) {
		return func(text string) { r.Log.Stream(event.Event{Type: kind, Parent: r.parent, Text: text}) }
	}
	began := time.Now()
	reply, err := r.status.client(name).Stream(ctx, request, model.Observer{
		Text: delta(event.TextDelta), Thinking: delta(event.ThinkingDelta), Retry: r.retrying,
	})
	finished := event.Event{Type: event.ModelFinished, Status: event.OK, Duration: time.Since(began), Reply: &reply}
	switch {
	case err == nil:
		r.status.replied(reply.Usage)
	case ctx.Err() != nil:
		finished.Status, finished.Text = event.Cancelled, "Interrupted."
		reply = event.Reply{Model: reply.Model, Text: reply.Text}
	default:
		finished.Status, finished.Text = event.Error, err.Error()
		reply = event.Reply{}
		// Images may be refused for their bytes, which say nothing of the window.
		if overflow, refused := errors.AsType[*model.OverflowError](err); refused && (overflow.Window > 0 || !request.HasImages()) {
			finished.Window = r.status.overflowed(name, overflow.Window, started.Context)
		}
	}
	if started.Origin == event.Automatic {
		reply.Calls = nil // none was offered, and none would get a result
	}
	for i := range reply.Calls {
		reply.Calls[i].Call = r.ids.next()
	}
	r.emit(finished)
	return reply, err
}

func (r *runner) retrying(why string, wait time.Duration) {
	r.emit(event.Event{Type: event.Retrying, Text: why, Duration: wait})
}
