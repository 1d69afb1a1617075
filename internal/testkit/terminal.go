package testkit

import (
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/charmbracelet/x/vt"

	"pincer/internal/screenshot/screen"
)

// Patience is how long a test waits for an event before it gives up.
const Patience = screen.Patience

// Terminal is a program running on a real pseudo-terminal, drawn by an
// emulator. Whatever goes wrong with it fails the test.
type Terminal struct {
	*screen.Screen
	t      testing.TB
	cmd    *exec.Cmd
	exited chan struct{}
}

// StartTerminal runs cmd on a terminal of this size until the test ends.
func StartTerminal(t testing.TB, cmd *exec.Cmd, columns, rows int) *Terminal {
	t.Helper()
	shown, err := screen.Open(columns, rows, screen.Dark())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(shown.Close)
	if err := shown.Start(cmd); err != nil {
		t.Fatal(err)
	}
	term := &Terminal{Screen: shown, t: t, cmd: cmd, exited: make(chan struct{})}
	go func() {
		defer close(term.exited)
		<-shown.Ended()
		_ = cmd.Wait()
	}()
	t.Cleanup(func() {
		// Ended gently, it takes its helpers with it.
		_ = cmd.Process.Signal(syscall.SIGTERM)
		defer time.AfterFunc(Patience, func() { _ = cmd.Process.Kill() }).Stop()
		<-term.exited
	})
	return term
}

// FullScreen reports whether the alternate screen is on.
func (term *Terminal) FullScreen() (on bool) {
	term.Inspect(func(emulator *vt.Emulator) { on = emulator.IsAltScreen() })
	return on
}

// Type sends bytes as the keyboard would: "\r" is Enter and "\x1b" is Esc.
func (term *Terminal) Type(keys string) {
	term.t.Helper()
	if err := term.Screen.Type(keys); err != nil {
		term.t.Fatal(err)
	}
}

// Wait returns once the screen has shown each of the texts.
func (term *Terminal) Wait(texts ...string) {
	term.t.Helper()
	for _, text := range texts {
		term.Until(text, func(screen string) bool { return strings.Contains(screen, text) })
	}
}

// Until returns once the screen satisfies done.
func (term *Terminal) Until(what string, done func(screen string) bool) {
	term.t.Helper()
	if err := term.Screen.Until(done); err != nil {
		term.t.Fatalf("%q: %v", what, err)
	}
}

// ExitStatus waits for the program to end.
func (term *Terminal) ExitStatus() int {
	term.t.Helper()
	select {
	case <-term.exited:
	case <-time.After(Patience):
		term.t.Fatalf("the program is still running:\n%s", term.Text())
	}
	return term.cmd.ProcessState.ExitCode()
}
