package mcp

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"pincer/agent/event"
	"pincer/workspace/clip"
)

const (
	startTimeout = 30 * time.Second
	// silenceTimeout ends a request that neither answers nor reports progress.
	silenceTimeout = 5 * time.Minute
	maxListed      = 2000
	// handshakeVersion is the last revision that opens with "initialize". It is
	// tried first because older servers hang or exit on any other greeting.
	handshakeVersion = "2025-11-25"
)

// server is one configured server, across its restarts.
type server struct {
	config event.MCPServer
	family string
	dir    string
	env    []string
	life   context.Context

	mu   sync.Mutex
	link *link
}

// link is one run of a server.
type link struct {
	server *server
	// life ends with the run, and its cause says why.
	life context.Context
	end  context.CancelCauseFunc
	// ready closes when starting has worked or failed, gone when all has ended.
	ready, gone chan struct{}
	log         clip.Tail
	session     *sdk.ClientSession
	offer       atomic.Pointer[offer]
	// stale says that the server has changed its lists since they were read.
	stale atomic.Bool
	// watchers maps a request's progress token to its channel of reports.
	watchers sync.Map
}

// offer is what a server lists.
type offer struct {
	tools     []*sdk.Tool
	prompts   []*sdk.Prompt
	resources bool
}

// current returns the newest run, and starts one if there is none or if
// restart is set and it has ended.
func (s *server) current(restart bool) *link {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.link == nil || restart && s.link.life.Err() != nil && s.life.Err() == nil {
		s.link = &link{server: s, log: clip.Tail{Limit: maxTail}, ready: make(chan struct{}), gone: make(chan struct{})}
		s.link.life, s.link.end = context.WithCancelCause(s.life)
		go s.link.run()
	}
	return s.link
}

// connect returns a run that is ready for requests.
func (s *server) connect(ctx context.Context) (*link, error) {
	l := s.current(true)
	select {
	case <-l.ready:
	case <-l.life.Done():
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	return l, l.failure()
}

func (s *server) wait() {
	s.mu.Lock()
	l := s.link
	s.mu.Unlock()
	if l != nil {
		<-l.gone
	}
}

func (l *link) run() {
	defer close(l.gone)
	late := time.AfterFunc(startTimeout, func() { l.end(fmt.Errorf("it did not start within %v", startTimeout)) })
	line, err := l.negotiate()
	if err == nil {
		err = l.list(l.life, l.session)
	}
	late.Stop()
	if err == nil {
		go func() { l.end(line.explain(l.session.Wait())) }()
	} else {
		l.end(line.explain(err))
	}
	close(l.ready)
	<-l.life.Done()
	line.close()
}

// negotiate tries the ways in which a server may speak, the commonest first.
// If none works, the first one's error is the one that explains it.
func (l *link) negotiate() (*line, error) {
	first, err := l.open(handshakeVersion, false)
	_, refused := errors.AsType[*jsonrpc.Error](err)
	remote := l.server.config.URL != ""
	if err == nil || !refused && !remote {
		return first, err
	}
	first.close()
	next, again := l.open("", false)
	if again != nil && remote {
		next, again = l.open(handshakeVersion, true)
	}
	if again != nil {
		return next, err
	}
	return next, nil
}

// open connects in the given revision of the protocol, or the newest. With sse
// it uses the HTTP transport that came before streamable HTTP.
func (l *link) open(version string, sse bool) (*line, error) {
	client := sdk.NewClient(&sdk.Implementation{Name: "pincer", Version: "1"}, &sdk.ClientOptions{
		// No roots: servers take them in place of the folders that they were given.
		Capabilities:                &sdk.ClientCapabilities{},
		ToolListChangedHandler:      func(context.Context, *sdk.ToolListChangedRequest) { l.stale.Store(true) },
		PromptListChangedHandler:    func(context.Context, *sdk.PromptListChangedRequest) { l.stale.Store(true) },
		ProgressNotificationHandler: l.progress,
	})
	line, err := l.server.dial(l.life, sse, &l.log)
	if err == nil {
		l.session, err = client.Connect(l.life, line.transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
		line.session = l.session
	}
	return line, err
}

func (l *link) list(ctx context.Context, session *sdk.ClientSession) (err error) {
	var next offer
	if can := session.InitializeResult().Capabilities; can != nil {
		next.resources = can.Resources != nil
		if can.Tools != nil {
			next.tools, err = collect(session.Tools(ctx, nil))
		}
		if can.Prompts != nil {
			// Some servers claim prompts and have none; their tools still work.
			next.prompts, _ = collect(session.Prompts(ctx, nil))
		}
	}
	if err == nil {
		l.offer.Store(&next)
	}
	return err
}

func collect[T any](items iter.Seq2[*T, error]) ([]*T, error) {
	var all []*T
	for item, err := range items {
		if err != nil {
			return all, err
		}
		if len(all) == maxListed {
			return all, fmt.Errorf("it lists more than %d items", maxListed)
		}
		if item != nil {
			all = append(all, item)
		}
	}
	return all, nil
}

// offered returns the server's lists, read again if it has changed them.
func (s *server) offered(ctx context.Context) (*offer, error) {
	l, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	if l.stale.Swap(false) {
		if err := l.request(ctx, nil, func(ctx context.Context, _ string) error { return l.list(ctx, l.session) }); err != nil {
			l.stale.Store(true)
			return nil, err
		}
	}
	return l.offer.Load(), nil
}

// failure names the server and says why this run ended, if it has.
func (l *link) failure() error {
	if l.life.Err() == nil {
		return nil
	}
	return fmt.Errorf("the MCP server %s stopped: %w. The next call starts it again.%s", l.server.config.Name, context.Cause(l.life), lastOutput(&l.log))
}
