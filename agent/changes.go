package agent

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"pincer/agent/event"
	"pincer/agent/prompt"
	"pincer/agent/session"
	"pincer/workspace/checkpoint"
)

// changes puts a checkpoint round each step that may change files, and keeps
// track of whether the project's check has passed since.
type changes struct {
	log   *session.Log
	store *checkpoint.Store
	files Files
	// warm starts the first snapshot, so that it is ready before a command needs it.
	warm func()
	// turn is held by the one step that is changing files.
	turn chan struct{}
	// tooLarge is set while the whole tree cannot be checkpointed.
	tooLarge atomic.Bool

	hasCheck bool
	mu       sync.Mutex
	check    event.CheckState
	// unchecked says that this turn has changed files since the check last ran.
	unchecked bool
}

func newChanges(life context.Context, parts Parts) *changes {
	c := &changes{log: parts.Log, store: parts.Checkpoints, files: parts.Files, turn: make(chan struct{}, 1), hasCheck: parts.Check != ""}
	c.warm = sync.OnceFunc(func() {
		if parts.Guard.Policy().Mode() != event.Plan {
			go parts.Checkpoints.Warm(life)
		}
	})
	// Anything may have happened to the files since an earlier run's check.
	if slices.ContainsFunc(parts.Log.Events(), func(e event.Event) bool { return e.Type == event.Checked }) {
		c.setCheck(event.CheckStale)
	}
	c.restoreStamps()
	return c
}

// restoreStamps makes the file tools' record of reads agree with the conversation.
func (c *changes) restoreStamps() {
	var stamps []event.Stamp
	for _, e := range prompt.Standing(c.log.Events()) {
		stamps = append(stamps, e.Stamps...)
	}
	c.files.Restore(stamps)
}

// foresee marks a command that is known to have no checkpoint, so that the user
// is asked once and not twice.
func (c *changes) foresee(effects []event.Effect) {
	c.warm()
	if scopeOf(effects, false).whole && c.tooLarge.Load() {
		markIrreversible(effects)
	}
}

// markIrreversible reports whether it marked anything that was not marked.
func markIrreversible(effects []event.Effect) (marked bool) {
	for i, effect := range effects {
		if (effect.Kind == event.Write || effect.Kind == event.Run) && !effect.Irreversible {
			effects[i].Irreversible, marked = true, true
		}
	}
	return marked
}

// scope is the files that a step may change: these paths, or else the whole workspace.
type scope struct {
	paths []string
	whole bool
}

func scopeOf(effects []event.Effect, readOnly bool) (s scope) {
	for _, effect := range effects {
		switch {
		case effect.Kind == event.Write:
			s.paths = append(s.paths, effect.Path)
		case effect.Kind == event.Run && !readOnly, effect.Kind == event.Opaque && effect.Mutates:
			return scope{whole: true}
		}
	}
	return s
}

func (s scope) empty() bool { return len(s.paths) == 0 && !s.whole }

// await waits until no other step is changing files. The turn is released only
// once the step's end is on record, since undo takes its order from there.
func (c *changes) await(ctx context.Context, s scope) (release func(), err error) {
	if s.empty() {
		return nil, nil
	}
	select {
	case c.turn <- struct{}{}:
		return func() { <-c.turn }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// around runs a step whose turn it is, and returns what it changed. If no
// checkpoint can be taken, the step runs only if unprotected allows it.
func (c *changes) around(ctx context.Context, call string, s scope, unprotected func(why error) error, run func() error) (*event.Checkpoint, error) {
	if s.empty() {
		return nil, run()
	}
	step, err := c.store.Begin(ctx, stepName(c.log, call), s.paths)
	if ctx.Err() != nil {
		if err == nil {
			step.Drop()
		}
		return nil, ctx.Err()
	}
	if s.whole {
		c.tooLarge.Store(err != nil)
	}
	if err != nil {
		if refused := unprotected(err); refused != nil {
			return nil, refused
		}
		return c.uncovered(err), run()
	}
	failure := safely(run)
	// An interrupted command's changes must be as undoable as any.
	saved, changed, err := step.End(context.WithoutCancel(ctx))
	if err != nil {
		return c.uncovered(err), failure
	}
	if saved.ID == "" && len(saved.Uncovered) == 0 {
		return nil, failure
	}
	c.files.Touched(changed)
	c.setCheck(event.CheckStale)
	return &saved, failure
}

func (c *changes) uncovered(why error) *event.Checkpoint {
	c.setCheck(event.CheckStale)
	return &event.Checkpoint{Uncovered: []string{fmt.Sprintf("a step that had no checkpoint (%v)", why)}}
}

func (c *changes) setCheck(state event.CheckState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unchecked = state == event.CheckStale
	if c.hasCheck && (state != c.check || !c.unchecked) {
		c.log.Append(event.Event{Type: event.Checked, Check: state})
	}
	c.check = state
}

// takeUnchecked reports whether files changed since it was last called.
func (c *changes) takeUnchecked() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	was := c.unchecked
	c.unchecked = false
	return was
}
