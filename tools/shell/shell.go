// Package shell has the tools that run commands and manage those left running.
package shell

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"pincer/agent/event"
	"pincer/tools"
	"pincer/workspace"
	"pincer/workspace/sandbox"
)

const (
	defaultTimeout = 2 * time.Minute
	maxTimeout     = 24 * time.Hour
	maxJobs        = 64
	// strayGrace lets the likes of >(tee log) finish before they count as a job.
	strayGrace = 100 * time.Millisecond
	// startGrace lets a job that fails at once say so in its first result.
	startGrace = 500 * time.Millisecond
)

// Shell runs one session's commands.
type Shell struct {
	box *sandbox.Sandbox
	ws  *workspace.Workspace

	mu          sync.Mutex
	jobs        []*job
	jobsChanged func([]event.Block)
	watching    sync.WaitGroup
}

// New returns a shell. It calls jobsChanged with the running jobs, whenever one starts or ends.
func New(box *sandbox.Sandbox, ws *workspace.Workspace, jobsChanged func([]event.Block)) *Shell {
	return &Shell{box: box, ws: ws, jobsChanged: jobsChanged}
}

type arguments struct {
	Command     string  `json:"command"`
	Timeout     float64 `json:"timeout_s,omitempty" jsonschema:"default 120; jobs have none"`
	Background  bool    `json:"background,omitempty" jsonschema:"for servers; see job"`
	Network     bool    `json:"network,omitempty"`
	Unsandboxed bool    `json:"unsandboxed,omitempty" jsonschema:"only after a refusal"`
}

func (a arguments) timeout() time.Duration { return seconds(a.Timeout, defaultTimeout) }

func seconds(value float64, otherwise time.Duration) time.Duration {
	if value <= 0 {
		return otherwise
	}
	return time.Duration(min(value, maxTimeout.Seconds()) * float64(time.Second))
}

// Tool returns the shell tool.
func (s *Shell) Tool() tools.Tool {
	return tools.New("shell", "Run a bash command in the workspace, with no stdin. cd and variables do not persist. "+
		"Sandboxed: writes only the workspace and /tmp, and is offline unless network is set. "+
		"Not for reading, searching or editing files.", s.prepare)
}

func (s *Shell) prepare(_ context.Context, args arguments) (tools.Call, error) {
	switch {
	case strings.TrimSpace(args.Command) == "":
		return tools.Call{}, errors.New("command is empty")
	case strings.ContainsRune(args.Command, 0):
		return tools.Call{}, errors.New(`command holds a NUL byte; write it as printf '\0'`)
	case len(args.Command) > sandbox.MaxLine:
		return tools.Call{}, errors.New("command is longer than 128 KB; put it in a script with write_file and run that")
	case args.Timeout < 0:
		return tools.Call{}, errors.New("timeout_s must be a positive number of seconds")
	case args.Background && len(slices.DeleteFunc(s.snapshot(), (*job).ended)) >= maxJobs:
		return tools.Call{}, fmt.Errorf("%d jobs are running; stop one with the job tool first", maxJobs)
	}
	call := tools.Call{
		Target:  args.Command,
		Effects: []event.Effect{{Kind: event.Run, Command: args.Command, Unsandboxed: args.Unsandboxed}},
		Preview: []event.Block{{Kind: event.TextBlock, Language: "bash", Text: args.Command}},
		Run:     func(ctx context.Context, grant tools.Grant) (tools.Result, error) { return s.run(ctx, args, grant) },
	}
	if args.Network {
		call.Effects = append(call.Effects, event.Effect{Kind: event.Network, Mutates: true})
	}
	if !args.Background && s.box.Rehearses() {
		call.Rehearse = func(ctx context.Context) ([]event.Block, error) { return s.rehearse(ctx, args) }
	}
	return call, nil
}

func (s *Shell) run(ctx context.Context, args arguments, grant tools.Grant) (tools.Result, error) {
	j := &job{output: newOutput(grant.Progress), began: time.Now()}
	defer j.output.mute()
	j.command = sandbox.Command{
		Line: args.Command, ReadOnly: grant.ReadOnly, Network: args.Network, Unsandboxed: args.Unsandboxed,
		Reveals: grant.Reveals, Unlocks: grant.Unlocks, Output: j.output,
	}
	var err error
	if j.process, err = s.box.Start(ctx, j.command); err != nil {
		return tools.Result{}, err
	}
	if args.Background {
		return s.background(ctx, j)
	}
	end, err := await(ctx, j.process, args.timeout())
	if err != nil {
		return tools.Result{}, err
	}
	if j.process.Lingers() && !goneWithin(ctx, j.process, strayGrace) && ctx.Err() == nil {
		end.note(fmt.Sprintf("It left processes running, as job %d.", s.adopt(j)))
	} else {
		j.process.Stop()
	}
	return s.result(j, end), ctx.Err()
}

func (s *Shell) background(ctx context.Context, j *job) (tools.Result, error) {
	if !goneWithin(ctx, j.process, startGrace) && ctx.Err() == nil {
		id := s.adopt(j)
		return s.result(j, ending{text: fmt.Sprintf(`Started job %d. job {"action":"read","id":%[1]d} shows new output, and "stop" ends it.`, id)}), nil
	}
	end, err := await(ctx, j.process, startGrace)
	j.process.Stop()
	if err != nil {
		return tools.Result{}, err
	}
	end.note("It has already ended, so there is no job.")
	return s.result(j, end), ctx.Err()
}

// goneWithin waits a while for all of a command's processes to end.
func goneWithin(ctx context.Context, p *sandbox.Process, wait time.Duration) bool {
	select {
	case <-p.Gone():
		return true
	case <-ctx.Done():
	case <-time.After(wait):
	}
	return false
}
