package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"pincer/workspace/sandbox"
)

// Agent works on a prompt until it is done or ctx ends. An error means that it
// could not even try, which says nothing about its quality and stops the suite.
type Agent func(ctx context.Context, site *Site, prompt string) (Attempt, error)

// Runner runs tasks through an agent.
type Runner struct {
	Agent Agent
	// Sandbox confines the tasks' scripts and other assistants. Its folders are set for each run.
	Sandbox       sandbox.Options
	Jobs, Repeats int
	// Timeout bounds the agent's work on one task.
	Timeout time.Duration
	// MaxCost, if set, stops the suite once its finished runs have cost this many dollars.
	MaxCost float64
	// Progress is called at the start and after each run, one call at a time.
	Progress func(done []Run, total int)
}

// Run runs each task Repeats times. With an error, the result has the runs that finished.
func (r Runner) Run(ctx context.Context, tasks []Task) (Result, error) {
	result := Result{Format: resultFormat, Started: time.Now().UTC().Truncate(time.Millisecond), Skipped: map[string]string{}}
	tasks = slices.DeleteFunc(slices.Clone(tasks), func(task Task) bool {
		if program := task.missing(); program != "" {
			result.Skipped[task.Name] = program
		}
		return result.Skipped[task.Name] != ""
	})
	// Whole rounds come first, so that an interrupted suite has covered as many tasks as it could.
	runs, err := r.runAll(ctx, slices.Repeat(tasks, r.Repeats))
	place := func(run Run) int { return slices.IndexFunc(tasks, func(t Task) bool { return t.Name == run.Task }) }
	slices.SortStableFunc(runs, func(a, b Run) int { return cmp.Compare(place(a), place(b)) })
	result.Runs, result.Summary = runs, summarise(runs)
	if err != nil {
		result.Unfinished = err.Error()
	}
	return result, err
}

// outageRuns is how many runs in a row may get no reply before the fault is
// put down to the server.
const outageRuns = 3

// ledger collects finished runs, and says when the suite must stop.
type ledger struct {
	Runner
	total int

	mu   sync.Mutex
	done []Run
	// unanswered counts the latest runs that got no reply.
	unanswered int
	stop       error
}

func (l *ledger) record(run Run) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stop != nil {
		return l.stop
	}
	l.done = append(l.done, run)
	if l.unanswered++; run.Work == nil || run.Work.Steps > 0 {
		l.unanswered = 0
	}
	l.Progress(l.done, l.total)
	work := summarise(l.done).Work
	switch {
	case l.unanswered == min(outageRuns, l.total):
		l.done = l.done[:len(l.done)-l.unanswered]
		l.stop = fmt.Errorf("the model gives no reply (%s)", run.Stopped)
	case l.MaxCost > 0 && len(l.done) < l.total && work != nil && work.Cost != nil && *work.Cost >= l.MaxCost:
		l.stop = fmt.Errorf("the suite has cost $%.2f, which reaches --max-cost", *work.Cost)
	}
	return l.stop
}

func (r Runner) runAll(ctx context.Context, queue []Task) ([]Run, error) {
	runs := ledger{Runner: r, total: len(queue), done: []Run{}}
	r.Progress(nil, len(queue))
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(r.Jobs)
	for _, task := range queue {
		group.Go(func() error {
			if running.Err() != nil {
				return running.Err()
			}
			run, err := r.attempt(running, task)
			if err != nil {
				return fmt.Errorf("%s: %w", task.Name, err)
			}
			return runs.record(run)
		})
	}
	err := group.Wait()
	if err != nil && ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	return runs.done, err
}

func (r Runner) attempt(ctx context.Context, task Task) (run Run, err error) {
	run = Run{Task: task.Name, Digest: task.Digest, Level: task.Level}
	site, err := newSite(r.Sandbox)
	if err != nil {
		return run, err
	}
	defer site.remove()
	if _, err := site.apply(ctx, task.start); err != nil {
		return run, fmt.Errorf("setting up: %w", err)
	}

	working, stop := context.WithTimeout(ctx, r.Timeout)
	defer stop()
	began := time.Now()
	run.Attempt, err = r.Agent(working, site, task.Prompt)
	run.Seconds = time.Since(began).Round(time.Millisecond).Seconds()
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return run, err
	}
	if working.Err() != nil {
		run.Stopped = "out of time after " + r.Timeout.String()
	}
	run.Passed, run.Check, err = site.judge(ctx, task, run.Answer)
	return run, err
}

// Verify proves that a task's check fails on the untouched task and passes on
// its reference solution.
func (r Runner) Verify(ctx context.Context, task Task) error {
	if program := task.missing(); program != "" {
		return fmt.Errorf("it needs %s", program)
	}
	r.Agent = func(context.Context, *Site, string) (Attempt, error) { return Attempt{}, nil }
	if run, err := r.attempt(ctx, task); err != nil || run.Passed {
		return cmp.Or(err, errors.New("the check passes on the untouched task"))
	}
	r.Agent = func(ctx context.Context, site *Site, _ string) (Attempt, error) {
		answer, err := site.apply(ctx, task.solution)
		return Attempt{Answer: answer}, err
	}
	if run, err := r.attempt(ctx, task); err != nil || !run.Passed {
		return cmp.Or(err, fmt.Errorf("the check fails on the reference solution: %s", run.Check))
	}
	return nil
}
