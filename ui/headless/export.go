package headless

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"pincer/agent/event"
	"pincer/ui/verbatim"
)

// Export writes a session's events as a Markdown document.
func Export(w io.Writer, events []event.Event) error {
	out := bufio.NewWriter(w)
	write := func(format string, args ...any) { fmt.Fprint(out, event.Visible(fmt.Sprintf(format, args...)), "\n\n") }
	targets := map[string]string{}
	for _, e := range events {
		agent := "Pincer"
		if e.Parent != "" {
			agent = "Sub-agent " + e.Parent
		}
		switch e.Type {
		case event.SessionStarted:
			write("# Session %s\n\nStarted %s in %s", e.Session.ID, e.Time.Format("2006-01-02T15:04Z"), verbatim.Span(e.Session.Dir))
		case event.UserMessage:
			if e.Origin == event.Automatic || e.Parent != "" {
				write("*To %s:*\n\n%s", agent, fence("", e.Text))
				break
			}
			write("## You\n\n%s", e.Text)
			for _, a := range e.Attachments {
				write("*Attached: %s*", verbatim.Span(a.Name))
			}
		case event.ModelFinished:
			if e.Reply.Text != "" {
				write("## %s\n\n%s", agent, e.Reply.Text)
			}
		case event.ToolStarted:
			targets[e.Call] = e.Target
		case event.ToolFinished:
			write("%s %s: %s\n\n%s", marks[e.Status], verbatim.Span(strings.TrimSpace(e.Tool+" "+targets[e.Call])), e.Status, resultOf(e))
		case event.Rewound:
			write("*The conversation was rewound here; the model no longer sees what came from event %d on.*", e.Ref)
		case event.Notice, event.Compacted, event.Restored, event.TurnEnded:
			if e.Text != "" {
				write("> %s", strings.ReplaceAll(e.Text, "\n", "\n> "))
			}
		}
	}
	return out.Flush()
}

// resultOf is a call's diff if it has one, and else what the model read.
func resultOf(e event.Event) string {
	var diff strings.Builder
	for _, block := range e.Blocks {
		for _, hunk := range block.Hunks {
			fmt.Fprintf(&diff, "@@ -%d +%d @@ %s\n%s\n", hunk.OldLine, hunk.NewLine, block.Title, strings.Join(hunk.Lines, "\n"))
		}
	}
	if diff.Len() > 0 {
		return fence("diff", diff.String())
	}
	return fence("", e.Text)
}

func fence(language, text string) string {
	return verbatim.Fence(language, strings.TrimRight(text, "\n"))
}
