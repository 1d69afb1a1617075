package ui

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"pincer/agent/event"
)

func asked(t *testing.T) *rig {
	t.Helper()
	r := start(t)
	r.emit(asks("go"), says(""), wantsEdit("c1"))
	r.ready()
	return r
}

func TestAnswers(t *testing.T) {
	t.Parallel()
	for keys, want := range map[string]event.Command{
		"y":                       {Allow: true},
		"n":                       {},
		esc:                       {},
		"a":                       {Allow: true, Always: true},
		"A":                       {Allow: true, Always: true, Save: true},
		"rany other way?" + enter: {Text: "any other way?"},
	} {
		t.Run(keys, func(t *testing.T) {
			r := asked(t)
			r.see("Asking because it writes fields.go.", "“Always” allows ordinary writes here: write(**)")
			r.press(keys)
			want.Type, want.Call = event.Answer, "c1"
			r.sent(want)
			r.gone("Allow")
		})
	}
}

func TestAnsweringByHunk(t *testing.T) {
	r := asked(t)
	r.press("hn")
	r.see("hunk 2 of 2", "spaces and tabs")
	r.press("y")
	r.sent(event.Command{Type: event.Answer, Call: "c1", Allow: true, Hunks: []bool{false, true}})
}

func TestLeavingOutEveryHunkIsANo(t *testing.T) {
	r := asked(t)
	r.press("hn")
	r.see("hunk 2 of 2")
	r.press("n")
	r.sent(event.Command{Type: event.Answer, Call: "c1"})
}

func TestTextNeverAnswers(t *testing.T) {
	t.Parallel()
	for name, input := range map[string]struct{ keys, text string }{
		"a paste":                  {pasted("y"), "y"},
		"a word that starts oddly": {"way", "way"},
	} {
		t.Run(name, func(t *testing.T) {
			r := asked(t)
			r.press(input.keys)
			r.see("> "+input.text, "tab to answer")
			r.press(enter)
			r.prompted(input.text)
		})
	}
}

func TestAnApprovalWaitsForTheDraft(t *testing.T) {
	r := start(t)
	r.press("an")
	r.see("> an")
	r.emit(asks("go"), says(""), wantsEdit("c1"))
	r.see("Allow", "tab to answer")
	r.press("y")
	r.see("> any")
	r.press(tab)
	r.ready()
	r.press("n")
	r.sent(event.Command{Type: event.Answer, Call: "c1"})
	r.see("> any")
}

func TestEachApprovalEarnsTheFocusAfresh(t *testing.T) {
	t.Parallel()
	m := offscreen(t)
	m.Update(numbered(asks("go"), wantsEdit("c1"), wantsCommand("c2", "rm -r src")))
	m.Update(keyNamed("tab"))
	if m.focus != onApproval {
		t.Fatal("Tab did not reach the approval")
	}
	// Another terminal answers the first just as this one is about to.
	m.Update(keyNamed("y"))
	m.Update(numbered(events{{Type: event.Decided, Call: "c1"}}))
	if m.focus != onComposer {
		t.Fatal("the second approval took over the focus of the first")
	}
}

func TestAnUnmarkedPasteIsText(t *testing.T) {
	t.Parallel()
	m := offscreen(t)
	m.Update(numbered(asks("go"), wantsEdit("c1")))
	for _, name := range []string{"tab", "a", "n", "y"} {
		m.Update(keyNamed(name))
	}
	if screen := ansi.Strip(m.View().Content); !strings.Contains(screen, "> any") || !m.approval.Open() {
		t.Fatalf("the keys did not all go to the draft:\n%s", screen)
	}
}

func TestSeveralApprovals(t *testing.T) {
	r := start(t)
	r.emit(asks("go"), says(""), begins("t", "task", "help"), under("t", wantsEdit("c1")), wantsCommand("c2", "gofmt -w ."))
	r.ready()
	r.see("1 of 2 waiting", "sub-agent")
	r.press(right)
	r.see("Allow shell")
	r.press("y")
	r.sent(event.Command{Type: event.Answer, Call: "c2", Allow: true})
	r.see("Allow edit_file")
	r.emit(under("t", finishes("c1", event.Cancelled, "")))
	r.gone("Allow")
}

func TestARefusedAnswerReopensTheApproval(t *testing.T) {
	r := asked(t)
	r.onSend(func(event.Command) error { return errors.New("the disk is full") })
	r.press("y")
	r.see("the disk is full", "Allow edit_file")
}

func TestPreviewKeepsTheApprovalOpen(t *testing.T) {
	r := start(t)
	r.emit(asks("go"), says(""), wantsCommand("c1", "gofmt -w ."))
	r.ready()
	r.press("p")
	r.sent(event.Command{Type: event.Preview, Call: "c1"})
	r.emit(events{{Type: event.Previewed, Call: "c1", Status: event.OK, Blocks: []event.Block{tabsDiff()}}})
	r.see("spaces and tabs")
	r.press("y")
	r.sent(event.Command{Type: event.Answer, Call: "c1", Allow: true})
}

func TestALongCommandIsShownWhole(t *testing.T) {
	r := start(t)
	var line strings.Builder
	for i := range 200 {
		fmt.Fprintf(&line, "echo %d\n", i)
	}
	request := wantsCommand("c1", line.String()+"rm -r src\recho fine\x1b[2K\r\n")
	request[1].Approval.Why = strings.Repeat("a long reason ", 500)
	r.emit(asks("go"), says(""), request)
	r.ready()
	r.see("echo 1 ", "↓ more")
	r.press(strings.Repeat(down, 190))
	r.see("rm -r src␍echo fine␛[2K␍")
	r.press(end)
	r.gone("↓ more")
}

// useEditor makes $EDITOR a script, with an argument as real ones have.
func useEditor(t *testing.T, script string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "editor")
	if err := os.WriteFile(path, []byte(script), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("VISUAL", "")
	t.Setenv("EDITOR", "sh "+path)
}

func TestEditingFirst(t *testing.T) {
	r := startWith(t, setup{})
	r.report(event.ProposalQuery, event.Report{Text: "proposed\r\n"})
	r.emit(asks("go"), says(""), wantsEdit("c1"))
	r.ready()
	for script, note := range map[string]string{"exit 0": "Nothing was edited", `echo x > "$1"; exit 1`: "failed"} {
		useEditor(t, script)
		r.press("e")
		r.see(note, "y yes")
	}
	useEditor(t, `test -t 0 && basename "$1" >> "$1"`)
	r.press("e")
	r.sent(event.Command{Type: event.Answer, Call: "c1", Allow: true, Edited: new("proposed\r\nfields.go\n")})
}

func TestAWaitingApprovalRingsOnlyWhenAway(t *testing.T) {
	r := asked(t)
	rings := func() int { return strings.Count(r.screen.Raw(), "\a") }
	before := rings()
	r.press("\x1b[O", "x")
	r.see("> x")
	if rings() != before {
		t.Fatal("it rang while the terminal had focus")
	}
	r.emit(wantsCommand("c2", "ls"))
	r.must(r.screen.Until(func(string) bool { return rings() > before }))
}
