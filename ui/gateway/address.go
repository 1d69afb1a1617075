package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// maxSocketPath is what fits a socket address on both Linux and macOS.
const maxSocketPath = 103

// tcpAddress completes "PORT" and ":PORT" with the loopback address.
func tcpAddress(address string) (string, error) {
	full := address
	if !strings.Contains(address, ":") {
		full = ":" + address
	}
	host, port, err := net.SplitHostPort(full)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return "", fmt.Errorf("%q is not a TCP address; write PORT or HOST:PORT", address)
	}
	return net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port), nil
}

func listenTCP(address string) (net.Listener, error) {
	address, err := tcpAddress(address)
	if err != nil {
		return nil, err
	}
	return net.Listen("tcp", address)
}

// listenUnix replaces any socket that a killed gateway left at path.
func listenUnix(path string) (net.Listener, error) {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	listener, err := byShortName(path, func(name string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Name: name, Net: "unix"})
	})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

// dialer connects to a gateway. An address with a slash in it is a socket's path.
func dialer(address string) (func(context.Context) (net.Conn, error), error) {
	dialer := net.Dialer{Timeout: retryWindow}
	if strings.Contains(address, "/") && !strings.Contains(address, "://") {
		return func(ctx context.Context) (net.Conn, error) {
			return byShortName(address, func(name string) (net.Conn, error) { return dialer.DialContext(ctx, "unix", name) })
		}, nil
	}
	address, err := tcpAddress(strings.TrimSuffix(strings.TrimPrefix(address, "http://"), "/"))
	return func(ctx context.Context) (net.Conn, error) { return dialer.DialContext(ctx, "tcp", address) }, err
}

// byShortName gives use a name for the socket at path that fits a socket
// address. A long path is reached through a passing link to its folder, so
// the socket itself stays where the sandbox hides it.
func byShortName[T any](path string, use func(name string) (T, error)) (T, error) {
	if len(path) <= maxSocketPath {
		return use(path)
	}
	var none T
	folder, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return none, err
	}
	scratch, err := os.MkdirTemp("/tmp", "pincer-") // $TMPDIR may be too long as well
	if err != nil {
		return none, err
	}
	defer os.RemoveAll(scratch)
	link := filepath.Join(scratch, "at")
	if err := os.Symlink(folder, link); err != nil {
		return none, err
	}
	return use(filepath.Join(link, filepath.Base(path)))
}
