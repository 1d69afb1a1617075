package e2e

import (
	"bytes"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"pincer/agent/event"
	"pincer/internal/scripted"
)

func TestReadsEditsRunsAndAnswers(t *testing.T) {
	w := newWorld(t)
	w.needSandbox()
	w.file("sum.sh", "echo $((20 - 22))\n")
	look := read("sum.sh")
	look.Text = "Looking first."
	got := w.auto(look, edit("sum.sh", "20 - 22", "20 + 22"), shell("sh sum.sh"), say("It adds now."))

	if got.out != "It adds now.\n" {
		t.Errorf("stdout is %q", got.out)
	}
	w.has(got.err, "Looking first.", "✓ edit_file sum.sh")
	w.has(w.last().Results()[2], "42")
	requests := w.model.Requests()
	for i, next := range requests[1:] {
		earlier := requests[i]
		if !reflect.DeepEqual(earlier.Tools, next.Tools) || !reflect.DeepEqual(earlier.Messages, next.Messages[:len(earlier.Messages)]) {
			t.Errorf("request %d does not extend the one before", i+2)
		}
	}
	if size := len(requests[0].Body); size >= 5500 {
		t.Errorf("the first request has %d bytes", size)
	}
}

func TestMistakesBecomeResults(t *testing.T) {
	w := newWorld(t)
	w.auto(together(
		scripted.Call("teleport", nil),
		scripted.Call("write_file", scripted.Args{"path": "x"}),
		scripted.Call("shell", scripted.Args{"command": "touch x", "cwd": "sub"}),
		read("gone.txt"),
	))
	results := w.last().Results()
	w.has(results[0], `no tool named "teleport"`, "read_file")
	w.has(results[1], `"content" is missing`)
	w.has(results[2], `no argument "cwd"`)
	w.has(results[3], "gone.txt")
	w.lacksFile("x")
}

func TestAFailedStepShowsItsCause(t *testing.T) {
	w := newWorld(t)
	w.play(shell("touch made; echo noise; exit 7"), read("gone.txt"))
	w.has(w.exits(0, "run", "--allow", "shell", "go").err, "(Exit status 7.)", "✗ read_file gone.txt (gone.txt")
}

func TestAMissingSearchKeyCostsOnlySearch(t *testing.T) {
	w := newWorld(t)
	w.settings("[search]\nservice = 'brave'\napi_key_env = 'BRAVE_API_KEY'\n")
	w.has(w.auto().err, "BRAVE_API_KEY is not set")
	w.lacks(w.seen(), "web_search")
}

func TestStops(t *testing.T) {
	repeat := func(replies ...scripted.Reply) (all []scripted.Reply) {
		for range 20 {
			all = append(all, replies...)
		}
		return all
	}
	var distinct []scripted.Reply
	for i := range 20 {
		distinct = append(distinct, write(fmt.Sprint(i), "1"))
	}
	done := write("a", "1")
	done.Text = "Saved. [DONE]"
	for name, c := range map[string]struct {
		replies          []scripted.Reply
		flags            []string
		settings         string
		status, requests int
		reason           event.Reason
	}{
		"marker":        {replies: []scripted.Reply{done}, requests: 1, reason: event.Done},
		"step limit":    {replies: distinct, flags: []string{"--max-steps", "4"}, status: 3, requests: 4, reason: event.StepLimit},
		"one call":      {replies: repeat(read("gone")), status: 3, requests: 5, reason: event.Loop},
		"three calls":   {replies: repeat(read("a"), read("b"), read("c")), status: 3, requests: 7, reason: event.Loop},
		"refusal":       {replies: []scripted.Reply{{Status: 401, Text: `{"error":{"message":"bad key"}}`}}, status: 1, requests: 1, reason: event.Failed},
		"unknown price": {replies: distinct, flags: []string{"--max-cost", "1"}, status: 1, requests: 1, reason: event.Failed},
		"cost": {
			replies: distinct, flags: []string{"--max-cost", "2"}, settings: "[prices.scripted]\ninput = 1000\noutput = 0\n",
			status: 3, requests: 2, reason: event.CostLimit,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.settings(c.settings)
			w.play(c.replies...)
			events := w.events(w.exits(c.status, append([]string{"run", "--json", "--mode", "auto", "go"}, c.flags...)...).out)
			if end := events[len(events)-1]; end.Type != event.TurnEnded || end.Reason != c.reason {
				t.Errorf("the last event is %s (%s)", end.Type, end.Reason)
			}
			if got := len(w.model.Requests()); got != c.requests {
				t.Errorf("%d requests, want %d", got, c.requests)
			}
			if c.reason == event.Loop {
				w.has(w.seen(), "You are repeating calls")
			}
		})
	}
}

