// Package acp lets an editor drive an event.Host through version 1 of the
// Agent Client Protocol.
package acp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	sdk "github.com/coder/acp-go-sdk"
	"golang.org/x/sync/errgroup"

	"pincer/agent/event"
)

// Serve speaks the protocol until in ends or ctx does, then closes its sessions.
func Serve(ctx context.Context, host event.Host, version string, in io.Reader, out io.Writer) error {
	a := &agent{host: host, version: version, sessions: map[sdk.SessionId]*session{}}
	// The connection starts to read at once; the lock holds requests until a.editor is set.
	a.mu.Lock()
	a.editor = sdk.NewAgentSideConnection(a, out, in)
	a.editor.SetLogger(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})))
	a.mu.Unlock()
	select {
	case <-ctx.Done():
	case <-a.editor.Done():
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	var closing errgroup.Group
	for _, s := range a.sessions {
		closing.Go(s.client.Close)
	}
	a.sessions = nil
	return closing.Wait()
}

// agent answers the editor's requests.
type agent struct {
	host    event.Host
	version string

	mu       sync.Mutex
	editor   *sdk.AgentSideConnection
	sessions map[sdk.SessionId]*session
}

func (a *agent) Initialize(context.Context, sdk.InitializeRequest) (sdk.InitializeResponse, error) {
	return sdk.InitializeResponse{
		ProtocolVersion: sdk.ProtocolVersionNumber,
		AgentInfo:       &sdk.Implementation{Name: "pincer", Title: new("Pincer"), Version: a.version},
		AgentCapabilities: sdk.AgentCapabilities{
			LoadSession:        true,
			McpCapabilities:    sdk.McpCapabilities{Http: true},
			PromptCapabilities: sdk.PromptCapabilities{EmbeddedContext: true, Image: true},
			SessionCapabilities: sdk.SessionCapabilities{
				Close:  &sdk.SessionCloseCapabilities{},
				List:   &sdk.SessionListCapabilities{},
				Resume: &sdk.SessionResumeCapabilities{},
			},
		},
	}, nil
}

func (a *agent) NewSession(ctx context.Context, r sdk.NewSessionRequest) (sdk.NewSessionResponse, error) {
	s, err := a.open(ctx, event.Open{Dir: r.Cwd}, r.McpServers, false)
	if err != nil {
		return sdk.NewSessionResponse{}, failure(err)
	}
	return sdk.NewSessionResponse{SessionId: s.id, Modes: s.modes()}, nil
}

func (a *agent) LoadSession(ctx context.Context, r sdk.LoadSessionRequest) (sdk.LoadSessionResponse, error) {
	s, err := a.open(ctx, event.Open{Dir: r.Cwd, ID: string(r.SessionId)}, r.McpServers, true)
	if err != nil {
		return sdk.LoadSessionResponse{}, failure(err)
	}
	return sdk.LoadSessionResponse{Modes: s.modes()}, nil
}

func (a *agent) ResumeSession(ctx context.Context, r sdk.ResumeSessionRequest) (sdk.ResumeSessionResponse, error) {
	s, err := a.open(ctx, event.Open{Dir: r.Cwd, ID: string(r.SessionId)}, r.McpServers, false)
	if err != nil {
		return sdk.ResumeSessionResponse{}, failure(err)
	}
	return sdk.ResumeSessionResponse{Modes: s.modes()}, nil
}

// open starts or reopens a session, and with replay sends the editor its history.
func (a *agent) open(ctx context.Context, request event.Open, servers []sdk.McpServer, replay bool) (_ *session, err error) {
	if !filepath.IsAbs(request.Dir) {
		return nil, invalid(fmt.Sprintf("cwd must be an absolute path, not %q", request.Dir))
	}
	if request.Servers, err = mcpServers(servers); err != nil {
		return nil, err
	}
	// An editor may load a session that it already has open.
	if err := a.close(sdk.SessionId(request.ID)); err != nil {
		return nil, err
	}
	client, err := a.host.Open(context.WithoutCancel(ctx), request)
	if err != nil {
		return nil, err
	}

	a.mu.Lock()
	if a.sessions == nil {
		a.mu.Unlock()
		return nil, errors.Join(errClosed, client.Close())
	}
	s := newSession(client, a.editor, request.Dir)
	a.sessions[s.id] = s
	a.mu.Unlock()
	return s, s.start(ctx, replay)
}

