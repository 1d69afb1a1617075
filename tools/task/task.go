// Package task is the tool that hands work to a sub-agent.
package task

import (
	"context"
	"errors"
	"strings"

	"pincer/agent/event"
	"pincer/tools"
)

// Delegate runs a sub-agent for the given call and returns its final answer.
type Delegate func(ctx context.Context, call, prompt, role string, readOnly bool) (string, error)

type args struct {
	Prompt   string `json:"prompt" jsonschema:"the whole job, and what to report back"`
	Role     string `json:"role,omitempty"`
	ReadOnly bool   `json:"read_only,omitempty" jsonschema:"forbid all changes"`
}

// New returns the tool. The roles are named in its description.
func New(delegate Delegate, roles []event.Item) tools.Tool {
	var description strings.Builder
	description.WriteString("Hand a job to a sub-agent with a fresh context. It sees only your prompt and returns only its answer. " +
		"Use it for wide searches or independent jobs; several in one reply run side by side. Not for what takes you a few calls.")
	for _, role := range roles {
		description.WriteString("\nRole " + role.Value + ": " + role.Detail)
	}
	return tools.New("task", description.String(), func(_ context.Context, a args) (tools.Call, error) {
		if strings.TrimSpace(a.Prompt) == "" {
			return tools.Call{}, errors.New("prompt is empty; describe the whole job")
		}
		run := func(ctx context.Context, grant tools.Grant) (tools.Result, error) {
			answer, err := delegate(ctx, grant.Call, a.Prompt, a.Role, a.ReadOnly)
			return tools.Result{Text: answer}, err
		}
		return tools.Call{Target: a.Prompt, Parallel: true, Run: run}, nil
	})
}
