package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"pincer/agent/event"
	"pincer/tools/egress"
)

const (
	maxBody      = 10 << 20
	maxRedirects = 10
	hopTimeout   = time.Minute
)

// reply is a response with its body read.
type reply struct {
	*http.Response
	body []byte
	// cut says that the body went on past maxBody.
	cut bool
}

// trip carries one request and its redirects. The first hop is already allowed.
type trip struct {
	network egress.Network
	permit  egress.Permit
	// routes holds each effect that has been judged, so none is asked twice.
	routes map[event.Effect]egress.Route
}

func send(request *http.Request, network egress.Network, permit egress.Permit) (reply, error) {
	ctx, cancel := context.WithCancel(request.Context())
	defer cancel()
	t := &trip{network: network, permit: permit, routes: map[event.Effect]egress.Route{}}
	client := http.Client{Transport: t, CheckRedirect: t.redirect}
	response, err := client.Do(request.WithContext(ctx))
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return reply{}, wrapped.Err
	}
	defer response.Body.Close()
	defer time.AfterFunc(hopTimeout, cancel).Stop()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBody+1))
	if err != nil && ctx.Err() != nil && request.Context().Err() == nil {
		err = fmt.Errorf("it was still sending after %v", hopTimeout)
	}
	if err != nil {
		return reply{}, fmt.Errorf("reading the reply of %s: %w", response.Request.URL.Host, err)
	}
	return reply{Response: response, body: body[:min(len(body), maxBody)], cut: len(body) > maxBody}, nil
}

func (t *trip) RoundTrip(request *http.Request) (*http.Response, error) {
	route, known := t.route(request)
	if !known {
		effect := effectOf(request)
		var err error
		if route, err = t.network.Route(request.Context(), request.URL, effect.Mutates, t.permit); err != nil {
			return nil, err
		}
		t.routes[effect] = route
	}
	if _, set := request.Header["User-Agent"]; !set {
		request = request.Clone(request.Context())
		request.Header.Set("User-Agent", "Mozilla/5.0 (compatible; Pincer)")
	}
	transport := route.Transport()
	transport.ResponseHeaderTimeout = hopTimeout
	return transport.RoundTrip(request)
}

// route finds the judged way for a request. Leave to change covers reading.
func (t *trip) route(request *http.Request) (egress.Route, bool) {
	if route, known := t.routes[egress.Effect(request.URL, true)]; known {
		return route, true
	}
	route, known := t.routes[effectOf(request)]
	return route, known
}

func (t *trip) redirect(next *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return fmt.Errorf("%s redirects more than %d times", via[0].URL.Redacted(), maxRedirects)
	}
	err := egress.Normalize(next.URL)
	if _, known := t.route(next); err == nil && !known {
		err = t.permit(next.Context(), effectOf(next))
	}
	if err != nil {
		return fmt.Errorf("redirect to %s: %w", next.URL.Redacted(), err)
	}
	next.Header.Del("Referer")
	if next.URL.Scheme != via[0].URL.Scheme || effectOf(next).Host != effectOf(via[0]).Host {
		// Any header may hold a key, whatever its name.
		for name := range next.Header {
			if name != "Accept" && name != "Content-Type" {
				delete(next.Header, name)
			}
		}
	}
	return nil
}

func effectOf(request *http.Request) event.Effect {
	return egress.Effect(request.URL, egress.Mutates(request.Method))
}
