package ui

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"pincer/agent/event"
	"pincer/ui/desk"
)

// longSession has seven events and two messages for each turn.
func longSession(turns int) events {
	var all events
	for i := range turns {
		call := fmt.Sprint("c", i)
		all = append(all, slices.Concat(asks(fmt.Sprint("question ", i)), calls(call, "read_file", "a.go", "text"), says(summary), ends(event.Done, ""))...)
	}
	return all
}

// BenchmarkKeyEcho is the time from a key to its echo on an emulated terminal,
// which the frame rate bounds from below when keys come back to back.
func BenchmarkKeyEcho(b *testing.B) {
	echo := func(b *testing.B, r *rig, prompt string) {
		for b.Loop() {
			b.StopTimer()
			r.press(ctrl('u'))
			r.gone(prompt + "ж")
			pause()
			b.StartTimer()
			r.press("ж")
			r.see(prompt + "ж")
		}
	}
	long := func(b *testing.B) *rig {
		r := startWith(b, setup{})
		r.emit(longSession(2500), asks("build"), begins("big", "shell", "make"), finishes("big", event.OK, numberedLines(50_000)), ends(event.Done, ""))
		r.see("shell make")
		return r
	}
	b.Run("empty", func(b *testing.B) { echo(b, startWith(b, setup{}), "> ") })
	b.Run("5000 messages", func(b *testing.B) { echo(b, long(b), "> ") })
	b.Run("5000 messages and 50000 lines open", func(b *testing.B) {
		r := long(b)
		r.press(tab, enter, "G/")
		echo(b, r, "/ ")
	})
}

func pause() { <-time.After(2 * time.Second / desk.FPS) }

func BenchmarkOpen10000Events(b *testing.B) {
	session := numbered(longSession(10_000/7 + 1))
	for b.Loop() {
		m := offscreen(b)
		m.Update(session)
		m.View()
	}
}

// stream draws a frame for each piece, and reports the mean time of one.
func stream(b *testing.B, text string, piece int) {
	frames := 0
	for b.Loop() {
		m := offscreen(b)
		m.Update(numbered(asks("go"), thinks()))
		for chunk := range slices.Chunk([]byte(text), piece) {
			m.Update(desk.Events(streams(string(chunk))))
			m.View()
			frames++
		}
	}
	b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(frames), "µs/frame")
}

func goLines(n int, prefix string) []string {
	lines := make([]string, n)
	for i := range lines {
		lines[i] = fmt.Sprintf("%s\tif err := step%d(ctx, %q); err != nil { return err }", prefix, i, prefix)
	}
	return lines
}

func BenchmarkStream40KB(b *testing.B) {
	stream(b, strings.Repeat(summary+"\n", 40_000/len(summary)), 320)
}

func BenchmarkStream5000LineFence(b *testing.B) {
	stream(b, "```go\n"+strings.Join(goLines(5000, ""), "\n")+"\n```\n", 320)
}

func BenchmarkOpen5000LineDiff(b *testing.B) {
	request := wantsEdit("c1")
	request[1].Approval.Blocks[0].Hunks = []event.Hunk{{OldLine: 1, NewLine: 1, Lines: append(goLines(2500, "-"), goLines(2500, "+")...)}}
	for b.Loop() {
		m := offscreen(b)
		m.Update(numbered(request))
		m.View()
	}
}

func BenchmarkPaste5MB(b *testing.B) {
	paste := tea.PasteMsg{Content: strings.Repeat("a line of a log file\r", 5<<20/21)}
	for b.Loop() {
		m := offscreen(b)
		m.Update(paste)
		m.View()
	}
}
