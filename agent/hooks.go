package agent

import (
	"context"

	"pincer/agent/event"
	"pincer/agent/hooks"
)

func (r *runner) runHooks(ctx context.Context, input hooks.Input) hooks.Outcome {
	input.Mode = string(r.Guard.Policy().Mode())
	outcome := r.Hooks.Run(ctx, input)
	r.warn(outcome.Warnings...)
	return outcome
}

func haltOf(hook hooks.Outcome) error {
	if !hook.Halt {
		return nil
	}
	return stop{event.Interrupted, "A hook stopped the turn: " + hook.Reason}
}

func (r *runner) afterHooks(ctx context.Context, c *call, o *outcome) {
	after := r.runHooks(ctx, hooks.Input{Event: hooks.PostToolUse, Tool: c.Name, Call: c.Call, Args: c.Args, Response: o.Text})
	o.halt = haltOf(after)
	for _, remark := range []string{c.hook.Context, after.Context, after.Reason} {
		if remark != "" {
			o.Text += "\n\nA hook says: " + remark
		}
	}
}
