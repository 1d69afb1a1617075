package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"pincer/agent"
	"pincer/agent/event"
	"pincer/agent/hooks"
	"pincer/agent/session"
	"pincer/agent/skills"
	"pincer/internal/config"
	"pincer/policy"
	"pincer/workspace"
	"pincer/workspace/checkpoint"
	"pincer/workspace/links"
	"pincer/workspace/sandbox"
)

// assembly is one session while its parts are being joined.
type assembly struct {
	agent.Parts
	settings config.Settings
	// env is what the session's commands, hooks and servers inherit.
	env []string
	box *sandbox.Sandbox
	// confined waits for the sandbox's proof.
	confined func() bool
	session  *agent.Session
	// closers run in reverse when the session ends.
	closers []func()
}

// proveOnce starts one sandbox for each process ahead of need, so that a
// status line is right from the start and a gateway's idle sessions cost none.
var proveOnce sync.Once

// sweepOnce reclaims the space of projects that are no longer worked on.
var sweepOnce sync.Once

// assemble makes a session's parts. None does anything until it is needed.
func assemble(settings config.Settings, request event.Open, log *session.Log) (*assembly, error) {
	ws, err := workspace.Open(settings.Dir)
	if err != nil {
		return nil, err
	}
	a := &assembly{settings: settings, env: settings.Environ()}
	a.Options = agent.Options{
		Model: settings.Model, Effort: settings.Effort, MaxSteps: settings.MaxSteps, MaxCost: settings.MaxCost,
		Window: settings.ContextWindow, Check: settings.Check, Sandboxed: !settings.NoSandbox, Unattended: request.Unattended,
	}
	a.Log, a.Workspace, a.Connect, a.Release = log, ws, connector(settings), a.release
	a.confine()
	a.Checkpoints = checkpoint.New(filepath.Join(settings.ProjectDir(), "checkpoints"), settings.Dir, settings.StateDir)
	a.closers = append(a.closers, a.Checkpoints.Close)
	a.Hooks = hooks.New(settings.Hooks, hooks.Session{ID: log.Info().ID, Transcript: log.Path(), Dir: settings.Dir}, a.env)
	a.Library = skills.Load(skills.Options{Dir: settings.Dir, Home: settings.Home, ConfigDir: settings.ConfigDir, Hidden: a.Guard.Hidden})
	if err := a.equip(slices.Concat(settings.Servers, request.Servers)); err != nil {
		a.release()
		return nil, usage(err)
	}
	return a, nil
}

func (a *assembly) warnings() []string { return slices.Concat(a.settings.Warnings, a.Library.Warnings) }

// start hands the parts to a session, which releases them when it closes.
func (a *assembly) start() (_ *agent.Session, err error) {
	if a.session, err = agent.New(a.Parts); err != nil {
		a.release()
		return nil, err
	}
	warnings := a.warnings()
	if untrusted := a.settings.Untrusted; untrusted != nil {
		warnings = append(warnings, "This project's own settings are not trusted, so they are off. --trust turns them on for one run:\n  "+
			strings.Join(untrusted.Lines, "\n  "))
	}
	for _, warning := range warnings {
		a.Log.Append(event.Event{Type: event.Notice, Status: event.Error, Text: warning})
	}
	if !a.Unattended && !a.settings.NoSandbox {
		proveOnce.Do(func() { go a.confined() })
	}
	sweepOnce.Do(func() { go checkpoint.Sweep(a.settings.StateDir, "projects/*/checkpoints") })
	return a.session, nil
}

// confine makes the policy and the sandbox, each of which consults the other.
func (a *assembly) confine() {
	s := a.settings
	private := []string{s.StateDir, s.ConfigDir}
	a.confined = sync.OnceValue(func() bool {
		if s.NoSandbox {
			return false
		}
		problem := a.box.Confined()
		a.session.SetSandboxed(problem)
		return problem == nil
	})
	a.Guard = agent.NewGuard(policy.New(s.Mode, s.Rules, policy.Facts{
		Dir: s.Dir, Home: s.Home, Private: private, Waived: s.NoSandbox, Sandboxed: a.confined,
		Links:          links.Matching,
		TrackedSecrets: func() []string { return a.box.TrackedSecrets() },
		Unedited:       func(abs string) bool { return a.box.Unedited(abs) },
		Exists: func(abs string) bool {
			_, err := os.Lstat(abs)
			return err == nil
		},
		Resolve: func(abs string) string {
			if path, err := a.Workspace.Resolve(abs); err == nil {
				return path.Abs
			}
			return abs
		},
	}), s)
	a.box = sandbox.New(sandbox.Options{
		Dir: s.Dir, Home: s.Home, CacheDir: filepath.Join(s.StateDir, "cache"), Env: a.env, Off: s.NoSandbox,
		Private: private, ProtectedPaths: policy.ProtectedPaths(), HomeSecrets: policy.HomeSecrets(),
		Hidden:    a.Guard.Hidden,
		ReadRules: func() []string { return a.Guard.Policy().ReadRules() },
		Protected: func(abs string) bool { return a.Guard.Policy().Protected(abs) },
		HostPorts: func() []int { return a.Guard.Policy().HostPorts() },
	})
	a.closers = append(a.closers, func() { a.box.Close() })
}

func (a *assembly) release() {
	for _, closer := range slices.Backward(a.closers) {
		closer()
	}
}
