package cli

import (
	"context"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"pincer/agent"
	"pincer/agent/event"
	"pincer/agent/hooks"
	"pincer/agent/model"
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
	env     []string
	box     *sandbox.Sandbox
	session *agent.Session
	// closers run in reverse when the session ends.
	closers []func()
}

// proveOnce starts one sandbox for each process ahead of need, so that a
// status line is right from the start and a gateway's idle sessions cost none.
var proveOnce sync.Once

// sweepOnce reclaims the space of projects that are no longer worked on.
var sweepOnce sync.Once

// assemble builds a session. Nothing is started until it is needed.
func assemble(settings config.Settings, request event.Open, log *session.Log) (*agent.Session, error) {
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
	confined := a.confine()
	a.Checkpoints = checkpoint.New(filepath.Join(settings.ProjectDir(), "checkpoints"), settings.Dir, settings.StateDir)
	a.closers = append(a.closers, a.Checkpoints.Close)
	a.Hooks = hooks.New(settings.Hooks, hooks.Session{ID: log.Info().ID, Transcript: log.Path(), Dir: settings.Dir}, a.env)
	a.Library = skills.Load(skills.Options{Dir: settings.Dir, Home: settings.Home, ConfigDir: settings.ConfigDir, Hidden: a.Guard.Hidden})
	if err := a.equip(slices.Concat(settings.Servers, request.Servers)); err != nil {
		a.release()
		return nil, usage(err)
	}

	a.session = agent.New(a.Parts)
	warnings := slices.Concat(settings.Warnings, a.Library.Warnings)
	if settings.Untrusted != nil {
		warnings = append(warnings, "This project's own settings are not trusted, so they are off. --trust turns them on for one run:\n  "+
			strings.Join(settings.Untrusted.Lines, "\n  "))
	}
	for _, warning := range warnings {
		log.Append(event.Event{Type: event.Notice, Status: event.Error, Text: warning})
	}
	if !request.Unattended && !settings.NoSandbox {
		proveOnce.Do(func() { go confined() })
	}
	sweepOnce.Do(func() { go checkpoint.Sweep(settings.StateDir, "projects/*/checkpoints") })
	return a.session, nil
}

// confine makes the policy and the sandbox, each of which consults the other.
// It returns the function that waits for the sandbox's proof.
func (a *assembly) confine() (confined func() bool) {
	s := a.settings
	private := []string{s.StateDir, s.ConfigDir}
	confined = sync.OnceValue(func() bool {
		if s.NoSandbox {
			return false
		}
		problem := a.box.Confined()
		a.session.SetSandboxed(problem)
		return problem == nil
	})
	a.Guard = agent.NewGuard(policy.New(s.Mode, s.Rules, policy.Facts{
		Dir: s.Dir, Home: s.Home, Private: private, Waived: s.NoSandbox, Sandboxed: confined,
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
	return confined
}

func (a *assembly) release() {
	for _, closer := range slices.Backward(a.closers) {
		closer()
	}
}

// endpointOf is the server and model that the settings and the environment name.
func endpointOf(s config.Settings) model.Endpoint {
	prices := make(map[string]model.Price, len(s.Prices))
	for name, price := range s.Prices {
		prices[name] = model.Price(price)
	}
	return model.FromEnvironment(model.Endpoint{
		BaseURL: s.BaseURL, Key: s.APIKey, Model: s.Model, Effort: s.Effort, Wire: s.Wire,
		Temperature: s.Temperature, Prices: prices, StateDir: s.StateDir,
	}, os.Getenv)
}

func connector(s config.Settings) func(name, effort string) *model.Client {
	return func(name, effort string) *model.Client {
		endpoint := endpointOf(s)
		endpoint.Model, endpoint.Effort = name, effort
		return model.New(endpoint)
	}
}

// past is what the recall tool can look back on.
type past struct {
	*session.Log
	store session.Store
}

// Sessions yields the project's sessions, newest first, but for unreadable ones.
func (p past) Sessions(ctx context.Context) iter.Seq2[event.Summary, []event.Event] {
	return func(yield func(event.Summary, []event.Event) bool) {
		list, _ := p.store.List(p.Info().Dir)
		for _, summary := range list {
			if summary.ID == p.Info().ID {
				continue
			}
			log, err := p.store.Read(summary.ID)
			if ctx.Err() != nil || err == nil && !yield(summary, log.Events()) {
				return
			}
		}
	}
}
