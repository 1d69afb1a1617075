package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"pincer/internal/scripted"
	"pincer/internal/testkit"
)

// answer presses a key once the approval of this tool has the focus.
func answer(term *testkit.Terminal, tool, key string) {
	term.Until("an approval of "+tool, func(screen string) bool {
		return strings.Contains(screen, "Allow "+tool) && strings.Contains(screen, "y yes")
	})
	term.Type(key)
}

func TestScreenApprovesAnEditAndUndoesIt(t *testing.T) {
	w := newWorld(t)
	w.file("a.txt", "colour = teal\n")
	w.play(read("a.txt"), edit("a.txt", "teal", "plum"), say("Now **purple**."))
	term := w.terminal("change it")
	term.Wait("colour = teal", "colour = plum", "Asking because it writes a.txt.")
	w.holds("a.txt", "colour = teal\n")
	answer(term, "edit_file", "y")
	term.Wait("Now purple.", "1 file changed")
	w.holds("a.txt", "colour = plum\n")

	term.Type("/undo\r")
	term.Wait("Undo these changes?", "y yes")
	w.holds("a.txt", "colour = plum\n")
	term.Type("y")
	term.Wait("Restored")
	w.holds("a.txt", "colour = teal\n")
}

func TestScreenApprovesByHunk(t *testing.T) {
	w := newWorld(t)
	gap := strings.Repeat("same\n", 20)
	w.file("a.txt", "top old\n"+gap+"end old\n")
	w.play(read("a.txt"), write("a.txt", "top new\n"+gap+"end new\n"), say("Half done."))
	term := w.terminal("go")
	answer(term, "write_file", "h")
	for i, key := range []string{"n", "y"} {
		term.Wait(fmt.Sprintf("hunk %d of 2", i+1))
		term.Type(key)
	}
	term.Wait("Half done.")
	w.holds("a.txt", "top old\n"+gap+"end new\n")
	w.has(w.last().Results()[1], "top new")
}

func TestScreenPreviewsACommandAndRunsItOnce(t *testing.T) {
	w := newWorld(t)
	w.needSandbox()
	w.play(shell("echo ran-$((6*7)) >> log"), say("Applied."))
	term := w.terminal("go")
	if term.Wait("y yes"); !strings.Contains(term.Text(), "p preview") {
		testkit.Lacks(t, "a copy-on-write view for previews")
	}
	term.Type("p")
	term.Wait("+ ran-42")
	w.lacksFile("log")
	answer(term, "shell", "y")
	term.Wait("Applied.")
	w.holds("log", "ran-42\n")
}

func TestScreenGoesOnAfterEscape(t *testing.T) {
	w := newWorld(t)
	w.play(shell("echo live-$((6*7)); sleep 600"), say("Still here."))
	term := w.terminal("--mode", "auto", "--no-sandbox", "go")
	term.Wait("live-42")
	term.Type("\x1b")
	term.Wait("Interrupted")
	term.Type("again\r")
	term.Wait("Still here.")
}

func TestScreenOfAReplayEndsAsTheLiveOneDid(t *testing.T) {
	w := newWorld(t)
	w.play(read("none.txt"), write("a.txt", "quince\n"), say("Wrote **it**:\n\n- one\n- two"))
	live := w.terminal("--mode", "auto", "--no-sandbox", "go")
	live.Wait("1 file changed", "Ask for a change")
	// Below the panes, a replay has its position in place of the composer.
	panes := func(screen string) string {
		above, _, _ := strings.Cut(screen, "┴")
		return above
	}
	replay := w.terminal("replay")
	replay.Type("\x1b[F")
	replay.Until(live.Text(), func(screen string) bool { return panes(screen) == panes(live.Text()) })
	if live.Type("/exit\r"); live.ExitStatus() != 0 {
		t.Error("/exit did not end with status 0")
	}
}

func TestScreenPlaysTheDemo(t *testing.T) {
	w := newWorld(t)
	term := w.terminal("demo")
	term.Type("\r")
	answer(term, "edit_file", "y")
	answer(term, "shell", "y")
	term.Wait("All three tests pass")
	if w.lacksFile("slug.sh"); len(w.model.Requests())+len(w.transcripts()) > 0 {
		t.Error("the demo used the user's model or state")
	}
}

func TestScreenIsRestoredHoweverPincerEnds(t *testing.T) {
	for name, c := range map[string]struct {
		signal syscall.Signal
		status int
	}{"keys": {}, "interrupt": {syscall.SIGINT, 130}, "terminate": {syscall.SIGTERM, 130}, "hang-up": {syscall.SIGHUP, 130}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			cmd := w.command()
			term := testkit.StartTerminal(t, cmd, 80, 24)
			if term.Wait(scripted.Model); c.signal == 0 {
				term.Type("\x03\x03")
			} else if err := cmd.Process.Signal(c.signal); err != nil {
				t.Fatal(err)
			}
			if status := term.ExitStatus(); status != c.status || term.FullScreen() {
				t.Errorf("status %d, want %d; full screen: %t", status, c.status, term.FullScreen())
			}
			for on, off := range map[string]string{
				ansi.HideCursor: ansi.ShowCursor, ansi.SetModeBracketedPaste: ansi.ResetModeBracketedPaste,
				ansi.SetModeMouseButtonEvent: ansi.ResetModeMouseButtonEvent, ansi.SetModeFocusEvent: ansi.ResetModeFocusEvent,
			} {
				if strings.LastIndex(term.Raw(), on) > strings.LastIndex(term.Raw(), off) {
					t.Errorf("%q was left in force", on)
				}
			}
		})
	}
}

func TestScreenOutlivesControlCInTheEditor(t *testing.T) {
	for name, args := range map[string][]string{"local": nil, "attached": {"attach"}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.env = append(w.env, "EDITOR=echo editing; exec cat - ")
			if args != nil {
				w.serve()
			}
			term := w.terminal(args...)
			term.Type("my draft\x07")
			term.Wait("editing")
			term.Type("\x03")
			term.Wait("failed", "> my draft")
			term.Type("\r")
			term.Wait("All finished.")
		})
	}
}

func TestScreenTakesPipedInput(t *testing.T) {
	w := newWorld(t)
	piped := func(args ...string) *testkit.Terminal {
		cmd := w.command(args...)
		cmd.Stdin = strings.NewReader("a failing quince\n")
		return testkit.StartTerminal(t, cmd, 100, 24)
	}
	piped().Wait("> a failing quince", scripted.Model)
	w.lacks(w.seen(), "quince")
	piped("explain").Wait("All finished.")
	w.has(w.seen(), "explain", "a failing quince")
}

func TestScreenAsksBeforeTrustingAProject(t *testing.T) {
	w := newWorld(t)
	w.file(".pincer/config.toml", "mode = \"auto\"\n")
	for _, c := range []struct{ keys, mode string }{{"\r", "ask"}, {"\x1b[B\r", "auto"}, {"", "auto"}} {
		term := testkit.StartTerminal(t, w.command(), 80, 24)
		if c.keys != "" {
			term.Wait("its own settings", "mode = auto")
			term.Type(c.keys)
		}
		term.Wait(scripted.Model + " · " + c.mode)
	}
}

func TestScreenShowsTheOutputOfACommandButNotOfAMention(t *testing.T) {
	w := newWorld(t)
	w.file("a.txt", "quince\n")
	term := w.terminal("read @a.txt")
	term.Wait("All finished.", "Ask for a change")
	w.lacks(term.Text(), "quince")
	term.Type("!cat a.txt\r")
	term.Until("the output in the chat", regexp.MustCompile(`(?m)^ +quince`).MatchString)
}
