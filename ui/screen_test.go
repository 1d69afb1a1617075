package ui

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/vt"

	"pincer/agent/event"
	"pincer/ui/desk"
	"pincer/ui/keys"
)

// offscreen is the root with no terminal, for what needs exact interleaving.
func offscreen(t testing.TB) *model {
	a := newAgent("offscreen")
	a.commands = make(chan event.Command, 1<<14)
	m := newModel(context.Background(), Options{Client: a})
	m.desk.Start(func(tea.Msg) {})
	t.Cleanup(func() { m.desk.Close() })
	m.Update(tea.WindowSizeMsg{Width: 120, Height: 40})
	return m
}

func numbered(batches ...events) desk.Events { return new(agent).number(batches...) }

// keyNamed makes the key press that Bubble Tea would give that name.
func keyNamed(name string) tea.KeyPressMsg {
	var key tea.KeyPressMsg
	for prefix, mod := range map[string]tea.KeyMod{"ctrl+": tea.ModCtrl, "alt+": tea.ModAlt, "shift+": tea.ModShift} {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			name, key.Mod = rest, mod
		}
	}
	code, special := map[string]rune{
		"esc": tea.KeyEscape, "tab": tea.KeyTab, "enter": tea.KeyEnter, "space": tea.KeySpace, "f1": tea.KeyF1,
		"up": tea.KeyUp, "down": tea.KeyDown, "left": tea.KeyLeft, "right": tea.KeyRight, "home": tea.KeyHome, "end": tea.KeyEnd,
		"pgup": tea.KeyPgUp, "pgdown": tea.KeyPgDown, "backspace": tea.KeyBackspace, "delete": tea.KeyDelete,
	}[name]
	if key.Code = code; !special {
		if key.Code = []rune(name)[0]; key.Mod == 0 {
			key.Text = name
		}
	}
	return key
}

func TestEveryBindingIsAKeyThatExists(t *testing.T) {
	for _, section := range keys.Table() {
		for _, binding := range section.Bindings {
			for _, name := range binding.Keys {
				if section.Scope.Action(keyNamed(name)) != binding.Action {
					t.Errorf("%s: %q does not reach %q", section.Scope, name, binding.Help)
				}
			}
		}
	}
}

// Whatever is pressed, at whatever size, the frame is exactly the screen.
func TestRandomUseAtAnySize(t *testing.T) {
	t.Parallel()
	names := []string{"山", "@", "!", "tab", "tab", "enter", "esc", "esc"}
	for _, section := range keys.Table() {
		for _, binding := range section.Bindings {
			names = append(names, binding.Keys[0])
		}
	}
	story := numbered(opening(), wholeTurn(), busyTurn(), wantsEdit("e"), wantsCommand("s", "gofmt -w ."), thinks(), streams(summary))
	for seed := range uint64(12) {
		random, m, told := rand.New(rand.NewPCG(seed, 1)), offscreen(t), 0
		for range 400 {
			switch n := random.IntN(20); {
			case n == 0:
				m.Update(tea.WindowSizeMsg{Width: 1 + random.IntN(200), Height: 1 + random.IntN(1+random.IntN(60))})
			case n == 1:
				m.Update(tea.MouseClickMsg{X: random.IntN(m.Width), Y: random.IntN(m.height), Button: tea.MouseLeft})
			case n == 2:
				m.Update(tea.MouseWheelMsg{X: random.IntN(m.Width), Y: random.IntN(m.height), Button: tea.MouseWheelUp})
			case n == 3:
				m.Update(tea.PasteMsg{Content: "a\t山\n"})
			case n < 10 && told < len(story):
				m.Update(story[told : told+1])
				told++
			default:
				m.Update(keyNamed(names[random.IntN(len(names))]))
			}
			lines := strings.Split(m.View().Content, "\n")
			uneven := slices.ContainsFunc(lines, func(line string) bool { return m.Cells(line) != m.Width })
			if len(lines) != m.height || uneven && m.Width >= 40 {
				t.Fatalf("seed %d: not %dx%d:\n%s", seed, m.Width, m.height, strings.Join(lines, "|\n"))
			}
		}
	}
}

