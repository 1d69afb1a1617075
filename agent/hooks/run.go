package hooks

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"pincer/workspace"
	"pincer/workspace/process"
)

const (
	// blockStatus is the exit status with which a hook objects.
	blockStatus = 2
	// maxOutput leaves room for changed arguments that hold a whole file.
	maxOutput = 8 << 20
	// maxText is how many characters of a reason or context are kept.
	maxText = 10_000
)

func (r *Runner) runOne(ctx context.Context, hook Hook, toolName string, in Input, out *Outcome) error {
	stdin, err := r.payload(toolName, in)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, hook.timeout())
	defer cancel()
	shell, err := exec.LookPath("bash")
	if err != nil {
		shell = "/bin/sh"
	}
	var stdout, stderr capped
	cmd := exec.CommandContext(ctx, shell, "-c", hook.Command)
	cmd.Dir, cmd.Env = r.session.Dir, r.env
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(stdin), &stdout, &stderr
	process.Group(cmd)
	err = cmd.Run()

	switch status := cmd.ProcessState.ExitCode(); {
	case status == 0:
		return r.hear(stdout.text(), in, out)
	case status == blockStatus:
		out.block(stderr.text())
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("timed out after %v", hook.timeout())
	case stderr.text() != "":
		return fmt.Errorf("%w: %s", err, clip(stderr.text(), 300))
	}
	return err
}

// reply is the JSON that a hook may print.
type reply struct {
	Continue      *bool  `json:"continue"`
	StopReason    string `json:"stopReason"`
	SystemMessage string `json:"systemMessage"`
	Decision      string `json:"decision"`
	Reason        string `json:"reason"`
	Specific      struct {
		Decision string         `json:"permissionDecision"`
		Reason   string         `json:"permissionDecisionReason"`
		Input    map[string]any `json:"updatedInput"`
		Context  string         `json:"additionalContext"`
	} `json:"hookSpecificOutput"`
}

// hear adds what a successful hook printed to the outcome.
func (r *Runner) hear(stdout string, in Input, out *Outcome) error {
	if !strings.HasPrefix(stdout, "{") {
		if in.Event == UserPromptSubmit {
			out.inform(stdout)
		}
		return nil
	}
	var said reply
	if err := decode([]byte(stdout), &said); err != nil {
		return fmt.Errorf("its output is not the JSON of a reply: %w", err)
	}
	out.inform(said.Specific.Context)
	if said.SystemMessage != "" {
		out.Warnings = append(out.Warnings, clip(said.SystemMessage, maxText))
	}
	reason := cmp.Or(said.Specific.Reason, said.Reason)
	switch decision := strings.ToLower(said.Specific.Decision); {
	case said.Continue != nil && !*said.Continue:
		out.Halt, out.Reason = true, clip(cmp.Or(said.StopReason, reason, "a hook ended the turn"), maxText)
		// The call or prompt must not go ahead either.
		out.Blocked = in.Event == PreToolUse || in.Event == UserPromptSubmit
	case decision == "deny" || strings.EqualFold(said.Decision, "block") || strings.EqualFold(said.Decision, "deny"):
		out.block(reason)
	case in.Event != PreToolUse:
	case decision == "ask" || decision == "defer":
		out.Ask, out.Reason = true, clip(cmp.Or(reason, "a hook asks first"), maxText)
	case decision != "" && decision != "allow":
		return errors.New("permissionDecision must be allow, ask or deny")
	}
	if said.Specific.Input == nil || in.Event != PreToolUse {
		return nil
	}
	args, err := r.ownArguments(in, said.Specific.Input)
	if err == nil {
		out.Args = args
	}
	return err
}

func (o *Outcome) block(reason string) {
	o.Blocked, o.Ask, o.Reason = true, false, clip(cmp.Or(reason, "a hook objected and gave no reason"), maxText)
}

func (o *Outcome) inform(text string) {
	o.Context = strings.TrimSpace(o.Context + "\n" + clip(text, maxText))
}

func clip(text string, most int) string {
	for at := range text {
		if most--; most < 0 {
			return text[:at] + "…"
		}
	}
	return text
}

// decode keeps numbers as they are written.
func decode(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(into)
}

// capped keeps the start of a stream and drops the rest.
type capped struct{ data []byte }

func (c *capped) Write(data []byte) (int, error) {
	c.data = append(c.data, data[:min(len(data), maxOutput-len(c.data))]...)
	return len(data), nil
}

func (c *capped) text() string { return strings.TrimSpace(workspace.DecodeText(c.data)) }
