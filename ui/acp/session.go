package acp

import (
	"context"
	"errors"
	"sync"

	sdk "github.com/coder/acp-go-sdk"

	"pincer/agent/event"
)

var errClosed = errors.New("the session is closed")

// session relays one session's events to the editor.
type session struct {
	id     sdk.SessionId
	client event.Client
	editor *sdk.AgentSideConnection
	// ready closes when the history is read and the mode known; done when the events end.
	ready, done chan struct{}
	// turn is held by the prompt that waits on ended.
	turn  sync.Mutex
	ended chan event.Event

	// These belong to the goroutine that runs relay.
	translator translator
	asking     map[string]context.CancelFunc
	// warnings came while the session opened, and wait for a reply to go in.
	warnings []sdk.SessionUpdate

	mu   sync.Mutex
	mode event.Mode
}

func newSession(client event.Client, editor *sdk.AgentSideConnection, dir string) *session {
	return &session{
		id: sdk.SessionId(client.ID()), client: client, editor: editor,
		ready: make(chan struct{}), done: make(chan struct{}), ended: make(chan event.Event, 1),
		translator: translator{dir: dir}, asking: map[string]context.CancelFunc{},
	}
}

// start begins to relay, and returns when the request that opened the session
// can be answered.
func (s *session) start(request context.Context, replay bool) error {
	ctx := context.WithoutCancel(request)
	go s.relay(ctx, replay)
	// A request's context ends once it is answered. Any sooner, and the editor
	// would not know the session that these updates name.
	context.AfterFunc(request, func() { s.offerCommands(ctx) })
	select {
	case <-s.ready:
		return nil
	case <-s.done:
		return errClosed
	}
}

// relay follows the events. Those stored before the session was opened come in
// the first batch: they are shown on request, and ask nothing.
func (s *session) relay(ctx context.Context, replay bool) {
	defer close(s.done)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ready := false
	for batch, err := range s.client.Events(ctx, 0) {
		if err != nil {
			s.update(ctx, aside(err.Error()))
			return
		}
		for _, e := range batch {
			switch updates := s.translator.translate(e, !ready); {
			case ready || replay:
				s.update(ctx, updates...)
			case e.Type == event.Notice:
				s.warnings = append(s.warnings, updates...)
			case e.Type == event.TurnEnded:
				s.warnings = nil
			}
			if e.Type == event.Configured && e.Parent == "" && s.setMode(e.Config.Mode) && ready {
				s.update(ctx, sdk.SessionUpdate{CurrentModeUpdate: &sdk.SessionCurrentModeUpdate{CurrentModeId: sdk.SessionModeId(e.Config.Mode)}})
			}
			if ready {
				s.react(ctx, e)
			}
		}
		if !ready && s.modes().CurrentModeId != "" {
			ready = true
			close(s.ready)
		}
	}
}

func (s *session) react(ctx context.Context, e event.Event) {
	switch e.Type {
	case event.TurnStarted:
		s.update(ctx, s.warnings...)
		s.warnings = nil
	case event.ApprovalRequested:
		question, withdraw := context.WithCancel(ctx)
		s.asking[e.Call] = withdraw
		go s.ask(question, e, s.translator.permissionCall(e))
	case event.Decided, event.ToolFinished:
		if withdraw := s.asking[e.Call]; withdraw != nil {
			withdraw()
			delete(s.asking, e.Call)
		}
	case event.TurnEnded:
		if e.Parent == "" {
			select {
			case s.ended <- e:
			default:
			}
		}
	}
}

// update drops errors: an editor that cannot be written to has gone, which ends Serve.
func (s *session) update(ctx context.Context, updates ...sdk.SessionUpdate) {
	for _, update := range updates {
		_ = s.editor.SessionUpdate(ctx, sdk.SessionNotification{SessionId: s.id, Update: update})
	}
}

// prompt runs one turn. When ctx ends it interrupts the turn, and still waits
// for its last update to reach the editor.
func (s *session) prompt(ctx context.Context, command event.Command) (sdk.StopReason, error) {
	s.turn.Lock()
	defer s.turn.Unlock()
	if ctx.Err() != nil {
		return sdk.StopReasonCancelled, nil
	}
	lasting := context.WithoutCancel(ctx)
	if err := s.client.Send(lasting, command); err != nil {
		return "", err
	}
	for interrupt := ctx.Done(); ; interrupt = nil {
		select {
		case end := <-s.ended:
			if ctx.Err() != nil {
				return sdk.StopReasonCancelled, nil
			}
			return stopReason(end)
		case <-s.done:
			return sdk.StopReasonCancelled, nil
		case <-interrupt:
			_ = s.client.Send(lasting, event.Command{Type: event.Cancel}) // the turn may just have ended
		}
	}
}

func stopReason(end event.Event) (sdk.StopReason, error) {
	switch end.Reason {
	case event.Done:
		return sdk.StopReasonEndTurn, nil
	case event.Interrupted:
		return sdk.StopReasonCancelled, nil
	case event.Failed:
		return "", errors.New(end.Text)
	}
	return sdk.StopReasonMaxTurnRequests, nil
}

func (s *session) offerCommands(ctx context.Context) {
	report, err := s.client.Query(ctx, event.Query{Type: event.CommandsQuery})
	if err != nil || len(report.Items) == 0 {
		return
	}
	commands := make([]sdk.AvailableCommand, len(report.Items))
	for i, item := range report.Items {
		commands[i] = sdk.AvailableCommand{Name: item.Value, Description: item.Detail}
	}
	s.update(ctx, sdk.SessionUpdate{AvailableCommandsUpdate: &sdk.SessionAvailableCommandsUpdate{AvailableCommands: commands}})
}

func (s *session) setMode(mode event.Mode) (changed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	changed, s.mode = s.mode != mode, mode
	return changed
}

func (s *session) modes() *sdk.SessionModeState {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &sdk.SessionModeState{CurrentModeId: sdk.SessionModeId(s.mode), AvailableModes: []sdk.SessionMode{
		{Id: sdk.SessionModeId(event.Plan), Name: "Plan", Description: new("Read only; change nothing")},
		{Id: sdk.SessionModeId(event.Ask), Name: "Ask", Description: new("Ask before each edit or command")},
		{Id: sdk.SessionModeId(event.Auto), Name: "Auto", Description: new("Edit and run sandboxed commands unasked")},
	}}
}
