package ui

import (
	"context"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"pincer/agent/event"
	"pincer/internal/screenshot/screen"
	"pincer/ui/desk"
)

// Keys as a terminal sends them. Esc is in the kitty form, which needs no pause after it.
const (
	enter, tab, esc, shiftTab = "\r", "\t", "\x1b[27u", "\x1b[Z"
	up, down, right, left     = "\x1b[A", "\x1b[B", "\x1b[C", "\x1b[D"
	home, end                 = "\x1b[H", "\x1b[F"
	pageUp, pageDown          = "\x1b[5~", "\x1b[6~"
	altEnter, altUp           = "\x1b[13;3u", "\x1b[1;3A"
	shiftEnter                = "\x1b[13;2u"
)

func ctrl(letter byte) string   { return string(rune(letter & 0x1f)) }
func pasted(text string) string { return "\x1b[200~" + text + "\x1b[201~" }

// agent stands in for a session: the test emits its events and reads its commands.
type agent struct {
	id       string
	batches  chan []event.Event
	commands chan event.Command
	closed   chan struct{}
	seq      int64

	mu      sync.Mutex
	reports map[event.QueryType]event.Report
	accept  func(event.Command) error
}

func newAgent(id string) *agent {
	return &agent{
		id: id, batches: make(chan []event.Event, 1000), commands: make(chan event.Command, 1000),
		closed: make(chan struct{}), reports: map[event.QueryType]event.Report{},
	}
}

func (a *agent) ID() string   { return a.id }
func (a *agent) Close() error { close(a.closed); return nil }

func (a *agent) Send(_ context.Context, command event.Command) error {
	a.mu.Lock()
	accept := a.accept
	a.mu.Unlock()
	if accept != nil {
		if err := accept(command); err != nil {
			return err
		}
	}
	a.commands <- command
	return nil
}

func (a *agent) Events(ctx context.Context, _ int64) iter.Seq2[[]event.Event, error] {
	return func(yield func([]event.Event, error) bool) {
		for {
			select {
			case batch, open := <-a.batches:
				if !open || !yield(batch, nil) {
					return
				}
			case <-ctx.Done():
				return
			}
		}
	}
}

func (a *agent) Query(_ context.Context, query event.Query) (event.Report, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	report := a.reports[query.Type]
	report.Items = slices.Clone(report.Items)
	return report, nil
}

func (a *agent) report(query event.QueryType, report event.Report) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.reports[query] = report
}

func (a *agent) onSend(accept func(event.Command) error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.accept = accept
}

func (a *agent) number(batches ...[]event.Event) []event.Event {
	events := slices.Concat(batches...)
	for i, e := range events {
		if e.Type != event.TextDelta && e.Type != event.ThinkingDelta && e.Type != event.ToolOutput {
			a.seq++
			events[i].Seq = a.seq
		}
	}
	return events
}

func (a *agent) emit(batches ...[]event.Event) { a.batches <- a.number(batches...) }

// host hands out one other session.
type host struct {
	next     *agent
	opened   chan event.Open
	sessions []event.Summary
}

func (h *host) Sessions(context.Context, string) ([]event.Summary, error) { return h.sessions, nil }

func (h *host) Open(_ context.Context, request event.Open) (event.Client, error) {
	if request.ID == "missing" {
		return nil, event.ErrNoSession
	}
	h.opened <- request
	return h.next, nil
}

// rig is the UI on a real pseudo-terminal, read through an emulator.
type rig struct {
	*agent
	t      testing.TB
	screen *screen.Screen
	host   *host
	done   chan error
}

type setup struct {
	width, height int
	light         bool
	env           []string
	options       Options
}

func launch(t testing.TB, s setup, run func(context.Context, *rig, ...tea.ProgramOption) error) *rig {
	t.Helper()
	if s.width == 0 {
		s.width, s.height = 120, 36
	}
	scheme := screen.Dark()
	if s.light {
		scheme = screen.Light()
	}
	terminal, err := screen.Open(s.width, s.height, scheme)
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{agent: newAgent("first"), t: t, screen: terminal, done: make(chan error, 1)}
	r.host = &host{next: newAgent("second"), opened: make(chan event.Open, 10), sessions: []event.Summary{
		{ID: "first", Prompt: "the present one"}, {ID: "older", Prompt: "tidy the README"}, {ID: "oldest", Prompt: "speed up the lexer"},
	}}
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		env := append([]string{"TERM=xterm-256color", "COLORTERM=truecolor"}, s.env...)
		r.done <- run(ctx, r, tea.WithInput(&desk.Keyboard{File: terminal.TTY}), tea.WithOutput(terminal.TTY), tea.WithEnvironment(env))
	}()
	t.Cleanup(func() {
		cancel()
		<-ended
		terminal.Close()
	})
	return r
}

func startWith(t testing.TB, s setup) *rig {
	t.Helper()
	r := launch(t, s, func(ctx context.Context, r *rig, options ...tea.ProgramOption) error {
		s.options.Host, s.options.Client, s.options.Dir = r.host, r.agent, "/src/parser"
		return newModel(ctx, s.options).run(ctx, options...)
	})
	r.emit(opening())
	r.see("qwen3-coder")
	return r
}

func start(t *testing.T) *rig {
	t.Helper()
	t.Parallel()
	return startWith(t, setup{})
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) press(keys ...string) { r.t.Helper(); r.must(r.screen.Type(strings.Join(keys, ""))) }
func (r *rig) see(parts ...string)  { r.t.Helper(); r.must(r.screen.Wait(parts...)) }

// gone waits for text to leave the screen.
func (r *rig) gone(part string) {
	r.t.Helper()
	if err := r.screen.Until(func(text string) bool { return !strings.Contains(text, part) }); err != nil {
		r.t.Fatalf("%q stays: %v", part, err)
	}
}

func (r *rig) lacks(part string) {
	r.t.Helper()
	if text := r.screen.Text(); strings.Contains(text, part) {
		r.t.Fatalf("%q is on the screen:\n%s", part, text)
	}
}

// ready waits for an approval to take the focus.
func (r *rig) ready() { r.t.Helper(); r.see("y yes  n no") }

func receive[T any](r *rig, from <-chan T) T {
	r.t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(30 * time.Second):
		r.t.Fatalf("nothing came; the screen shows:\n%s", r.screen.Text())
		panic("unreachable")
	}
}

// sent checks the next command that the agent gets.
func (r *rig) sent(want event.Command) {
	r.t.Helper()
	if got := receive(r, r.commands); !reflect.DeepEqual(got, want) {
		r.t.Fatalf("sent %.600s\nwant %.600s", fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

func (r *rig) prompted(text string) {
	r.t.Helper()
	r.sent(event.Command{Type: event.Prompt, Text: text})
}
