package ui

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/charmbracelet/x/vt"

	"pincer/agent/event"
)

func TestCommandsArriveInTheOrderTyped(t *testing.T) {
	r := start(t)
	release := make(chan struct{})
	r.onSend(func(event.Command) error { <-release; runtime.Gosched(); return nil })
	for i := range 30 {
		r.press(fmt.Sprint("message ", i), enter)
	}
	r.press("!ls -l", enter, shiftTab, shiftTab, "later", altEnter, "still typing")
	r.see("still typing")
	close(release)
	for i := range 30 {
		r.prompted(fmt.Sprint("message ", i))
	}
	r.sent(event.Command{Type: event.Shell, Text: "ls -l"})
	r.sent(event.Command{Type: event.Configure, Mode: event.Auto})
	r.sent(event.Command{Type: event.Configure, Mode: event.Plan})
	r.sent(event.Command{Type: event.Prompt, Text: "later", Later: true})
}

func TestPastesAreSentExactly(t *testing.T) {
	t.Parallel()
	big := strings.Repeat("\tindented 山 line\n", 20_000)
	for name, paste := range map[string]struct{ text, shown, want string }{
		"lines":  {"north\r/quit\r\tsouth", "south", "north\n/quit\n\tsouth"},
		"image":  {"![a](b.png)", "b.png", "![a](b.png)"},
		"folded": {strings.Repeat("!ls\r\n", 20), "[paste 1: 20 lines", strings.Repeat("!ls\n", 20)},
		"large":  {big, "[paste 1: 20000 lines", big},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t)
			r.press(pasted(paste.text))
			r.see(paste.shown)
			r.press(enter)
			r.prompted(paste.want)
		})
	}
}

func TestNoEditCutsAFoldInTwo(t *testing.T) {
	t.Parallel()
	text := strings.Repeat("x\n", 50)
	for name, edit := range map[string]struct{ keys, want string }{
		"backspace":       {"\x7f", "see this"},
		"kill a word":     {ctrl('w'), "see this"},
		"kill and yank":   {ctrl('w') + ctrl('y'), "see " + text + "this"},
		"delete inside":   {ctrl('b') + ctrl('b') + ctrl('d'), "see this"},
		"kill to the end": {ctrl('b') + ctrl('b') + ctrl('k'), "see this"},
		"type inside":     {ctrl('b') + ctrl('b'), "see " + text + "this"},
		"transpose":       {ctrl('t'), "see " + text + "this"},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t)
			r.press("see ", pasted(text), edit.keys, "this", enter)
			r.prompted(edit.want)
		})
	}
}

func TestARefusedMessageComesBack(t *testing.T) {
	r := start(t)
	r.onSend(func(event.Command) error { return event.ErrBusy })
	r.press("!make", enter)
	r.see("a turn is running", "$ !make")
}

func TestHistory(t *testing.T) {
	r := start(t)
	r.emit(asks("from before"), ends(event.Done, ""))
	r.see("from before")
	r.press("one", shiftEnter, "two", ctrl('j'), "three", enter)
	r.prompted("one\ntwo\nthree")
	r.press("draft", up, down, enter)
	r.prompted("draft")
	r.press(up, up, up, up, up, "!", enter)
	r.prompted("from before!")
	r.press(ctrl('r'), "lexer")
	r.see("another session")
	r.press(enter, enter)
	r.prompted("speed up the lexer")
}

func TestCompletion(t *testing.T) {
	r := start(t)
	r.report(event.FilesQuery, event.Report{Items: []event.Item{{Value: "docs/plan.md"}, {Value: "my plan.txt"}}})
	r.report(event.CommandsQuery, event.Report{Items: []event.Item{{Value: "summarise", Detail: "sum up a file"}}})
	r.press("/summ")
	r.see("sum up a file")
	r.gone("/undo")
	r.press(tab, "@pl")
	r.see("@docs/plan.md")
	r.press(down, tab, "@docs/plan.md")
	r.see("› @docs/plan.md")
	r.press(enter)
	r.prompted(`/summarise @"my plan.txt" @docs/plan.md`)
}