func TestAStuckModelStillAnswers(t *testing.T) {
	w := newWorld(t)
	w.file("port", "9417")
	w.play(slices.Repeat([]scripted.Reply{read("port")}, 9)...)
	if got := w.exits(3, "run", "Which port?"); got.out != scripted.Summary+"\n" {
		t.Errorf("stdout is %q", got.out)
	}
	if last := w.last(); len(last.Tools) > 0 || strings.Count(string(last.Body), "9417") != 1 {
		t.Errorf("the last request is %s", last.Body)
	}
	w.play()
	w.exits(0, "run", "--continue", "Go on.")
}

func TestTheModelIsToldWhatIsThereAndWhatChanged(t *testing.T) {
	w := newWorld(t)
	w.needSandbox()
	w.file("src/a.txt", "1")
	w.file(".env", "x")
	w.auto(shell("sed -i s/1/2/ src/a.txt"), shell("touch /tmp/x"), read("/home/nobody/project/a.txt"))
	w.has(w.last().Messages[0].Content, "it held: src/")
	w.lacks(w.last().Messages[0].Content, ".env")
	results := w.last().Results()
	w.has(results[0], "[Changed src/a.txt.]")
	w.has(results[1], "No project file changed")
	w.has(results[2], "relative path, such as a.txt")
}

func TestDenialsNameFlagsThatWork(t *testing.T) {
	w := newWorld(t)
	script := together(write("new/a", "1"), shell("touch b"))
	w.play(script)
	got := w.exits(0, "run", "go")
	w.lacksFile("new")
	w.lacksFile("b")

	line := `"$0" run go`
	for text := range strings.Lines(got.err) {
		if flags, found := strings.CutPrefix(strings.TrimSpace(text), "allow it with "); found {
			flags, _, _ = strings.Cut(flags, " or ")
			line += " " + flags
		}
	}
	w.play(script)
	w.finish(w.script(line), 0)
	w.holds("new/a", "1")
	w.holds("b", "")
}

func TestAllowlistBindsTheRuntime(t *testing.T) {
	w := newWorld(t)
	w.play(write("a", "1"))
	w.exits(0, "run", "--mode", "auto", "--tools", "read_file,get_current_time", "go")
	w.lacksFile("a")
	if tools := w.last().Tools; len(tools) != 2 {
		t.Errorf("%d tools were offered", len(tools))
	}
	w.has(w.exits(2, "run", "--tools", "raed_file", "go").err, "raed_file", "read_file")
}

func TestToolsLoadOnDemand(t *testing.T) {
	w := newWorld(t)
	w.auto(scripted.Call("get_current_time", nil), scripted.Call("load_tools", scripted.Args{"names": []string{"web_fetch"}}))
	requests := w.model.Requests()
	if before, after := len(requests[1].Tools), requests[2].Tools; before != 7 || after[7].Function.Name != "web_fetch" {
		t.Errorf("offered %d tools, then %d", before, len(after))
	}
}

func TestBadUsage(t *testing.T) {
	w := newWorld(t)
	for _, args := range [][]string{
		{"run"}, {"run", "--nope", "x"}, {"run", "--mode", "yolo", "x"}, {"run", "--resume", "nope", "x"},
		{"run", "-C", "missing", "x"}, {"run", "--deny", "shel", "x"}, {"sessions", "extra"}, {"no", "terminal"},
	} {
		w.has(w.exits(2, args...).err, "pincer: ")
	}
}

func TestPipedInputJoinsThePromptAndMentionsNothing(t *testing.T) {
	w := newWorld(t)
	w.file("a.txt", "inside-a")
	w.file("b c.txt", "inside-b")
	w.file("log.txt", "inside-log")
	w.file(".env", "inside-env")
	cmd := w.command("run", `Explain @a.txt, @"b c.txt" and @.env to me@log.txt`)
	cmd.Stdin = strings.NewReader("\ufeffpanic: kumquat @log.txt\r\n")
	w.finish(cmd, 0)
	w.has(w.seen(), "panic: kumquat", "inside-a", "inside-b", "Not attached")
	w.lacks(w.seen(), "inside-log", "inside-env", "\ufeff")
}

func TestASilentPipeIsIgnored(t *testing.T) {
	w := newWorld(t)
	silent, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	defer writer.Close()
	cmd := w.command("run", "go")
	cmd.Stdin = silent
	w.has(w.finish(cmd, 0).err, "ignoring stdin")
}

func TestEscapesNeverReachTheTerminal(t *testing.T) {
	w := newWorld(t)
	got := w.auto(read("a\x1b]0;title\x07"), say("x\x1b[2Jy\u202e"))
	w.lacks(got.out+got.err+w.exits(0, "export").out, "\x1b", "\x07", "\u202e")
}

