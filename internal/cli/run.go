package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/charmbracelet/x/term"
	"github.com/spf13/cobra"

	"pincer/agent/event"
	"pincer/ui/headless"
	"pincer/workspace"
)

const (
	maxPipedBytes = 10 << 20
	// pipeSilence is how long a pipe may say nothing when there is a prompt already.
	pipeSilence = 3 * time.Second
)

var exitStatuses = map[event.Reason]int{
	event.Failed: exitFailed, event.Interrupted: exitInterrupted,
	event.StepLimit: exitStopped, event.CostLimit: exitStopped, event.Loop: exitStopped,
}

func (a *app) runCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "run [PROMPT]",
		Short: "Run one turn without the screen: the answer on stdout, the steps on stderr",
		Long: "Run one turn without the screen. Piped input joins the prompt. Nobody can be asked, so what\n" +
			"would ask is denied, and the flags that would allow it are listed at the end.",
		RunE: func(cmd *cobra.Command, args []string) error { return a.run(cmd.Context(), args, asJSON) },
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print events as JSON lines in place of the answer")
	return command
}

func (a *app) run(ctx context.Context, args []string, asJSON bool) error {
	settings, err := a.load(a.dir)
	if err != nil {
		return err
	}
	prompt, err := promptOf(ctx, strings.Join(args, " "))
	if err != nil {
		return err
	}
	if settings, err = withModel(ctx, settings); err != nil {
		return err
	}
	client, err := a.open(ctx, NewHost(settings), settings, true)
	if err != nil {
		return err
	}
	outlive(syscall.SIGPIPE) // a reader that leaves, such as head, must not stop Pincer from ending its commands
	reason, err := headless.Run(ctx, client, prompt, headless.Options{
		Answer: os.Stdout, Steps: os.Stderr, JSON: asJSON, Live: isTerminal(os.Stdout),
	})
	closeErr := client.Close()
	if err == nil && reason != event.Done {
		return exit{exitStatuses[reason], closeErr}
	}
	return errors.Join(err, closeErr)
}

// promptOf joins piped input to the prompt. It goes as an attachment, so that
// an "@path" in a log or a diff attaches nothing.
func promptOf(ctx context.Context, text string) (event.Command, error) {
	prompt := event.Command{Type: event.Prompt, Text: strings.TrimSpace(text)}
	piped, err := readPipe(ctx, prompt.Text != "")
	switch {
	case err != nil:
		return prompt, err
	case prompt.Text == "" && piped == "":
		return prompt, usage(errors.New(`give a prompt, as in: pincer run "explain main.go"`))
	case prompt.Text == "":
		prompt.Text = piped
	case piped != "":
		prompt.Attachments = []event.Attachment{{Name: "stdin", Text: piped}}
	}
	return prompt, nil
}

func readPipe(ctx context.Context, optional bool) (string, error) {
	if isTerminal(os.Stdin) {
		return "", nil
	}
	var data []byte
	spoke, done := make(chan struct{}), make(chan error, 1)
	go func() {
		input := bufio.NewReader(os.Stdin)
		_, _ = input.Peek(1) // ReadAll meets the same error
		close(spoke)
		var err error
		data, err = io.ReadAll(io.LimitReader(input, maxPipedBytes+1))
		done <- err
	}()
	if optional {
		select {
		case <-spoke:
		case <-ctx.Done():
		case <-time.After(pipeSilence):
			warn(fmt.Sprintf("ignoring stdin, which was silent for %s; add </dev/null to skip the wait", pipeSilence))
			return "", nil
		}
	}
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case err := <-done:
		if err != nil {
			return "", fmt.Errorf("reading stdin: %w", err)
		}
	}
	if len(data) > maxPipedBytes {
		return "", usage(fmt.Errorf("stdin is over %d MB; save it as a file and name that in the prompt", maxPipedBytes>>20))
	}
	return strings.TrimSpace(workspace.DecodeText(data)), nil
}

func isTerminal(file *os.File) bool { return term.IsTerminal(file.Fd()) }
