package browser

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"
	"time"

	"pincer/agent/event"
	"pincer/tools/egress"
)

// gate is the proxy that all the tab's traffic passes.
type gate struct {
	address string
	// password keeps out the other programs that can reach the port.
	password string
	server   *http.Server
	network  egress.Network
	loopback egress.Dialer
	journal  *journal

	mu sync.Mutex
	// visit is the running call, the only one that can ask; nil between calls.
	visit *visit
	// verdicts last until the next open, which also ends page's connections.
	verdicts map[event.Effect]*verdict
	page     context.Context
	endPage  context.CancelFunc
}

// verdict is the way to a host or the reason that there is none, once done.
type verdict struct {
	done  chan struct{}
	route egress.Route
	err   error
}

func openGate(network egress.Network, loopback egress.Dialer, journal *journal) (*gate, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("cannot start the browser's proxy: %w", err)
	}
	g := &gate{address: listener.Addr().String(), password: rand.Text(), network: network, loopback: loopback, journal: journal, endPage: func() {}}
	g.forget()
	g.server = &http.Server{Handler: g, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	go g.server.Serve(listener) //nolint:errcheck // it ends with Close
	return g, nil
}

func (g *gate) close() {
	g.server.Close()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.endPage()
}

// forget drops what was decided for the last page, and cuts its connections.
func (g *gate) forget() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.endPage()
	g.page, g.endPage = context.WithCancel(context.Background())
	g.verdicts = map[event.Effect]*verdict{}
}

func (g *gate) attend(v *visit) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.visit = v
}

// route judges a host once for each page.
func (g *gate) route(u *url.URL, mutates bool) (egress.Route, error) {
	if err := egress.Normalize(u); err != nil {
		return egress.Route{}, err
	}
	if g.loopback != nil && egress.Loopback(u) {
		return egress.Through(g.loopback), nil
	}
	effect := egress.Effect(u, mutates)
	g.mu.Lock()
	visit := g.visit
	v, known := g.verdicts[effect]
	if !known && visit != nil {
		v = &verdict{done: make(chan struct{})}
		g.verdicts[effect] = v
	}
	g.mu.Unlock()
	if v == nil {
		return egress.Route{}, errors.New("it was asked for between two calls, when nobody could allow it")
	}
	if !known {
		if v.err = visit.permit(visit.ctx, effect); v.err == nil {
			v.route, v.err = g.network.Route(visit.ctx, u, mutates, visit.permit)
		}
		g.settle(effect, v, visit.ctx.Err() != nil)
	}
	<-v.done
	return v.route, v.err
}

// settle publishes a verdict. A question that was cut short is asked again.
func (g *gate) settle(effect event.Effect, v *verdict, interrupted bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if interrupted && g.verdicts[effect] == v {
		delete(g.verdicts, effect)
	}
	close(v.done)
}

func (g *gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !g.admit(w, r) {
		return
	}
	g.mu.Lock()
	page := g.page
	g.mu.Unlock()
	tunnel := r.Method == http.MethodConnect
	u := &url.URL{Scheme: r.URL.Scheme, Host: r.URL.Host}
	if tunnel {
		u.Scheme = "https"
	}
	fail := func(_ http.ResponseWriter, r *http.Request, err error) {
		if r.Context().Err() == nil {
			g.journal.unreachable(u.Host, err)
		}
		panic(http.ErrAbortHandler) // an error page would pass for the host's own
	}
	route, err := g.route(u, !tunnel && egress.Mutates(r.Method))
	if err != nil {
		fail(w, r, err)
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(page, cancel)()
	r = r.WithContext(ctx)
	if tunnel {
		if err := splice(w, r, route, u.Host); err != nil {
			fail(w, r, err)
		}
		return
	}
	transport := route.Transport()
	transport.DisableCompression = true
	proxy := httputil.ReverseProxy{
		Rewrite:   func(p *httputil.ProxyRequest) { p.Out.URL.Host, p.Out.URL.RawQuery = u.Host, p.In.URL.RawQuery },
		Transport: transport, FlushInterval: -1, ErrorHandler: fail, ErrorLog: g.server.ErrorLog,
	}
	proxy.ServeHTTP(w, r)
}

// splice joins the browser to addr until either side or the request ends.
func splice(w http.ResponseWriter, r *http.Request, route egress.Route, addr string) error {
	far, err := route.Tunnel(r.Context(), addr)
	if err != nil {
		return err
	}
	defer far.Close()
	near, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	defer near.Close()
	if _, err := io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n"); err != nil {
		return err
	}
	ended := make(chan struct{}, 2)
	pour := func(to io.Writer, from io.Reader) {
		_, _ = io.Copy(to, from) // the two ends report their own failures
		ended <- struct{}{}
	}
	go pour(far, buffered)
	go pour(near, far)
	select {
	case <-ended:
	case <-r.Context().Done():
	}
	return nil
}