func TestCompletionCatchesUpWithAGrowingList(t *testing.T) {
	r := start(t)
	r.report(event.FilesQuery, event.Report{Items: []event.Item{{Value: "file_77"}}, Unfinished: true})
	r.press("@file_7")
	r.see("@file_77")
	r.report(event.FilesQuery, event.Report{Items: []event.Item{{Value: "file_7.go"}, {Value: "file_77"}}})
	r.see("› @file_7.go")
}

func TestAPickOutlivesALateListOfCompletions(t *testing.T) {
	r := start(t)
	r.report(event.FilesQuery, event.Report{Items: []event.Item{{Value: "one"}, {Value: "other"}}})
	r.press("@o")
	r.see("› @one")
	func() {
		r.mu.Lock() // holds back the next list
		defer r.mu.Unlock()
		r.reports[event.FilesQuery] = event.Report{Items: []event.Item{{Value: "open"}, {Value: "one"}, {Value: "other"}}}
		r.press("e", down)
		r.see("› @other")
	}()
	r.see("@open", "› @other")
}

func TestWaitingMessagesCanBeTakenBack(t *testing.T) {
	r := start(t)
	r.emit(busyTurn())
	r.see("then update the changelog")
	r.press(altUp)
	r.sent(event.Command{Type: event.Withdraw, Ref: 2})
	r.see("> then update the changelog")
	r.press(esc)
	r.sent(event.Command{Type: event.Cancel})
}

func TestTheOfferToGoOn(t *testing.T) {
	r := start(t)
	r.press(enter, "go", enter)
	r.prompted("go")
	r.emit(asks("go"), ends(event.StepLimit, "Stopped after 100 steps."))
	r.see("Stopped after 100 steps.", "Press Enter to go on")
	r.press(enter, "next", enter)
	r.sent(event.Command{Type: event.Continue})
	r.prompted("next")
}

func TestADroppedImageIsAttached(t *testing.T) {
	r := start(t)
	var data bytes.Buffer
	r.must(png.Encode(&data, image.NewGray(image.Rect(0, 0, 1, 1))))
	path := filepath.Join(t.TempDir(), "my shot.PNG")
	r.must(os.WriteFile(path, data.Bytes(), 0o600))
	r.press(pasted("'" + path + "'"))
	r.see("+ image my shot.PNG")
	r.press(enter)
	r.sent(event.Command{Type: event.Prompt, Text: "'" + path + "'", Attachments: []event.Attachment{
		{Name: "my shot.PNG", Image: &event.Image{Type: "image/png", Data: data.Bytes()}},
	}})
}

func TestTheCursorIsTheRealOne(t *testing.T) {
	r := start(t)
	r.press("山川x", left)
	r.must(r.screen.Until(func(text string) (placed bool) {
		r.screen.Inspect(func(e *vt.Emulator) {
			placed = !e.CursorHidden() && e.CursorPosition() == image.Pt(len(" > ")+4, e.Height()-2)
		})
		return placed && strings.Contains(text, "山川x")
	}))
}

func TestTheDraftAndTheMemoryOpenInTheEditor(t *testing.T) {
	useEditor(t, `printf ' and more\r\n' >> "$1"`)
	r := startWith(t, setup{options: Options{Draft: "begun", Prompt: "at once"}})
	r.prompted("at once")
	r.press(ctrl('g'))
	r.see("begun and more")
	r.press(enter)
	r.prompted("begun and more")

	path := filepath.Join(t.TempDir(), "project", "memory.md")
	r.report(event.MemoryQuery, event.Report{Text: path})
	r.press("/memory", enter)
	r.see("New sessions start with")
	if info, err := os.Stat(path); err != nil || info.Size() == 0 || info.Mode().Perm() != 0o600 {
		t.Fatalf("the memory file is %v, %v", info, err)
	}
}
