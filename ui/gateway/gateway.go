// Package gateway puts an event.Host behind HTTP, and gives it back as an
// event.Host on the other side. Commands go in as JSON and events come out as
// server-sent events, in the types of package event.
package gateway

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"pincer/agent/event"
)

// The gateway's limits.
const (
	DefaultMaxSessions = 256
	maxBody            = 32 << 20
	maxStreams         = 2048
	minToken           = 16
	// patience is how long a client may take to send a request or to accept an event.
	patience = time.Minute
	// farewell is how long a stopping gateway waits for clients to read the last events.
	farewell = 2 * time.Second
)

// Options says where and how a gateway listens.
type Options struct {
	// Dir is the gateway's own folder, which no sandboxed command may see.
	// It holds the socket, and serves one gateway at a time.
	Dir string
	// TCP, if set, is one more address to listen on: "PORT" on loopback, or
	// "HOST:PORT". Requests there must carry Token.
	TCP, Token string
	// MaxSessions bounds the sessions held at once.
	MaxSessions int
	// Ready, if set, is told the addresses once they accept requests.
	Ready func(addresses []string)
}

// Check reports options that no gateway could start with.
func (o Options) Check() error {
	switch {
	case o.MaxSessions < 1:
		return errors.New("the gateway must hold at least one session")
	case o.TCP == "":
		return nil
	case len(o.Token) < minToken:
		return fmt.Errorf("listening on TCP needs a token of at least %d characters", minToken)
	}
	_, err := tcpAddress(o.TCP)
	return err
}

// Socket is where the gateway whose folder is dir listens.
func Socket(dir string) string { return filepath.Join(dir, "socket") }

// Serve runs a gateway until ctx ends. It then interrupts the running turns,
// lets clients read their last events, and closes every session.
func Serve(ctx context.Context, host event.Host, options Options) error {
	if err := options.Check(); err != nil {
		return err
	}
	lock, err := claim(options.Dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	keys, err := openKeys(filepath.Join(options.Dir, "keys"))
	if err != nil {
		return err
	}
	listeners, addresses, err := listen(options)
	if err != nil {
		return err
	}
	defer os.Remove(Socket(options.Dir))

	held := newPool(host, options.Dir, options.MaxSessions)
	server := &http.Server{
		Handler:           guard(options.Token, newAPI(held, keys)),
		ReadHeaderTimeout: patience,
		IdleTimeout:       patience,
		MaxHeaderBytes:    64 << 10,
	}
	failed := make(chan error, len(listeners))
	for _, listener := range listeners {
		go func() { failed <- server.Serve(listener) }()
	}
	if options.Ready != nil {
		options.Ready(addresses)
	}
	select {
	case <-ctx.Done():
	case err = <-failed:
	}

	err = errors.Join(err, held.stop())
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewell)
	defer cancel()
	if server.Shutdown(grace) != nil {
		_ = server.Close() // only clients that have stopped reading are left
	}
	return err
}

// claim makes dir private and takes it for this gateway.
func claim(dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if err := os.Chmod(dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	won, err := lock.TryLock()
	if err == nil && !won {
		err = fmt.Errorf("a gateway is already listening on %s", Socket(dir))
	}
	return lock, err
}

func listen(options Options) ([]net.Listener, []string, error) {
	socket := Socket(options.Dir)
	local, err := listenUnix(socket)
	if err != nil {
		return nil, nil, err
	}
	if options.TCP == "" {
		return []net.Listener{local}, []string{socket}, nil
	}
	remote, err := listenTCP(options.TCP)
	if err != nil {
		return nil, nil, errors.Join(err, local.Close(), os.Remove(socket))
	}
	return []net.Listener{local, remote}, []string{socket, remote.Addr().String()}, nil
}
