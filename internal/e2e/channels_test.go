package e2e

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pincer/agent/event"
	"pincer/internal/testkit"
)

const (
	conversationPrompt = "Make it two."
	conversationAnswer = "It says **two** now, and the command agrees with that."
)

// converse sets up the same conversation afresh.
func (w *world) converse() {
	for _, path := range w.transcripts() {
		w.succeeds(os.Remove(path))
	}
	w.file("a.txt", "one\n")
	w.play(read("a.txt"), edit("a.txt", "one", "two"), read("missing"), shell("cat a.txt"), say(conversationAnswer))
}

// essence is a turn's events as text, without what differs from one run to the next.
func essence(events []event.Event) string {
	var text strings.Builder
	for _, e := range events[slices.IndexFunc(events, func(e event.Event) bool { return e.Type == event.TurnStarted }):] {
		if e.Seq > 0 && e.Type != event.Configured { // that comes whenever the sandbox or the server answers
			_ = json.NewEncoder(&text).Encode(e)
		}
	}
	return regexp.MustCompile(`,?"(seq|time|id|duration_ns|first_token_ns|input|context)":("[^"]*"|\d+)`).ReplaceAllString(text.String(), "")
}

func (w *world) storedText() string {
	transcript, err := os.ReadFile(w.transcripts()[0])
	w.succeeds(err)
	return string(transcript)
}

func TestEveryChannelGivesTheSameEvents(t *testing.T) {
	w := newWorld(t)
	w.needSandbox()
	w.converse()
	want := essence(w.events(w.exits(0, "run", "--json", "--mode", "auto", conversationPrompt).out))
	w.has(want, `"status":"error"`, `"kind":"diff"`, `"kind":"terminal"`, `"reason":"done"`)
	same := func(channel string, events []event.Event) {
		if got := essence(events); got != want {
			t.Errorf("%s gave\n%s\nbut run --json gave\n%s", channel, got, want)
		}
	}

	w.converse()
	term := w.terminal("--mode", "auto", conversationPrompt)
	term.Wait("agrees with that")
	term.Until("the turn to end", func(string) bool { return strings.Contains(w.storedText(), `"turn_ended"`) })
	term.Type("\x03\x03")
	term.ExitStatus()
	same("the screen", w.events(w.storedText()))

	w.converse()
	events, err := readUntil(t.Context(), w.serve("--mode", "auto").prompt(conversationPrompt), 0, event.TurnEnded, func(event.Event) {})
	w.succeeds(err)
	same("the gateway", events)

	w.converse()
	e := w.editor("--mode", "auto")
	e.open()
	e.prompt(conversationPrompt)
	e.quit()
	same("the editor", w.events(w.storedText()))
	const calls = "[read_file a.txt completed][edit_file a.txt completed][read_file missing failed][shell cat a.txt completed]"
	if got := e.story(); got != calls+conversationAnswer {
		t.Errorf("the editor showed %q", got)
	}
}

func TestLiveAndAttachedSessionsEndOnTheSameScreen(t *testing.T) {
	w := newWorld(t)
	w.needSandbox()
	w.converse()
	live := w.terminal("--mode", "auto")
	live.Type(conversationPrompt + "\r")
	live.Wait("agrees with that")

	w.converse()
	w.serve("--mode", "auto")
	watching := w.terminal("attach")
	watching.Type(conversationPrompt + "\r")
	watching.Wait("agrees with that")
	late := w.terminal("attach")

	// Two runs differ in their timings and the padding before them. Only a slow reply has a rate.
	timings := regexp.MustCompile(` +<?[\d.]+(µs|ms|s)\b| · \S+ tok/s`)
	for _, attached := range []*testkit.Terminal{watching, late} {
		attached.Until("the live session's screen", func(screen string) bool {
			return timings.ReplaceAllString(screen, "") == timings.ReplaceAllString(live.Text(), "")
		})
	}
	late.Until("the other terminal's very screen", func(screen string) bool { return screen == watching.Text() })
}
