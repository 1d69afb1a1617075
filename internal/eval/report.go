package eval

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"pincer/agent/event"
)

const noteWidth = 70

// Print writes a row for each run, and then the figures.
func (r Result) Print(out io.Writer) {
	table := newTable(out)
	table.row("TASK", "LEVEL", "RESULT", "STEPS", "USEFUL", "TIME", "SESSION", "")
	for _, run := range r.Runs {
		steps, useful := "-", "-"
		if run.Work != nil {
			steps, useful = strconv.Itoa(run.Work.Steps), fmt.Sprintf("%d/%d", run.Work.Useful, run.Work.Calls)
		}
		table.row(run.Task, run.Level, run.verdict(), steps, useful, seconds(run.Seconds), cmp.Or(run.Session, "-"), run.note())
	}
	table.row()
	for _, task := range slices.Sorted(maps.Keys(r.Skipped)) {
		table.row(fmt.Sprintf("Skipped %s: it needs %s.", task, r.Skipped[task]))
	}
	if r.Unfinished != "" {
		table.row("Unfinished: " + r.Unfinished)
	}
	s := r.Summary
	table.row("Agent", strings.TrimSuffix(r.Agent+" on "+r.Model, " on "))
	table.row(completion().name, fmt.Sprintf("%s (%d of %d)", completion().format(completion().of(r.Runs)), s.Passed, s.Runs))
	if w := s.Work; w != nil {
		table.row(usefulCalls().name, fmt.Sprintf("%s (%d of %d; %d failed, %d denied, %d repeated)",
			usefulCalls().format(usefulCalls().of(r.Runs)), w.Useful, w.Calls, w.Failed, w.Denied, w.Repeated))
		table.row(meanSteps().name, meanSteps().format(meanSteps().of(r.Runs)))
		table.row("Tokens", fmt.Sprintf("%d in (%d cached), %d out", w.Input, w.Cached, w.Output))
		cost := "unknown"
		if w.Cost != nil {
			cost = fmt.Sprintf("$%.4f", *w.Cost)
		}
		table.row("Cost", cost)
	}
	table.row("Agent time", seconds(s.Seconds))
	table.flush()
}

// Print writes each figure before and after.
func (c Comparison) Print(out io.Writer) {
	table := newTable(out)
	table.row()
	table.row(fmt.Sprintf("Against the earlier result (shared tasks: %d)", c.Tasks))
	for _, d := range c.Differences {
		table.row(d.Figure, d.figure.format(d.Before)+" -> "+d.figure.format(d.After), fmt.Sprintf("%s (p = %.3f)", d.Verdict, d.P))
	}
	if len(c.Gained) > 0 {
		table.row("Passes more often: " + strings.Join(c.Gained, ", "))
	}
	if len(c.Lost) > 0 {
		table.row("Passes less often: " + strings.Join(c.Lost, ", "))
	}
	table.flush()
}

// List writes a row for each task.
func List(out io.Writer, tasks []Task) {
	table := newTable(out)
	for _, task := range tasks {
		table.row(task.Name, task.Level, cmp.Or(strings.Join(task.Needs, ","), "-"), brief(task.Prompt))
	}
	table.flush()
}

func (run Run) verdict() string {
	if run.Passed {
		return "pass"
	}
	return "FAIL"
}

// note says in a few words what went wrong.
func (run Run) note() string {
	return brief(cmp.Or(run.Stopped, run.Check[strings.LastIndexByte(run.Check, '\n')+1:]))
}

func brief(text string) string {
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) > noteWidth {
		runes = append(runes[:noteWidth-1], '…')
	}
	return string(runes)
}

func seconds(value float64) string {
	return time.Duration(value * float64(time.Second)).Round(100 * time.Millisecond).String()
}

// table aligns columns of untrusted text.
type table struct{ columns *tabwriter.Writer }

func newTable(out io.Writer) table { return table{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)} }

func (t table) row(cells ...string) {
	fmt.Fprintln(t.columns, event.Visible(strings.Join(cells, "\t")))
}

func (t table) flush() { _ = t.columns.Flush() }
