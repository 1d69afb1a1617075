package helper

import (
	"errors"
	"io"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

func detached(cloneFlags uintptr) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Cloneflags: cloneFlags}
}

// adoptOrphans makes this process the parent of daemons that its command starts.
func adoptOrphans() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

func hasUnadopted(func() []int) bool { return false }

func hasChildren() bool {
	return unix.Waitid(unix.P_ALL, 0, new(unix.Siginfo), unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) == nil
}

// Receive is the other end of Send.
func Receive(socket int) (op byte, fds []int, err error) {
	data, control := make([]byte, 1), make([]byte, unix.CmsgSpace(8))
	n, controlLen, _, _, err := unix.Recvmsg(socket, data, control, unix.MSG_CMSG_CLOEXEC)
	switch {
	case errors.Is(err, unix.EINTR):
		return Receive(socket)
	case err != nil:
		return 0, nil, err
	case n == 0:
		return 0, nil, io.EOF
	}
	messages, err := unix.ParseSocketControlMessage(control[:controlLen])
	if err != nil || len(messages) != 1 {
		return 0, nil, errors.New("no descriptor came with the message")
	}
	fds, err = unix.ParseUnixRights(&messages[0])
	return data[0], fds, err
}

// thread does one task and is then thrown away, so its namespaces and rights may be changed.
type thread struct {
	task   chan func() error
	result chan error
}

// newThread starts setting a thread up, and does not wait for that.
func newThread(setUp func() error) thread {
	t := thread{make(chan func() error, 1), make(chan error, 1)}
	go func() {
		runtime.LockOSThread()
		err := setUp()
		if err == nil {
			err = (<-t.task)()
		}
		t.result <- err
	}()
	return t
}

func (t thread) do(task func() error) error {
	t.task <- task
	return <-t.result
}

func onOwnThread(task func() error) error { return newThread(task).do(func() error { return nil }) }

func openNamespace(kind string) (int, error) {
	return unix.Open("/proc/thread-self/ns/"+kind, unix.O_RDONLY|unix.O_CLOEXEC, 0)
}

// newNetwork moves the thread to a network that has only a loopback.
func newNetwork() error {
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		return err
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	loopback, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	loopback.SetUint16(unix.IFF_UP | unix.IFF_RUNNING)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback)
}
