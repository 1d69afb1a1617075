package desk

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"pincer/agent/event"
)

// Events is the message that brings a batch of events.
type Events []event.Event

// Ended is the message that no more events will come, and why.
type Ended struct{ Err error }

// FPS is the most frames that the renderer draws in a second.
const FPS = 120

// A frame holds off the next, so streamed text would delay the echo of a key.
// While someone types, text is therefore drawn just after each echo, when the
// next key is furthest away, and otherwise held back for a typist's pause.
const (
	streamPace = 40 * time.Millisecond
	afterEcho  = time.Second/FPS + time.Millisecond
	typingPace = 120 * time.Millisecond
)

// Typed tells the feed that a key was pressed.
func (l *Link) Typed() { signal(l.typed) }

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// feed passes settled events on at once, and transient ones a frame at a time.
type feed struct {
	mu      sync.Mutex
	pending Events
	// waiting is signalled by the first transient event, due by any settled one.
	waiting, due chan struct{}
	ended        chan error
}

func (l *Link) follow(client event.Client) (stop func()) {
	ctx, cancel := context.WithCancel(l.ctx)
	f := &feed{waiting: make(chan struct{}, 1), due: make(chan struct{}, 1), ended: make(chan error, 1)}
	stopped := make(chan struct{})
	l.spawn(func() { f.ended <- f.read(ctx, client) })
	l.spawn(func() {
		defer close(stopped)
		f.pace(ctx, l)
	})
	return func() {
		cancel()
		<-stopped
	}
}

func (f *feed) read(ctx context.Context, client event.Client) error {
	for batch, err := range client.Events(ctx, 0) {
		if err != nil {
			return err
		}
		f.mu.Lock()
		first := len(f.pending) == 0
		f.pending = append(f.pending, batch...)
		f.mu.Unlock()
		if slices.ContainsFunc(batch, func(e event.Event) bool { return e.Seq != 0 }) {
			signal(f.due)
			continue
		}
		if first {
			signal(f.waiting)
		}
	}
	return errors.New("the session has ended")
}

func (f *feed) pace(ctx context.Context, l *Link) {
	var next, typed time.Time
	var timer <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case err := <-f.ended:
			if f.deliver(l); ctx.Err() == nil {
				l.post(Ended{err})
			}
			return
		case <-l.typed:
			typed = time.Now()
			if next = typed.Add(afterEcho); timer != nil {
				timer = time.After(afterEcho)
			}
			continue
		case <-f.waiting:
			timer = time.After(time.Until(next))
			continue
		case <-f.due:
		case <-timer:
		}
		timer, next = nil, time.Now().Add(streamPace)
		if pause := typed.Add(typingPace); pause.After(next) {
			next = pause
		}
		f.deliver(l)
	}
}

func (f *feed) deliver(l *Link) {
	f.mu.Lock()
	batch := f.pending
	f.pending = nil
	f.mu.Unlock()
	if len(batch) > 0 {
		l.post(batch)
	}
}
