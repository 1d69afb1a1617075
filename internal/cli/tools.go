package cli

import (
	"context"
	"fmt"
	"iter"
	"net"
	"path/filepath"
	"strings"

	"pincer/agent/event"
	"pincer/agent/session"
	"pincer/tools"
	"pincer/tools/browser"
	"pincer/tools/canvas"
	"pincer/tools/clock"
	"pincer/tools/data"
	"pincer/tools/files"
	"pincer/tools/mcp"
	"pincer/tools/memory"
	"pincer/tools/shell"
	"pincer/tools/skill"
	"pincer/tools/task"
	"pincer/tools/todo"
	"pincer/tools/web"
)

// equip gives the session its tools. A new tool is one more line in a list here.
func (a *assembly) equip(configured []event.MCPServer) error {
	s := a.settings
	var loopback func(ctx context.Context, network, address string) (net.Conn, error)
	if !s.NoSandbox {
		loopback = a.box.Dial
	}
	a.MemoryPath = filepath.Join(s.ProjectDir(), "MEMORY.md")
	var (
		disk     = files.New(a.Workspace, a.Guard.Hidden)
		commands = shell.New(a.box, a.Workspace, a.showJobs)
		notes    = memory.New(a.MemoryPath)
		pages    = browser.New(s.Browser, a.env, loopback)
		easel    = canvas.New()
		servers  = mcp.New(configured, s.Dir, a.env)
	)
	a.closers = append(a.closers, commands.Close, pages.Close, easel.Close, servers.Close)
	a.Files, a.Shell, a.Memory, a.Servers = disk, commands.Tool(), notes.Text, servers

	core := []tools.Tool{disk.Read(), disk.Write(), disk.Edit(), disk.List(), disk.Search(), a.Shell}
	onDemand := []tools.Tool{
		clock.New(),
		commands.JobTool(),
		todo.New(),
		skill.New(a.Library.Body),
		notes.Remember(),
		notes.Recall(past{a.Log, storeOf(s), s.Dir}),
		task.New(a.delegate, a.Library.Roles()),
		web.Fetch(),
		pages.Tool(),
		easel.Tool(),
		data.Query(a.Workspace, s.Databases),
		data.Describe(a.Workspace),
	}
	if s.Search.Service != "" {
		search, err := web.Search(s.Search.Service, s.Search.URL, s.Search.Key)
		if err != nil {
			return fmt.Errorf("[search] in the settings: %w", err)
		}
		onDemand = append(onDemand, search)
	}

	a.Tools = tools.NewRegistry(core, onDemand, servers.Sources())
	if err := a.checkNames(); err != nil || s.Tools == nil {
		return err
	}
	a.Tools = a.Tools.Only(s.Tools)
	return nil
}

// checkNames refuses a misspelt tool, since a rule for it would silently do nothing.
func (a *assembly) checkNames() error {
	known := a.Tools.Names()
	for _, name := range a.settings.Tools {
		if !a.Tools.Has(name) {
			return fmt.Errorf("--tools: there is no tool %q; choose from %s", name, strings.Join(known, ", "))
		}
	}
	for _, rule := range a.settings.Rules {
		// A shared file may have a rule for search where no service is set up.
		if rule.Misspelt(append(known, "web_search")) {
			return fmt.Errorf("%s: the %s rule %q names no tool; choose from %s", rule.Source, rule.List, rule.Text, strings.Join(known, ", "))
		}
	}
	return nil
}

func (a *assembly) delegate(ctx context.Context, call, prompt, role string, readOnly bool) (string, error) {
	return a.session.Delegate(ctx, call, prompt, role, readOnly)
}

func (a *assembly) showJobs(blocks []event.Block) {
	a.Log.Append(event.Event{Type: event.PanelChanged, Target: "jobs", Blocks: blocks})
}

// past is what the recall tool can look back on.
type past struct {
	*session.Log
	store session.Store
	dir   string
}

// Sessions yields the project's sessions, newest first, but for unreadable ones.
func (p past) Sessions(ctx context.Context) iter.Seq2[event.Summary, []event.Event] {
	return func(yield func(event.Summary, []event.Event) bool) {
		list, _ := p.store.List(p.dir)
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
