package desk

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	tea "charm.land/bubbletea/v2"
)

// EditText opens text in the user's editor, in a private file with that name,
// and calls done with what was saved.
func (d *Desk) EditText(name, text string, done func(edited string)) {
	var saved []byte
	d.edit(func(open func(path string) error) error {
		dir, err := os.MkdirTemp("", "pincer-edit-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		path := filepath.Join(dir, filepath.Base(name))
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			return err
		}
		if err := open(path); err != nil {
			return err
		}
		saved, err = os.ReadFile(path)
		return err
	}, func() { done(string(saved)) })
}

// EditFile opens a file in the user's editor. A missing one is made private.
func (d *Desk) EditFile(path string, done func()) {
	d.edit(func(open func(path string) error) error {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		file, err := os.OpenFile(path, os.O_CREATE, 0o600)
		if err != nil {
			return err
		}
		file.Close()
		return open(path)
	}, done)
}

func (d *Desk) edit(work func(open func(path string) error) error, done func()) {
	timed := func(open func(path string) error) error {
		defer func() { d.edited = time.Now() }()
		return work(open)
	}
	d.Do(tea.Exec(&editor{work: timed}, func(err error) tea.Msg {
		if err != nil {
			return Callback(func() { d.Report(err) })
		}
		return Callback(done)
	}))
}

// Filter drops an interrupt that was meant for an editor. Ctrl+C signals both
// programs, and the editor can be gone before this one hears of it.
func (d *Desk) Filter(_ tea.Model, msg tea.Msg) tea.Msg {
	if _, interrupt := msg.(tea.InterruptMsg); interrupt && time.Since(d.edited) < time.Second {
		return nil
	}
	return msg
}

// editor does its work while Bubble Tea has let go of the terminal.
type editor struct {
	work     func(open func(path string) error) error
	in       io.Reader
	out, err io.Writer
}

func (e *editor) SetStdin(r io.Reader)  { e.in = r }
func (e *editor) SetStdout(w io.Writer) { e.out = w }
func (e *editor) SetStderr(w io.Writer) { e.err = w }
func (e *editor) Run() error            { return e.work(e.open) }

func (e *editor) open(path string) error {
	program := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi")
	// As for git, the variable is a command line and may hold arguments.
	cmd := exec.Command("/bin/sh", "-c", program+` "$1"`, "sh", path)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = e.in, e.out, e.err
	if keyboard, ok := e.in.(*Keyboard); ok {
		// An editor needs the terminal itself, not a pipe from it.
		cmd.Stdin = keyboard.File
	}
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("the editor %q failed (%w); $EDITOR names the one to use", program, err)
	}
	return nil
}
