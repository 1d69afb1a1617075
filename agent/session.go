package agent

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"sync"

	"pincer/agent/event"
)

// Session is an event.Client. It only routes: turns, approvals, settings and
// changes each keep their own state.
type Session struct {
	Parts
	main      *runner
	turns     *turns
	approvals *approvals
	status    *status
	changes   *changes
	ids       *callIDs
	// seats bounds how many sub-agents run at once.
	seats chan struct{}
	close func() error
}

// New opens a session on its log, settling whatever an earlier run left open.
// After an error, the parts are still the caller's to release.
func New(parts Parts) (*Session, error) {
	err := parts.Log.Recover(func(call string) (event.Checkpoint, error) {
		return parts.Checkpoints.Recover(stepName(parts.Log, call))
	})
	if err != nil {
		return nil, err
	}
	life, end := context.WithCancel(context.Background())
	s := &Session{
		Parts:     parts,
		approvals: &approvals{open: map[string]*question{}},
		status:    newStatus(life, parts),
		changes:   newChanges(life, parts),
		ids:       newCallIDs(parts.Log.Events()),
		seats:     make(chan struct{}, maxSubAgents),
	}
	s.main = newRunner(s, "")
	s.turns = &turns{life: life, log: parts.Log, converse: s.main.converse}
	s.close = sync.OnceValue(func() error {
		end()
		s.turns.wait()
		parts.Release()
		return parts.Log.Close()
	})
	return s, nil
}

// ID names the session's transcript.
func (s *Session) ID() string { return s.Log.Info().ID }

// Events implements event.Client.
func (s *Session) Events(ctx context.Context, after int64) iter.Seq2[[]event.Event, error] {
	return s.Log.Follow(ctx, after)
}

// Close interrupts any turn and ends the session's processes.
func (s *Session) Close() error { return s.close() }

// SetSandboxed records what the sandbox's canary found.
func (s *Session) SetSandboxed(problem error) { s.status.setSandboxed(problem) }

// Send implements event.Client.
func (s *Session) Send(_ context.Context, c event.Command) error {
	switch c.Type {
	case event.Prompt:
		return s.turns.prompt(c)
	case event.Withdraw:
		return s.turns.withdraw(c.Ref)
	case event.Cancel:
		s.turns.interrupt()
		return nil
	case event.Continue:
		return s.turns.start(s.main.resume)
	case event.Shell:
		return s.turns.start(func(ctx context.Context) error { return s.main.userCommand(ctx, c.Text) })
	case event.Compact:
		return s.turns.start(func(ctx context.Context) error { return s.main.compactNow(ctx, c.Text) })
	case event.Answer, event.Preview:
		return s.approvals.answer(c)
	case event.Configure:
		return s.status.configure(c)
	case event.AddRule:
		return s.noteRule("Added", c, s.Guard.add(c.List, []string{c.Text}, c.Save))
	case event.RemoveRule:
		return s.noteRule("Removed", c, s.Guard.remove(c.List, c.Text))
	case event.SetMark:
		return s.mark(c)
	case event.Undo, event.Redo, event.Rewind:
		return s.turns.whileIdle(func(ctx context.Context) error { return s.changes.takeBack(ctx, c) })
	}
	return fmt.Errorf("there is no command %q", c.Type)
}

// noteRule puts a change of rules on record, as the transcript is the audit log.
func (s *Session) noteRule(verb string, c event.Command, err error) error {
	if err == nil {
		s.Log.Append(event.Event{Type: event.Notice, Text: fmt.Sprintf("%s the %s rule %s", verb, c.List, strings.TrimSpace(c.Text))})
	}
	return err
}

func (s *Session) mark(c event.Command) error {
	if c.Mark != "" && c.Mark != event.Pinned && c.Mark != event.Dropped {
		return fmt.Errorf("there is no mark %q", c.Mark)
	}
	events := s.Log.Events()
	at, err := indexOf(events, c.Ref)
	if err == nil {
		s.Log.Append(event.Event{Type: event.Marked, Parent: events[at].Parent, Ref: c.Ref, Mark: c.Mark})
	}
	return err
}
