// Package ui is the full-screen front end. The root lays the panes out, keeps
// the focus and routes messages; each pane folds the session's events itself,
// whether they are live, from a gateway or replayed.
package ui

import (
	"context"
	"errors"
	"os"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/term"

	"pincer/agent/event"
	"pincer/ui/desk"
	"pincer/ui/replay"
)

// Options say which session to show, and how to start.
type Options struct {
	// Host opens other sessions. Without one, the UI keeps to Client's.
	Host   event.Host
	Client event.Client
	Dir    string
	// Prompt is sent at once, with Attachments, and Draft fills the composer.
	Prompt, Draft string
	Attachments   []event.Attachment
	// Banner stays above the panes.
	Banner string
}

// Run shows a session until the user quits, and closes whichever client it
// ends on.
func Run(ctx context.Context, options Options) error { return newModel(ctx, options).run(ctx) }

// Replay steps through stored events. Query serves the inspector.
func Replay(ctx context.Context, events []event.Event, query func(context.Context, event.Query) (event.Report, error)) error {
	return newReplay(ctx, events, query).run(ctx)
}

func newReplay(ctx context.Context, events []event.Event, query func(context.Context, event.Query) (event.Report, error)) *model {
	tape := replay.New(events, query)
	m := newModel(ctx, Options{Client: tape})
	m.tape, m.focus = tape, onTrace
	m.fold(tape.Played())
	return m
}

func (m *model) run(ctx context.Context, options ...tea.ProgramOption) (err error) {
	program := newProgram(ctx, m, append(options, tea.WithFilter(m.desk.Filter)))
	m.desk.Start(program.Send)
	defer func() { err = errors.Join(err, m.desk.Close()) }()
	return finish(ctx, program)
}

func newProgram(ctx context.Context, m tea.Model, options []tea.ProgramOption) *tea.Program {
	usual := []tea.ProgramOption{tea.WithContext(ctx), tea.WithFPS(desk.FPS)}
	if term.IsTerminal(os.Stdin.Fd()) {
		usual = append(usual, tea.WithInput(&desk.Keyboard{File: os.Stdin}))
	}
	return tea.NewProgram(m, append(usual, options...)...)
}

// finish runs a program, and reports a signal or a cancelled context as such.
func finish(ctx context.Context, program *tea.Program) error {
	_, err := program.Run()
	if !errors.Is(err, tea.ErrProgramPanic) && (ctx.Err() != nil || errors.Is(err, tea.ErrInterrupted)) {
		return context.Canceled
	}
	return err
}
