// Package agent runs a session: it takes commands, drives the model and its
// tool calls, and records all that happens as events.
package agent

import (
	"context"

	"pincer/agent/event"
	"pincer/agent/hooks"
	"pincer/agent/model"
	"pincer/agent/session"
	"pincer/agent/skills"
	"pincer/tools"
	"pincer/workspace"
	"pincer/workspace/checkpoint"
)

// Parts is what a session is made of.
type Parts struct {
	Options

	Log         *session.Log
	Workspace   *workspace.Workspace
	Guard       *Guard
	Checkpoints *checkpoint.Store
	Hooks       *hooks.Runner
	Library     *skills.Library
	Tools       *tools.Registry
	// Shell runs the check and the user's own commands, even if Tools lacks it.
	Shell   tools.Tool
	Files   Files
	Servers Servers
	// Memory returns the facts that the project's sessions start with, kept at MemoryPath.
	Memory     func() (string, error)
	MemoryPath string
	// Connect returns a client for a model on the session's server.
	Connect func(name, effort string) *model.Client
	// Release ends whatever the parts have started.
	Release func()
}

// Options are a session's plain settings.
type Options struct {
	Model, Effort string
	MaxSteps      int
	// MaxCost is in US dollars, and Window in tokens. Zero sets neither.
	MaxCost float64
	Window  int
	Check   string
	// Sandboxed is the expectation, until Session.SetSandboxed has the proof.
	Sandboxed  bool
	Unattended bool
}

// Files is what the agent needs of the file tools.
type Files interface {
	Attach(ctx context.Context, path workspace.Path, limit int) (event.Attachment, error)
	Complete(ctx context.Context, query string) (event.Report, error)
	Glance(ctx context.Context, limit int) string
	Touched(paths []string)
	Stamp(abs string) (event.Stamp, bool)
	Restore(stamps []event.Stamp)
}

// Servers is what the agent needs of MCP servers, beside their tools.
type Servers interface {
	Status() []event.Block
	Prompts() []event.Item
	Prompt(ctx context.Context, name, args string) (text string, found bool, err error)
}
