// Package hooks runs the user's commands at points in a turn, with the input
// and exit statuses that Claude Code's hooks expect. A hook can object, add
// context or change a call's arguments; it can never approve anything.
package hooks

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"pincer/policy/alias"
)

// The events that hooks run on.
const (
	PreToolUse       = "PreToolUse"
	PostToolUse      = "PostToolUse"
	UserPromptSubmit = "UserPromptSubmit"
	Stop             = "Stop"
)

// Hook is a command to run on an event.
type Hook struct {
	Event string
	// Matcher picks tools: empty or "*" for all, names separated by "|" or ",",
	// or else a regular expression.
	Matcher string
	Command string
	// Timeout is zero for the event's default.
	Timeout time.Duration
}

// Check says what is wrong with a hook, if anything.
func (h Hook) Check() error {
	if !slices.Contains([]string{PreToolUse, PostToolUse, UserPromptSubmit, Stop}, h.Event) {
		return fmt.Errorf("a hook's event must be %s, %s, %s or %s, not %q", PreToolUse, PostToolUse, UserPromptSubmit, Stop, h.Event)
	}
	if strings.TrimSpace(h.Command) == "" {
		return errors.New("a hook needs a command")
	}
	_, err := compile(h.Matcher)
	return err
}

func (h Hook) timeout() time.Duration {
	switch {
	case h.Timeout > 0:
		return h.Timeout
	case h.Event == UserPromptSubmit:
		return 30 * time.Second
	}
	return 10 * time.Minute
}

func compile(matcher string) (func(tool string) bool, error) {
	if matcher = strings.TrimSpace(matcher); matcher == "" || matcher == "*" {
		return func(string) bool { return true }, nil
	}
	if !strings.ContainsAny(matcher, `.*+?()[]{}^$\`) {
		names := strings.FieldsFunc(matcher, func(r rune) bool { return r == '|' || r == ',' || r == ' ' })
		return func(tool string) bool {
			return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, tool) })
		}, nil
	}
	expression, err := regexp.Compile(matcher)
	if err != nil {
		return nil, fmt.Errorf("bad hook matcher %q: %w", matcher, err)
	}
	return expression.MatchString, nil
}

// Session is what every hook is told of the session.
type Session struct{ ID, Transcript, Dir string }

// Input is one event.
type Input struct {
	Event, Mode string
	// Tool, Call and Args describe the call of a tool event.
	Tool, Call string
	Args       json.RawMessage
	// Response is the tool's result, or for Stop the model's last reply.
	Response, Prompt string
	// StopActive says that a Stop hook has already prolonged this turn.
	StopActive bool
}

// Outcome is what an event's hooks said, taken together.
type Outcome struct {
	// Blocked refuses the call or prompt, faults a result, or prolongs the turn.
	// Ask sends a call to the user whatever policy allows. Halt ends the turn.
	Blocked, Ask, Halt bool
	// Reason explains those three, and Context is more text for the model.
	Reason, Context string
	// Args, if set, replaces the call's arguments and is still to be validated.
	Args json.RawMessage
	// Warnings are for the user.
	Warnings []string
}

// Runner runs one session's hooks. It is safe for concurrent use.
type Runner struct {
	hooks   []matchedHook
	session Session
	env     []string
}

type matchedHook struct {
	Hook
	matcher func() (func(tool string) bool, error)
}

// New makes a runner. env is the whole environment of the hooks.
func New(list []Hook, session Session, env []string) *Runner {
	r := &Runner{session: session}
	r.env = append(slices.Clone(env), "PINCER_PROJECT_DIR="+session.Dir, "CLAUDE_PROJECT_DIR="+session.Dir)
	for _, hook := range list {
		r.hooks = append(r.hooks, matchedHook{hook, sync.OnceValues(func() (func(string) bool, error) { return compile(hook.Matcher) })})
	}
	return r
}

// match gives the name under which a hook knows the tool, if it applies.
func (h matchedHook) match(event, tool string) (string, bool) {
	if h.Event != event || event != PreToolUse && event != PostToolUse {
		return "", h.Event == event
	}
	matches, err := h.matcher()
	if err != nil {
		return "", false
	}
	if matches(tool) {
		return tool, true
	}
	name := alias.Of(tool)
	return name, name != "" && matches(name)
}

// Run runs the matching hooks in order, until one blocks or halts or ctx ends.
// Each sees the arguments as the one before left them.
func (r *Runner) Run(ctx context.Context, in Input) Outcome {
	var out Outcome
	for _, hook := range r.hooks {
		name, ok := hook.match(in.Event, in.Tool)
		if !ok {
			continue
		}
		if err := r.runOne(ctx, hook.Hook, name, in, &out); err != nil && ctx.Err() == nil {
			out.Warnings = append(out.Warnings, fmt.Sprintf("%s hook %q: %v", hook.Event, clip(hook.Command, 60), err))
		}
		// A prompt stays in the history, so one that was not vetted would go with the next.
		if ctx.Err() != nil && in.Event == UserPromptSubmit {
			out.block("it was interrupted")
		}
		if out.Blocked || out.Halt || ctx.Err() != nil {
			break
		}
		if out.Args != nil {
			in.Args = out.Args
		}
	}
	return out
}