func TestNoTextReachesTheTerminalAsACommand(t *testing.T) {
	r := start(t)
	const odd = "a\x1b]0;renamed\a\x1b[2J\u009b2J\u202e&#27;]0;renamed&#7;"
	diff := event.Block{Kind: event.DiffBlock, Title: odd, Text: odd, Hunks: []event.Hunk{{Lines: []string{"-" + odd, "+b" + odd}}}}
	blocks := []event.Block{
		diff, {Kind: event.TableBlock, Title: odd, Rows: [][]string{{odd}}}, {Kind: event.TerminalBlock, Title: odd, Text: odd},
		{Kind: event.ChartBlock, Bars: []event.Bar{{Label: odd}}}, {Kind: event.PlanBlock, Tasks: []event.Task{{Text: odd}}},
	}
	r.emit(asks(odd), says(odd+" `"+odd+"` [x](http://"+odd+")\n```"+odd+"\n"+odd+"\n```"), begins("c", odd, odd), events{
		{Type: event.Configured, Config: &event.Config{Model: odd, Mode: odd}},
		{Type: event.ToolOutput, Call: "c", Text: odd}, {Type: event.Notice, Text: odd},
		{Type: event.Queued, Queue: []event.Waiting{{Text: odd}}}, {Type: event.PanelChanged, Target: odd, Blocks: blocks},
		{Type: event.ApprovalRequested, Call: "c", Tool: odd, Approval: &event.Approval{Target: odd, Why: odd, Always: []string{odd}, Blocks: blocks}},
	})
	r.ready()
	r.emit(finishes("c", event.Error, odd, blocks...))
	r.gone("Allow")
	r.press(tab, enter)
	r.see("Arguments")
	for _, sequence := range []string{"\x1b]0;", "\u009b", "\u202e"} {
		if strings.Contains(r.screen.Raw(), sequence) {
			t.Errorf("%q reached the terminal", sequence)
		}
	}
}

func TestTheViewHoldsStillWhileTextStreams(t *testing.T) {
	r := start(t)
	rows := func(from, to int) (text string) {
		for i := from; i < to; i++ {
			text += fmt.Sprintf("row-%03d.\n\n", i)
		}
		return text
	}
	r.emit(asks("go"), thinks(), streams(rows(0, 100)))
	r.see("row-099.")
	r.press(pageUp, "typed")
	r.see("> typed")
	first := regexp.MustCompile(`row-\d+`)
	before := first.FindString(r.screen.Text())
	r.emit(streams(rows(100, 150)), replies(event.Reply{Text: rows(0, 200)}), ends(event.Done, ""))
	r.gone("working")
	if after := first.FindString(r.screen.Text()); after != before {
		t.Fatalf("the view moved from %s to %s", before, after)
	}
	r.press(strings.Repeat(pageDown, 10))
	r.see("row-199.")
	r.emit(asks("follow me"), says("Following again."))
	r.see("Following again.")
}

func TestRetryVoidsTheTextAndCountsDown(t *testing.T) {
	r := start(t)
	r.emit(asks("go"), thinks(), streams("Half a sent"))
	r.see("Half a sent")
	r.emit(events{{Type: event.Retrying, Text: "429 slow down", Time: time.Now(), Duration: time.Hour}})
	r.see("429 slow down", "retrying in 59m")
	r.lacks("Half a sent")
}

func TestThinkingIsFolded(t *testing.T) {
	r := start(t)
	r.emit(asks("go"), thinks(), events{{Type: event.ThinkingDelta, Text: "Perhaps medlars."}})
	r.see("thinking · 2 words")
	r.lacks("medlars")
	r.press(ctrl('o'))
	r.see("Perhaps medlars.")
	r.emit(replies(event.Reply{Thinking: "Perhaps medlars.", Text: "Quinces."}))
	r.see("Perhaps medlars.", "Quinces.")
	r.press(ctrl('o'))
	r.gone("medlars")
}

