package agent_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"pincer/agent/event"
	"pincer/agent/hooks"
	"pincer/internal/config"
	"pincer/internal/scripted"
)

func together(replies ...scripted.Reply) (one scripted.Reply) {
	for _, reply := range replies {
		one.Calls = append(one.Calls, reply.Calls...)
	}
	return one
}

func replace(path, old, with string) scripted.Reply {
	return scripted.Call("edit_file", scripted.Args{"path": path, "old_text": old, "new_text": with})
}

func afterEach(tool, command string) config.Settings {
	return config.Settings{Mode: event.Auto, Hooks: []hooks.Hook{{Event: hooks.PostToolUse, Matcher: tool, Command: command}}}
}

func TestAChangeIsPlannedAfterTheCallsBeforeIt(t *testing.T) {
	delegate := scripted.Call("task", scripted.Args{"prompt": "child"})
	d := drive(t, event.Auto, together(read("a"), write("a", "2")), together(delegate, replace("b", "1", "2")), write("b", "1"), say("Made."))
	d.file("a", "1")
	d.turn("go")
	d.holds("a", "2")
	d.holds("b", "2")
}

func TestReadsFollowAResumeAndARewind(t *testing.T) {
	d := drive(t, event.Auto, read("same"), read("saved"), say("Read."),
		write("same", "2"), replace("saved", "v=1", "v=2"), read("saved"), say("Changed."), write("saved", "x"))
	d.file("same", "1")
	d.file("saved", "v=1 w=1")
	d.turn("first")
	d = d.resumed()
	d.file("saved", "v=1 w=7")
	d.turn("second")
	d.holds("same", "2")

	d.send(event.Command{Type: event.Rewind, Ref: d.all(event.UserMessage)[1].Seq, Conversation: true})
	d.turn("third")
	d.holds("saved", "v=1 w=7")
}

func TestAMarkOutlivesARewind(t *testing.T) {
	d := drive(t, event.Auto, read("a"), say("Read."))
	d.file("a", "inside-a")
	d.turn("first")
	d.turn("second")
	d.send(event.Command{Type: event.SetMark, Ref: d.all(event.ToolFinished)[0].Seq, Mark: event.Dropped})
	d.send(event.Command{Type: event.Rewind, Ref: d.all(event.UserMessage)[1].Seq, Conversation: true})
	d.turn("third")
	d.sent("Read.", "!inside-a")
}

func TestAFormatterHookIsPartOfItsStep(t *testing.T) {
	d := driveWith(t, afterEach("edit_file", "echo formatted >> a"), read("a"), replace("a", "1", "2"), replace("a", "2", "3"))
	d.file("a", "1\n")
	d.turn("go")
	d.holds("a", "3\nformatted\nformatted\n")
	d.send(event.Command{Type: event.Undo})
	d.holds("a", "1\n")
}

func TestNothingRunsAfterAHookHalts(t *testing.T) {
	for _, first := range [][]scripted.Reply{
		{together(write("a", "1"), write("b", "1"))},
		{scripted.Call("task", scripted.Args{"prompt": "child"}), write("a", "1"), write("b", "1")},
	} {
		d := driveWith(t, afterEach("write_file", `echo '{"continue":false,"stopReason":"enough"}'`), first...)
		d.prompt("go")
		d.ends(event.Interrupted)
		d.holds("a", "1")
		d.holds("b", "")
	}
}

func TestOnlyAFinishedCommandIsToldWhatItChanged(t *testing.T) {
	d := drive(t, event.Auto, scripted.Call("shell", scripted.Args{"command": "sleep 600; touch a", "background": true}), say("Started."), shell("touch b"))
	d.turn("first")
	d.sent("Started job", "!file changed")
	d.turn("second")
	d.sent("[Changed b.]")
}

func TestAPromptWhoseHookWasInterruptedIsNeverSent(t *testing.T) {
	running := filepath.Join(t.TempDir(), "running")
	must(t, syscall.Mkfifo(running, 0o600))
	guard := hooks.Hook{Event: hooks.UserPromptSubmit, Command: "if grep -q medlar; then : > '" + running + "'; sleep 600; exit 2; fi"}
	d := driveWith(t, config.Settings{Mode: event.Auto, Hooks: []hooks.Hook{guard}})
	d.prompt("The password is medlar")
	_, err := os.ReadFile(running)
	must(t, err)
	d.send(event.Command{Type: event.Cancel})
	d.ends(event.Interrupted)
	d.turn("hello")
	d.sent("!medlar")
}
