package gateway

import (
	"bytes"
	"cmp"
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"pincer/agent/event"
)

const (
	sessionsPath = "/v1/sessions"
	keyHeader    = "Idempotency-Key"
)

// guard turns away web pages, and TCP requests without the token. Only the
// owner can reach the socket, so it needs none.
func guard(token string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, onSocket := r.Context().Value(http.LocalAddrContextKey).(*net.UnixAddr)
		scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		known := strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare([]byte(given), []byte(token)) == 1
		switch {
		case r.Header.Get("Origin") != "", cmp.Or(r.Header.Get("Sec-Fetch-Site"), "none") != "none":
			refuse(w, errOrigin)
		case !onSocket && !known:
			w.Header().Set("WWW-Authenticate", "Bearer")
			refuse(w, ErrToken)
		default:
			w.Header().Set("X-Content-Type-Options", "nosniff")
			next.ServeHTTP(w, r)
		}
	})
}

type api struct {
	pool    *pool
	keys    *keys
	streams chan struct{}
}

// endpoint answers a request with a value to send as JSON.
type endpoint func(r *http.Request, body []byte) (any, error)

func newAPI(pool *pool, keys *keys) http.Handler {
	a := &api{pool: pool, keys: keys, streams: make(chan struct{}, maxStreams)}
	mux := http.NewServeMux()
	mux.Handle("GET "+sessionsPath, endpoint(a.list))
	mux.Handle("POST "+sessionsPath, a.once(a.open))
	mux.Handle("DELETE "+sessionsPath+"/{id}", endpoint(a.close))
	mux.Handle("POST "+sessionsPath+"/{id}/commands", a.once(a.command))
	mux.Handle("POST "+sessionsPath+"/{id}/queries", endpoint(a.query))
	mux.HandleFunc("GET "+sessionsPath+"/{id}/events", a.events)
	return mux
}

func (answer endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var value any
	body, err := readBody(w, r)
	if err == nil {
		value, err = answer(r, body)
	}
	if err != nil {
		refuse(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value)
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if r.ContentLength > maxBody {
		return nil, errTooLarge
	}
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(patience))
	defer func() { _ = control.SetReadDeadline(time.Time{}) }()
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, errTooLarge
	}
	return body, err
}

// decode is strict, since a misspelt field would silently change a command's meaning.
func decode[T any](body []byte) (value T, err error) {
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(&value); err == nil && decoder.More() {
		err = errors.New("there is more after the first value")
	}
	if err != nil {
		return value, fmt.Errorf("the body must be one JSON object: %w", err)
	}
	return value, nil
}

// once makes an endpoint honour idempotency keys, each within its own path.
func (a *api) once(answer endpoint) endpoint {
	return func(r *http.Request, body []byte) (any, error) {
		key := r.Header.Get(keyHeader)
		if key == "" {
			return answer(r, body)
		}
		stored, err := a.keys.once(r.URL.Path+"\n"+key, body, func() ([]byte, error) {
			// A repeat may be waiting on this run after its own client has gone.
			value, err := answer(r.WithContext(context.WithoutCancel(r.Context())), body)
			if err != nil {
				return nil, err
			}
			return json.Marshal(value)
		})
		return json.RawMessage(stored), err
	}
}

func (a *api) list(r *http.Request, _ []byte) (any, error) {
	return a.pool.list(r.Context(), r.URL.Query().Get("dir"))
}

func (a *api) open(r *http.Request, body []byte) (any, error) {
	request, err := decode[event.Open](body)
	if err != nil {
		return nil, err
	}
	if request.Dir != "" && !filepath.IsAbs(request.Dir) {
		return nil, fmt.Errorf("dir must be an absolute path on the gateway's machine, not %q", request.Dir)
	}
	id, err := a.pool.open(r.Context(), request)
	return event.Open{ID: id}, err
}

func (a *api) close(r *http.Request, _ []byte) (any, error) {
	return struct{}{}, a.pool.close(r.Context(), r.PathValue("id"))
}

func (a *api) command(r *http.Request, body []byte) (any, error) {
	command, err := decode[event.Command](body)
	if err != nil {
		return nil, err
	}
	return struct{}{}, a.pool.use(r.Context(), r.PathValue("id"), func(client event.Client) error {
		return client.Send(r.Context(), command)
	})
}

func (a *api) query(r *http.Request, body []byte) (any, error) {
	query, err := decode[event.Query](body)
	if err != nil {
		return nil, err
	}
	var report event.Report
	err = a.pool.use(r.Context(), r.PathValue("id"), func(client event.Client) (err error) {
		report, err = client.Query(r.Context(), query)
		return err
	})
	return report, err
}

func (a *api) events(w http.ResponseWriter, r *http.Request) {
	cursor := cmp.Or(r.Header.Get("Last-Event-ID"), r.URL.Query().Get("after"), "0")
	after, err := strconv.ParseInt(cursor, 10, 64)
	if err != nil || after < 0 {
		refuse(w, fmt.Errorf("%q is not an event's number", cursor))
		return
	}
	select {
	case a.streams <- struct{}{}:
		defer func() { <-a.streams }()
	default:
		refuse(w, fmt.Errorf("%w: it has %d event streams open", errFull, maxStreams))
		return
	}
	err = a.pool.use(r.Context(), r.PathValue("id"), func(client event.Client) error {
		out := startStream(w)
		ended := out.copy(client.Events(r.Context(), after), r.URL.Query()["until"])
		if ended && a.pool.stopping() == nil {
			out.sendClosed()
		}
		return nil
	})
	if err != nil {
		refuse(w, err)
	}
}
