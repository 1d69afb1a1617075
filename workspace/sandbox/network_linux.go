package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"pincer/workspace/sandbox/helper"
)

func loopbacks() []netip.Addr {
	return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
}

// canaryServer listens on the machine's loopback, where no command should reach it.
func canaryServer() (port int, release func(), err error) {
	listener, err := net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(netip.AddrPortFrom(loopbacks()[0], 0)))
	if err != nil {
		return 0, nil, err
	}
	return listener.Addr().(*net.TCPAddr).Port, func() { listener.Close() }, nil
}

// socket returns a TCP socket of the session's network. The caller holds the lock.
func (s *system) socket(ip netip.Addr, port int) (int, unix.Sockaddr, error) {
	if ip.Is4() {
		fd, err := s.borrow(helper.OpSocket4)
		return fd, &unix.SockaddrInet4{Addr: ip.As4(), Port: port}, err
	}
	fd, err := s.borrow(helper.OpSocket6)
	return fd, &unix.SockaddrInet6{Addr: ip.As16(), Port: port}, err
}

func (s *system) dial(ctx context.Context, network, address string) (net.Conn, error) {
	host, portText, _ := net.SplitHostPort(address)
	port, err := strconv.ParseUint(portText, 10, 16)
	ips := loopbacks()
	ip, _ := netip.ParseAddr(host)
	if ip.IsLoopback() {
		ips = []netip.Addr{ip.Unmap()}
	}
	local := ip.IsLoopback() || ip.IsUnspecified() || strings.HasSuffix("."+strings.ToLower(host), ".localhost")
	if err != nil || !local || !strings.HasPrefix(network, "tcp") {
		return nil, fmt.Errorf("%s %s is not a TCP port of the sandbox's loopback", network, address)
	}
	var first error
	for _, ip := range ips {
		conn, err := s.connect(ctx, ip, int(port))
		if err == nil {
			return conn, nil
		}
		if first == nil {
			first = err
		}
	}
	return nil, fmt.Errorf("dial %s in the sandbox: %w", address, first)
}

func (s *system) connect(ctx context.Context, ip netip.Addr, port int) (net.Conn, error) {
	s.mu.Lock()
	fd, address, err := s.socket(ip, port)
	s.mu.Unlock()
	if err != nil {
		return nil, err
	}
	_ = unix.SetNonblock(fd, true)
	file := os.NewFile(uintptr(fd), "socket")
	defer file.Close()
	defer context.AfterFunc(ctx, func() { _ = file.SetWriteDeadline(time.Unix(1, 0)) })()
	raw, err := file.SyscallConn()
	if err != nil {
		return nil, err
	}
	// Asking again tells how the first attempt went.
	if raw.Write(func(uintptr) bool {
		err = unix.Connect(fd, address)
		return !errors.Is(err, unix.EINPROGRESS) && !errors.Is(err, unix.EALREADY)
	}) != nil {
		return nil, ctx.Err()
	}
	if err != nil && !errors.Is(err, unix.EISCONN) {
		return nil, err
	}
	return net.FileConn(file)
}

// forward makes exactly these ports of the session's loopback lead to the machine's.
func (s *system) forward(ports []int) {
	for port, listeners := range s.forwards {
		if !slices.Contains(ports, port) {
			for _, listener := range listeners {
				listener.Close()
			}
			delete(s.forwards, port)
		}
	}
	for _, port := range ports {
		if s.forwards[port] != nil {
			continue
		}
		for _, ip := range loopbacks() {
			// A job may have the port, or the system may lack IPv6.
			if listener, err := s.listen(ip, port); err == nil {
				s.forwards[port] = append(s.forwards[port], listener)
				go relay(listener, net.JoinHostPort("localhost", strconv.Itoa(port)))
			}
		}
	}
}

func (s *system) listen(ip netip.Addr, port int) (net.Listener, error) {
	fd, address, err := s.socket(ip, port)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "socket")
	defer file.Close()
	_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1)
	if err := unix.Bind(fd, address); err != nil {
		return nil, err
	}
	if err := unix.Listen(fd, unix.SOMAXCONN); err != nil {
		return nil, err
	}
	return net.FileListener(file)
}

func relay(listener net.Listener, address string) {
	pass := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.(*net.TCPConn).CloseWrite()
	}
	for {
		inner, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer inner.Close()
			outer, err := net.Dial("tcp", address)
			if err != nil {
				return
			}
			defer outer.Close()
			sent := make(chan struct{})
			go func() {
				pass(outer, inner)
				close(sent)
			}()
			pass(inner, outer)
			<-sent
		}()
	}
}
