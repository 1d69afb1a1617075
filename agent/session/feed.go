package session

import (
	"context"
	"iter"
	"slices"
	"sort"
	"strings"

	"pincer/agent/event"
)

// stream is transient text that has not settled yet. The log keeps one copy
// and each reader keeps its place in it, so a slow reader costs no memory.
type stream struct {
	kind         event.Type
	parent, call string
	text         strings.Builder
	// progress grows with each change.
	progress int
}

// Stream publishes a transient event.
func (l *Log) Stream(e event.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	at := slices.IndexFunc(l.streams, func(s *stream) bool {
		return s.kind == e.Type && s.parent == e.Parent && s.call == e.Call
	})
	if at < 0 {
		at = len(l.streams)
		l.streams = append(l.streams, &stream{kind: e.Type, parent: e.Parent, call: e.Call})
	}
	s := l.streams[at]
	if s.kind == event.ToolOutput {
		s.text.Reset()
		s.progress++
	} else {
		s.progress += len(e.Text)
	}
	s.text.WriteString(e.Text)
	l.wake()
}

func (l *Log) endStreams(settled event.Event) {
	l.streams = slices.DeleteFunc(l.streams, func(s *stream) bool {
		switch settled.Type {
		case event.ModelFinished, event.Retrying, event.ToolFinished:
			return s.parent == settled.Parent && s.call == settled.Call
		}
		return settled.Type == event.TurnEnded
	})
}

func (l *Log) wake() {
	if l.changed != nil {
		close(l.changed)
		l.changed = nil
	}
}

// Follow yields the events numbered above after, then new ones as they come,
// until ctx ends or the log closes.
func (l *Log) Follow(ctx context.Context, after int64) iter.Seq2[[]event.Event, error] {
	return func(yield func([]event.Event, error) bool) {
		c := cursor{after: after, seen: map[*stream]int{}}
		for {
			batch, changed := l.read(&c)
			if len(batch) > 0 && !yield(batch, nil) || changed == nil {
				return
			}
			select {
			case <-changed:
			case <-ctx.Done():
				return
			}
		}
	}
}

type cursor struct {
	after int64
	seen  map[*stream]int
}

// read returns what is new to the cursor, and a channel that closes when there
// is more, or nil when there never will be.
func (l *Log) read(c *cursor) ([]event.Event, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	batch := slices.Clip(l.events[Search(l.events, c.after+1):])
	if len(batch) > 0 {
		c.after = batch[len(batch)-1].Seq
	}
	for s := range c.seen {
		if !slices.Contains(l.streams, s) {
			delete(c.seen, s)
		}
	}
	for _, s := range l.streams {
		if c.seen[s] == s.progress {
			continue
		}
		text := s.text.String()
		if s.kind != event.ToolOutput {
			text = text[c.seen[s]:]
		}
		c.seen[s] = s.progress
		batch = append(batch, event.Event{Type: s.kind, Parent: s.parent, Call: s.call, Text: text})
	}
	if l.closed {
		return batch, nil
	}
	if l.changed == nil {
		l.changed = make(chan struct{})
	}
	return batch, l.changed
}

// Search returns the index of the first event numbered seq or above.
func Search(events []event.Event, seq int64) int {
	return sort.Search(len(events), func(i int) bool { return events[i].Seq >= seq })
}
