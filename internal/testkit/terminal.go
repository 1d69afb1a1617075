package testkit

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
)

// Patience is how long a test waits for an event before it gives up.
const Patience = 60 * time.Second

// Terminal is a program running on a real pseudo-terminal, drawn by an emulator.
type Terminal struct {
	t   testing.TB
	pty *os.File

	mu     sync.Mutex
	screen *vt.Emulator
	drawn  chan struct{}
	exited chan struct{}
	cmd    *exec.Cmd
}

// StartTerminal runs cmd on a terminal of this size until the test ends.
func StartTerminal(t testing.TB, cmd *exec.Cmd, columns, rows int) *Terminal {
	t.Helper()
	file, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: uint16(columns), Rows: uint16(rows)})
	if err != nil {
		t.Fatal(err)
	}
	term := &Terminal{
		t: t, pty: file, cmd: cmd, screen: vt.NewEmulator(columns, rows),
		drawn: make(chan struct{}, 1), exited: make(chan struct{}),
	}
	go func() { // the emulator's answers to queries, which it must always be able to give
		_, _ = io.Copy(file, term.screen)
		_, _ = io.Copy(io.Discard, term.screen)
	}()
	go func() {
		defer close(term.exited)
		_, _ = io.Copy(writerFunc(term.draw), file)
		_ = cmd.Wait()
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-term.exited
		file.Close()
	})
	return term
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

func (term *Terminal) draw(data []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	select {
	case term.drawn <- struct{}{}:
	default:
	}
	return term.screen.Write(data)
}

// Text returns what the screen shows, without styles.
func (term *Terminal) Text() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.screen.String()
}

// FullScreen reports whether the alternate screen is on.
func (term *Terminal) FullScreen() bool {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.screen.IsAltScreen()
}

// Type sends bytes as the keyboard would: "\r" is Enter and "\x1b" is Esc.
func (term *Terminal) Type(keys string) {
	term.t.Helper()
	if _, err := term.pty.WriteString(keys); err != nil {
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
	for timeout := time.After(Patience); !done(term.Text()); {
		select {
		case <-term.drawn:
		case <-timeout:
			term.t.Fatalf("the screen never showed %q:\n%s", what, term.Text())
		case <-term.exited:
			if !done(term.Text()) {
				term.t.Fatalf("the program ended before showing %q:\n%s", what, term.Text())
			}
		}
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
