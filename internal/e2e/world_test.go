// Package e2e tests the built program as a user runs it, against a scripted model.
package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"pincer/agent/event"
	"pincer/internal/scripted"
	"pincer/internal/testkit"
)

const modelKey = "dummy-model-key"

// binary is the program under test, built once.
var binary string

func TestMain(m *testing.M) { os.Exit(buildAndRun(m)) }

func buildAndRun(m *testing.M) int {
	dir, err := os.MkdirTemp("", "pincer-e2e-")
	if err != nil {
		fmt.Println(err)
		return 1
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "pincer")
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", binary, "pincer")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		fmt.Printf("%v\n%s", err, output)
		return 1
	}
	return m.Run()
}

// world is one test's workspace, home folder and model.
type world struct {
	t         testing.TB
	dir, home string
	env       []string
	model     *scripted.Server
}

func newWorld(t testing.TB) *world {
	t.Helper()
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	w := &world{t: t, dir: filepath.Join(root, "project"), home: filepath.Join(root, "home")}
	if err = errors.Join(os.Mkdir(w.dir, 0o755), os.Mkdir(w.home, 0o700)); err != nil {
		t.Fatal(err)
	}
	if w.model, err = scripted.Start(scripted.Sequence()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { w.model.Close() })
	w.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + w.home, "LANG=C.UTF-8", "TERM=xterm-256color",
		"MODEL_BASE_URL=" + w.model.URL, "MODEL_NAME=" + scripted.Model, "MODEL_API_KEY=" + modelKey,
	}
	return w
}

// path is absolute as given, or relative to the workspace.
func (w *world) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(w.dir, name)
}

func (w *world) file(name, content string) {
	w.t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(w.path(name)), 0o755), os.WriteFile(w.path(name), []byte(content), 0o644)); err != nil {
		w.t.Error(err)
	}
}

// settings writes the user's config file.
func (w *world) settings(toml string) {
	w.file(filepath.Join(w.home, ".config/pincer/config.toml"), toml)
}

func (w *world) holds(name, want string) {
	w.t.Helper()
	if got, err := os.ReadFile(w.path(name)); err != nil || string(got) != want {
		w.t.Errorf("%s holds %q (%v), want %q", name, got, err, want)
	}
}

func (w *world) lacksFile(name string) {
	w.t.Helper()
	if _, err := os.Lstat(w.path(name)); !errors.Is(err, fs.ErrNotExist) {
		w.t.Errorf("%s should not exist", name)
	}
}

func (w *world) play(replies ...scripted.Reply) { w.model.Play(scripted.Sequence(replies...)) }

func (w *world) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(w.t.Context(), binary, args...)
	cmd.Dir, cmd.Env = w.dir, w.env
	// Killed outright, it would leave its helper writing in the test's folder.
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, testkit.Patience
	return cmd
}

// script is a shell command line in which $0 is the program.
func (w *world) script(line string) *exec.Cmd {
	cmd := w.command()
	cmd.Path, cmd.Args = "/bin/sh", []string{"sh", "-c", line, binary}
	return cmd
}

// terminal starts the program on a screen, and waits until it is ready.
func (w *world) terminal(args ...string) *testkit.Terminal {
	w.t.Helper()
	term := testkit.StartTerminal(w.t, w.command(args...), 140, 40)
	term.Wait("Trace", scripted.Model)
	return term
}

type result struct{ out, err string }

// exits runs the program to its end, which must come with this status.
func (w *world) exits(status int, args ...string) result {
	w.t.Helper()
	return w.finish(w.command(args...), status)
}

func (w *world) finish(cmd *exec.Cmd, status int) result {
	w.t.Helper()
	var out, errs bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &errs
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != status {
		w.t.Fatalf("%v ended with %v, want status %d:\n%s%s", cmd.Args[1:], err, status, &out, &errs)
	}
	return result{out.String(), errs.String()}
}

// auto plays the replies to one successful headless turn in auto mode.
func (w *world) auto(replies ...scripted.Reply) result {
	w.t.Helper()
	w.play(replies...)
	return w.exits(0, "run", "--mode", "auto", "Do the task.")
}

// last returns the newest request.
func (w *world) last() scripted.Request {
	w.t.Helper()
	requests := w.model.Requests()
	if len(requests) == 0 {
		w.t.Fatal("the model got no request")
	}
	return requests[len(requests)-1]
}

// seen is all that was sent to the model since the script began.
func (w *world) seen() string {
	var all strings.Builder
	for _, request := range w.model.Requests() {
		all.Write(request.Body)
	}
	return all.String()
}

func (w *world) transcripts() []string {
	paths, _ := filepath.Glob(filepath.Join(w.home, ".local/state/pincer/sessions/*/*.jsonl"))
	return paths
}

// needSandbox skips a test on a machine that cannot confine commands.
func (w *world) needSandbox() {
	w.t.Helper()
	if strings.Contains(w.auto(shell("true")).err, "No sandbox") {
		testkit.Lacks(w.t, "a working sandbox")
	}
	for _, path := range w.transcripts() {
		os.Remove(path)
	}
}

// eachEvent runs a --json command to its end, and passes on its events as they come.
func (w *world) eachEvent(cmd *exec.Cmd, seen func(event.Event)) {
	w.t.Helper()
	out, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		w.t.Fatal("cannot start the program: ", err)
	}
	for decoder := json.NewDecoder(out); ; {
		var e event.Event
		if decoder.Decode(&e) != nil {
			break
		}
		seen(e)
	}
	_ = cmd.Wait()
}

// events decodes JSON lines.
func (w *world) events(lines string) []event.Event {
	w.t.Helper()
	var events []event.Event
	for line := range strings.Lines(lines) {
		var e event.Event
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			w.t.Fatalf("%v in %q", err, line)
		}
		events = append(events, e)
	}
	return events
}

func (w *world) has(text string, parts ...string) {
	w.t.Helper()
	testkit.Has(w.t, text, parts...)
}

func (w *world) lacks(text string, parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			w.t.Errorf("%q should not be in:\n%.3000s", part, text)
		}
	}
}

var say = scripted.Say

func read(path string) scripted.Reply { return scripted.Call("read_file", scripted.Args{"path": path}) }

func write(path, content string) scripted.Reply {
	return scripted.Call("write_file", scripted.Args{"path": path, "content": content})
}

func edit(path, old, replacement string) scripted.Reply {
	return scripted.Call("edit_file", scripted.Args{"path": path, "old_text": old, "new_text": replacement})
}

func shell(command string) scripted.Reply {
	return scripted.Call("shell", scripted.Args{"command": command})
}

// together makes one reply of several replies' calls.
func together(replies ...scripted.Reply) (all scripted.Reply) {
	for _, reply := range replies {
		all.Calls = append(all.Calls, reply.Calls...)
	}
	return all
}
