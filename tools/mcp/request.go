package mcp

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// ask sends one request, starting the server if need be. It is never repeated,
// because the server may have acted before it failed.
func ask[R any](ctx context.Context, s *server, progress func(string), send func(ctx context.Context, session *sdk.ClientSession, token string) (R, error)) (R, error) {
	var none, reply R
	l, err := s.connect(ctx)
	if err != nil {
		return none, err
	}
	err = l.request(ctx, progress, func(ctx context.Context, token string) (err error) {
		reply, err = send(ctx, l.session, token)
		return err
	})
	if err != nil {
		return none, err
	}
	return reply, nil
}

// request runs send until it returns, the server falls silent or ctx ends.
func (l *link) request(ctx context.Context, progress func(string), send func(ctx context.Context, token string) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	token, reports := rand.Text(), make(chan string, 1)
	l.watchers.Store(token, reports)
	defer l.watchers.Delete(token)

	// Writing to a server that has stopped reading ignores ctx.
	done := make(chan error, 1)
	go func() { done <- send(ctx, token) }()
	for {
		select {
		case err := <-done:
			return l.blame(ctx, err)
		case report := <-reports:
			if progress != nil {
				progress(report)
			}
		case <-time.After(silenceTimeout):
			l.end(fmt.Errorf("it gave no answer for %v", silenceTimeout))
			return l.failure()
		case <-l.life.Done():
			return l.failure()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// blame names the server in the error of a request. If the error is not the
// server's own answer, the likely cause is a crash, which says more.
func (l *link) blame(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil {
		return err
	}
	if _, answered := errors.AsType[*jsonrpc.Error](err); !answered {
		select {
		case <-l.life.Done():
			return l.failure()
		case <-time.After(2 * exitGrace):
		case <-ctx.Done():
		}
	}
	return fmt.Errorf("the MCP server %s: %w", l.server.config.Name, err)
}

func (l *link) progress(_ context.Context, note *sdk.ProgressNotificationClientRequest) {
	token, _ := note.Params.ProgressToken.(string)
	reports, watched := l.watchers.Load(token)
	if !watched {
		return
	}
	report := strings.TrimSuffix(fmt.Sprintf("%g/%g", note.Params.Progress, note.Params.Total), "/0")
	select {
	case reports.(chan string) <- strings.TrimSpace(report + " " + note.Params.Message):
	default:
	}
}
