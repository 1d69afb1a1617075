// Package screen is a terminal emulator on a pseudo-terminal. Tests read it,
// and the README's screenshot is a picture of it.
package screen

import (
	"fmt"
	"image/color"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
)

// Scheme is a terminal's own colours.
type Scheme struct{ Text, Background color.RGBA }

// Dark is a usual dark terminal.
func Dark() Scheme {
	return Scheme{color.RGBA{0xd8, 0xdc, 0xe3, 0xff}, color.RGBA{0x1a, 0x1c, 0x22, 0xff}}
}

// Light is a usual light terminal.
func Light() Scheme {
	return Scheme{color.RGBA{0x22, 0x26, 0x2c, 0xff}, color.RGBA{0xff, 0xff, 0xff, 0xff}}
}

// Screen shows whatever is written to TTY.
type Screen struct {
	TTY    *os.File
	master *os.File
	scheme Scheme

	mu       sync.Mutex
	emulator *vt.Emulator
	raw      strings.Builder
	changed  chan struct{}
	// ended closes when nothing holds TTY any more, and all has been drawn.
	ended chan struct{}
}

// Open makes a terminal of that size.
func Open(width, height int, scheme Scheme) (*Screen, error) {
	master, tty, err := pty.Open()
	if err != nil {
		return nil, err
	}
	s := &Screen{
		TTY: tty, master: master, scheme: scheme, emulator: vt.NewEmulator(width, height),
		changed: make(chan struct{}, 1), ended: make(chan struct{}),
	}
	s.emulator.SetDefaultBackgroundColor(scheme.Background)
	s.emulator.SetBackgroundColor(scheme.Background)
	go func() { // the emulator's answers to queries, which it must always be able to give
		_, _ = io.Copy(master, s.emulator)
		_, _ = io.Copy(io.Discard, s.emulator)
	}()
	go func() {
		defer close(s.ended)
		_, _ = io.Copy(display{s}, master)
		s.emulator.InputPipe().(io.Closer).Close()
	}()
	return s, s.Resize(width, height)
}

// Start hands the terminal over to a program. A Stdin that is set stays.
func (s *Screen) Start(cmd *exec.Cmd) error {
	defer s.TTY.Close()
	if cmd.Stdout, cmd.Stderr = s.TTY, s.TTY; cmd.Stdin == nil {
		cmd.Stdin = s.TTY
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: syscall.Stdout}
	return cmd.Start()
}

// Ended closes once the program has left the terminal and all its output is drawn.
func (s *Screen) Ended() <-chan struct{} { return s.ended }

type display struct{ *Screen }

func (d display) Write(data []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	select {
	case d.changed <- struct{}{}:
	default:
	}
	d.raw.Write(data)
	return d.emulator.Write(data)
}

// Close releases the terminal.
func (s *Screen) Close() {
	s.TTY.Close()
	s.master.Close()
}

// Resize signals only a program whose controlling terminal this is.
func (s *Screen) Resize(width, height int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.emulator.Resize(width, height)
	return pty.Setsize(s.master, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)})
}

// Type sends bytes as the keyboard would.
func (s *Screen) Type(keys string) error {
	_, err := s.master.WriteString(keys)
	return err
}

// Text is what the screen shows, without styles or trailing spaces.
func (s *Screen) Text() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var text strings.Builder
	for line := range strings.SplitSeq(s.emulator.String(), "\n") {
		text.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return text.String()
}

// Raw is every byte that was written to the terminal.
func (s *Screen) Raw() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.raw.String()
}

// Inspect lends out the emulator, for its cursor, modes and cells.
func (s *Screen) Inspect(look func(*vt.Emulator)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	look(s.emulator)
}

// Patience is how long a wait lasts before it gives up.
const Patience = 60 * time.Second

// Until waits for the screen's text to meet a condition.
func (s *Screen) Until(met func(text string) bool) error {
	deadline := time.After(Patience)
	for !met(s.Text()) {
		select {
		case <-s.changed:
		case <-s.ended:
			if !met(s.Text()) {
				return fmt.Errorf("the program has ended; the screen shows:\n%s", s.Text())
			}
		case <-deadline:
			return fmt.Errorf("gave up waiting; the screen shows:\n%s", s.Text())
		}
	}
	return nil
}

// Wait waits for all the parts to be on the screen together.
func (s *Screen) Wait(parts ...string) error {
	err := s.Until(func(text string) bool {
		for _, part := range parts {
			if !strings.Contains(text, part) {
				return false
			}
		}
		return true
	})
	if err != nil {
		return fmt.Errorf("%q: %w", parts, err)
	}
	return nil
}

// Settle waits until nothing has been drawn for a while, before a picture.
func (s *Screen) Settle() {
	for {
		select {
		case <-s.changed:
		case <-time.After(300 * time.Millisecond):
			return
		}
	}
}
