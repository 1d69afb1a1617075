package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"pincer/workspace"
	"pincer/workspace/sandbox/helper"
)

const sandboxExec = "/usr/bin/sandbox-exec"

// system confines commands on macOS, each under sandbox-exec.
type system struct {
	*site
	env       []string
	rehearses bool
}

func notesPath(s *store) string { return s.notes() }

// canaryServer starts nothing: macOS has one loopback, and commands share it.
func canaryServer() (port int, release func(), err error) { return 0, func() {}, nil }

func openSystem(site *site) (*system, error) {
	if !workspace.Exists(sandboxExec) {
		return nil, errors.New(sandboxExec + " is missing")
	}
	env := append(site.npmSettings(), site.redirect(site.store.caches(), func(string) bool { return false })...)
	return &system{site: site, env: setenv(env, "TMPDIR="+site.store.temp(), "GOCACHE="+site.store.caches()+"/gocache")}, nil
}

func (s *system) start(request *helper.Request, peer, output *os.File) error {
	request.Env = setenv(request.Env, s.env...)
	request.Argv = slices.Concat([]string{sandboxExec}, s.profile(request), request.Argv)
	return startKeeper(request, peer, output)
}

// profile returns sandbox-exec's arguments. The last rule that matches wins.
// Paths go as parameters, so that none is read as part of the profile.
func (s *system) profile(request *helper.Request) (args []string) {
	rules := []string{`(version 1) (allow default) (deny file-write* network* appleevent-send lsopen job-creation)
(deny signal process-info*) (allow signal process-info* (target same-sandbox))
(deny mach-lookup (global-name "com.apple.SecurityServer") (global-name "com.apple.pasteboard.1"))
(allow file-write-data file-ioctl (regex #"^/dev/(null|zero|tty|ptmx|dtracehelper|fd/[0-9]+)$"))
(allow network-bind network-inbound (local ip "localhost:*")) (allow network-outbound (remote ip "localhost:*"))`}
	if request.Network {
		rules = append(rules, `(allow network* (local ip) (remote ip)) (allow network-outbound (literal "/private/var/run/mDNSResponder"))`)
	}
	add := func(action, filter string, paths ...string) {
		for _, path := range paths {
			rules = append(rules, fmt.Sprintf(`(%s (%s (param "P%d")))`, action, filter, len(rules)))
			args = append(args, "-D", fmt.Sprintf("P%d=%s", len(rules)-1, path))
		}
	}
	if !request.ReadOnly {
		add("allow file-write* network*", "subpath", s.project...)
	}
	add("deny file-write-unlink", "literal", request.Pin...)
	add("deny file-write*", "subpath", request.Protect...)
	add("deny file-read-data file-write* network*", "subpath", request.Hide...)
	// The store is hidden whole, but these parts of it are for commands.
	add("allow file-read-data", "subpath", s.store.notes())
	add("allow file-read-data file-write* network*", "subpath", s.store.temp(), s.store.caches())
	add("deny file-read-data", "subpath", slices.DeleteFunc(slices.Clone(request.Hide), func(path string) bool { return !workspace.Within(path, s.store.dir) })...)
	return append(args, "-p", strings.Join(rules, "\n"))
}

func (*system) dial(ctx context.Context, network, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, network, address)
}

func (*system) rehearsals() (string, func(), error) { return "", nil, errors.ErrUnsupported }

func (*system) close() {}
