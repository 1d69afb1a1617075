package sandbox

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"
)

// pump copies a command's output. It cannot just wait for the end of the pipe,
// which a child left in the background may hold open.
type pump struct {
	pipe           *os.File
	flushed, ended chan struct{}
}

func newPump(pipe *os.File, to io.Writer) *pump {
	p := &pump{pipe: pipe, flushed: make(chan struct{}), ended: make(chan struct{})}
	go func() {
		defer close(p.ended)
		buffer := make([]byte, 32<<10)
		for {
			n, err := pipe.Read(buffer)
			_, _ = to.Write(buffer[:n])
			if errors.Is(err, os.ErrDeadlineExceeded) {
				_ = pipe.SetReadDeadline(time.Time{})
				p.drain(buffer, to)
				p.flushed <- struct{}{}
			} else if err != nil {
				return
			}
		}
	}()
	return p
}

// drain copies what the pipe holds, which is at most a megabyte, without waiting.
func (p *pump) drain(buffer []byte, to io.Writer) {
	raw, err := p.pipe.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		for left := 1 << 20; left > 0; {
			n, _ := syscall.Read(int(fd), buffer)
			if n <= 0 {
				return
			}
			_, _ = to.Write(buffer[:n])
			left -= n
		}
	})
}

// flush returns once all that was written before the call has been copied.
func (p *pump) flush() {
	_ = p.pipe.SetReadDeadline(time.Unix(1, 0))
	select {
	case <-p.flushed:
	case <-p.ended:
	}
}

func (p *pump) close() {
	p.flush()
	p.pipe.Close()
	<-p.ended
}
