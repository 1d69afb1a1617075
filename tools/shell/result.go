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
		end.note(refusals(j.command, text, end.failed))
	}
	if created := j.process.Created(); len(created) > 0 {
		for i, path := range created {
			created[i] = s.ws.At(path).Shown
		}
		end.note("Protected paths were created: " + clip(strings.Join(created, ", "), 1000) +
			". They can run code later, so tell the user. They stay untrusted, and are read-only for later commands.")
	}
	result := tools.Result{Text: lines(text, end.text), Failed: end.failed, Blocks: []event.Block{terminal(j.command.Line, text, end)}}
	if result.Text == "" {
		result.Text = "Exit status 0, no output."
	}
	return result
}

func terminal(command, output string, end ending) event.Block {
	return event.Block{Kind: event.TerminalBlock, Title: command, Text: lines(clip(output, maxShown), end.text)}
}

// clip keeps the start and end of a long text.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit/2]+omission(int64(len(text)-limit))+text[len(text)-limit/2:], "")
}

func omission(bytes int64) string { return fmt.Sprintf("\n[%d bytes left out]\n", bytes) }

// refusals names what the sandbox may have refused, and the argument that
// lifts it. The kernel does not say, so this goes by the errors that programs print.
func refusals(command sandbox.Command, output string, failed bool) (notes string) {
	output = strings.ToLower(clip(output, 2*maxShown))
	says := func(phrases ...string) bool {
		for _, phrase := range phrases {
			if strings.Contains(output, phrase) {
				return true
			}
		}
		return false
	}
	// A command that succeeds is as likely to be showing a file that has these words.
	unwritable := says(": read-only file system", "] read-only file system") || failed && says("read-only file system", "erofs")
	switch {
	case unwritable && command.ReadOnly:
		notes = "Sandbox: this command ran as read-only. Use a file tool to write, or set unsandboxed: true."
	case unwritable || says(": device or resource busy") || failed && says("resource busy", "ebusy"):
		notes = "Sandbox: only the workspace and /tmp are writable, and secret files, .git/config, .git/hooks and agent settings " +
			"cannot be changed, moved or removed. If that is needed, set unsandboxed: true."
	case failed && says("operation not permitted", "no new privileges", "permission denied", "docker.sock", "sudo: "):
		notes = "Sandbox: commands get no privileges, and no devices or sockets from outside. If that is the cause, set unsandboxed: true."
	}
	switch {
	case command.Network:
	case says("could not resolve host:", "failure in name resolution") || failed && says("network is unreachable", "could not resolve",
		"couldn't resolve", "unable to resolve", "name or service not known", "eai_again", "enotfound", "enetunreach", "no such host",
		"failed to lookup address", "dial udp", "unknownhostexception", "failed to establish a new connection"):
		notes = lines(notes, "Sandbox: there is no network. If it is needed, set network: true.")
	case failed && says("connection refused", "econnrefused", "couldn't connect", "could not connect", "failed to connect"):
		notes = lines(notes, "Sandbox: there is no network, and localhost has only this session's jobs. "+
			"For any other server set network: true, or the user can allow net(localhost:PORT).")
	}
	return notes
}
