package shell

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"pincer/agent/event"
	"pincer/tools"
	"pincer/workspace/sandbox"
)

// job is a started command. It gets an id if it outlasts its call.
type job struct {
	id        int
	command   sandbox.Command
	process   *sandbox.Process
	output    *output
	began     time.Time
	stopped   atomic.Bool
	reporting sync.Mutex
}

func (j *job) ended() bool {
	select {
	case <-j.process.Gone():
		return true
	default:
		return false
	}
}

func (j *job) stop() {
	if !j.ended() {
		j.stopped.Store(true)
		j.process.Stop()
	}
}

func (j *job) state() (state string, failed bool) {
	if !j.ended() {
		return "running for " + time.Since(j.began).Round(time.Second).String(), false
	}
	if j.stopped.Load() {
		return "stopped", false
	}
	status, err := j.process.Wait(context.Background())
	switch {
	case err != nil:
		return "lost: " + err.Error(), true
	case status.Signaled():
		return fmt.Sprintf("ended by signal %d", status.Signal()), true
	}
	return fmt.Sprintf("exited with status %d", status.ExitStatus()), status.ExitStatus() != 0
}

// adopt makes a command a job.
func (s *Shell) adopt(j *job) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.jobs = append(s.jobs, j)
	j.id = len(s.jobs)
	s.announce()
	s.watching.Go(func() {
		<-j.process.Gone()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.announce()
	})
	return j.id
}

// announce shows the running jobs. The caller holds the lock, which keeps announcements in order.
func (s *Shell) announce() {
	if s.jobsChanged == nil {
		return
	}
	rows := [][]string{{"job", "command"}}
	for _, j := range s.jobs {
		if !j.ended() {
			rows = append(rows, []string{strconv.Itoa(j.id), j.title()})
		}
	}
	if len(rows) == 1 {
		s.jobsChanged(nil)
		return
	}
	s.jobsChanged([]event.Block{{Kind: event.TableBlock, Title: "Jobs", Rows: rows}})
}

func (j *job) title() string {
	return fmt.Sprintf("%.100s", strings.Join(strings.Fields(j.command.Line), " "))
}

func (s *Shell) snapshot() []*job {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.jobs)
}

// Close stops every job.
func (s *Shell) Close() {
	var stopping sync.WaitGroup
	for _, j := range s.snapshot() {
		stopping.Go(j.stop)
	}
	stopping.Wait()
	s.watching.Wait()
}

type jobArguments struct {
	Action string  `json:"action,omitempty" jsonschema:"list, read (output since the last read) or stop"`
	ID     int     `json:"id,omitempty"`
	Wait   float64 `json:"wait_s,omitempty" jsonschema:"read: first wait up to this long for the job to end"`
}

// JobTool returns the job tool.
func (s *Shell) JobTool() tools.Tool {
	return tools.New("job", "List, read or stop background commands. Start one with shell and background: true. "+
		"To wait for one, read it with wait_s; do not poll.", s.prepareJob)
}

func (s *Shell) prepareJob(_ context.Context, args jobArguments) (tools.Call, error) {
	jobs, action := s.snapshot(), strings.ToLower(args.Action)
	if action == "list" || action == "" && args.ID == 0 {
		return tools.Call{Target: "list", Run: func(context.Context, tools.Grant) (tools.Result, error) { return list(jobs), nil }}, nil
	}
	if action == "" {
		action = "read"
	}
	if args.ID == 0 && len(jobs) == 1 {
		args.ID = 1
	}
	switch {
	case action != "read" && action != "stop":
		return tools.Call{}, fmt.Errorf("there is no action %q; use list, read or stop", args.Action)
	case args.ID < 1 || args.ID > len(jobs):
		return tools.Call{}, errors.New("id must be the number of a job.\n" + list(jobs).Text)
	}
	j := jobs[args.ID-1]
	return tools.Call{Target: fmt.Sprintf("%s %d", action, j.id), Run: func(ctx context.Context, _ tools.Grant) (tools.Result, error) {
		if action == "stop" {
			j.stop()
		}
		goneWithin(ctx, j.process, seconds(args.Wait, 0))
		state, failed := j.state()
		return s.result(j, ending{fmt.Sprintf("Job %d: %s.", j.id, state), failed}), ctx.Err()
	}}, nil
}

func list(jobs []*job) tools.Result {
	if len(jobs) == 0 {
		return tools.Result{Text: "There are no jobs."}
	}
	var text string
	rows := [][]string{{"job", "state", "command"}}
	for _, j := range jobs {
		state, _ := j.state()
		rows = append(rows, []string{strconv.Itoa(j.id), state, j.title()})
		text = lines(text, fmt.Sprintf("Job %d, %s: %s", j.id, state, j.title()))
	}
	return tools.Result{Text: text, Blocks: []event.Block{{Kind: event.TableBlock, Rows: rows}}}
}
