package agent_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"pincer/agent/event"
	"pincer/internal/scripted"
)

// BenchmarkLongSession reports the cost of the last 100 steps of a session that
// reads a 4 KB file at each, and the heap that it ends with. The window is
// learned from one refusal, and the time includes the scripted server's.
func BenchmarkLongSession(b *testing.B) {
	for _, steps := range []int{200, 2000} {
		b.Run(fmt.Sprint(steps), func(b *testing.B) {
			for b.Loop() {
				replies := []scripted.Reply{{Status: 400, Text: `{"error":{"message":"maximum context length is 32000 tokens"}}`}}
				for i := range steps {
					replies = append(replies, read(fmt.Sprint(i%50)))
				}
				d := drive(b, event.Auto, replies...)
				for i := range 50 {
					d.file(fmt.Sprint(i), strings.Repeat("a line of some source file, of the usual length\n", 85))
				}
				d.turn("Read them all.")
				started := d.all(event.ModelStarted)
				took := started[len(started)-1].Time.Sub(started[len(started)-101].Time)

				d.model.Play(scripted.Sequence()) // the server's copies of requests are not the session's memory
				runtime.GC()
				var memory runtime.MemStats
				runtime.ReadMemStats(&memory)
				b.ReportMetric(took.Seconds()*1000/100, "ms/step")
				b.ReportMetric(float64(memory.HeapAlloc)/1e6, "heap-MB")
				d.Close()
			}
		})
	}
}