func (a *agent) find(id sdk.SessionId) (*session, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if s := a.sessions[id]; s != nil {
		return s, nil
	}
	return nil, failure(fmt.Errorf("%w: %s", event.ErrNoSession, id))
}

func (a *agent) close(id sdk.SessionId) error {
	a.mu.Lock()
	s := a.sessions[id]
	delete(a.sessions, id)
	a.mu.Unlock()
	if s == nil {
		return nil
	}
	err := s.client.Close()
	<-s.done
	return err
}

func (a *agent) CloseSession(_ context.Context, r sdk.CloseSessionRequest) (sdk.CloseSessionResponse, error) {
	return sdk.CloseSessionResponse{}, failure(a.close(r.SessionId))
}

func (a *agent) ListSessions(ctx context.Context, r sdk.ListSessionsRequest) (sdk.ListSessionsResponse, error) {
	var dir string
	if r.Cwd != nil {
		dir = *r.Cwd
	}
	summaries, err := a.host.Sessions(ctx, dir)
	list := make([]sdk.SessionInfo, len(summaries))
	for i, s := range summaries {
		list[i] = sdk.SessionInfo{SessionId: sdk.SessionId(s.ID), Cwd: s.Dir, Title: &s.Prompt, UpdatedAt: new(s.Updated.Format(time.RFC3339))}
	}
	return sdk.ListSessionsResponse{Sessions: list}, failure(err)
}

func (a *agent) Prompt(ctx context.Context, r sdk.PromptRequest) (sdk.PromptResponse, error) {
	s, err := a.find(r.SessionId)
	if err != nil {
		return sdk.PromptResponse{}, err
	}
	command, err := promptCommand(r.Prompt)
	if err != nil {
		return sdk.PromptResponse{}, err
	}
	reason, err := s.prompt(ctx, command)
	return sdk.PromptResponse{StopReason: reason}, failure(err)
}

// Cancel has nothing left to do: the library has ended the prompt's context.
func (*agent) Cancel(context.Context, sdk.CancelNotification) error { return nil }

func (a *agent) SetSessionMode(ctx context.Context, r sdk.SetSessionModeRequest) (sdk.SetSessionModeResponse, error) {
	s, err := a.find(r.SessionId)
	if err == nil {
		err = s.client.Send(ctx, event.Command{Type: event.Configure, Mode: event.Mode(r.ModeId)})
	}
	return sdk.SetSessionModeResponse{}, failure(err)
}

// The library's interface requires these methods, which Initialize does not offer.

func (*agent) Authenticate(context.Context, sdk.AuthenticateRequest) (sdk.AuthenticateResponse, error) {
	return sdk.AuthenticateResponse{}, sdk.NewMethodNotFound(sdk.AgentMethodAuthenticate)
}

func (*agent) Logout(context.Context, sdk.LogoutRequest) (sdk.LogoutResponse, error) {
	return sdk.LogoutResponse{}, sdk.NewMethodNotFound(sdk.AgentMethodLogout)
}

func (*agent) DeleteSession(context.Context, sdk.DeleteSessionRequest) (sdk.DeleteSessionResponse, error) {
	return sdk.DeleteSessionResponse{}, sdk.NewMethodNotFound(sdk.AgentMethodSessionDelete)
}

func (*agent) SetSessionConfigOption(context.Context, sdk.SetSessionConfigOptionRequest) (sdk.SetSessionConfigOptionResponse, error) {
	return sdk.SetSessionConfigOptionResponse{}, sdk.NewMethodNotFound(sdk.AgentMethodSessionSetConfigOption)
}

// The protocol's error codes.
const (
	codeNotFound = -32002
	codeInvalid  = -32602
	codeInternal = -32603
)

// failure puts the cause in an error's message, which is what editors show.
func failure(err error) error {
	if _, ready := errors.AsType[*sdk.RequestError](err); ready || err == nil {
		return err
	}
	if errors.Is(err, event.ErrNoSession) {
		return sdk.NewRequestError(codeNotFound, err.Error(), nil)
	}
	return sdk.NewRequestError(codeInternal, err.Error(), nil)
}

func invalid(message string) error { return sdk.NewRequestError(codeInvalid, message, nil) }
