package headless

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"pincer/agent/event"
)

var marks = map[event.Status]string{event.OK: "✓", event.Error: "✗", event.Denied: "⊘", event.Cancelled: "–"}

// printer writes events as lines of text.
type printer struct {
	Options
	// words is the newest reply, held until it is known to be the answer.
	words string
	// streamed is how much of that reply a live run has written.
	streamed int
	// targets are those of the open calls.
	targets map[string]string
	denied  []string
	check   event.CheckState
}

func (p *printer) show(e event.Event) error {
	switch e.Type {
	case event.TextDelta:
		if p.Live && e.Parent == "" {
			p.streamed += len(e.Text)
			_, err := io.WriteString(p.Answer, event.Visible(e.Text))
			return err
		}
	case event.ModelStarted:
		if e.Parent == "" {
			p.remark()
		}
	case event.ModelFinished:
		return p.replied(e)
	case event.Retrying:
		if p.streamed > 0 && e.Parent == "" {
			fmt.Fprintln(p.Answer)
			p.streamed = 0
		}
		p.step(e, "… %s; trying again in %s", e.Text, e.Duration.Round(100*time.Millisecond))
	case event.ToolStarted:
		p.targets[e.Call] = e.Target
	case event.Decided:
		p.decided(e)
	case event.ToolFinished:
		p.finished(e)
	case event.Checked:
		p.check = e.Check
	case event.Notice, event.Compacted:
		p.step(e, "· %s", e.Text)
	case event.TurnEnded:
		return p.ended(e)
	}
	return nil
}

func (p *printer) replied(e event.Event) error {
	if e.Parent != "" {
		return nil
	}
	if p.Live {
		rest := e.Reply.Text[min(p.streamed, len(e.Reply.Text)):]
		if p.streamed > 0 || rest != "" {
			p.streamed = 0
			_, err := fmt.Fprintln(p.Answer, event.Visible(rest))
			return err
		}
		return nil
	}
	if p.words = strings.TrimSpace(e.Reply.Text); len(e.Reply.Calls) > 0 && !e.Reply.Final {
		p.remark()
	}
	return nil
}

// remark lets go of words that turned out not to be the answer.
func (p *printer) remark() {
	if p.words != "" {
		fmt.Fprintln(p.Steps, event.Visible(p.words))
		p.words = ""
	}
}

func (p *printer) decided(e event.Event) {
	if e.Decision.Allowed {
		return
	}
	line := fmt.Sprintf("  %s %s: %s", e.Tool, p.targets[e.Call], e.Decision.Why)
	if e.Decision.Flags != "" {
		line += "\n    allow it with " + e.Decision.Flags
	}
	if !slices.Contains(p.denied, line) {
		p.denied = append(p.denied, line)
	}
}

func (p *printer) finished(e event.Event) {
	line := strings.TrimSpace(fmt.Sprintf("%s %s %s", marks[e.Status], e.Tool, p.targets[e.Call]))
	if e.Status == event.Error {
		line += fmt.Sprintf(" (%.200s)", cause(e))
	}
	p.step(e, "%s", line)
	delete(p.targets, e.Call)
}

// cause is one line on why a call failed.
func cause(e event.Event) string {
	text := e.Text
	if message, found := strings.CutPrefix(text, "Error: "); found {
		first, _, _ := strings.Cut(message, "\n")
		return first
	}
	// A command's verdict ends what people see. The model's text goes on with notes.
	for _, block := range e.Blocks {
		if block.Kind == event.TerminalBlock {
			text = block.Text
		}
	}
	text = strings.TrimSpace(text)
	return text[strings.LastIndexByte(text, '\n')+1:]
}

func (p *printer) ended(e event.Event) error {
	if p.check != "" {
		p.step(e, "check: %s", map[event.CheckState]string{
			event.CheckPassed: "passed", event.CheckFailed: "failed", event.CheckStale: "not run since the last change",
		}[p.check])
	}
	if e.Reason != event.Done && e.Reason != event.Loop { // a stuck model is asked for its answer
		p.remark()
	}
	if e.Reason != event.Done {
		p.step(e, "pincer: %s", cmp.Or(e.Text, string(e.Reason)))
	}
	if e.Reason == event.StepLimit {
		p.step(e, "Go on with --continue, or raise --max-steps.")
	}
	if p.words == "" {
		return nil
	}
	_, err := fmt.Fprintln(p.Answer, event.Visible(p.words))
	return err
}

func (p *printer) denials() {
	if len(p.denied) > 0 {
		fmt.Fprintln(p.Steps, event.Visible("Denied:\n"+strings.Join(p.denied, "\n")))
	}
}

func (p *printer) step(e event.Event, format string, args ...any) {
	if e.Parent != "" {
		format = "  " + format
	}
	fmt.Fprintln(p.Steps, event.Visible(fmt.Sprintf(format, args...)))
}
