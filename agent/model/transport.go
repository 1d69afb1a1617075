package model

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sashabaranov/go-openai"

	"pincer/agent/model/sse"
)

const maxErrorBody = 64 << 10

// httpClient is shared, so that a change of model keeps its connections.
var httpClient = sync.OnceValue(func() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 8
	transport.WriteBufferSize = 64 << 10
	// A connection that died while a laptop slept is found by a ping.
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: 30 * time.Second}
	return &http.Client{Transport: transport, CheckRedirect: stayAtOrigin}
})

// stayAtOrigin keeps the key and the conversation from following a redirect
// to a server that the user did not name.
func stayAtOrigin(next *http.Request, via []*http.Request) error {
	if len(via) > 5 || next.Method != via[0].Method || !sameOrigin(next.URL, via[0].URL) {
		return http.ErrUseLastResponse
	}
	return nil
}

// do sends a request to the endpoint. Any answer but success is a *refusal.
func (c *Client) do(req *http.Request) (*http.Response, error) {
	req.URL.User = c.address.User
	if req.URL.RawQuery == "" {
		req.URL.RawQuery = c.address.RawQuery
	}
	req.Header.Set("User-Agent", "pincer")
	// This is not sent. It lets net/http resend at once on finding a kept
	// connection closed, as llama.cpp's are after each stream.
	req.Header["Idempotency-Key"] = nil
	if key := c.endpoint.Key; key != "" {
		req.Header.Set("Authorization", "Bearer "+key)
		switch c.preset.Name {
		case "Azure":
			req.Header.Set(openai.AzureAPIKeyHeader, key)
		case "Anthropic": // its list of models is not part of the compatible API
			req.Header.Set("X-Api-Key", key)
			req.Header.Set("Anthropic-Version", openai.AnthropicAPIVersion)
		}
	}
	resp, err := httpClient().Do(req)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return nil, wrapped.Err // the wrapper quotes the whole address
	}
	if err != nil || resp.StatusCode < http.StatusMultipleChoices {
		return resp, err
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBody))
	refused := newRefusal(resp.StatusCode, resp.Header, body)
	if target, err := resp.Location(); err == nil {
		refused.words = "it redirects to " + shown(target)
	}
	return nil, refused
}

// timeouts bound the waits of one request.
type timeouts struct {
	connect time.Duration
	// idle is the longest silence. There is no bound on the whole reply.
	idle time.Duration
	// linger is how long a finished reply may take to end its stream.
	linger time.Duration
}

var errSilent = errors.New("no answer in time")

// exchange is one streamed request. As go-openai's HTTPDoer it adds what the
// library's types cannot say, and normalises the stream that the library reads.
type exchange struct {
	client *Client
	patch  patch

	ctx       context.Context
	cancel    context.CancelCauseFunc
	detach    func() bool
	watchdog  *time.Timer
	patience  time.Duration
	connected atomic.Bool

	body   io.ReadCloser
	stream *sse.Reader
	// dribbles counts the small reads in a row.
	dribbles int
	lastRead time.Time
}

// After eagerReads small reads, packets gather for gatherTime between reads.
const eagerReads, gatherTime = 64, 10 * time.Millisecond

func (c *Client) newExchange(ctx context.Context, p patch) *exchange {
	x := &exchange{client: c, patch: p, patience: c.timeouts.idle}
	// It outlives ctx by a moment, to end the stream and keep the connection.
	x.ctx, x.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	x.detach = context.AfterFunc(ctx, func() { x.cancel(ctx.Err()) })
	x.watchdog = time.AfterFunc(c.timeouts.connect, func() { x.cancel(errSilent) })
	x.ctx = httptrace.WithClientTrace(x.ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) {
		x.connected.Store(true)
		x.watchdog.Reset(c.timeouts.idle)
	}})
	return x
}

func (x *exchange) Do(req *http.Request) (*http.Response, error) {
	body, err := x.patch.body(req)
	if err != nil {
		return nil, err
	}
	req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	req.Body, _ = req.GetBody()
	req.ContentLength = int64(len(body))
	resp, err := x.client.do(req)
	if err != nil {
		return nil, err
	}
	x.body = resp.Body
	x.stream = sse.NewReader(x)
	// The transport keeps resp, so the library gets a copy.
	normalised := *resp
	normalised.Body = io.NopCloser(x.stream)
	return &normalised, nil
}

// Read reads the raw body. Any byte, even of a comment, shows the server alive.
func (x *exchange) Read(p []byte) (int, error) {
	// Waking for each packet of a quick stream costs more than all its parsing.
	if x.dribbles > eagerReads {
		time.Sleep(time.Until(x.lastRead.Add(gatherTime)))
	}
	n, err := x.body.Read(p)
	if x.lastRead = time.Now(); n < len(p)/2 {
		x.dribbles++
	} else {
		x.dribbles = 0
	}
	x.watchdog.Reset(x.patience)
	return n, err
}

// finishing says that the reply is complete, and at most its usage is to come.
func (x *exchange) finishing() {
	x.patience = x.client.timeouts.linger
	x.watchdog.Reset(x.patience)
}

// close ends the exchange. The rest of a complete stream is read in the
// background, as closing early would cost the connection.
func (x *exchange) close(complete bool) {
	x.detach()
	end := func() {
		x.watchdog.Stop()
		x.cancel(nil)
		if x.body != nil {
			x.body.Close()
		}
	}
	if !complete {
		end()
		return
	}
	x.finishing()
	go func() {
		_, _ = io.CopyN(io.Discard, x.body, maxErrorBody)
		end()
	}()
}

// recorder is an HTTPDoer that keeps a request's body instead of sending it.
type recorder struct {
	patch patch
	body  []byte
}

var errRecorded = errors.New("recorded")

func (r *recorder) Do(req *http.Request) (_ *http.Response, err error) {
	if r.body, err = r.patch.body(req); err != nil {
		return nil, err
	}
	return nil, errRecorded
}
