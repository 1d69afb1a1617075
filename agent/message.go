package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"pincer/agent/event"
	"pincer/agent/hooks"
	"pincer/tools"
	"pincer/workspace"
)

const maxMentions = 32

// converse is an ordinary turn: the user's message, then the loop.
func (r *runner) converse(ctx context.Context, c event.Command) error {
	if err := r.hear(ctx, c, ""); err != nil {
		return err
	}
	r.changes.takeUnchecked() // only this turn's changes call for the check
	return r.loop(ctx)
}

// resume is a turn with no new message.
func (r *runner) resume(ctx context.Context) error {
	recent := r.history().Recent()
	if r.history().Live() == 0 {
		return errors.New("there is nothing to go on with yet")
	}
	if len(recent) > 0 && recent[len(recent)-1].Reply != nil && len(recent[len(recent)-1].Results) == 0 {
		r.tell("Go on.") // servers refuse a history that ends with the model's own words
	}
	return r.loop(ctx)
}

// steer passes on what the user has typed during the turn, and reports whether there was any.
func (r *runner) steer(ctx context.Context) (steered bool, err error) {
	for r.parent == "" && ctx.Err() == nil {
		c, found := r.turns.steering()
		if !found {
			break
		}
		if err := r.hear(ctx, c, event.Steering); err != nil {
			r.warn(err.Error())
			continue
		}
		steered = true
	}
	return steered, ctx.Err()
}

// hear records a user's message with all that it brings along.
func (r *runner) hear(ctx context.Context, c event.Command, origin event.Origin) error {
	hook := r.runHooks(ctx, hooks.Input{Event: hooks.UserPromptSubmit, Prompt: c.Text})
	if hook.Blocked || hook.Halt {
		return fmt.Errorf("a hook refused the prompt %.200q: %s", c.Text, hook.Reason)
	}
	attachments := slices.Clone(c.Attachments)
	command, err := r.slashCommand(ctx, c.Text)
	if err != nil {
		return err
	}
	attachments = append(attachments, command...)
	paths := r.mentions(c.Text)
	for _, path := range paths {
		attachments = append(attachments, r.attach(ctx, path, r.resultLimit(len(paths))))
	}
	if hook.Context != "" {
		attachments = append(attachments, event.Attachment{Name: "hook", Text: hook.Context})
	}
	r.emit(event.Event{Type: event.UserMessage, Origin: origin, Text: c.Text, Attachments: attachments})
	return nil
}

// slashCommand returns what a leading "/name" stands for. Text that merely
// starts with a path is left alone.
func (r *runner) slashCommand(ctx context.Context, text string) ([]event.Attachment, error) {
	line, found := strings.CutPrefix(strings.TrimSpace(text), "/")
	if !found {
		return nil, nil
	}
	name, args := line, ""
	if at := strings.IndexFunc(line, unicode.IsSpace); at >= 0 {
		name, args = line[:at], strings.TrimSpace(line[at:])
	}
	body, found := r.Library.Expand(name, args)
	if !found {
		var err error
		if body, found, err = r.Servers.Prompt(ctx, name, args); err != nil {
			return nil, err
		}
	}
	if found {
		return []event.Attachment{{Name: "/" + name, Text: body}}, nil
	}
	if _, err := os.Lstat("/" + name); err != nil && args == "" && !strings.Contains(name, "/") {
		return nil, fmt.Errorf("there is no command /%s", name)
	}
	return nil, nil
}

// mentions returns the existing paths that text names as @path or @"a path".
func (r *runner) mentions(text string) []workspace.Path {
	var paths []workspace.Path
	for tried := 0; tried < 10*maxMentions && len(paths) < maxMentions; tried++ {
		before, rest, found := strings.Cut(text, "@")
		if !found {
			break
		}
		text = rest
		if before != "" && !strings.ContainsRune(" \t\r\n([", rune(before[len(before)-1])) {
			continue
		}
		name := rest
		if quoted, isQuoted := strings.CutPrefix(rest, `"`); isQuoted {
			name, _, _ = strings.Cut(quoted, `"`)
		} else if end := strings.IndexFunc(rest, unicode.IsSpace); end >= 0 {
			name = rest[:end]
		}
		if path, exists := r.existing(name); exists && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// existing resolves a name with or without the punctuation that follows it.
func (r *runner) existing(name string) (workspace.Path, bool) {
	for _, name := range []string{name, strings.TrimRight(name, `.,;:!?)]'"。，`)} {
		if path, err := r.Workspace.Resolve(name); name != "" && err == nil {
			if _, err := os.Stat(path.Abs); err == nil {
				return path, true
			}
		}
	}
	return workspace.Path{}, false
}

// attach reads a mentioned path by way of a call, so that policy judges it.
func (r *runner) attach(ctx context.Context, path workspace.Path, limit int) event.Attachment {
	var attachment event.Attachment
	type args struct {
		Path string `json:"path"`
	}
	tool := tools.New("read_file", "", func(context.Context, args) (tools.Call, error) {
		run := func(ctx context.Context, _ tools.Grant) (_ tools.Result, err error) {
			attachment, err = r.Files.Attach(ctx, path, limit)
			return tools.Result{Text: attachment.Text}, err
		}
		return tools.Call{Target: path.Shown, Effects: []event.Effect{path.Effect(event.Read)}, Run: run}, nil
	})
	if o := r.callOwn(ctx, tool, map[string]any{"path": path.Shown}, false); o.status != event.OK {
		return event.Attachment{Name: path.Shown, Text: "Not attached. " + o.Text, Mentioned: true}
	}
	return attachment
}

// userCommand runs a command that the user typed, and lets the model know.
func (r *runner) userCommand(ctx context.Context, command string) error {
	o := r.callOwn(ctx, r.Shell, map[string]any{"command": command}, true)
	r.tell(fmt.Sprintf("The user ran `%s`:\n%s", command, tools.Clip(o.Text, r.resultLimit(1), "")))
	return o.halt
}
