// Package todo lets the model keep a plan that people can see.
package todo

import (
	"context"
	"fmt"
	"strings"

	"pincer/agent/event"
	"pincer/tools"
)

const (
	maxTasks = 100
	maxText  = 500
)

type args struct {
	Tasks []struct {
		Text   string `json:"text"`
		Status string `json:"status,omitempty" jsonschema:"pending (default), in_progress or completed"`
	} `json:"tasks"`
}

// New returns the todo tool. It keeps nothing itself: the plan is its last result.
func New() tools.Tool {
	const description = "Keep a visible plan for work of several steps. " +
		"Each call replaces the whole plan, so send every task; an empty list clears it. " +
		"Update it as each task is finished. Not for one or two quick steps."
	return tools.New("todo", description, func(_ context.Context, a args) (tools.Call, error) {
		tasks, err := a.plan()
		if err != nil {
			return tools.Call{}, err
		}
		progress, result := render(tasks)
		return tools.Call{Target: progress, Run: func(context.Context, tools.Grant) (tools.Result, error) { return result, nil }}, nil
	})
}

func (a args) plan() (tasks []event.Task, err error) {
	if len(a.Tasks) > maxTasks {
		return nil, fmt.Errorf("a plan has at most %d tasks; merge some", maxTasks)
	}
	for i, given := range a.Tasks {
		task := event.Task{Text: strings.Join(strings.Fields(given.Text), " "), Status: status(given.Status)}
		if task.Text == "" || len(task.Text) > maxText {
			return nil, fmt.Errorf("task %d needs a text of 1 to %d bytes", i+1, maxText)
		}
		if task.Status == "" {
			return nil, fmt.Errorf("task %d has the status %q; use pending, in_progress or completed", i+1, given.Status)
		}
		tasks = append(tasks, task)
	}
	return tasks, nil
}

// status accepts the other words that models use, and is empty for an unknown one.
func status(word string) string {
	switch strings.NewReplacer("-", "_", " ", "_").Replace(strings.ToLower(strings.TrimSpace(word))) {
	case "", "pending", "todo", "not_started":
		return "pending"
	case "in_progress", "doing", "active":
		return "in_progress"
	case "completed", "complete", "done":
		return "completed"
	}
	return ""
}

func render(tasks []event.Task) (progress string, result tools.Result) {
	if len(tasks) == 0 {
		return "cleared", tools.Result{Text: "The plan is cleared.", Panel: "plan"}
	}
	var lines strings.Builder
	done := 0
	for _, task := range tasks {
		fmt.Fprintf(&lines, "\n- [%s] %s", task.Status, task.Text)
		if task.Status == "completed" {
			done++
		}
	}
	progress = fmt.Sprintf("%d of %d done", done, len(tasks))
	return progress, tools.Result{
		Text:   "Plan, " + progress + ":" + lines.String(),
		Blocks: []event.Block{{Kind: event.PlanBlock, Tasks: tasks}},
		Panel:  "plan",
	}
}
