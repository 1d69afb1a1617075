package agent

import (
	"context"
	"fmt"

	"pincer/agent/event"
	"pincer/agent/hooks"
	"pincer/tools"
)

const (
	// How often a failed check, and a Stop hook, may send the model back to work.
	maxFailedChecks  = 3
	maxContinuations = 8
	checkTimeout     = 600 // seconds
)

// unfinished reports whether a turn that the model wants to end must go on,
// having told the model why.
func (r *runner) unfinished(ctx context.Context, p *progress, answer string) (bool, error) {
	if r.parent != "" {
		return false, nil
	}
	if steered, err := r.steer(ctx); steered || err != nil {
		return steered, err
	}
	if failure := r.runCheck(ctx); failure != "" && p.failedChecks < maxFailedChecks {
		p.failedChecks++
		r.tell(fmt.Sprintf("The check `%s` failed after your changes. Fix the cause, or say why you cannot.\n%s", r.Check, failure))
		return true, nil
	}
	hook := r.runHooks(ctx, hooks.Input{Event: hooks.Stop, Response: answer, StopActive: p.continuations > 0})
	if hook.Blocked && !hook.Halt && p.continuations < maxContinuations {
		p.continuations++
		r.tell("A hook says that you are not done: " + hook.Reason)
		return true, nil
	}
	return false, nil
}

// runCheck runs the project's check if files have changed since it last ran,
// and returns its output if it failed.
func (r *runner) runCheck(ctx context.Context) (failure string) {
	if r.Check == "" || !r.changes.takeUnchecked() {
		return ""
	}
	o := r.callOwn(ctx, r.Shell, map[string]any{"command": r.Check, "timeout_s": checkTimeout}, false)
	switch o.status {
	case event.OK:
		r.changes.setCheck(event.CheckPassed)
	case event.Error:
		r.changes.setCheck(event.CheckFailed)
		return tools.Clip(o.Text, r.resultLimit(1), "")
	}
	return ""
}
