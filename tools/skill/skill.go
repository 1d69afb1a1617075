// Package skill gives the model a skill's text on demand.
package skill

import (
	"context"

	"pincer/agent/event"
	"pincer/tools"
)

type args struct {
	Name string `json:"name"`
}

// New returns the skill tool, which finds a skill's text with body.
func New(body func(name string) (string, error)) tools.Tool {
	const description = "Load a listed skill's instructions by name. " +
		"Use it before a task that fits the skill's description, then follow them. Not for skills already loaded."
	return tools.New("skill", description, func(_ context.Context, a args) (tools.Call, error) {
		text, err := body(a.Name)
		if err != nil {
			return tools.Call{}, err
		}
		return tools.Call{Target: a.Name, Run: func(context.Context, tools.Grant) (tools.Result, error) {
			return tools.Result{Text: text, Blocks: []event.Block{{Kind: event.MarkdownBlock, Title: a.Name, Text: text}}}, nil
		}}, nil
	})
}
