package eval

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"pincer/workspace/clip"
	"pincer/workspace/sandbox"
	"pincer/workspace/sandbox/helper"
)

const (
	// scriptTime bounds each of a task's own scripts.
	scriptTime = 2 * time.Minute
	// maxOutput is how much is kept of the end of an answer or of a script's output.
	maxOutput = 32 << 10
	// maxCheckNote is how much of a failed check's output goes into the result.
	maxCheckNote = 1 << 10
)

// Site is one run's throw-away workspace.
type Site struct {
	Dir string

	root    string
	sandbox sandbox.Options
}

func newSite(options sandbox.Options) (*Site, error) {
	root, err := os.MkdirTemp("", "pincer-eval-")
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err != nil {
		return nil, err
	}
	options.Dir, options.CacheDir = filepath.Join(root, "project"), filepath.Join(root, "cache")
	return &Site{Dir: options.Dir, root: root, sandbox: options}, os.Mkdir(options.Dir, 0o755)
}

func (s *Site) remove() { _ = helper.RemoveAll(s.root) }

// apply writes a stage's files and runs its script, whose output it returns.
func (s *Site) apply(ctx context.Context, stage stage) (string, error) {
	root, err := os.OpenRoot(s.Dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	for _, file := range stage.files {
		if err := errors.Join(root.MkdirAll(filepath.Dir(file.Name), 0o755), root.WriteFile(file.Name, file.Data, 0o644)); err != nil {
			return "", err
		}
	}
	// Even an empty script runs: that proves the sandbox before the agent needs it.
	end, err := s.runScript(ctx, "set -e\n"+stage.script)
	if err == nil && end.status != 0 {
		err = fmt.Errorf("the script failed: %s", lastBytes(end.output, maxCheckNote))
	}
	return end.output, err
}

// judge runs the check, which is never written to a file and starts only once
// the agent has ended. It must say PASS, since the code under test could exit
// with 0 before the check is through.
func (s *Site) judge(ctx context.Context, task Task, answer string) (passed bool, why string, err error) {
	end, err := s.runScript(ctx, task.check, "ANSWER="+strings.ReplaceAll(lastBytes(answer, maxOutput), "\x00", ""))
	switch {
	case err != nil:
		return false, "", err
	case end.status == 0 && slices.Contains(strings.Split(end.output, "\n"), "PASS"):
		return true, "", nil
	case end.status == 0:
		end.output += "\nthe check ended without saying PASS"
	}
	return false, strings.TrimSpace(lastBytes(end.output, maxCheckNote)), nil
}

func (s *Site) runScript(ctx context.Context, script string, env ...string) (ending, error) {
	limited, cancel := context.WithTimeout(ctx, scriptTime)
	defer cancel()
	end, err := s.run(limited, sandbox.Command{Line: script}, slices.Concat(s.sandbox.Env, env))
	if ctx.Err() != nil {
		return end, ctx.Err()
	}
	if limited.Err() != nil {
		end.output += "\nout of time after " + scriptTime.String()
	}
	return end, err
}

// ending is how a command ended. Its status is -1 if it was stopped or killed.
type ending struct {
	status int
	output string
}

// run runs a command in a sandbox of its own, and leaves none of its processes behind.
func (s *Site) run(ctx context.Context, command sandbox.Command, env []string) (ending, error) {
	options := s.sandbox
	options.Env = env
	box := sandbox.New(options)
	defer box.Close()
	if err := box.Confined(); err != nil && !options.Off {
		return ending{}, fmt.Errorf("%w. An eval runs what a model writes, so it needs the sandbox; where the machine itself is the boundary, add --no-sandbox", err)
	}
	output := clip.Tail{Limit: maxOutput}
	command.Output = &output
	var status syscall.WaitStatus
	process, err := box.Start(ctx, command)
	if err == nil {
		status, err = process.Wait(ctx)
		process.Stop()
	}
	if ctx.Err() != nil {
		return ending{-1, output.String()}, nil
	}
	return ending{status.ExitStatus(), output.String()}, err
}

func lastBytes(text string, limit int) string { return text[clip.RuneStart(text, len(text)-limit):] }
