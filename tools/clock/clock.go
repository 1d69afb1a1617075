// Package clock is the get_current_time tool.
package clock

import (
	"context"
	"time"

	"pincer/tools"
)

// New returns the tool.
func New() tools.Tool {
	const description = "The local date and time. Not for timing commands."
	return tools.New("get_current_time", description, func(context.Context, struct{}) (tools.Call, error) {
		return tools.Call{Run: func(context.Context, tools.Grant) (tools.Result, error) {
			return tools.Result{Text: time.Now().Format(time.RFC3339 + " (Monday, MST)")}, nil
		}}, nil
	})
}
