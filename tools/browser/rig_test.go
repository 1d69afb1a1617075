package browser

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"pincer/agent/event"
	"pincer/internal/testkit"
	"pincer/tools"
	"pincer/tools/egress"
	"pincer/tools/tooltest"
)

// rig is a real Chromium whose "sandbox loopback" is one test server.
type rig struct {
	*testing.T
	browser *Browser
	last    string

	mu    sync.Mutex
	asked []event.Effect
	// allowed are the host names that policy lets through.
	allowed []string
}

const app = "http://localhost:3000"

func newRig(t *testing.T, pages map[string]string) *rig {
	server := httptest.NewServer(serve(pages))
	t.Cleanup(server.Close)
	r := &rig{T: t}
	// Without this flag WebRTC ignores loopback, and the test for leaks could not fail.
	program := filepath.Join(t.TempDir(), "chromium")
	script := fmt.Sprintf("#!/bin/sh\nexec %q --allow-loopback-in-peer-connection \"$@\"\n", testkit.Need(t, "chromium"))
	if err := os.WriteFile(program, []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	r.browser = New(program, os.Environ(), func(ctx context.Context, network, addr string) (net.Conn, error) {
		if addr != "localhost:3000" {
			return nil, errors.New("connection refused")
		}
		return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
	})
	r.browser.network = egress.Network{
		Lookup: func(context.Context, string, string) ([]netip.Addr, error) {
			return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
		},
		Proxy: http.ProxyURL(nil),
	}
	t.Cleanup(r.browser.Close)
	return r
}

func serve(pages map[string]string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, found := pages[r.URL.Path]
		switch {
		case !found:
			http.NotFound(w, r)
			return
		case strings.HasSuffix(r.URL.Path, ".zip"):
			w.Header().Set("Content-Disposition", "attachment")
		case strings.HasPrefix(body, "->"):
			http.Redirect(w, r, body[2:], http.StatusFound)
			return
		case !strings.HasSuffix(r.URL.Path, ".js"):
			w.Header().Set("Content-Type", "text/html; charset=utf-8")
		}
		fmt.Fprint(w, body)
	}
}

func (r *rig) permit(_ context.Context, effect event.Effect) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.asked = append(r.asked, effect)
	if host, _, _ := net.SplitHostPort(effect.Host); !slices.Contains(r.allowed, host) {
		return errors.New("denied by the test")
	}
	return nil
}

func (r *rig) try(args tooltest.Args) (tools.Result, error) {
	r.Helper()
	call, err := tooltest.Prepare(r, r.browser.Tool(), args)
	if err != nil {
		return tools.Result{}, err
	}
	grant := tooltest.Grant()
	grant.Permit = r.permit
	return call.Run(r.Context(), grant)
}

// do runs an action, given as names and values, that must work.
func (r *rig) do(action string, pairs ...string) string {
	r.Helper()
	result, err := r.try(argsOf(action, pairs))
	if err != nil {
		r.Fatalf("%s %v: %v", action, pairs, err)
	}
	r.last = result.Text
	return r.last
}

func (r *rig) refuses(want, action string, pairs ...string) {
	r.Helper()
	if _, err := r.try(argsOf(action, pairs)); err == nil || !strings.Contains(err.Error(), want) {
		r.Errorf("%s %v: got %v, want an error with %q", action, pairs, err, want)
	}
}

func argsOf(action string, pairs []string) tooltest.Args {
	args := tooltest.Args{"action": action}
	for pair := range slices.Chunk(pairs, 2) {
		args[pair[0]] = pair[1]
	}
	return args
}

// ref finds an element of the last snapshot by its name.
func (r *rig) ref(name string) string {
	r.Helper()
	match := regexp.MustCompile(`"` + name + `" \[(e\d+)\]`).FindStringSubmatch(r.last)
	if match == nil {
		r.Fatalf("no element %q in:\n%s", name, r.last)
	}
	return match[1]
}

// until takes snapshots until the page shows want.
func (r *rig) until(want string) {
	r.Helper()
	for tries := 0; !strings.Contains(r.last, want); tries++ {
		if tries == 500 {
			r.Fatalf("the page never showed %q", want)
		}
		r.do("snapshot")
	}
}
