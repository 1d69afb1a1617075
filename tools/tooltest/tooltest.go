// Package tooltest calls a tool as the agent would, with everything allowed.
package tooltest

import (
	"context"
	"encoding/json"
	"testing"

	"pincer/agent/event"
	"pincer/tools"
)

// Args are a call's arguments.
type Args = map[string]any

// Prepare validates the arguments and prepares the call.
func Prepare(t testing.TB, tool tools.Tool, args Args) (tools.Call, error) {
	t.Helper()
	if args == nil {
		args = Args{}
	}
	raw, err := json.Marshal(args)
	if err != nil {
		t.Fatal(err)
	}
	valid, _, err := tool.Validate(raw)
	if err != nil {
		return tools.Call{}, err
	}
	return tool.Prepare(t.Context(), valid)
}

// Grant allows anything, with the limit that a large window gets.
func Grant() tools.Grant {
	return tools.Grant{
		Call:     "c1",
		Limit:    32_000,
		Progress: func(string) {},
		Permit:   func(context.Context, event.Effect) error { return nil },
	}
}

// Run prepares the call and runs it.
func Run(t testing.TB, tool tools.Tool, args Args) (tools.Result, error) {
	t.Helper()
	call, err := Prepare(t, tool, args)
	if err != nil {
		return tools.Result{}, err
	}
	return call.Run(t.Context(), Grant())
}
