package eval

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"pincer/agent/event"
	"pincer/workspace/sandbox"
)

// Converse is Pincer's own attempt: one turn of a new session in dir, with
// nobody to give approvals.
func Converse(ctx context.Context, host event.Host, dir, prompt string) (_ Attempt, err error) {
	// The events are read to the turn's end, also after ctx has interrupted it.
	lasting := context.WithoutCancel(ctx)
	client, err := host.Open(lasting, event.Open{Dir: dir, Unattended: true})
	if err != nil {
		return Attempt{}, err
	}
	defer func() { err = errors.Join(err, client.Close()) }()
	if err := client.Send(lasting, event.Command{Type: event.Prompt, Text: prompt}); err != nil {
		return Attempt{}, err
	}
	defer context.AfterFunc(ctx, func() { _ = client.Send(lasting, event.Command{Type: event.Cancel}) })()

	count := newTally()
	for batch, err := range client.Events(lasting, 0) {
		if err != nil {
			return Attempt{}, err
		}
		for _, e := range batch {
			if count.see(e); e.Type == event.TurnEnded && e.Parent == "" {
				return count.attempt(client.ID(), e), nil
			}
		}
	}
	return Attempt{}, errors.New("the session closed before its turn ended")
}

func (t *tally) attempt(session string, end event.Event) Attempt {
	attempt := Attempt{Answer: lastBytes(t.answer, maxOutput), Session: session, Work: &t.Work}
	if end.Reason != event.Done {
		attempt.Stopped = fmt.Sprintf("%s: %s", end.Reason, end.Text)
	}
	return attempt
}

// The shell's statuses for a command that cannot be started.
const (
	statusNotExecutable = 126
	statusNotFound      = 127
)

// Command is another assistant: a command line that finds the prompt in
// $PROMPT, or else gets it as a last argument, and answers on stdout. It is
// sandboxed, but has the network and the user's variables, to reach its model.
func Command(line string) Agent {
	if !strings.Contains(line, "$PROMPT") && !strings.Contains(line, "${PROMPT") {
		line = strings.TrimSpace(line) + ` "$PROMPT"`
	}
	// The sandbox gives one stream, so stderr is held back to follow a NUL.
	script := "errors=$(mktemp)\n(" + line + "\n) 2>\"$errors\"\nstatus=$?\n" +
		`printf '\0'; tail -c 1000 "$errors" | tr -d '\0'; rm -f "$errors"; exit $status`
	return func(ctx context.Context, site *Site, prompt string) (Attempt, error) {
		end, err := site.run(ctx, sandbox.Command{Line: script, Network: true}, append(os.Environ(), "PROMPT="+prompt))
		if err != nil {
			return Attempt{}, err
		}
		at := strings.LastIndexByte(end.output, 0)
		if end.status == -1 {
			return Attempt{Answer: end.output, Stopped: "killed"}, nil
		}
		answer, complaint := end.output[:max(at, 0)], strings.TrimSpace(end.output[at+1:])
		if at < 0 || end.status == statusNotExecutable || end.status == statusNotFound {
			return Attempt{}, fmt.Errorf("the agent's command cannot run: %s", complaint)
		}
		attempt := Attempt{Answer: strings.TrimSpace(answer)}
		if end.status != 0 {
			attempt.Stopped = fmt.Sprintf("exit status %d: %s", end.status, complaint)
		}
		return attempt, nil
	}
}
