//go:build live

package live

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pincer/agent/event"
	"pincer/internal/testkit"
)

// patience allows for a small model on a busy processor.
const patience = 15 * time.Minute

func TestARealModelChangesARepository(t *testing.T) {
	if os.Getenv("MODEL_BASE_URL") == "" {
		t.Fatal("set MODEL_BASE_URL, and MODEL_NAME and MODEL_API_KEY if the server needs them")
	}
	testkit.Need(t, "tmux")
	testkit.Need(t, "git")
	binary := filepath.Join(t.TempDir(), "pincer")
	if out, err := exec.Command("go", "build", "-o", binary, "pincer").CombinedOutput(); err != nil {
		t.Fatalf("building: %v\n%s", err, out)
	}
	for _, task := range []struct{ name, prompt, file, added string }{
		{"create", "Create the file hello.txt with the content: hello world", "hello.txt", "hello world"},
		{"edit", "In @settings.ini change the colour from teal to plum.", "settings.ini", "colour = plum"},
	} {
		t.Run(task.name, func(t *testing.T) {
			s := start(t, binary)
			s.tmux("send-keys", "-l", task.prompt)
			s.until("the prompt", func() bool { return strings.Contains(s.screen(), task.prompt) })
			s.tmux("send-keys", "Enter")
			s.supervise(func() bool {
				content, _ := os.ReadFile(filepath.Join(s.workspace, task.file))
				return strings.Contains(string(content), task.added)
			})
			s.run("git", "add", "--all")
			diff := s.run("git", "diff", "--cached", "--", task.file)
			t.Logf("the change:\n%s", diff)
			if !strings.Contains(diff, "\n+"+task.added) {
				t.Errorf("%s did not gain %q", task.file, task.added)
			}
		})
	}
}

// session is the binary on a private tmux server, in a new repository and home.
type session struct {
	t               *testing.T
	home, workspace string
}

func start(t *testing.T, binary string) *session {
	// A short path is quick for a model to copy.
	workspace, err := os.MkdirTemp("", "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(workspace) })
	s := &session{t: t, home: t.TempDir(), workspace: workspace}
	if err := os.WriteFile(filepath.Join(s.workspace, "settings.ini"), []byte("size = 3\ncolour = teal\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	s.run("git", "init", "--quiet")
	s.run("git", "add", "--all")
	s.run("git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", "commit", "--quiet", "--message", "Start")
	s.tmux("new-session", "-d", "-x", "140", "-y", "40", binary, "--max-steps", "8")
	t.Cleanup(func() {
		t.Logf("the screen:\n%s", s.screen())
		s.tmux("kill-server")
	})
	s.until("the panes", func() bool { return strings.Contains(s.screen(), "Trace") })
	return s
}

func (s *session) run(program string, args ...string) string {
	s.t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir = s.workspace
	cmd.Env = append(os.Environ(), "HOME="+s.home, "XDG_CONFIG_HOME="+s.home, "XDG_STATE_HOME="+s.home+"/state", "LANG=C.UTF-8")
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.t.Fatalf("%s %q: %v\n%s", program, args, err, out)
	}
	return string(out)
}

func (s *session) tmux(args ...string) string {
	s.t.Helper()
	return s.run("tmux", append([]string{"-u", "-f", os.DevNull, "-S", filepath.Join(s.home, "tmux")}, args...)...)
}

func (s *session) screen() string { return s.tmux("capture-pane", "-p") }

// until polls, as tmux has no way to wait for text.
func (s *session) until(what string, done func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("%s never came", what)
		}
	}
}

// events reads the transcript as far as it is written.
func (s *session) events() (events []event.Event) {
	_ = filepath.WalkDir(filepath.Join(s.home, "state", "pincer", "sessions"), func(path string, _ os.DirEntry, _ error) error {
		data, _ := os.ReadFile(path)
		for line := range strings.Lines(string(data)) {
			var e event.Event
			if filepath.Ext(path) == ".jsonl" && json.Unmarshal([]byte(line), &e) == nil {
				events = append(events, e)
			}
		}
		return nil
	})
	return events
}

// supervise plays the user until the turn ends, and logs what the model does.
// It interrupts once the job is done, as a small model may not know when to stop.
func (s *session) supervise(done func() bool) {
	approved, carriedOut := map[string]bool{}, false
	for next := 0; ; next++ {
		s.until("the next event", func() bool { return len(s.events()) > next })
		switch e := s.events()[next]; e.Type {
		case event.ModelStarted:
			if done() {
				s.tmux("send-keys", "Escape")
			}
		case event.ModelFinished:
			s.logReply(e)
		case event.Retrying, event.Notice:
			s.t.Logf("%s: %s", e.Type, e.Text)
		case event.ApprovalRequested:
			s.answer(e)
		case event.Decided:
			approved[e.Call] = e.Decision.Allowed && e.Decision.By == "user"
		case event.ToolFinished:
			s.t.Logf("%s: %s, approved by key: %v: %.200q", e.Tool, e.Status, approved[e.Call], e.Text)
			carriedOut = carriedOut || approved[e.Call] && e.Status == event.OK
		case event.TurnEnded:
			s.t.Logf("the turn ended: %s %s", e.Reason, e.Text)
			if !carriedOut || e.Reason == event.Failed {
				s.t.Error("the turn failed, or no call was approved and carried out")
			}
			return
		}
	}
}

func (s *session) logReply(e event.Event) {
	s.t.Logf("model, in %v, %d tokens in, %d out: %q %s", e.Duration.Round(time.Second), e.Reply.Usage.Input, e.Reply.Usage.Output, e.Reply.Text, e.Reply.Fault+e.Text)
	for _, call := range e.Reply.Calls {
		kind := "native"
		if strings.Contains(call.Repair, "as text") {
			kind = "text"
		}
		s.t.Logf("%s call: %s %s %s", kind, call.Name, call.Args, call.Fault)
		if want := os.Getenv("LIVE_CALLS"); want != "" && want != kind {
			s.t.Errorf("the call is %s, and LIVE_CALLS wants %s", kind, want)
		}
	}
}

// answer allows changes to the repository's files and refuses all else.
func (s *session) answer(e event.Event) {
	key := "n"
	if (e.Tool == "write_file" || e.Tool == "edit_file") && filepath.IsLocal(e.Approval.Target) {
		key = "y"
	}
	s.until("the approval's keys", func() bool { return strings.Contains(s.screen(), "y yes") })
	s.tmux("send-keys", key)
}