func TestTheStatusLineAdmitsWhatIsUnknownOrUnsafe(t *testing.T) {
	r := start(t)
	r.emit(events{{Type: event.Configured, Config: &event.Config{Model: "m", Mode: event.Auto}}},
		asks("go"), thinks(), replies(event.Reply{Usage: event.Usage{Input: 1200, Output: 5, Estimated: true}}))
	r.see("not sandboxed", "context 1.2k", "~1.2k in", "cost unknown")
	r.emit(under("task", says("")))
	r.see("$0.0021 + unknown")
	close(r.batches)
	r.see("Disconnected")
}

func TestReplayEndsOnTheLiveScreen(t *testing.T) {
	live, turn := finished(t)
	r := launch(t, setup{}, func(ctx context.Context, _ *rig, options ...tea.ProgramOption) error {
		return newReplay(ctx, append(opening(), turn...), nil).run(ctx, options...)
	})
	r.see("Replay 1 of", "make the parser")
	r.lacks("search")
	r.press(right, right)
	r.see("splitFields")
	r.press(left)
	r.gone("splitFields")
	r.press(end)
	panes := func(text string) []string { return slices.Delete(strings.Split(text, "\n"), 34, 35) }
	r.must(r.screen.Until(func(text string) bool { return slices.Equal(panes(text), panes(live.screen.Text())) }))
	r.press("p")
	r.see("a replay changes nothing")
	r.press("q")
	r.must(receive(r, r.done))
}

func (r *rig) restored() {
	r.t.Helper()
	r.must(r.screen.Until(func(string) (ok bool) {
		r.screen.Inspect(func(e *vt.Emulator) { ok = !e.IsAltScreen() && !e.CursorHidden() })
		return ok && strings.Contains(r.screen.Raw(), "\x1b[?1002l")
	}))
	receive(r, r.closed)
}

func TestCtrlCClearsAndThenQuits(t *testing.T) {
	r := start(t)
	r.press("lost", ctrl('c'), ctrl('_'), " and found", enter, ctrl('c'), ctrl('c'))
	r.must(receive(r, r.done))
	r.prompted("lost and found")
	r.restored()
}

func TestAPanicInTheClientRestoresTheTerminal(t *testing.T) {
	r := start(t)
	r.onSend(func(event.Command) error { panic("on purpose") })
	r.press("go", enter)
	if err := receive(r, r.done); !errors.Is(err, tea.ErrProgramPanic) {
		t.Fatalf("ended with %v", err)
	}
	r.restored()
}

func TestNoColor(t *testing.T) {
	t.Parallel()
	r := startWith(t, setup{env: []string{"NO_COLOR=1"}})
	r.emit(wholeTurn(), wantsEdit("c9"))
	r.ready()
	if colour := regexp.MustCompile(`\x1b\[([0-9]*;)*([34][0-8]|9[0-7])(;[0-9;]*)?m`).FindString(r.screen.Raw()); colour != "" {
		t.Fatalf("wrote %q", colour)
	}
}

func TestDialogs(t *testing.T) {
	t.Parallel()
	items := []event.Item{{Value: "llama"}, {Value: "qwen", Detail: "on this machine"}}
	for name, c := range map[string]struct {
		dialog            *dialog
		keys, shown, last string
		want              string
		err               error
	}{
		"choose":  {chooser("Model", "Pick one.", items), down, "› qwen", enter, "qwen", nil},
		"secret":  {asker("Key", "Pick one.", true), pasted("sk-123\n"), "> ••••••", enter, "sk-123", nil},
		"dismiss": {chooser("Model", "Pick one.", items), "zzz", "Nothing matches", esc, "", ErrDismissed},
	} {
		t.Run(name, func(t *testing.T) {
			var got string
			r := launch(t, setup{}, func(ctx context.Context, _ *rig, options ...tea.ProgramOption) (err error) {
				got, err = c.dialog.run(ctx, options...)
				return err
			})
			r.see("Pick one.")
			r.press(c.keys)
			r.see(c.shown)
			r.press(c.last)
			if err := receive(r, r.done); got != c.want || !errors.Is(err, c.err) || strings.Contains(r.screen.Raw(), "sk-123") {
				t.Fatalf("got %q, %v", got, err)
			}
		})
	}
}
