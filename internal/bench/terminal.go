//go:build linux

package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

const (
	columns, lines = 120, 40
	patience       = 30 * time.Second
)

// terminal notes when each letter first reaches a pseudo-terminal.
type terminal struct {
	pty     *os.File
	started time.Time

	mu   sync.Mutex
	seen map[rune]time.Time
}

func startTerminal(cmd *exec.Cmd) (*terminal, error) {
	t := &terminal{started: time.Now(), seen: map[rune]time.Time{}}
	var err error
	if t.pty, err = pty.StartWithSize(cmd, &pty.Winsize{Cols: columns, Rows: lines}); err != nil {
		return nil, err
	}
	// An emulator answers the program's queries. Drawing takes it time, so it
	// hears only the start, which is when programs ask.
	emulator := vt.NewEmulator(columns, lines)
	go func() { _, _ = io.Copy(t.pty, emulator) }()
	go t.watch(bufio.NewReader(io.MultiReader(io.TeeReader(io.LimitReader(t.pty, 4096), emulator), t.pty)))
	return t, nil
}

func (t *terminal) watch(output io.RuneReader) {
	for letter, size, err := output.ReadRune(); err == nil; letter, size, err = output.ReadRune() {
		if size == 1 {
			continue
		}
		t.mu.Lock()
		if t.seen[letter].IsZero() {
			t.seen[letter] = time.Now()
		}
		t.mu.Unlock()
	}
}

func (t *terminal) send(keys string) { _, _ = t.pty.WriteString(keys) } // await reports a dead program

// await returns when a letter first arrived.
func (t *terminal) await(letter rune, within time.Duration) (time.Time, error) {
	for deadline := time.Now().Add(within); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		t.mu.Lock()
		at := t.seen[letter]
		t.mu.Unlock()
		if !at.IsZero() {
			return at, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q never reached the screen", letter)
}

// ready is the time from exec until a typed key is echoed by the program and
// not by the kernel. The key is retyped, because some programs drop early input.
func (t *terminal) ready(key rune) (time.Duration, error) {
	for ; time.Since(t.started) < patience; time.Sleep(time.Millisecond) {
		if modes, err := unix.IoctlGetTermios(int(t.pty.Fd()), unix.TCGETS); err != nil || modes.Lflag&unix.ECHO != 0 {
			continue
		}
		t.send(string(key))
		if at, err := t.await(key, 10*time.Millisecond); err == nil {
			return at.Sub(t.started), nil
		}
	}
	return 0, fmt.Errorf("no key was echoed in %s", patience)
}
