package ui

import (
	"encoding/json"
	"slices"
	"time"

	"pincer/agent/event"
)

type events = []event.Event

func opening() events {
	return events{
		{Type: event.SessionStarted, Session: &event.Session{Format: 1, ID: "first"}},
		{Type: event.Configured, Config: &event.Config{Model: "qwen3-coder", Mode: event.Ask, Sandboxed: true, Window: 32768}},
	}
}

func asks(text string) events {
	return events{{Type: event.TurnStarted}, {Type: event.UserMessage, Text: text}}
}

func thinks() events { return events{{Type: event.ModelStarted, Context: 800}} }

func streams(text string) events { return events{{Type: event.TextDelta, Text: text}} }

func replies(reply event.Reply) events {
	return events{{Type: event.ModelFinished, Status: event.OK, Duration: 900 * time.Millisecond, Reply: &reply}}
}

func says(text string) events {
	usage := event.Usage{Input: 1900, Cached: 1400, Output: 41, Cost: new(0.0021), FirstToken: 200 * time.Millisecond}
	return append(thinks(), replies(event.Reply{Model: "qwen3-coder", Text: text, Usage: usage})...)
}

func begins(call, tool, target string) events {
	args, _ := json.Marshal(map[string]string{"path": target})
	return events{{Type: event.ToolStarted, Call: call, Tool: tool, Target: target, Args: args}}
}

func finishes(call string, status event.Status, text string, blocks ...event.Block) events {
	return events{{Type: event.ToolFinished, Call: call, Status: status, Text: text, Blocks: blocks, Duration: 12 * time.Millisecond}}
}

func calls(call, tool, target, result string) events {
	return append(begins(call, tool, target), finishes(call, event.OK, result)...)
}

func ends(reason event.Reason, text string) events {
	return events{{Type: event.TurnEnded, Reason: reason, Text: text, Duration: 4200 * time.Millisecond}}
}

func under(parent string, batch events) events {
	for i := range batch {
		batch[i].Parent = parent
	}
	return batch
}

func tabsDiff() event.Block {
	return event.Block{Kind: event.DiffBlock, Title: "fields.go", Hunks: []event.Hunk{
		{OldLine: 12, NewLine: 12, Lines: []string{
			" func split(s string) (out []string) {", " \tfor i, r := range s {", "-\t\tif r == ' ' {", "+\t\tif r == ' ' || r == '\\t' {", " \t\t\tout = append(out, s[:i])",
		}},
		{OldLine: 40, NewLine: 40, Lines: []string{"-// Fields end at spaces.", "+// Fields end at spaces and tabs.", " const limit = 64"}},
	}}
}

func wantsEdit(call string) events {
	return append(begins(call, "edit_file", "fields.go"), event.Event{
		Type: event.ApprovalRequested, Call: call, Tool: "edit_file", Approval: &event.Approval{
			Target: "fields.go", Why: "it writes fields.go", Blocks: []event.Block{tabsDiff()}, Always: []string{"write(**)"}, Editable: true,
		},
	})
}

func wantsCommand(call, line string) events {
	return append(begins(call, "shell", line), event.Event{
		Type: event.ApprovalRequested, Call: call, Tool: "shell", Approval: &event.Approval{
			Target: line, Why: "it may change something", Blocks: []event.Block{{Kind: event.TerminalBlock, Title: line}},
			Always: []string{"shell(gofmt *)"}, Previewable: true,
		},
	})
}

// lookedAround is a turn up to the point where it wants to edit.
func lookedAround() events {
	return slices.Concat(
		asks("make the parser accept tabs"),
		thinks(), replies(event.Reply{Thinking: "The separator test must be somewhere.", Usage: event.Usage{Input: 812, Output: 41, Cost: new(0.001)}}),
		calls("c1", "search", "splitFields", "fields.go:12"),
		says(""), calls("c2", "read_file", "fields.go", "package parser\n\n// quince\n"),
		says("The split happens in `fields.go`. I'll widen the **separator** test."))
}

const summary = `## Done

Tabs now separate fields, as spaces do. A Vec<T> or <your-key> is left alone, and so is 你好，世界。

- **split** accepts either separator, and a run of several counts as one, which is what the old tests expected of spaces
- the comment says so

| Input | Fields |
|---|---|
| a b | 2 |
| a | 1 |

` + "```go\nfields := split(\"a\\tb\") // two fields\n```\n"

func wholeTurn() events {
	edited := finishes("c3", event.OK, "Edited fields.go.", tabsDiff())
	edited[0].Checkpoint = &event.Checkpoint{ID: "k1", Paths: []string{"fields.go"}, Count: 1}
	tested := begins("c4", "shell", "go test ./...")
	tested[0].Text = "closed a trailing comma"
	return slices.Concat(
		lookedAround(), wantsEdit("c3"),
		events{{Type: event.Decided, Call: "c3", Decision: &event.Decision{Allowed: true, By: "user"}}}, edited,
		says(""), tested,
		events{{Type: event.Decided, Call: "c4", Decision: &event.Decision{Allowed: true, By: "policy", Rule: "shell(go test *)"}}},
		finishes("c4", event.OK, "ok  parser 0.2s"),
		says(summary), events{{Type: event.Checked, Check: event.CheckPassed}}, ends(event.Done, ""))
}

func busyTurn() events {
	plan := event.Block{Kind: event.PlanBlock, Tasks: []event.Task{
		{Text: "Find the split", Status: "completed"}, {Text: "Accept tabs", Status: "in_progress"}, {Text: "Run the tests", Status: "pending"},
	}}
	return slices.Concat(
		asks("make the parser accept tabs"), says("I'll have two helpers look while the tests run."),
		begins("t1", "task", "find callers"), begins("t2", "task", "read the docs"),
		under("t1", says("")), under("t2", says("")), under("t1", calls("c1", "search", "split(", "")),
		under("t2", begins("c2", "read_file", "docs/none.md")), under("t2", finishes("c2", event.Error, "docs/none.md does not exist")),
		begins("c3", "shell", "go test ./..."),
		events{
			{Type: event.ToolOutput, Call: "c3", Text: "ok  parser/lex 0.1s\nok  parser/ast 0.3s\n"},
			{Type: event.PanelChanged, Target: "plan", Blocks: []event.Block{plan}},
			{Type: event.Checked, Check: event.CheckStale},
			{Type: event.Queued, Queue: []event.Waiting{{ID: 1, Text: "keep the old name"}, {ID: 2, Text: "then update the changelog", Later: true}}},
		})
}
