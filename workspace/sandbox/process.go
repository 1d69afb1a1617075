package sandbox

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"pincer/workspace/sandbox/helper"
)

// patience bounds a wait for a helper, or for one of the sandbox's own scripts.
const patience = 30 * time.Second

// Process is a started command, with everything that it starts in turn.
type Process struct {
	// Confined says whether it runs in the sandbox.
	Confined bool

	conn         *os.File
	exited, gone chan struct{}
	report       helper.Report

	guard             *guard
	hidden, protected []string
	// ended, if set, is called once the processes have gone.
	ended func()
}

// starter has a helper take up a command: peer is its end of the connection.
type starter func(request *helper.Request, peer, output *os.File) error

func (s *Sandbox) launch(p *Process, request helper.Request, output io.Writer, start starter) (*Process, error) {
	s.mu.Lock()
	if s.closing.Err() != nil {
		s.mu.Unlock()
		return nil, errClosed
	}
	s.running.Add(1)
	s.mu.Unlock()
	p.exited, p.gone = make(chan struct{}), make(chan struct{})
	pipe, err := p.connect(request, start)
	if err != nil {
		p.finish()
		s.running.Done()
		return nil, fmt.Errorf("starting the command: %w", err)
	}
	go func() {
		defer s.running.Done()
		defer context.AfterFunc(s.closing, p.hangUp)()
		p.follow(newPump(pipe, output))
	}()
	return p, nil
}

func (p *Process) connect(request helper.Request, start starter) (*os.File, error) {
	pipe, output, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer output.Close()
	var peer *os.File
	if p.conn, peer, err = socketPair(); err == nil {
		err = start(&request, peer, output)
		peer.Close()
	}
	if err == nil {
		err = gob.NewEncoder(p.conn).Encode(request)
	}
	if err != nil {
		pipe.Close()
		p.conn.Close()
	}
	return pipe, err
}

// socketPair returns a connection whose first end can be closed while it is read.
func socketPair() (ours, theirs *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	_ = syscall.SetNonblock(fds[0], true)
	return os.NewFile(uintptr(fds[0]), "helper"), os.NewFile(uintptr(fds[1]), "pincer"), nil
}

func (p *Process) follow(pump *pump) {
	if p.report.Read(p.conn) != nil {
		p.report.Err = "the helper process that ran it is gone"
	}
	pump.flush()
	close(p.exited)
	if p.report.Lingers {
		_, _ = io.Copy(io.Discard, p.conn)
	}
	p.conn.Close()
	pump.close()
	p.finish()
}

func (p *Process) finish() {
	if p.ended != nil {
		p.ended()
	}
	close(p.gone)
}

// Wait returns how the shell ended, once its output so far is delivered.
func (p *Process) Wait(ctx context.Context) (syscall.WaitStatus, error) {
	select {
	case <-p.exited:
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	if p.report.Err != "" {
		return 0, errors.New("running the command: " + p.report.Err)
	}
	return p.report.Status, nil
}

// Lingers reports, once Wait has returned, whether the shell left processes running.
func (p *Process) Lingers() bool {
	select {
	case <-p.exited:
		return p.report.Lingers
	default:
		return false
	}
}

// Gone closes when the shell and all that it started have ended.
func (p *Process) Gone() <-chan struct{} { return p.gone }

// Stop ends the shell and all that it started, and waits for that.
func (p *Process) Stop() {
	p.hangUp()
	<-p.gone
}

func (p *Process) hangUp() {
	// A process stuck in the kernel, or root's, must not hang Pincer too.
	_ = p.conn.SetReadDeadline(time.Now().Add(5 * time.Second))
	if raw, err := p.conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = syscall.Shutdown(int(fd), syscall.SHUT_WR) })
	}
}

// helperCommand runs this program as a helper. Its environment is empty, so
// that no command finds a key in it.
func helperCommand(name string, control *os.File) *exec.Cmd {
	self := "/proc/self/exe" // still right after an upgrade
	if runtime.GOOS != "linux" {
		self, _ = os.Executable()
	}
	return &exec.Cmd{
		Path: self, Args: []string{name}, Env: []string{}, Dir: "/",
		ExtraFiles: []*os.File{control}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
}

func startKeeper(_ *helper.Request, peer, output *os.File) error {
	cmd := helperCommand(helper.KeeperName, peer)
	cmd.Stdout = output
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }()
	return nil
}
