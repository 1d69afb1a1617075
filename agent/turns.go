package agent

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"pincer/agent/event"
	"pincer/agent/session"
)

const (
	maxWaiting     = 100
	maxPromptBytes = 16 << 20
)

var errClosed = errors.New("the session is closed")

// turns runs one turn at a time, and holds the messages that arrive meanwhile.
type turns struct {
	life     context.Context
	log      *session.Log
	converse func(context.Context, event.Command) error

	mu sync.Mutex
	// cancel is nil between turns.
	cancel context.CancelFunc
	// stopping is set from an interrupt until that turn has ended.
	stopping bool
	waiting  []waiting
	lastID   int64
	running  sync.WaitGroup
}

type waiting struct {
	id      int64
	command event.Command
}

func (t *turns) prompt(c event.Command) error {
	size := len(c.Text)
	for _, a := range c.Attachments {
		size += len(a.Text)
	}
	if strings.TrimSpace(c.Text) == "" && len(c.Attachments) == 0 {
		return errors.New("the prompt is empty")
	}
	if size > maxPromptBytes {
		return fmt.Errorf("the prompt is over %d MB; put it in a file and name that", maxPromptBytes>>20)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.cancel == nil {
		return t.begin(func(ctx context.Context) error { return t.converse(ctx, c) })
	}
	if len(t.waiting) >= maxWaiting {
		return fmt.Errorf("%d messages are waiting already", maxWaiting)
	}
	t.lastID++
	t.setWaiting(append(t.waiting, waiting{t.lastID, c}))
	return nil
}

func (t *turns) start(work func(context.Context) error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.cancel != nil {
		return event.ErrBusy
	}
	return t.begin(work)
}

// whileIdle runs work that no turn may overlap.
func (t *turns) whileIdle(work func(context.Context) error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.cancel != nil {
		return event.ErrBusy
	}
	return work(t.life)
}

func (t *turns) begin(work func(context.Context) error) error {
	if t.life.Err() != nil {
		return errClosed
	}
	ctx, cancel := context.WithCancel(t.life)
	t.cancel = cancel
	t.log.Append(event.Event{Type: event.TurnStarted})
	t.running.Go(func() {
		began := time.Now()
		end := endingOf(ctx, safely(func() error { return work(ctx) }))
		end.Duration = time.Since(began)
		cancel()
		t.finish(end)
	})
	return nil
}

// finish ends the turn and starts the next waiting message in one move, so
// that a new prompt cannot jump the queue.
func (t *turns) finish(end event.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.log.Flush(); err != nil && end.Reason == event.Done {
		end.Reason, end.Text = event.Failed, err.Error()
	}
	t.log.Append(end)
	t.cancel, t.stopping = nil, false
	if len(t.waiting) > 0 && t.life.Err() == nil {
		next := t.waiting[0].command
		t.setWaiting(t.waiting[1:])
		_ = t.begin(func(ctx context.Context) error { return t.converse(ctx, next) }) // fails only when closing
	}
}

func (t *turns) interrupt() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.cancel == nil {
		return
	}
	if len(t.waiting) > 0 {
		t.setWaiting(nil)
	}
	t.stopping = true
	t.cancel()
}

// steering takes the next message that should reach the running turn.
func (t *turns) steering() (event.Command, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	at := slices.IndexFunc(t.waiting, func(w waiting) bool { return !w.command.Later })
	if at < 0 || t.stopping {
		return event.Command{}, false
	}
	command := t.waiting[at].command
	t.setWaiting(slices.Delete(t.waiting, at, at+1))
	return command, true
}

func (t *turns) withdraw(id int64) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	at := slices.IndexFunc(t.waiting, func(w waiting) bool { return w.id == id })
	if at < 0 {
		return errors.New("that message has been sent already")
	}
	t.setWaiting(slices.Delete(t.waiting, at, at+1))
	return nil
}

func (t *turns) setWaiting(list []waiting) {
	t.waiting = list
	var queue []event.Waiting
	for _, w := range list {
		queue = append(queue, event.Waiting{ID: w.id, Text: w.command.Text, Later: w.command.Later})
	}
	t.log.Append(event.Event{Type: event.Queued, Queue: queue})
}

// wait returns once nothing runs. The session's life must be over.
func (t *turns) wait() {
	_ = t.whileIdle(func(context.Context) error { return nil }) // lets a start or an undo under way get through
	t.running.Wait()
}

// safely turns a panic into an error, so that the session and the terminal survive it.
func safely(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a fault in Pincer itself: %v\n%.1500s", cause, debug.Stack())
		}
	}()
	return work()
}
