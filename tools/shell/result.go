package shell

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"

	"pincer/agent/event"
	"pincer/tools"
	"pincer/workspace/sandbox"
)

// maxShown is how much output a display block holds. The result's text has more.
const maxShown = 32 << 10

// ending is what to say after a command's output.
type ending struct {
	text   string
	failed bool
}

func (e *ending) note(text string) { e.text = lines(e.text, text) }

// lines joins the texts that are not empty.
func lines(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + "\n" + b
}

// await waits for a command's shell. On a timeout or an interrupt it first
// ends all of its processes.
func await(ctx context.Context, p *sandbox.Process, timeout time.Duration) (ending, error) {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	status, err := p.Wait(limited)
	if err == nil {
		return endingOf(status), nil
	}
	p.Stop()
	switch {
	case ctx.Err() != nil:
		return ending{"The command was interrupted.", true}, nil
	case errors.Is(err, context.DeadlineExceeded):
		return ending{fmt.Sprintf("The command timed out after %v and was stopped. Raise timeout_s, or set background: true for a server.", timeout), true}, nil
	}
	return ending{}, err
}

func endingOf(status syscall.WaitStatus) ending {
	switch {
	case status.Signaled():
		return ending{fmt.Sprintf("Ended by signal %d (%v).", status.Signal(), status.Signal()), true}
	case status.ExitStatus() != 0:
		return ending{fmt.Sprintf("Exit status %d.", status.ExitStatus()), true}
	}
	return ending{}
}

// result reports a command's unread output, then how it stands, and what the
// sandbox has to say about it.
func (s *Shell) result(j *job, end ending) tools.Result {
	j.reporting.Lock()
	defer j.reporting.Unlock()
	text := j.output.take()
	if j.process.Confined {
		end.note(s.hiddenNote(j, text, end.failed))
		end.note(refusals(j.command, text, end.failed))
	}
	if created := j.process.Created(); len(created) > 0 {
		for i, path := range created {
			created[i] = s.ws.At(path).Shown
		}
		end.note("Protected paths were created: " + tools.Clip(strings.Join(created, ", "), 1000, "") +
			". They can run code later, so tell the user. They stay untrusted, and are read-only for later commands.")
	}
	result := tools.Result{Text: lines(text, end.text), Failed: end.failed, Blocks: []event.Block{terminal(j.command.Line, text, end)}}
	if result.Text == "" {
		result.Text = "Exit status 0, no output."
	}
	return result
}

func terminal(command, output string, end ending) event.Block {
	return event.Block{Kind: event.TerminalBlock, Title: command, Text: lines(tools.Clip(output, maxShown, ""), end.text)}
}
