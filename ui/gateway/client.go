package gateway

import (
	"bufio"
	"context"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"slices"

	"pincer/agent/event"
)

// client is one session on a gateway.
type client struct {
	remote   *remote
	id       string
	attached context.Context
	detach   context.CancelFunc
}

func (c *client) ID() string { return c.id }

func (c *client) path(part string) string {
	return sessionsPath + "/" + url.PathEscape(c.id) + "/" + part
}

func (c *client) Send(ctx context.Context, command event.Command) error {
	return c.remote.call(ctx, http.MethodPost, c.path("commands"), command, &struct{}{})
}

func (c *client) Query(ctx context.Context, query event.Query) (event.Report, error) {
	var report event.Report
	err := c.remote.call(ctx, http.MethodPost, c.path("queries"), query, &report)
	return report, err
}

// Close detaches. The session goes on in the gateway.
func (c *client) Close() error {
	c.detach()
	c.remote.http.CloseIdleConnections()
	return nil
}

// Events reconnects for as long as it takes, and resumes from its cursor. It
// tells of an outage with notices that have no number.
func (c *client) Events(ctx context.Context, after int64) iter.Seq2[[]event.Event, error] {
	return func(yield func([]event.Event, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(c.attached, cancel)()
		f := follower{client: c, yield: yield, after: after, replies: map[string]replyState{}}
		for {
			err := f.follow(ctx)
			if err == nil || ctx.Err() != nil {
				return
			}
			if !passing(err) {
				yield(nil, err)
				return
			}
			if !f.interrupt() || !f.wait.pause(ctx) {
				return
			}
		}
	}
}

// replyState is how much a reader has of a reply that is being streamed.
type replyState int

const (
	begun replyState = iota + 1
	// broken replies lost their connection. More deltas would leave a gap or
	// repeat text, so the reader waits for the settled reply.
	broken
)

// follower is one reader's place in a session, across connections.
type follower struct {
	client *client
	yield  func([]event.Event, error) bool
	after  int64
	// replies is keyed by Parent.
	replies map[string]replyState
	lost    bool
	wait    backoff
}

// follow reads one connection. It returns nil when there is no more to want.
func (f *follower) follow(ctx context.Context) error {
	path := fmt.Sprintf("%s?after=%d", f.client.path("events"), f.after)
	body, err := f.client.remote.request(ctx, http.MethodGet, path, "", nil)
	if err != nil {
		return err
	}
	defer body.Close()
	if f.lost && !f.notify(event.OK, "Connected to the gateway again.") {
		return nil
	}
	f.lost = false
	for lines := bufio.NewReader(body); ; {
		batch, err := readBatch(lines)
		if len(batch) > 0 {
			f.wait = backoff{}
		}
		closed := len(batch) == 0 && err == nil
		if batch = slices.DeleteFunc(batch, f.skip); closed || len(batch) > 0 && !f.yield(batch, nil) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// skip moves past e, and says whether to keep it from the reader.
func (f *follower) skip(e event.Event) bool {
	f.after = max(f.after, e.Seq)
	switch e.Type {
	case event.TextDelta, event.ThinkingDelta:
		f.replies[e.Parent] = max(f.replies[e.Parent], begun)
		return f.replies[e.Parent] == broken
	case event.ModelStarted, event.Retrying, event.ModelFinished:
		delete(f.replies, e.Parent)
	}
	return false
}

// interrupt notes a lost connection, and says whether the reader wants more.
func (f *follower) interrupt() bool {
	if f.lost {
		return true
	}
	f.lost = true
	for parent := range f.replies {
		f.replies[parent] = broken
	}
	return f.notify(event.Error, "Lost the gateway at "+f.client.remote.address+"; reconnecting.")
}

func (f *follower) notify(status event.Status, text string) bool {
	return f.yield([]event.Event{{Type: event.Notice, Status: status, Text: text}}, nil)
}
