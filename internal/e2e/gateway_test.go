package e2e

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"pincer/agent/event"
	"pincer/internal/scripted"
	"pincer/internal/testkit"
	"pincer/ui/gateway"
)

// served is a running pincer serve.
type served struct {
	*world
	cmd *exec.Cmd
	// address is the last that it listens on: TCP if that was asked for.
	address, token string
}

func (w *world) serve(args ...string) *served {
	w.t.Helper()
	s := &served{world: w, cmd: w.command(append([]string{"serve"}, args...)...)}
	s.cmd.Dir = w.home
	log, _ := s.cmd.StderrPipe()
	w.succeeds(s.cmd.Start())
	w.t.Cleanup(func() { _ = s.cmd.Wait() })
	tcp := slices.Contains(args, "--listen")
	for lines := bufio.NewScanner(log); s.address == "" || tcp == filepath.IsAbs(s.address); {
		if !lines.Scan() {
			w.t.Fatal("the gateway did not start")
		}
		if path, ok := strings.CutPrefix(lines.Text(), "pincer: the token for TCP is in "); ok {
			token, err := os.ReadFile(path)
			w.succeeds(err)
			s.token = strings.TrimSpace(string(token))
		}
		_, s.address, _ = strings.Cut(lines.Text(), "listening on ")
	}
	go io.Copy(os.Stderr, log) //nolint:errcheck // it shows a crash
	return s
}

func (w *world) succeeds(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (s *served) host() event.Host {
	host, err := gateway.Dial(s.address, s.token)
	s.succeeds(err)
	return host
}

// prompt starts a turn in a new session.
func (s *served) prompt(text string) event.Client {
	s.t.Helper()
	client, err := s.host().Open(s.t.Context(), event.Open{Dir: s.dir})
	s.succeeds(err)
	s.succeeds(client.Send(s.t.Context(), event.Command{Type: event.Prompt, Text: text}))
	return client
}

// readUntil returns the numbered events above after, up to the first of a type.
func readUntil(ctx context.Context, client event.Client, after int64, last event.Type, each func(event.Event)) ([]event.Event, error) {
	ctx, cancel := context.WithTimeout(ctx, testkit.Patience)
	defer cancel()
	var events []event.Event
	for batch, err := range client.Events(ctx, after) {
		if err != nil {
			return events, err
		}
		for _, e := range batch {
			if e.Seq == 0 {
				continue
			}
			if after++; e.Seq != after {
				return events, errors.New("an event was lost or repeated")
			}
			each(e)
			if events = append(events, e); e.Type == last {
				return events, nil
			}
		}
	}
	return events, errors.New("no " + string(last) + " came")
}

func (w *world) await(client event.Client, after int64, last event.Type) event.Event {
	w.t.Helper()
	events, err := readUntil(w.t.Context(), client, after, last, func(event.Event) {})
	w.succeeds(err)
	return events[len(events)-1]
}

func TestTheDocumentedCurlExamplesWork(t *testing.T) {
	w := newWorld(t)
	testkit.Need(t, "curl")
	testkit.Need(t, "jq")
	page, err := os.ReadFile("../../docs/gateway.md")
	w.succeeds(err)
	script := "set -e\n"
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		script += block[1]
	}
	// curl has no way round the limit on a socket's path.
	state, err := os.MkdirTemp("/tmp", "pincer-")
	w.succeeds(err)
	t.Cleanup(func() { os.RemoveAll(state) })
	w.env = append(w.env, "XDG_STATE_HOME="+state)
	w.serve()
	w.play(write("hello.txt", "Hello.\n"), say("I wrote it."))

	if got := w.finish(w.script(script), 0); got.out != "{}\n{}\nI wrote it.\nhello.txt\n{}\n" || got.err != "" {
		t.Errorf("the examples printed %+v", got)
	}
	w.holds("hello.txt", "Hello.\n")
}

