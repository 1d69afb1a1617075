// Package browser drives the user's Chromium, in a throw-away profile whose
// every connection passes a proxy that asks policy.
package browser

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"pincer/agent/event"
	"pincer/tools"
	"pincer/tools/egress"
	"pincer/workspace/clip"
)

type args struct {
	Action string `json:"action" jsonschema:"open, snapshot, click, type, press, console or screenshot"`
	URL    string `json:"url,omitempty" jsonschema:"for open; leave out to reload"`
	Ref    string `json:"ref,omitempty" jsonschema:"for click and type: an element of the snapshot, such as e3"`
	Text   string `json:"text,omitempty" jsonschema:"for type: replaces the field's text; for press: a key such as Enter or Shift+Tab"`
	Offset int    `json:"offset,omitempty" jsonschema:"for snapshot and console: where to go on"`
}

// Browser is one session's browser. It has one tab, and starts on first use.
type Browser struct {
	program string
	env     []string
	network egress.Network
	// loopback returns the way to the sandbox's own loopback, or nil.
	loopback func() egress.Dialer

	life context.Context
	stop context.CancelFunc
	// turn is held by the one call that may use the tab.
	turn chan struct{}
	tab  atomic.Pointer[tab]
}

// New describes a browser and starts nothing. An empty program means the first
// Chromium that is installed. Loopback addresses go to dial unasked, unless it
// is nil or leads to the machine's own loopback: then policy judges them.
func New(program string, env []string, dial func(ctx context.Context, network, addr string) (net.Conn, error)) *Browser {
	life, stop := context.WithCancel(context.Background())
	return &Browser{
		program: program, env: env, network: egress.System(),
		loopback: sync.OnceValue(func() egress.Dialer { return ifIsolated(life, dial) }),
		life:     life, stop: stop, turn: make(chan struct{}, 1),
	}
}

// ifIsolated returns dial if it cannot reach a listener on the machine's own
// loopback. Where the sandbox does not work or shares that loopback, it can.
func ifIsolated(ctx context.Context, dial egress.Dialer) egress.Dialer {
	if dial == nil {
		return nil
	}
	canary, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil
	}
	defer canary.Close()
	conn, err := dial(ctx, "tcp", canary.Addr().String())
	if err != nil {
		return dial
	}
	conn.Close()
	return nil
}

// Close ends Chromium and deletes its profile.
func (b *Browser) Close() {
	b.stop()
	b.turn <- struct{}{}
	defer func() { <-b.turn }()
	b.discard()
}

func (b *Browser) discard() {
	if t := b.tab.Swap(nil); t != nil {
		t.close()
	}
}

// Tool returns the browser tool.
func (b *Browser) Tool() tools.Tool {
	return tools.New("browser", "Check a web app in a real browser. "+
		"It reaches a dev server that shell runs in the background, at http://localhost:PORT. "+
		"open, click, type and press return new errors and a snapshot of the page with element refs. "+
		"Click an option to select it. To only read a page, use web_fetch.", b.prepare)
}

// step is a call that has been understood.
type step struct {
	args
	// page is the address to open, or that of the page to act on.
	page    *url.URL
	effects []event.Effect
	do      func(t *tab, ctx context.Context, s step) error
	report  func(t *tab, ctx context.Context, offset, limit int) (tools.Result, error)
}

var errNoPage = errors.New("no page is open; use the action open with a url")

func (b *Browser) prepare(_ context.Context, a args) (tools.Call, error) {
	a.Action = strings.ToLower(strings.TrimSpace(a.Action))
	s, err := b.plan(a)
	if err != nil {
		return tools.Call{}, err
	}
	target := s.Action
	if s.Action == "open" {
		target += " " + s.page.Redacted()
	} else if s.do != nil {
		target = strings.TrimSpace(target + " " + b.label(s.Ref))
	}
	call := tools.Call{Target: target, Effects: s.effects}
	if s.Action == "press" {
		call.Target += " " + clip.Head(s.Text, maxLabel)
	}
	if s.do != nil {
		call.Preview = []event.Block{{Kind: event.TextBlock, Title: target, Text: strings.TrimSpace(s.page.String() + "\n" + s.Text)}}
	}
	call.Run = func(ctx context.Context, grant tools.Grant) (tools.Result, error) { return b.run(ctx, s, grant) }
	return call, nil
}

func (b *Browser) plan(a args) (s step, err error) {
	s = step{args: a, report: (*tab).snapshot}
	switch a.Action {
	case "open":
		s.do = (*tab).open
	case "click":
		s.do = (*tab).click
	case "type":
		s.do = (*tab).fill
	case "press":
		s.do = (*tab).press
	case "snapshot":
	case "console":
		s.report = (*tab).console
	case "screenshot":
		s.report = (*tab).screenshot
	default:
		return s, fmt.Errorf("there is no action %q; use open, snapshot, click, type, press, console or screenshot", a.Action)
	}
	switch t := b.tab.Load(); {
	case a.URL != "" && a.Action != "open":
		return s, errors.New("only open takes a url; open the page first")
	case a.Ref == "" && (a.Action == "click" || a.Action == "type"):
		return s, fmt.Errorf("%s needs the ref of an element in the snapshot", a.Action)
	case a.URL != "":
		s.page, err = egress.Parse(a.URL)
	case t == nil:
		return s, errNoPage
	case s.do != nil:
		s.page, err = t.journal.address()
	}
	if err == nil && s.do != nil && (!egress.Loopback(s.page) || b.loopback() == nil) {
		s.effects = []event.Effect{egress.Effect(s.page, a.Action != "open")}
	}
	return s, err
}

func (b *Browser) label(ref string) string {
	if t := b.tab.Load(); t != nil {
		if element, err := t.journal.element(ref); err == nil {
			return element.label
		}
	}
	return ref
}

func (b *Browser) run(ctx context.Context, s step, grant tools.Grant) (tools.Result, error) {
	select {
	case b.turn <- struct{}{}:
		defer func() { <-b.turn }()
	case <-ctx.Done():
		return tools.Result{}, ctx.Err()
	}
	t, err := b.ready(ctx, s.Action == "open")
	if err != nil {
		return tools.Result{}, err
	}
	result, err := t.perform(ctx, s, grant)
	switch {
	case ctx.Err() != nil:
		return tools.Result{}, ctx.Err()
	case errors.Is(err, errStuck), err != nil && t.ctx.Err() != nil:
		b.discard()
		return tools.Result{}, fmt.Errorf("%w. The browser was closed; open starts it again", err)
	}
	return result, err
}

// ready returns a living tab, and starts Chromium for it if that is allowed.
func (b *Browser) ready(ctx context.Context, start bool) (*tab, error) {
	if t := b.tab.Load(); t != nil && t.ctx.Err() == nil && (!start || t.responds()) {
		return t, nil
	}
	b.discard()
	if !start {
		return nil, errNoPage
	}
	t, err := b.launch(ctx)
	b.tab.Store(t)
	return t, err
}
