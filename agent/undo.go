package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pincer/agent/event"
	"pincer/agent/session"
)

// step is an event that changed files.
type step struct {
	seq, turn  int64
	checkpoint *event.Checkpoint
}

// stepName tells a call from the same one in a fork, where it did not run.
func stepName(log *session.Log, call string) string { return log.Info().ID + " " + call }

// timeline is what undo knows, computed from the transcript.
type timeline struct {
	// done are the steps whose changes stand, oldest first.
	done []step
	// undone are the undos that a redo could reverse, oldest first.
	undone []event.Event
	// all are the ids of every change, undos and redos included.
	all []string
}

func timelineOf(events []event.Event) timeline {
	var t timeline
	var turn int64
	reverted := map[int64]bool{}
	for i := range events {
		e := &events[i]
		if e.Checkpoint != nil && e.Checkpoint.ID != "" {
			t.all = append(t.all, e.Checkpoint.ID)
		}
		switch {
		case e.Type == event.TurnStarted:
			turn = e.Seq
		case e.Type == event.ToolFinished && e.Checkpoint != nil:
			t.done = append(t.done, step{e.Seq, turn, e.Checkpoint})
		case e.Type == event.Restored:
			for _, seq := range e.Restore.Steps {
				reverted[seq] = !e.Restore.Redo
			}
			if e.Restore.Redo {
				t.undone = t.undone[:max(len(t.undone)-1, 0)]
			} else {
				t.undone = append(t.undone, *e)
			}
		}
	}
	t.done = slices.DeleteFunc(t.done, func(s step) bool { return reverted[s.seq] })
	return t
}

// reversal is what an undo, a redo or a rewind would take back.
type reversal struct {
	event.Restore
	ids []string
	// uncovered is a remark on what it cannot, or empty.
	uncovered string
}

func (t timeline) reversal(kind event.CommandType, ref int64) reversal {
	var r reversal
	var lost []string
	for _, s := range t.done {
		if kind == event.Undo && s.turn == t.done[len(t.done)-1].turn || kind == event.Rewind && s.seq >= ref {
			r.Steps, r.ids = append(r.Steps, s.seq), append(r.ids, s.checkpoint.ID)
			lost = append(lost, s.checkpoint.Uncovered...)
		}
	}
	if kind == event.Redo && len(t.undone) > 0 {
		last := t.undone[len(t.undone)-1]
		r.Restore, r.ids = event.Restore{Redo: true, Steps: last.Restore.Steps}, []string{last.Checkpoint.ID}
	}
	r.ids = slices.DeleteFunc(r.ids, func(id string) bool { return id == "" })
	if slices.Sort(lost); len(lost) > 0 {
		r.uncovered = "\nNot covered: " + strings.Join(slices.Compact(lost), "; ")
	}
	return r
}

// preview says what takeBack would do to files.
func (c *changes) preview(kind event.CommandType, ref int64) (event.Report, error) {
	r := timelineOf(c.log.Events()).reversal(kind, ref)
	if len(r.Steps) == 0 {
		return event.Report{Text: fmt.Sprintf("There are no file changes to %s.", kind)}, nil
	}
	plan, err := c.store.Plan(r.ids)
	report := event.Report{Text: plan.Summary + r.uncovered, Blocks: plan.Blocks}
	if plan.Idle {
		report.Text += "\n" + idleYes(kind)
	}
	if len(report.Blocks) == 0 { // without any, nothing would be asked
		report.Blocks = []event.Block{{Kind: event.TextBlock, Text: "No file would change."}}
	}
	return report, err
}

// idleYes says what going ahead does when no file would change.
func idleYes(kind event.CommandType) string {
	switch kind {
	case event.Undo:
		return "Yes leaves the files as they are and passes over this turn, so that the next undo reaches the one before."
	case event.Redo:
		return "Yes leaves the files as they are and passes over this undo, so that the next redo reaches the one before."
	}
	return "Yes rewinds, and leaves the files as they are."
}

// takeBack carries out an Undo, a Redo or a Rewind.
func (c *changes) takeBack(ctx context.Context, command event.Command) error {
	if command.Type != event.Rewind {
		return c.revert(ctx, command)
	}
	events := c.log.Events()
	at, err := indexOf(events, command.Ref)
	if err != nil {
		return err
	}
	if !command.Files && !command.Conversation {
		return errors.New("a rewind needs files, conversation or both")
	}
	if command.Files {
		if err := c.revert(ctx, command); err != nil {
			return err
		}
	}
	if command.Conversation {
		rewound := event.Event{Type: event.Rewound, Ref: command.Ref}
		if events[at].Type == event.UserMessage && events[at].Origin != event.Automatic {
			rewound.Text = events[at].Text
		}
		c.log.Append(rewound)
		c.restoreStamps()
	}
	return c.log.Flush()
}

func (c *changes) revert(ctx context.Context, command event.Command) error {
	r := timelineOf(c.log.Events()).reversal(command.Type, command.Ref)
	if len(r.Steps) == 0 {
		if command.Type == event.Rewind {
			return nil
		}
		return fmt.Errorf("there are no file changes to %s", command.Type)
	}
	saved, summary, err := c.store.Revert(ctx, r.ids)
	if err != nil {
		return err
	}
	c.log.Append(event.Event{Type: event.Restored, Restore: &r.Restore, Checkpoint: &saved, Text: summary + r.uncovered})
	if saved.ID != "" {
		c.setCheck(event.CheckStale)
	}
	return c.log.Flush()
}

func indexOf(events []event.Event, seq int64) (int, error) {
	at := session.Search(events, seq)
	if at == len(events) || events[at].Seq != seq {
		return 0, fmt.Errorf("there is no event %d", seq)
	}
	return at, nil
}