func TestAnApprovalWaitsForWhoeverAttachesAndTheFirstAnswerWins(t *testing.T) {
	w := newWorld(t)
	s := w.serve()
	asked, detached := make(chan struct{}), make(chan struct{})
	held := write("a.txt", "approved\n")
	held.Before = func(scripted.Request) { close(asked); <-detached }
	w.play(held, say("All written."))

	first := w.terminal("attach")
	first.Type("Write it.\r")
	<-asked
	first.Type("\x03\x03")
	if status := first.ExitStatus(); status != 0 {
		t.Errorf("detaching gave status %d", status)
	}
	close(detached)

	second, third := w.terminal("attach"), w.terminal("attach")
	second.Wait("Write it.", "Allow write_file")
	third.Wait("Write it.", "Allow write_file")
	list, err := s.host().Sessions(t.Context(), w.dir)
	w.succeeds(err)
	script, err := s.host().Open(t.Context(), event.Open{ID: list[0].ID})
	w.succeeds(err)
	question := w.await(script, 0, event.ApprovalRequested)

	w.succeeds(script.Send(t.Context(), event.Command{Type: event.Answer, Call: question.Call, Allow: true}))
	if err := script.Send(t.Context(), event.Command{Type: event.Answer, Call: question.Call}); !errors.Is(err, event.ErrNoApproval) {
		t.Errorf("a second answer: %v", err)
	}
	for _, term := range []*testkit.Terminal{second, third} {
		term.Until("the approval to close", func(screen string) bool {
			return strings.Contains(screen, "All written.") && !strings.Contains(screen, "Allow write_file")
		})
	}
	w.holds("a.txt", "approved\n")
}

func TestFurtherInputWaitsItsTurn(t *testing.T) {
	w := newWorld(t)
	release := make(chan struct{})
	w.play(scripted.Reply{Text: "One.", Before: func(scripted.Request) { <-release }}, say("Two."))
	client := w.serve().prompt("first")
	w.succeeds(client.Send(t.Context(), event.Command{Type: event.Prompt, Text: "second", Later: true}))
	if err := client.Send(t.Context(), event.Command{Type: event.Undo}); !errors.Is(err, event.ErrBusy) {
		t.Errorf("an undo in mid-turn: %v", err)
	}
	close(release)
	if next := w.await(client, w.await(client, 0, event.TurnEnded).Seq, event.UserMessage); next.Text != "second" {
		t.Errorf("the next turn began with %q", next.Text)
	}
}

func TestARestartLosesNoSession(t *testing.T) {
	for name, signal := range map[string]syscall.Signal{"stopped": syscall.SIGTERM, "killed": syscall.SIGKILL} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			s := w.serve()
			w.succeeds(s.cmd.Process.Signal(syscall.SIGHUP))
			w.play(write("a", "never"))
			client := s.prompt("Remember the quince.")
			question := w.await(client, 0, event.ApprovalRequested)
			term := w.terminal("attach", client.ID())
			term.Wait("Allow write_file")

			w.succeeds(s.cmd.Process.Signal(signal))
			if err := s.cmd.Wait(); signal == syscall.SIGTERM {
				w.succeeds(err)
				w.has(w.storedText(), `"turn_ended"`)
			}
			term.Wait("Lost the gateway")
			w.serve()
			end := w.await(client, question.Seq, event.TurnEnded)
			if end.Reason != event.Interrupted {
				t.Errorf("the turn ended as %q", end.Reason)
			}
			w.play(say("It was a quince."))
			w.succeeds(client.Send(t.Context(), event.Command{Type: event.Prompt, Text: "Which fruit?"}))
			term.Wait("It was a quince.")
			w.has(w.seen(), "Remember the quince.")
			w.lacksFile("a")
		})
	}
}

