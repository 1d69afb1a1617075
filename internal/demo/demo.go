// Package demo is a throw-away project and a scripted model that mends it.
package demo

import (
	"embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"pincer/agent/event"
	"pincer/internal/config"
	"pincer/internal/scripted"
)

// What the demo shows before anything has happened.
const (
	Banner = "Demo: the model is scripted. The tools, approvals and undo are real, on a throw-away project. Press Enter to start."
	Prompt = "Titles with punctuation give bad slugs. Fix that and run the tests."
)

const typingPace = 25 * time.Millisecond

//go:embed project
var project embed.FS

// Stage is a running demo.
type Stage struct {
	Settings config.Settings
	root     string
	server   *scripted.Server
}

// Start lays out the project in a temporary folder and starts the model.
func Start() (*Stage, error) {
	root, err := os.MkdirTemp("", "pincer-demo-")
	if err != nil {
		return nil, err
	}
	stage := &Stage{root: root}
	if err := stage.lay(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(root))
	}
	return stage, nil
}

func (s *Stage) lay() error {
	root, err := filepath.EvalSymlinks(s.root)
	if err != nil {
		return err
	}
	files, err := fs.Sub(project, "project")
	if err != nil {
		return err
	}
	home, dir := filepath.Join(root, "home"), filepath.Join(root, "slug")
	if err = errors.Join(os.CopyFS(dir, files), os.Mkdir(home, 0o700)); err != nil {
		return err
	}
	if s.server, err = scripted.Start(reply); err != nil {
		return err
	}
	s.Settings = config.Settings{
		Dir: dir, Home: home, ConfigDir: filepath.Join(home, "config"), StateDir: filepath.Join(home, "state"),
		BaseURL: s.server.URL, Model: scripted.Model, Mode: event.Ask, MaxSteps: 20, ContextWindow: 32_000,
	}
	return nil
}

// Close stops the model and removes the project.
func (s *Stage) Close() error { return errors.Join(s.server.Close(), os.RemoveAll(s.root)) }

// reply follows what has really happened, so it never claims a fix that was refused.
func reply(request scripted.Request) scripted.Reply {
	results := request.Results()
	answered := request.Messages[len(request.Messages)-1].Role == "tool"
	var next scripted.Reply
	switch {
	case len(results) == 0:
		next = scripted.Reply{Text: "I'll find where slugs are made, and what the tests expect.", Calls: []scripted.ToolCall{
			{Name: "search", Args: scripted.Args{"pattern": "slugify"}},
			{Name: "read_file", Args: scripted.Args{"path": "slug.sh"}},
			{Name: "read_file", Args: scripted.Args{"path": "test.sh"}},
		}}
	case !answered:
		next.Text = "This model is only a script, and it has run out. Try `/diff`, `/undo`, or **Tab** to inspect a step. " +
			"For a real model, quit and run `pincer` in your own project."
	case strings.HasPrefix(results[len(results)-1], "The user said no"):
		next.Text = "Understood: that step did not run. A real model would now try what you asked for; this script ends here."
	case len(results) == 3:
		next = scripted.Call("edit_file", scripted.Args{
			"path": "slug.sh", "old_text": "    tr ' ' '-'\n", "new_text": "    tr -cs 'a-z0-9\\n' '-' |\n    sed 's/^-//; s/-$//'\n",
		})
		next.Text = "`slugify` replaces **only spaces**, so two things go wrong:\n\n" +
			"- punctuation stays, as in `fish-&-chips!`\n- each extra space becomes another dash\n\n" +
			"I'll turn every run of other characters into one dash, and trim the ends."
	case len(results) == 4:
		next = scripted.Call("shell", scripted.Args{"command": "sh test.sh"})
		next.Text = "Now the tests."
	case strings.Count(results[len(results)-1], "ok    ") == 3:
		next.Text = "All three tests pass: `Fish & Chips!` now gives `fish-chips`.\n\n" +
			"Press **Tab** to inspect any step, `/diff` to see the change, or `/undo` to take it back."
	default:
		next.Text = "The tests do not pass. Press **Tab** and open the last command to see why."
	}
	next.Pace = typingPace
	return next
}
