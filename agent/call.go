package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"pincer/agent/event"
	"pincer/agent/hooks"
	"pincer/tools"
)

const maxParallelCalls = 16

// call is one tool call on its way through the one path that all take:
// validate, hooks, prepare, policy, approval, checkpoint, run, bound, finish.
type call struct {
	event.ToolCall
	// own is set for a call that the model did not make, and is its tool.
	own *tools.Tool
	// typed says that the user typed this very call, which is their approval.
	typed bool
	limit int

	tool     tools.Tool
	prepared tools.Call
	// hook is what the hooks before the call said.
	hook hooks.Outcome
	// failure, if set, ends the call before it runs.
	failure error
	took    time.Duration
	// asking keeps a running call to one open approval at a time.
	asking sync.Mutex
	// release, if set, lets the next call change files.
	release func()
}

// outcome is how a call ended, with its whole text.
type outcome struct {
	tools.Result
	args       json.RawMessage
	status     event.Status
	checkpoint *event.Checkpoint
	// halt, if set, ends the turn.
	halt error
}

// callAll runs a reply's calls in order. Neighbouring reads run side by side.
func (r *runner) callAll(ctx context.Context, made []event.ToolCall) []outcome {
	outcomes := make([]outcome, len(made))
	limit := r.resultLimit(len(made))
	var running sync.WaitGroup
	seats := make(chan struct{}, maxParallelCalls)
	// Every call before the one numbered settled has ended.
	settled := 0
	var halt error
	for i := range made {
		c := &call{ToolCall: made[i], limit: limit, failure: halt}
		r.begin(ctx, c)
		if len(made) > 1 && c.parallel() {
			seats <- struct{}{}
			running.Go(func() {
				outcomes[i] = r.complete(ctx, c)
				<-seats
			})
			continue
		}
		running.Wait()
		halt = cmp.Or(halt, haltIn(outcomes[settled:i]))
		if c.failure = cmp.Or(c.failure, halt); settled < i {
			r.prepareAgain(ctx, c)
		}
		outcomes[i] = r.complete(ctx, c)
		halt, settled = cmp.Or(halt, outcomes[i].halt), i+1
	}
	running.Wait()
	return outcomes
}

// haltIn returns the first reason to end the turn that any of the calls gave.
func haltIn(outcomes []outcome) error {
	for _, o := range outcomes {
		if o.halt != nil {
			return o.halt
		}
	}
	return nil
}

// callOwn makes a call on behalf of Pincer or, if typed, the user.
func (r *runner) callOwn(ctx context.Context, tool tools.Tool, args map[string]any, typed bool) outcome {
	raw, _ := json.Marshal(args) // strings and numbers always encode
	c := &call{ToolCall: event.ToolCall{Call: r.ids.next(), Name: tool.Name, Args: raw}, own: &tool, typed: typed, limit: r.resultLimit(1)}
	r.begin(ctx, c)
	return r.complete(ctx, c)
}

func (c *call) parallel() bool {
	changes := func(e event.Effect) bool { return e.Kind != event.Read }
	return c.prepared.Parallel || !c.prepared.InOrder && len(c.prepared.Effects) > 0 && !slices.ContainsFunc(c.prepared.Effects, changes)
}

// begin takes a call as far as it can go without changing anything.
func (r *runner) begin(ctx context.Context, c *call) {
	began := time.Now()
	if c.failure == nil {
		c.failure = safely(func() error { return r.prepare(ctx, c) })
	}
	c.took = time.Since(began)
	started := event.Event{Type: event.ToolStarted, Call: c.Call, Tool: c.Name, Args: c.Args, Target: c.target(), Text: c.Repair}
	if c.own != nil {
		started.Origin = event.Automatic
	}
	r.emit(started)
}

