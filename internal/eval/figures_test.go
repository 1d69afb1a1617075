package eval

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"pincer/agent/event"
)

func TestOnlyNewSuccessfulCallsAreUseful(t *testing.T) {
	count := newTally()
	for i, call := range []struct {
		parent, name, args string
		status             event.Status
		changed            int
	}{
		{"", "read", `{"a":1,"b":2}`, event.OK, 0},
		{"", "read", `{"b":2, "a":1}`, event.OK, 0}, // repeated
		{"c0", "read", `{"a":1,"b":2}`, event.OK, 0},
		{"", "edit", `{}`, event.Error, 0},
		{"", "fetch", `{}`, event.Denied, 0},
		{"", "edit", `{}`, event.OK, 1},
		{"", "edit", `{}`, event.OK, 0}, // repeated
		{"", "read", `{"a":1,"b":2}`, event.OK, 0},
	} {
		id := fmt.Sprint("c", i)
		count.see(event.Event{Type: event.ModelFinished, Parent: call.parent, Status: event.OK, Reply: &event.Reply{
			Calls: []event.ToolCall{{Call: id, Name: call.name, Args: []byte(call.args)}}, Usage: event.Usage{Input: 10, Cached: 4, Output: 1},
		}})
		count.see(event.Event{Type: event.ToolFinished, Call: id, Status: call.status, Checkpoint: &event.Checkpoint{Count: call.changed}})
	}
	count.see(event.Event{Type: event.ToolFinished, Call: "not the model's", Status: event.OK})
	count.see(event.Event{Type: event.ModelFinished, Status: event.Error, Reply: &event.Reply{}})
	want := Work{Steps: 8, Calls: 8, Useful: 4, Failed: 1, Denied: 1, Repeated: 2, Input: 80, Cached: 32, Output: 8}
	if count.Work != want {
		t.Errorf("got %+v, want %+v", count.Work, want)
	}
}

// resultOf has a task for each letter, which passes if that is P.
func resultOf(outcomes string, repeats, steps int) (r Result) {
	for range repeats {
		for i, outcome := range outcomes {
			r.Runs = append(r.Runs, Run{Task: fmt.Sprint("t", i), Passed: outcome == 'P', Attempt: Attempt{Work: &Work{Steps: steps}}})
		}
	}
	return r
}

func TestChanceAgreesWithTheExactTests(t *testing.T) {
	for _, c := range []struct {
		before, after string
		repeats       int
		p             float64
		verdict       string
	}{
		{"PPFF", "PPFF", 1, 1, "within noise"},
		{"FFFFFPP", "PPPPPPP", 1, 2.0 / 32, "within noise"}, // the sign test
		{"FFFFFFP", "PPPPPPP", 1, 2.0 / 64, "better"},
		{"PPPPPPPF", "FFFFFFFP", 1, 18.0 / 256, "within noise"},
		{"P", "F", 3, 2.0 / 20, "within noise"}, // Fisher's test
		{"P", "F", 4, 2.0 / 70, "worse"},
	} {
		got, _ := Compare(resultOf(c.before, c.repeats, 3), resultOf(c.after, c.repeats, 3))
		if d := got.Differences[0]; math.Abs(d.P-c.p) > 0.01 || d.Verdict != c.verdict {
			t.Errorf("%s to %s: p %.3f, %s; want %.3f, %s", c.before, c.after, d.P, d.Verdict, c.p, c.verdict)
		}
	}
}

func TestEqualAgentsRarelyDiffer(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 9))
	play := func(repeats int) (runs []Run) {
		for i := range 8 * repeats {
			runs = append(runs, Run{Task: fmt.Sprint(i % 8), Passed: random.IntN(9) <= i%8})
		}
		return runs
	}
	alarms := 0
	for range 40 {
		if completion().chance(pairUp(play(1), play(3))) < noiseLevel {
			alarms++
		}
	}
	if alarms > 5 {
		t.Errorf("%d false alarms in 40", alarms)
	}
}

func TestOnlyTheSameTasksAreCompared(t *testing.T) {
	before, after := resultOf("FPPPPPPP", 1, 5), resultOf("PPPPPPPFP", 1, 3)
	after.Runs[7].Digest = "changed"
	got, _ := Compare(before, after)
	var text strings.Builder
	got.Print(&text)
	for _, want := range []string{"shared tasks: 7", "86% -> 100%  within noise", "5.0 -> 3.0   better", "more often: t0\n"} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("no %q in\n%s", want, &text)
		}
	}
	if _, err := Compare(before, Result{Runs: []Run{{Task: "other"}}}); err == nil {
		t.Error("compared results with no task in common")
	}
}

func TestASavedResultPrintsAsText(t *testing.T) {
	path := filepath.Join(t.TempDir(), "result.json")
	saved := resultOf("PF", 1, 2)
	saved.Format, saved.Runs[1].Check = resultFormat, "Traceback\nwrong \x1b[2J"
	if err := saved.Save(path); err != nil {
		t.Fatal(err)
	}
	read, err := ReadResult(path)
	var text strings.Builder
	read.Print(&text)
	for _, want := range []string{"50% (1 of 2)", "unknown (0 of 0", "wrong ␛[2J"} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("no %q in\n%s%v", want, &text, err)
		}
	}
	if _, err := ReadResult(filepath.Join(suiteOf(t, map[string]string{"x": "{}"}), "x")); err == nil {
		t.Error("any JSON passes for a result")
	}
}
