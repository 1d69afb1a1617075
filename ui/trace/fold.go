// Package trace is the pane with a row for each step, and the inspector that
// opens a row whole.
package trace

import (
	"cmp"
	"slices"
	"time"

	"pincer/agent/event"
	"pincer/ui/render"
)

// log is the fold of events into rows.
type log struct {
	rows []*row
	// calls and models are the running rows, by call and by parent call.
	calls, models map[string]*row
	steps         int
	// stale says that the list of visible rows must be made again.
	stale bool
}

// apply returns the row that the event changed, if any.
func (g *log) apply(e *event.Event) *row {
	switch e.Type {
	case event.UserMessage, event.Compacted, event.Restored:
		if e.Parent == "" {
			g.add(e).end = e
		}
	case event.ModelStarted:
		r := g.add(e)
		if g.models[e.Parent] = r; e.Parent == "" {
			g.steps++
			r.step = g.steps
		}
	case event.ToolStarted:
		g.calls[e.Call] = g.add(e)
	case event.Retrying, event.ModelFinished:
		return g.update(g.models, e.Parent, e)
	case event.ApprovalRequested, event.Decided, event.ToolOutput, event.ToolFinished:
		return g.update(g.calls, e.Call, e)
	case event.TurnEnded:
		// A crash can leave a request with no end.
		return g.update(g.models, e.Parent, &event.Event{Type: event.ModelFinished, Status: event.Cancelled})
	case event.Marked, event.Rewound:
		g.revise(e)
	}
	return nil
}

// add keeps a sub-agent's rows together, however its events interleave.
func (g *log) add(e *event.Event) *row {
	r := &row{start: e, parent: g.calls[e.Parent]}
	r.part = render.NewPart("", r.draw)
	at := len(g.rows)
	if r.parent != nil {
		r.depth = r.parent.depth + 1
		for !g.rows[at-1].within(r.parent) {
			at--
		}
	}
	g.rows, g.stale = slices.Insert(g.rows, at, r), true
	return r
}

func (g *log) update(running map[string]*row, key string, e *event.Event) *row {
	r := running[key]
	if r == nil {
		return nil
	}
	switch e.Type {
	case event.Retrying:
		r.retries = append(r.retries, e.Text)
	case event.ApprovalRequested:
		r.waiting = true
	case event.Decided:
		r.waiting, r.decisions = false, append(r.decisions, cmp.Or(e.Decision, &event.Decision{}))
	case event.ToolOutput:
		r.output = e.Text
	default:
		r.end, r.waiting, r.output, g.stale = e, false, "", true
		delete(running, key)
	}
	r.part.Changed()
	return r
}

func (g *log) revise(e *event.Event) {
	for _, r := range g.rows {
		switch {
		case e.Type == event.Rewound && r.start.Seq >= e.Ref && r.start.Type != event.Restored:
			r.rewound = true
		case e.Type == event.Marked && r.end != nil && r.end.Seq == e.Ref:
			r.mark = e.Mark
		default:
			continue
		}
		r.part.Changed()
	}
}

// Tick updates the time shown on running rows.
func (g *log) Tick(now time.Time) {
	for _, running := range []map[string]*row{g.calls, g.models} {
		for _, r := range running {
			if elapsed := now.Sub(r.start.Time).Truncate(time.Second); elapsed != r.elapsed && !r.start.Time.IsZero() {
				r.elapsed = elapsed
				r.part.Changed()
			}
		}
	}
}