func (r *runner) prepare(ctx context.Context, c *call) error {
	if c.Fault != "" {
		return errors.New(c.Fault)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	tool, err := r.toolFor(ctx, c)
	if err != nil {
		return err
	}
	if err = c.validate(tool, c.Args); err != nil {
		return err
	}
	c.hook = r.runHooks(ctx, hooks.Input{Event: hooks.PreToolUse, Tool: c.Name, Call: c.Call, Args: c.Args})
	if c.hook.Blocked || c.hook.Halt {
		return nil // authorize records the refusal
	}
	if c.hook.Args != nil {
		c.noteRepairs("a hook changed the arguments")
		if err = c.validate(tool, c.hook.Args); err != nil {
			return fmt.Errorf("a hook changed the call: %w", err)
		}
	}
	c.tool = tool
	return r.describe(ctx, c)
}

func (r *runner) describe(ctx context.Context, c *call) (err error) {
	c.prepared, err = c.tool.Prepare(tools.WithCaller(ctx, r.parent), c.Args)
	return err
}

// prepareAgain renews a plan that was made while earlier calls were still running.
func (r *runner) prepareAgain(ctx context.Context, c *call) {
	if c.failure == nil && c.prepared.Run != nil {
		c.failure = safely(func() error { return r.describe(ctx, c) })
	}
}

func (r *runner) toolFor(ctx context.Context, c *call) (tools.Tool, error) {
	if c.own != nil {
		return *c.own, nil
	}
	return r.tools.Find(ctx, c.Name)
}

func (c *call) validate(tool tools.Tool, args json.RawMessage) error {
	valid, repairs, err := tool.Validate(args)
	if err == nil {
		c.Args = valid
		c.noteRepairs(repairs...)
	}
	return err
}

func (c *call) noteRepairs(repairs ...string) {
	c.Repair = strings.Trim(c.Repair+"; "+strings.Join(repairs, "; "), "; ")
}

// target is one short line. A call that could not be prepared shows its arguments.
func (c *call) target() string {
	target := c.prepared.Target
	if c.prepared.Run == nil && string(c.Args) != "{}" {
		target = string(c.Args)
	}
	line, _, more := strings.Cut(strings.TrimSpace(target), "\n")
	if short := fmt.Sprintf("%.120s", line); more || short != line {
		return short + "…"
	}
	return line
}

// complete judges and runs a call, and records exactly one end for it.
func (r *runner) complete(ctx context.Context, c *call) outcome {
	o := outcome{args: c.Args}
	err := c.failure
	if err == nil {
		err = safely(func() error { return r.perform(ctx, c, &o) })
	}
	o.settle(ctx, err)
	if c.release != nil {
		defer c.release()
	}
	r.record(c, o)
	return o
}

func (r *runner) perform(ctx context.Context, c *call, o *outcome) error {
	o.halt = haltOf(c.hook)
	r.changes.foresee(c.prepared.Effects)
	grant, err := r.authorize(ctx, c, c.prepared)
	if err != nil {
		return err
	}
	// Nothing runs that the audit log does not hold.
	if err = r.Log.Flush(); err != nil {
		return err
	}
	grant.Call, grant.Limit = c.Call, c.limit
	grant.Progress = func(tail string) {
		r.Log.Stream(event.Event{Type: event.ToolOutput, Parent: r.parent, Call: c.Call, Text: tail})
	}
	grant.Permit = func(ctx context.Context, effect event.Effect) error { return r.permit(ctx, c, effect) }

	// The hooks run within the checkpoint, so that undo covers a formatter's work too.
	run := func() (err error) {
		began := time.Now()
		o.Result, err = c.prepared.Run(tools.WithCaller(ctx, r.parent), grant)
		if c.took += time.Since(began); err == nil {
			r.afterHooks(ctx, c, o)
		}
		return err
	}
	unprotected := func(why error) error { return r.authorizeIrreversible(ctx, c, why) }
	reach := scopeOf(c.prepared.Effects, grant.ReadOnly)
	if c.release, err = r.changes.await(ctx, reach); err != nil {
		return err
	}
	o.checkpoint, err = r.changes.around(ctx, c.Call, reach, unprotected, run)
	if err == nil && reach.whole && r.isAwaitedCommand(c) {
		o.Text += changeNote(o.checkpoint)
	}
	return err
}

// callIDs numbers a session's calls, since providers' ids may repeat.
type callIDs struct{ last atomic.Int64 }

func newCallIDs(events []event.Event) *callIDs {
	ids := new(callIDs)
	for i := range events {
		if number, found := strings.CutPrefix(events[i].Call, "c"); found {
			n, _ := strconv.ParseInt(number, 10, 64)
			ids.last.Store(max(n, ids.last.Load()))
		}
	}
	return ids
}

func (ids *callIDs) next() string { return "c" + strconv.FormatInt(ids.last.Add(1), 10) }
