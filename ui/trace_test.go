package ui

import (
	"fmt"
	"strings"
	"testing"

	"pincer/agent/event"
)

// finished shows a whole turn, and returns its events as they were numbered.
func finished(t *testing.T) (*rig, events) {
	t.Helper()
	r := start(t)
	turn := r.number(wholeTurn())
	r.batches <- turn
	r.see("checks passed")
	return r, turn
}

func TestAReadIsShownOnlyWhenInspected(t *testing.T) {
	r := start(t)
	r.report(event.RequestQuery, event.Report{Text: `{"messages":["the exact request"]}`})
	r.emit(lookedAround(), ends(event.Done, ""))
	r.see("separator test")
	r.lacks("quince")
	r.press(tab, up, enter)
	r.see("quince", `"path": "fields.go"`)
	r.press(right)
	r.see("step 3", "1900 in · 1400 of them cached · 41 out", "the exact request")
	r.press(esc, esc, "back", enter)
	r.prompted("back")
}

func TestClippedOutputIsFetchedAndSearched(t *testing.T) {
	r := start(t)
	r.report(event.OutputQuery, event.Report{Text: numberedLines(50_000)})
	clipped := finishes("c1", event.OK, "the start")
	clipped[0].Clipped = true
	r.emit(asks("go"), says(""), begins("c1", "shell", "make"), clipped, ends(event.Done, ""))
	r.see("12ms")
	r.press(tab, enter)
	r.see("line 1.")
	r.press("/LINE 31337.", enter)
	r.see("line 31337.")
	r.press("G")
	r.see("line 49999.")
	r.press("/absent", enter)
	r.see("no match")
}

func numberedLines(n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "This is line %d.\n", i)
	}
	return text.String()
}

func TestFiltersAndSearch(t *testing.T) {
	r, _ := finished(t)
	r.emit(asks("again"), says(""), begins("c9", "shell", "false"), finishes("c9", event.Error, "exit status 1"), ends(event.Done, ""))
	r.see("exit status 1")
	r.press(tab, "t")
	r.see("shell · 2 rows")
	r.press("f")
	r.see("errors · 1 row", "shell  false")
	r.press("f")
	r.see("changes · 1 row", "edit_file  fields.go")
	r.press(esc, "/QUINCE")
	r.see("QUINCE · 1 row", "read_file  fields.go")
	r.press(enter, "c")
	r.copied("package parser\n\n// quince\n")
}

func TestPinAndDrop(t *testing.T) {
	r, turn := finished(t)
	reply := turn[len(turn)-3].Seq
	r.press(tab, "p")
	r.sent(event.Command{Type: event.SetMark, Ref: reply, Mark: event.Pinned})
	r.emit(events{{Type: event.Marked, Ref: reply, Mark: event.Pinned}})
	r.see("pinned")
	r.press("p", "d")
	r.sent(event.Command{Type: event.SetMark, Ref: reply})
	r.sent(event.Command{Type: event.SetMark, Ref: reply, Mark: event.Dropped})
}

func TestRewind(t *testing.T) {
	r, turn := finished(t)
	message := turn[1].Seq
	r.report(event.RewindQuery, event.Report{Text: "Would restore fields.go.", Blocks: []event.Block{tabsDiff()}})
	r.press(tab, "g", "r", enter)
	r.see("Would restore fields.go.")
	r.press("y")
	r.sent(event.Command{Type: event.Rewind, Ref: message, Files: true, Conversation: true})
	r.emit(events{{Type: event.Restored, Text: "Skipped notes.md."}, {Type: event.Rewound, Ref: message}})
	r.see("Rewound the conversation", "rewound", "\n ↺ Skipped notes.md.")
	r.lacks("The split happens")
	r.press(" too", enter)
	r.prompted("make the parser accept tabs too")
}

func TestForkKeepsTheRowsWholeStep(t *testing.T) {
	r, turn := finished(t)
	r.press(tab, "g", down, "F")
	if opened := receive(r, r.host.opened); !opened.Fork || opened.Before != turn[6].Seq || turn[6].Type != event.ModelStarted {
		t.Fatalf("opened %+v", opened)
	}
}

func TestMovingInTheTraceMovesTheChat(t *testing.T) {
	r := start(t)
	r.emit(asks("first"), says("The opening words."), says(strings.ReplaceAll(numberedLines(99), "\n", "\n\n")), ends(event.Done, ""))
	r.see("line 98.")
	r.lacks("The opening words.")
	r.press(tab, up)
	r.see("The opening words.")
}

func TestMouse(t *testing.T) {
	r, _ := finished(t)
	click := func(x, y int) string { return fmt.Sprintf("\x1b[<0;%d;%dM\x1b[<0;%[1]d;%[2]dm", x+1, y+1) }
	r.press(click(100, 5), click(100, 5))
	r.see("quince")
	r.press(esc, "\x1b[<0;78;5M\x1b[<32;31;5M\x1b[<0;31;5m")
	r.see("\n" + strings.Repeat("─", 30) + "┴")
	r.press(strings.Repeat("\x1b[<64;5;5M", 40))
	r.see("\n > make the parser")
	r.press(ctrl('s'))
	r.must(r.screen.Until(func(string) bool { return strings.Contains(r.screen.Raw(), "\x1b[?1002l") }))
}
