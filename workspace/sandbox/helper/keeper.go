package helper

import (
	"encoding/gob"
	"errors"
	"os"
	"syscall"
	"time"

	"pincer/workspace/process"
)

// keep runs one command and stays until all its processes have gone.
func keep() {
	conn := os.NewFile(controlFD, "control")
	var request Request
	if gob.NewDecoder(conn).Decode(&request) != nil {
		return
	}
	adoptOrphans()
	pid, err := spawn(request, syscall.Stdout, 0)
	if err != nil {
		Report{Err: err.Error()}.Write(conn)
		return
	}
	self := os.Getpid()
	members := func() []int {
		return process.Family(func(p process.Entry) bool { return p.Parent == self || p.Session == pid })
	}
	stopped := make(chan struct{})
	go func() {
		awaitHangUp(conn)
		stop(members)
		close(stopped)
	}()
	for {
		reaped, status, err := reap()
		if err != nil {
			break
		}
		if reaped == pid {
			Report{Status: status, Lingers: hasChildren() || hasUnadopted(members)}.Write(conn)
		}
	}
	if hasUnadopted(members) {
		<-stopped
	}
}

// spawn starts a command with no terminal and nothing to read.
func spawn(request Request, output int, cloneFlags uintptr) (int, error) {
	input, err := syscall.Open(os.DevNull, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	defer syscall.Close(input)
	return syscall.ForkExec(request.Argv[0], request.Argv, &syscall.ProcAttr{
		Dir:   request.Dir,
		Env:   request.Env,
		Files: []uintptr{uintptr(input), uintptr(output), uintptr(output)},
		Sys:   detached(cloneFlags),
	})
}

// reap waits for any child to exit. It fails when there is none.
func reap() (pid int, status syscall.WaitStatus, err error) {
	for {
		if pid, err = syscall.Wait4(-1, &status, 0, nil); !errors.Is(err, syscall.EINTR) {
			return pid, status, err
		}
	}
}

// stop ends processes. They get a moment to remove their lock files first.
func stop(members func() []int) {
	const grace, patience = 200 * time.Millisecond, 3 * time.Second
	pids := members()
	process.Signal(pids, syscall.SIGTERM)
	for began := time.Now(); len(pids) > 0 && time.Since(began) < patience; {
		time.Sleep(4 * time.Millisecond)
		if pids = members(); time.Since(began) > grace {
			process.Signal(pids, syscall.SIGKILL)
		}
	}
}