func TestARestartKeepsAnUnusedSessionAndItsTerms(t *testing.T) {
	w := newWorld(t)
	s := w.serve()
	client, err := s.host().Open(t.Context(), event.Open{Dir: w.dir, Unattended: true})
	w.succeeds(err)
	for _, command := range []event.Command{
		{Type: event.Configure, Mode: event.Auto},
		{Type: event.Configure, Effort: "low"},
		{Type: event.AddRule, List: "deny", Text: "write(a)"},
		{Type: event.AddRule, List: "deny", Text: "write(b)"},
		{Type: event.RemoveRule, List: "deny", Text: "write(b)"},
	} {
		w.succeeds(client.Send(t.Context(), command))
	}
	w.succeeds(s.cmd.Process.Kill())
	_ = s.cmd.Wait()
	// It must not pass for the newest session, as pincer undo would take it.
	listed := w.exits(0, "sessions")
	w.lacks(listed.out, client.ID())

	w.serve()
	w.play(write("a", "denied"), write("b", "runs"), write(".mcp.json", "would ask"), say("Done."))
	w.succeeds(client.Send(t.Context(), event.Command{Type: event.Prompt, Text: "Write."}))
	w.await(client, 0, event.TurnEnded)
	w.lacksFile("a")
	w.lacksFile(".mcp.json")
	w.has(w.seen(), "Created b")
}

func TestNoPermissionComesBackAfterARestart(t *testing.T) {
	w := newWorld(t)
	s := w.serve("--allow", "write(docs/**)")
	client, err := s.host().Open(t.Context(), event.Open{Dir: w.dir, Unattended: true})
	w.succeeds(err)
	testkit.Has(t, client.Send(t.Context(), event.Command{Type: event.RemoveRule, List: "allow", Text: "write(docs/**)"}), "pincer serve")
	w.succeeds(client.Send(t.Context(), event.Command{Type: event.Configure, Mode: event.Auto}))
	w.succeeds(s.cmd.Process.Kill())
	_ = s.cmd.Wait()

	s = w.serve("--listen", "0")
	closing, err := http.NewRequestWithContext(t.Context(), http.MethodDelete, "http://"+s.address+"/v1/sessions/"+client.ID(), nil)
	w.succeeds(err)
	closing.Header.Set("Authorization", "Bearer "+s.token)
	answer, err := http.DefaultClient.Do(closing)
	w.succeeds(err)
	answer.Body.Close()
	w.has(answer.Status, "200")
	w.play(write("a", "1"))
	w.succeeds(client.Send(t.Context(), event.Command{Type: event.Prompt, Text: "Write."}))
	w.await(client, 0, event.ApprovalRequested)
}

func TestCommandsCannotSeeTheGateway(t *testing.T) {
	w := newWorld(t)
	w.needSandbox()
	s := w.serve("--listen", "0", "--mode", "auto", "--allow", "networked")
	folder := filepath.Join(w.home, ".local/state/pincer/gateway")
	// Policy cannot see into a script, so only the sandbox stands in its way.
	w.file("look.sh", "test -S "+folder+"/socket || echo no socket; cat "+folder+"/token")
	const look = "sh look.sh"
	w.play(shell(look), scripted.Call("shell", scripted.Args{"command": look, "network": true}))
	w.await(s.prompt("Look."), 0, event.TurnEnded)
	results := strings.Join(w.last().Results(), "\n")
	if w.lacks(results, s.token); strings.Count(results, "no socket") != 2 {
		t.Errorf("the commands saw:\n%s", results)
	}
}

func TestGatewayMistakesAreExplained(t *testing.T) {
	w := newWorld(t)
	attach := func(status int, want string, args ...string) {
		t.Helper()
		term := testkit.StartTerminal(t, w.command(append([]string{"attach"}, args...)...), 400, 10)
		if term.Wait(want); term.ExitStatus() != status {
			t.Errorf("attach %v: status %d", args, term.ExitStatus())
		}
	}
	attach(1, "`pincer serve` starts one")
	attach(2, "give it to pincer serve", "--mode", "plan")
	w.has(w.exits(2, "serve", "--listen", "localhost").err, "PORT or HOST:PORT")
	s := w.serve("--listen", "0")
	w.has(w.exits(1, "serve").err, "already listening")
	attach(2, "no such session", "nothing")
	attach(2, "set PINCER_GATEWAY_TOKEN", "--gateway", s.address)
	w.env = append(w.env, "PINCER_GATEWAY_TOKEN="+s.token)
	attach(1, "no-such-folder", "--gateway", s.address, "-C", "/no-such-folder")
	w.terminal("attach", "--gateway", s.address)
}
