package eval

import (
	"fmt"
	"io"
	"strings"

	"pincer/agent/event"
)

const barWidth = 30

// Bar returns a Runner's Progress for a terminal: one line, redrawn after each
// run and cleared after the last.
func Bar(out io.Writer) func(done []Run, total int) {
	return func(done []Run, total int) {
		fmt.Fprint(out, "\r\x1b[K")
		if len(done) < total {
			filled := barWidth * len(done) / total
			fmt.Fprintf(out, "%s%s %d/%d, %d passed ", strings.Repeat("█", filled), strings.Repeat("░", barWidth-filled), len(done), total, summarise(done).Passed)
		}
	}
}

// Lines returns a Runner's Progress for a log: one line for each run.
func Lines(out io.Writer) func(done []Run, total int) {
	return func(done []Run, total int) {
		if len(done) > 0 {
			last := done[len(done)-1]
			fmt.Fprintf(out, "[%d/%d] %s %s\n", len(done), total, last.verdict(), event.Visible(last.Task))
		}
	}
}
