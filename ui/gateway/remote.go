package gateway

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"pincer/agent/event"
)

const (
	// retryWindow is how long a request keeps trying a gateway that has gone away.
	retryWindow = 10 * time.Second
	firstPause  = 20 * time.Millisecond
	lastPause   = 2 * time.Second
)

// remote is a gateway, seen from a client.
type remote struct {
	address, token string
	http           *http.Client
	// reached is set by the first answer. Until then, silence more likely means
	// a wrong address than a restart, and is reported at once.
	reached atomic.Bool
}

// Dial returns the gateway at address, a socket's path or "HOST:PORT". It
// connects when it is first used.
func Dial(address, token string) (event.Host, error) {
	dial, err := dialer(address)
	if err != nil {
		return nil, err
	}
	return &remote{address: address, token: token, http: &http.Client{
		Transport: &http.Transport{
			DialContext:           func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) },
			ResponseHeaderTimeout: patience,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

func (r *remote) Open(ctx context.Context, request event.Open) (event.Client, error) {
	var opened event.Open
	if err := r.call(ctx, http.MethodPost, sessionsPath, request, &opened); err != nil {
		return nil, err
	}
	attached, detach := context.WithCancel(context.Background())
	return &client{remote: r, id: opened.ID, attached: attached, detach: detach}, nil
}

func (r *remote) Sessions(ctx context.Context, dir string) ([]event.Summary, error) {
	var summaries []event.Summary
	err := r.call(ctx, http.MethodGet, sessionsPath+"?dir="+url.QueryEscape(dir), nil, &summaries)
	return summaries, err
}

// call makes a request, and repeats it under the same key while the
// connection fails, so that it runs once however many answers are lost.
func (r *remote) call(ctx context.Context, method, path string, in, out any) (err error) {
	var body []byte
	if in != nil {
		if body, err = json.Marshal(in); err != nil {
			return err
		}
	}
	if len(body) > maxBody {
		return errTooLarge // the gateway would hang up before reading it, which looks like an outage
	}
	key, deadline := rand.Text(), time.Now().Add(retryWindow)
	for wait := (backoff{}); ; {
		var answer io.ReadCloser
		if answer, err = r.request(ctx, method, path, key, body); err == nil {
			err = errors.Join(json.NewDecoder(answer).Decode(out), answer.Close())
		}
		if !passing(err) || !r.reached.Load() || time.Now().After(deadline) || !wait.pause(ctx) {
			return err
		}
	}
}

func (r *remote) request(ctx context.Context, method, path, key string, body []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://pincer"+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if method == http.MethodPost {
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set(keyHeader, key)
	}
	if r.token != "" {
		request.Header.Set("Authorization", "Bearer "+r.token)
	}
	response, err := r.http.Do(request)
	if err != nil {
		return nil, fmt.Errorf("%w at %s: %w", ErrUnreachable, r.address, errors.Unwrap(err))
	}
	r.reached.Store(true)
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		return nil, refusalOf(response)
	}
	return response.Body, nil
}

// passing says whether a failure may go away by itself.
func passing(err error) bool {
	_, refused := errors.AsType[*refusal](err)
	return err != nil && (!refused || errors.Is(err, errStopping))
}

// backoff is a pause that doubles.
type backoff struct{ last time.Duration }

// pause waits, and reports whether ctx is still live.
func (b *backoff) pause(ctx context.Context) bool {
	b.last = min(max(2*b.last, firstPause), lastPause)
	select {
	case <-ctx.Done():
		return false
	case <-time.After(b.last):
		return true
	}
}
