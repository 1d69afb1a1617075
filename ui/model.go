package ui

import (
	"context"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"pincer/agent/event"
	"pincer/ui/approval"
	"pincer/ui/chat"
	"pincer/ui/composer"
	"pincer/ui/desk"
	"pincer/ui/panel"
	"pincer/ui/render"
	"pincer/ui/replay"
	"pincer/ui/slash"
	"pincer/ui/status"
	"pincer/ui/trace"
)

type model struct {
	terminal
	layout
	focusState
	options  Options
	desk     *desk.Desk
	commands *slash.Commands
	composer *composer.Pane
	welcome  *render.Part
	// tape is set in a replay.
	tape *replay.Tape

	// These are folds over the session's events.
	state    status.State
	chat     *chat.Pane
	trace    *trace.Pane
	approval *approval.Pane
	panels   panel.Panels

	// lost says why no more events will come.
	lost    error
	now     time.Time
	ticking bool
}

func newModel(ctx context.Context, options Options) *model {
	m := &model{terminal: newTerminal(), options: options, welcome: chat.Welcome(options.Dir)}
	m.desk = &desk.Desk{Link: desk.NewLink(ctx, options.Host, options.Client, options.Dir), Draft: func(text string) {
		m.composer.Offer(text)
		m.setFocus(onComposer)
	}}
	m.commands = &slash.Commands{Desk: m.desk, State: &m.state, Messages: func() []string { return m.chat.Messages() }}
	m.composer = composer.New(m.desk, &m.state, m.commands)
	m.reset()
	return m
}

func (m *model) reset() {
	m.state, m.panels, m.lost = status.State{}, panel.Panels{}, nil
	m.chat, m.approval = chat.New(), approval.New(m.desk)
	m.trace = trace.New(m.desk, m.chat.Show)
}

func (m *model) fold(events []event.Event) {
	for i := range events {
		e := &events[i]
		m.state.Apply(e)
		m.chat.Apply(e)
		m.trace.Apply(e)
		m.approval.Apply(e)
		m.panels.Apply(e)
		m.composer.Apply(e)
	}
}

func (m *model) Init() tea.Cmd {
	m.composer.Offer(m.options.Draft)
	if m.options.Prompt != "" {
		m.composer.Prompt(m.options.Prompt, m.options.Attachments)
	}
	return tea.RequestBackgroundColor
}

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case tea.KeyPressMsg:
		m.key(msg)
	case tea.PasteMsg:
		m.paste(msg.Content)
	case tea.MouseMsg:
		m.mouse(msg)
	case desk.Events:
		m.fold(msg)
		m.alert(msg)
		m.setClock(time.Now())
	case desk.Switched:
		m.reset()
		m.focusState = focusState{}
	case desk.Ended:
		m.lost, m.state.Running = msg.Err, false
	case desk.Callback:
		msg()
	default:
		m.learn(msg)
	}
	if m.tape == nil {
		m.offerApproval()
		m.keepTime()
	}
	return m, m.desk.Flush()
}

func (m *model) after(wait time.Duration, do desk.Callback) {
	m.desk.Do(tea.Tick(wait, func(time.Time) tea.Msg { return do }))
}

func (m *model) setClock(now time.Time) {
	m.now = now
	m.trace.Tick(now)
}

// tick is how often elapsed times are brought up to date when no event does it.
const tick = time.Second / 2

// keepTime runs a clock only while the agent works, so that idling costs nothing.
func (m *model) keepTime() {
	if m.ticking || !m.state.Running || m.approval.Open() {
		return
	}
	m.ticking = true
	m.after(tick, func() {
		if m.ticking = false; time.Since(m.now) >= tick/2 {
			m.setClock(time.Now())
		}
	})
}

// longTurn is how long a turn must take for its end to be worth a notification.
const longTurn = 10 * time.Second

// alert calls back someone who has turned to another window.
func (m *model) alert(events []event.Event) {
	news := ""
	for _, e := range events {
		if e.Type == event.ApprovalRequested && m.approval.Open() {
			news = "An approval is waiting."
		} else if e.Type == event.TurnEnded && e.Parent == "" && e.Duration >= longTurn {
			news = "The turn has ended."
		}
	}
	if news != "" && m.blurred {
		m.desk.Do(tea.Notify("Pincer", news))
		m.desk.Do(tea.Raw(string(rune(ansi.BEL))))
	}
}
