package eval

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"time"

	"pincer/workspace"
)

const resultFormat = 1

// Result is one run of a suite, as it is stored and printed as JSON.
type Result struct {
	Format  int       `json:"format"`
	Started time.Time `json:"started"`
	// Agent is "pincer" or another assistant's command; Model is known only for Pincer.
	Agent string `json:"agent"`
	Model string `json:"model,omitempty"`
	// Unfinished says why some runs are missing.
	Unfinished string `json:"unfinished,omitempty"`
	// Skipped gives for each skipped task the program that it lacks.
	Skipped map[string]string `json:"skipped,omitempty"`
	Summary Summary           `json:"summary"`
	Runs    []Run             `json:"runs"`
}

// Run is one attempt at one task.
type Run struct {
	Task   string `json:"task"`
	Digest string `json:"digest"`
	Level  string `json:"level"`
	Passed bool   `json:"passed"`
	// Check is the end of what a failed check printed.
	Check   string  `json:"check,omitempty"`
	Seconds float64 `json:"seconds"`
	Attempt
}

// Attempt is what an agent did with a task.
type Attempt struct {
	Answer string `json:"answer"`
	// Stopped says why the agent did not end by itself.
	Stopped string `json:"stopped,omitempty"`
	// Session and Work are known only for Pincer.
	Session string `json:"session,omitempty"`
	Work    *Work  `json:"work,omitempty"`
}

// Summary is the figures of some runs. One that cannot be known is nil.
type Summary struct {
	Runs       int      `json:"runs"`
	Passed     int      `json:"passed"`
	Completion *float64 `json:"completion_rate"`
	Useful     *float64 `json:"useful_call_rate"`
	MeanSteps  *float64 `json:"mean_steps"`
	Seconds    float64  `json:"seconds"`
	Work       *Work    `json:"work,omitempty"`
}

func summarise(runs []Run) Summary {
	s := Summary{Runs: len(runs)}
	for _, run := range runs {
		s.Seconds += run.Seconds
		if run.Passed {
			s.Passed++
		}
		if run.Work != nil {
			if s.Work == nil {
				s.Work = &Work{}
			}
			s.Work.add(*run.Work)
		}
	}
	s.Completion, s.Useful, s.MeanSteps = known(completion().of(runs)), known(usefulCalls().of(runs)), known(meanSteps().of(runs))
	return s
}

func known(value float64) *float64 {
	if math.IsNaN(value) {
		return nil
	}
	return &value
}

// figure is a ratio of two sums over runs.
type figure struct {
	name    string
	percent bool
	// falls says that less is better.
	falls bool
	terms func(Run) (part, whole int)
}

func figures() []figure { return []figure{completion(), usefulCalls(), meanSteps()} }

func completion() figure {
	return figure{name: "Task completion rate", percent: true, terms: func(run Run) (int, int) {
		if run.Passed {
			return 1, 1
		}
		return 0, 1
	}}
}

func usefulCalls() figure {
	return figure{name: "Useful tool-call rate", percent: true, terms: func(run Run) (int, int) {
		if run.Work == nil {
			return 0, 0
		}
		return run.Work.Useful, run.Work.Calls
	}}
}

func meanSteps() figure {
	return figure{name: "Mean steps for a task", falls: true, terms: func(run Run) (int, int) {
		if run.Work == nil {
			return 0, 0
		}
		return run.Work.Steps, 1
	}}
}

// of is NaN when the runs say nothing about the figure.
func (f figure) of(runs []Run) float64 {
	var parts, wholes int
	for _, run := range runs {
		part, whole := f.terms(run)
		parts, wholes = parts+part, wholes+whole
	}
	return float64(parts) / float64(wholes)
}

func (f figure) format(value float64) string {
	switch {
	case math.IsNaN(value):
		return "unknown"
	case f.percent:
		return fmt.Sprintf("%.0f%%", 100*value)
	}
	return fmt.Sprintf("%.1f", value)
}

// Save writes the result where only its owner can read it.
func (r Result) Save(path string) error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return workspace.WriteAtomic(path, append(data, '\n'), 0o600)
}

// ReadResult reads what Save or --json wrote.
func ReadResult(path string) (Result, error) {
	var r Result
	data, err := os.ReadFile(path)
	if err != nil {
		return r, err
	}
	if err := json.Unmarshal([]byte(workspace.DecodeText(data)), &r); err != nil {
		return r, fmt.Errorf("%s is not a result of pincer eval: %w", path, err)
	}
	switch {
	case r.Format == 0:
		return r, fmt.Errorf("%s is not a result of pincer eval", path)
	case r.Format > resultFormat:
		return r, fmt.Errorf("%s was written by a newer Pincer", path)
	}
	r.Summary = summarise(r.Runs)
	return r, nil
}
