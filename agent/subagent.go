package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"pincer/agent/event"
)

const (
	maxSubAgents  = 8
	subAgentSteps = 40
)

// role is what sets a sub-agent apart. An empty model is the session's.
type role struct{ prompt, model string }

// Delegate runs a sub-agent for a call and returns its answer. The sub-agent
// shares the session's policy, approvals, budget and checkpoints, and cannot
// start others.
func (s *Session) Delegate(ctx context.Context, call, task, roleName string, readOnly bool) (string, error) {
	child := newRunner(s, call)
	child.tools = s.Tools.Without("task", "todo", "remember")
	child.maxSteps, child.readOnly = min(s.MaxSteps, subAgentSteps), readOnly
	if roleName != "" {
		found, exists := s.Library.Role(roleName)
		if !exists {
			return "", fmt.Errorf("there is no role %q; leave role out%s", roleName, orUse(s.Library.Roles()))
		}
		child.role = role{found.Prompt, found.Model}
		child.tools = child.tools.Without(found.Without...)
		if found.Tools != nil {
			child.tools = child.tools.Only(found.Tools)
		}
	}
	select {
	case s.seats <- struct{}{}:
		defer func() { <-s.seats }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	child.emit(event.Event{Type: event.UserMessage, Text: task})
	err := child.loop(ctx)
	if stopped, ok := errors.AsType[stop](err); ok && stopped.reason != event.Interrupted {
		if stopped.reason == event.StepLimit {
			child.conclude(ctx)
		}
		err = fmt.Errorf("the sub-agent did not finish. %s Its changes so far stand", stopped.text)
	}
	return child.lastWords(), err
}

// lastWords is the newest thing that an agent said, with the start that the
// output limit cut it off from.
func (r *runner) lastWords() (text string) {
	goesOn := false
	for _, entry := range r.history().Recent() {
		if entry.Reply == nil {
			continue
		}
		if goesOn {
			text += "\n" + entry.Reply.Text
		} else {
			text = cmp.Or(entry.Reply.Text, text)
		}
		goesOn = entry.Reply.Fault != ""
	}
	return text
}

func orUse(roles []event.Item) string {
	var names []string
	for _, role := range roles {
		names = append(names, role.Value)
	}
	if len(names) == 0 {
		return ""
	}
	return ", or use one of: " + strings.Join(names, ", ")
}
