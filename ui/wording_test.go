package ui

import (
	"strings"
	"testing"

	"pincer/agent/event"
)

func TestAFailedCallSaysWhyAndCountsNoChanges(t *testing.T) {
	t.Parallel()
	r := startWith(t, setup{width: 80, height: 24})
	r.emit(asks("go"), says("Editing."), begins("c1", "edit_file", "fields.go"), finishes("c1", event.Error, "no space left on device", tabsDiff()))
	r.see("✗ edit_file fields.go", "no space left on device")
	r.lacks("+2")
}

func TestGoingOnIsOfferedOnlyWithWorkLeft(t *testing.T) {
	r := start(t)
	r.emit(wholeTurn(), events{{Type: event.TurnStarted}}, ends(event.Failed, "there is no command /nosuch"))
	r.see("there is no command /nosuch", "Ask for a change")
	r.emit(asks("go"), ends(event.Failed, "the server refused"))
	r.see("the server refused", "Press Enter to go on")
}

func TestATitleNeverOffersHalfACommand(t *testing.T) {
	r := start(t)
	line := "echo " + strings.Repeat("word ", 30) + "; rm last"
	approval := &event.Approval{Target: line, Blocks: []event.Block{{Kind: event.TextBlock, Language: "bash", Text: line}}}
	r.emit(asks("go"), events{{Type: event.ApprovalRequested, Call: "c1", Tool: "shell", Approval: approval}})
	r.see("Allow shell? ", "rm last")
}

func TestPlainTextBreaksBetweenWords(t *testing.T) {
	r := start(t)
	r.report(event.ServersQuery, event.Report{Blocks: []event.Block{{Kind: event.TextBlock, Text: strings.Repeat("unbreakable ", 20)}}})
	r.press("/mcp", enter)
	r.must(r.screen.Until(func(text string) bool { return strings.Count(text, "unbreakable") == 20 }))
}