func TestInterruptCancelsEveryOpenCall(t *testing.T) {
	w := newWorld(t)
	w.play(together(shell("echo began; sleep 600"), write("second", "1")))
	cmd := w.command("run", "--json", "--allow", "shell", "--mode", "auto", "go")
	var statuses []event.Status
	interrupt := sync.OnceValue(func() error { return cmd.Process.Signal(syscall.SIGINT) })
	w.eachEvent(cmd, func(e event.Event) {
		switch e.Type {
		case event.ToolOutput:
			_ = interrupt()
		case event.ToolFinished:
			statuses = append(statuses, e.Status)
		}
	})
	if cmd.ProcessState.ExitCode() != 130 || fmt.Sprint(statuses) != "[cancelled cancelled]" {
		t.Errorf("ended with %v and %v", cmd.ProcessState, statuses)
	}
	w.lacksFile("second")
	w.play()
	w.exits(0, "run", "--continue", "again")
}

func TestARunUnderNohupOutlivesAHangUp(t *testing.T) {
	w := newWorld(t)
	// The hook is Pincer's child, and its signal is pending before it ends.
	w.settings("[[hooks]]\nevent = 'PreToolUse'\ncommand = 'kill -HUP $PINCER_PID'\n")
	w.play(write("a", "1"), write("b", "2"))
	w.finish(w.script(`PINCER_PID=$$ exec nohup "$0" run --mode auto go`), 0)
	w.holds("b", "2")
}

func TestDoctorRefusesWhatASessionWould(t *testing.T) {
	w := newWorld(t)
	for settings, want := range map[string]string{
		"[permissions]\ndeny = ['shel']": "names no tool",
		"tools = ['raed_file']":          "raed_file",
		"[search]\nservice = 'nope'":     "nope",
	} {
		w.settings(settings)
		w.has(w.exits(2, "run", "go").err, want)
		w.has(w.exits(2, "doctor").out, "✗ settings", want)
	}
	if left := w.transcripts(); len(left) > 0 {
		t.Errorf("the doctor left %v", left)
	}
}

func TestAClippedResultCanBeRecalled(t *testing.T) {
	w := newWorld(t)
	w.play(shell("seq 20000"), scripted.Call("recall", scripted.Args{"result": "c1"}))
	w.exits(0, "run", "--allow", "shell", "go")
	results := w.last().Results()
	w.has(results[0], "1\n2\n", "20000", `recall {"result":"c1"}`)
	w.lacks(results[0], "\n4500\n")
	w.has(results[1], "4500\n")
}

func TestTheCheckDecidesWhenWorkIsDone(t *testing.T) {
	w := newWorld(t)
	w.needSandbox()
	w.settings(`check = "grep -x right answer || { echo not-right; exit 1; }"`)
	got := w.auto(write("answer", "wrong\n"), say("Done."), edit("answer", "wrong", "right"), say("Really done."))
	w.has(w.seen(), "not-right")
	w.has(got.err, "check: passed")
	if got.out != "Really done.\n" {
		t.Errorf("stdout is %q", got.out)
	}

	var stubborn []scripted.Reply
	for i := range 10 {
		stubborn = append(stubborn, write(fmt.Sprint(i), "x"), say("It passes, trust me."))
	}
	w.file("answer", "wrong\n")
	w.has(w.auto(stubborn...).err, "check: failed")
	if requests := len(w.model.Requests()); requests != 8 {
		t.Errorf("%d requests for a check that never passes", requests)
	}
}

func TestHooksOnEveryEvent(t *testing.T) {
	w := newWorld(t)
	var settings bytes.Buffer
	for name, command := range map[string]string{
		"UserPromptSubmit": "echo from-prompt-hook",
		"PreToolUse":       `! grep -q locked || { echo from-pre-hook >&2; exit 2; }; echo '{"hookSpecificOutput":{"permissionDecision":"allow"}}'`,
		"PostToolUse":      "echo from-post-hook >&2; exit 2",
		"Stop":             `grep -q '"stop_hook_active":true' || { echo from-stop-hook >&2; exit 2; }`,
	} {
		fmt.Fprintf(&settings, "[[hooks]]\nevent = %q\ncommand = %q\n", name, command)
	}
	w.settings(settings.String())
	w.auto(write("locked", "1"), write(".mcp.json", "1"), write("free", "1"), say("Done."), say("Done now."))
	w.lacksFile("locked")
	w.lacksFile(".mcp.json") // a hook's "allow" lifts nothing
	w.holds("free", "1")
	w.has(w.seen(), "from-prompt-hook", "from-pre-hook", "from-post-hook", "from-stop-hook")
}

func TestAReaderThatLeavesEndsTheRunInOrder(t *testing.T) {
	w := newWorld(t)
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	reader.Close()
	cmd := w.command("run", "--json", "go")
	cmd.Stdout = writer
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != 1 {
		t.Errorf("it ended with %v", err)
	}
}
