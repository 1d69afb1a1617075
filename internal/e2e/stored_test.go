package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"pincer/internal/scripted"
	"pincer/internal/testkit"
)

// store has the program make a session of so many reads of 4 KB, in turns of 200.
func (w *world) store(steps int) {
	const turn = 200
	for first := 0; first < steps; first += turn {
		var replies []scripted.Reply
		for i := first; i < first+turn; i++ {
			name := fmt.Sprintf("parts/%d.txt", i)
			w.file(name, strings.Repeat(fmt.Sprintf("some ordinary words, in the part numbered %07d\n", i), 80))
			replies = append(replies, read(name))
		}
		w.play(replies...)
		args := []string{"run", "--max-steps", "1000", "Read on."}
		if first > 0 {
			args = append(args, "--continue")
		}
		w.exits(0, args...)
	}
}

// BenchmarkStoredSession times whole processes on a usual session and a long one.
func BenchmarkStoredSession(b *testing.B) {
	for _, steps := range []int{200, 2000} {
		b.Run(fmt.Sprint(steps), func(b *testing.B) {
			stored := newWorld(b)
			stored.store(steps)
			path, transcript := stored.transcripts()[0], stored.storedText()
			measure := func(name string, run func(*world) *os.ProcessState) {
				b.Run(name, func(b *testing.B) {
					w := *stored
					w.t = b
					var cpu time.Duration
					for b.Loop() {
						ended := run(&w)
						cpu += ended.UserTime() + ended.SystemTime()
						w.play()
						w.succeeds(os.Truncate(path, int64(len(transcript))))
					}
					b.ReportMetric(cpu.Seconds()*1000/float64(b.N), "cpu-ms/op")
				})
			}
			for _, args := range [][]string{{"run", "--continue", "Go on."}, {"export"}, {"sessions"}} {
				measure(args[0], func(w *world) *os.ProcessState {
					cmd := w.command(args...)
					w.succeeds(cmd.Run())
					return cmd.ProcessState
				})
			}
			measure("replay", func(w *world) *os.ProcessState {
				cmd := w.command("replay")
				term := testkit.StartTerminal(w.t, cmd, 140, 40)
				term.Wait("Trace", scripted.Model)
				w.succeeds(cmd.Process.Kill())
				term.ExitStatus()
				return cmd.ProcessState
			})
		})
	}
}
