package egress

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"pincer/agent/event"
)

const (
	connectTimeout = 15 * time.Second
	// proxiedLookupTimeout is short because many networks with a proxy have no
	// public DNS at all.
	proxiedLookupTimeout = 2 * time.Second
	// nextAddressDelay is the head start that each address of a host gets.
	nextAddressDelay = 250 * time.Millisecond
)

// Dialer opens a connection.
type Dialer = func(ctx context.Context, network, addr string) (net.Conn, error)

// Permit judges an effect, and returns an error on refusal.
type Permit = func(ctx context.Context, effect event.Effect) error

// Network is how names resolve and which proxy serves a request.
type Network struct {
	Lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)
	Proxy  func(*http.Request) (*url.URL, error)
}

// System is the machine's resolver and its proxy variables.
func System() Network {
	return Network{Lookup: net.DefaultResolver.LookupNetIP, Proxy: http.ProxyFromEnvironment}
}

// Route is a way to one host.
type Route struct {
	dial  Dialer
	proxy *url.URL
}

// Through is the route that sends every connection to dial.
func Through(dial Dialer) Route { return Route{dial: dial} }

// Route finds the way to a URL whose Effect is already allowed. If its name
// resolves to a private address, permit is asked again. The route keeps the
// addresses that were judged, so a second answer from DNS changes nothing.
func (n Network) Route(ctx context.Context, u *url.URL, mutates bool, permit Permit) (Route, error) {
	proxy, err := n.Proxy(&http.Request{URL: u})
	if err != nil {
		return Route{}, fmt.Errorf("the proxy variables are wrong: %w", err)
	}
	addrs := literal(u.Hostname())
	if addrs == nil {
		if addrs, err = n.resolve(ctx, u.Hostname(), proxy != nil); err != nil {
			return Route{}, err
		}
	}
	effect := Effect(u, mutates)
	if i := slices.IndexFunc(addrs, private); i >= 0 && !effect.Private {
		effect.Private = true
		if err := permit(ctx, effect); err != nil {
			return Route{}, fmt.Errorf("%s resolves to the private address %s: %w", u.Hostname(), addrs[i].Unmap(), err)
		}
	}
	if proxy != nil {
		return Route{dial: (&net.Dialer{Timeout: connectTimeout}).DialContext, proxy: proxy}, nil
	}
	_, port, _ := net.SplitHostPort(effect.Host)
	return Through(func(ctx context.Context, _, _ string) (net.Conn, error) { return dialAny(ctx, addrs, port) }), nil
}

func (n Network) resolve(ctx context.Context, host string, proxied bool) ([]netip.Addr, error) {
	timeout := connectTimeout
	if proxied {
		timeout = proxiedLookupTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	addrs, err := n.Lookup(ctx, "ip", host)
	if err != nil && !proxied {
		return nil, fmt.Errorf("cannot find %s: %w", host, err)
	}
	return addrs, nil
}

// dialAny returns the first connection that one of the addresses accepts.
func dialAny(ctx context.Context, addrs []netip.Addr, port string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	won, failed := make(chan net.Conn), make(chan error, len(addrs))
	attempt := func(addr netip.Addr) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(addr.Unmap().String(), port))
		if err != nil {
			failed <- err
			return
		}
		select {
		case won <- conn:
		case <-ctx.Done():
			conn.Close()
			failed <- ctx.Err()
		}
	}
	var errs []error
	for started := 0; len(errs) < len(addrs); {
		var next <-chan time.Time
		if started < len(addrs) {
			go attempt(addrs[started])
			started++
			next = time.After(nextAddressDelay)
		}
		select {
		case conn := <-won:
			return conn, nil
		case err := <-failed:
			errs = append(errs, err)
		case <-next:
		}
	}
	return nil, errs[0]
}

// Transport makes requests along the route, each on a connection of its own.
func (r Route) Transport() *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyURL(r.proxy),
		DialContext:         r.dial,
		TLSHandshakeTimeout: connectTimeout,
		DisableKeepAlives:   true,
		ForceAttemptHTTP2:   true,
	}
}

// Tunnel opens a plain connection along the route to addr.
func (r Route) Tunnel(ctx context.Context, addr string) (net.Conn, error) {
	if r.proxy == nil {
		return r.dial(ctx, "tcp", addr)
	}
	if r.proxy.Scheme != "http" && r.proxy.Scheme != "https" {
		return nil, fmt.Errorf("a %s proxy cannot carry this connection; set HTTPS_PROXY to an http proxy", r.proxy.Scheme)
	}
	conn, err := r.dial(ctx, "tcp", hostPort(r.proxy))
	if err != nil {
		return nil, err
	}
	if r.proxy.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: r.proxy.Hostname()})
	}
	if err := connect(conn, r.proxy.User, addr); err != nil {
		conn.Close()
		return nil, fmt.Errorf("proxy %s: %w", r.proxy.Host, err)
	}
	return conn, nil
}

// connect asks the proxy on conn for a tunnel. The client speaks first in TLS
// and WebSocket, so nothing follows the proxy's reply.
func connect(conn net.Conn, user *url.Userinfo, addr string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: addr}, Host: addr, Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := conn.SetDeadline(time.Now().Add(connectTimeout)); err != nil {
		return err
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	reply, err := http.ReadResponse(bufio.NewReader(conn), request)
	if err != nil {
		return err
	}
	if reply.StatusCode != http.StatusOK {
		return fmt.Errorf("it answered %s", reply.Status)
	}
	return conn.SetDeadline(time.Time{})
}

// Mutates reports whether an HTTP method may change something.
func Mutates(method string) bool {
	return method != http.MethodGet && method != http.MethodHead
}
