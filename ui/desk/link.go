package desk

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"

	"pincer/agent/event"
)

// Switched is the message that another session's events follow.
type Switched struct{}

// Link carries requests to the agent in the order in which they were made.
type Link struct {
	dir    string
	host   event.Host
	ctx    context.Context
	cancel context.CancelFunc
	post   func(tea.Msg)
	typed  chan struct{}
	// last is closed when the newest request is through.
	last chan struct{}

	// mu guards what a change of session replaces.
	mu       sync.Mutex
	client   event.Client
	unfollow func()
}

// NewLink holds the client's session. The host may be nil.
func NewLink(ctx context.Context, host event.Host, client event.Client, dir string) *Link {
	l := &Link{dir: dir, host: host, client: client, typed: make(chan struct{}, 1), last: make(chan struct{})}
	l.ctx, l.cancel = context.WithCancel(ctx)
	close(l.last)
	return l
}

// Start follows the session. Post delivers a message to the UI.
func (l *Link) Start(post func(tea.Msg)) {
	l.post = post
	l.unfollow = l.follow(l.client)
}

// lastWords is how long commands typed before quitting have to get through.
const lastWords = 2 * time.Second

// Close closes whichever client the link holds by now.
func (l *Link) Close() error {
	select {
	case <-l.last:
	case <-time.After(lastWords):
	}
	l.cancel()
	<-l.last
	return l.current().Close()
}

func (l *Link) current() event.Client {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.client
}

// spawn moves a panic to the UI's goroutine, where the terminal gets restored.
func (l *Link) spawn(work func()) {
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				stack := debug.Stack()
				l.post(Callback(func() { panic(fmt.Sprintf("%v\n\n%s", cause, stack)) }))
			}
		}()
		work()
	}()
}

// inTurn runs work after every earlier request.
func (l *Link) inTurn(work func()) {
	previous, done := l.last, make(chan struct{})
	l.last = done
	l.spawn(func() {
		defer close(done)
		<-previous
		work()
	})
}

// Send reports through done whether the command was accepted.
func (l *Link) Send(command event.Command, done func(error)) {
	l.inTurn(func() {
		err := l.current().Send(l.ctx, command)
		l.post(Callback(func() { done(err) }))
	})
}

// Query sees the effect of earlier commands, and holds up no later one.
func (l *Link) Query(query event.Query, done func(event.Report, error)) {
	l.inTurn(func() {
		client := l.current()
		l.spawn(func() {
			report, err := client.Query(l.ctx, query)
			l.post(Callback(func() { done(report, err) }))
		})
	})
}

var errNoHost = errors.New("other sessions cannot be opened from here")

// Sessions lists this folder's other sessions.
func (l *Link) Sessions(done func([]event.Summary, error)) {
	if l.host == nil {
		done(nil, errNoHost)
		return
	}
	l.spawn(func() {
		all, err := l.host.Sessions(l.ctx, l.dir)
		var others []event.Summary
		for _, session := range all {
			if session.ID != l.current().ID() {
				others = append(others, session)
			}
		}
		l.post(Callback(func() { done(others, err) }))
	})
}

// Open moves to another session; a fork is of the present one. If that fails,
// the present one stays.
func (l *Link) Open(request event.Open, done func(error)) {
	if l.host == nil {
		done(errNoHost)
		return
	}
	l.inTurn(func() {
		old := l.current()
		if request.Dir = l.dir; request.Fork {
			request.ID = old.ID()
		}
		client, err := l.host.Open(l.ctx, request)
		if err == nil {
			l.unfollow()
			l.post(Switched{})
			l.mu.Lock()
			l.client, l.unfollow = client, l.follow(client)
			l.mu.Unlock()
			err = old.Close()
		}
		l.post(Callback(func() { done(err) }))
	})
}
