package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"pincer/agent/event"
)

// terms are what clients have asked of a session beyond its folder's settings.
// They are stored, because the gateway closes and reopens sessions unasked.
type terms struct {
	Unattended bool            `json:"unattended,omitempty"`
	Config     event.Command   `json:"config,omitzero"`
	Rules      []event.Command `json:"rules,omitempty"`
}

// note takes in a command that was accepted, and reports whether it is a term.
func (t *terms) note(c event.Command) bool {
	switch {
	case c.Type == event.Configure:
		t.Config = event.Command{
			Type: c.Type, Mode: cmp.Or(c.Mode, t.Config.Mode), Model: cmp.Or(c.Model, t.Config.Model), Effort: cmp.Or(c.Effort, t.Config.Effort),
		}
	case c.Type == event.AddRule && !c.Save:
		t.Rules = append(t.Rules, c)
	case c.Type == event.RemoveRule:
		t.Rules = slices.DeleteFunc(t.Rules, func(rule event.Command) bool { return rule.List == c.List && strings.TrimSpace(rule.Text) == c.Text })
	default:
		return false
	}
	return true
}

// termsFolder has a file for each session that has any terms.
type termsFolder string

// read returns the terms of the session with this id, or this start of one.
func (f termsFolder) read(id string) (t terms, err error) {
	entries, _ := os.ReadDir(string(f)) // it is made with its first file
	at := slices.IndexFunc(entries, func(e os.DirEntry) bool { return strings.HasPrefix(e.Name(), id) })
	if id == "" || at < 0 {
		return t, nil
	}
	path := filepath.Join(string(f), entries[at].Name())
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &t)
	}
	if err != nil {
		return t, fmt.Errorf("cannot read the session's mode and rules; delete %s to go on without them: %w", path, err)
	}
	return t, nil
}

func (f termsFolder) write(id string, t terms) error {
	data, _ := json.Marshal(t) // only strings and booleans are set
	draft := filepath.Join(string(f), "."+id)
	err := os.MkdirAll(string(f), 0o700)
	if err == nil {
		err = os.WriteFile(draft, data, 0o600)
	}
	if err == nil {
		err = os.Rename(draft, filepath.Join(string(f), id))
	}
	if err != nil {
		return fmt.Errorf("cannot store the session's mode and rules for a restart: %w", err)
	}
	return nil
}

// forget reports whether the session had any terms.
func (f termsFolder) forget(id string) bool {
	return !strings.Contains(id, "/") && syscall.Unlink(filepath.Join(string(f), id)) == nil
}

// bound is a client whose terms are kept up to date.
type bound struct {
	event.Client
	folder termsFolder

	mu    sync.Mutex
	terms terms
}

// open opens a session on the terms that it last had. A fork inherits them.
func (f termsFolder) open(ctx context.Context, host event.Host, request event.Open) (event.Client, error) {
	t, err := f.read(request.ID)
	if err != nil {
		return nil, err
	}
	t.Unattended = t.Unattended || request.Unattended
	request.Unattended, request.Keep = t.Unattended, true
	client, err := host.Open(ctx, request)
	if err != nil {
		return nil, err
	}
	commands := t.Rules
	if t.Config.Type != "" {
		commands = append(slices.Clip(commands), t.Config)
	}
	for _, command := range commands {
		err = cmp.Or(err, client.Send(ctx, command))
	}
	if err == nil && (t.Unattended || len(commands) > 0) {
		err = f.write(client.ID(), t)
	}
	if err != nil {
		_ = client.Close() // the first error is the one that explains
		return nil, err
	}
	return &bound{Client: client, folder: f, terms: t}, nil
}

func (b *bound) Send(ctx context.Context, command event.Command) error {
	// Other commands can be slow, and must not wait for each other.
	if !new(terms).note(command) {
		return b.Client.Send(ctx, command)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.Client.Send(ctx, command); err != nil {
		return err
	}
	b.terms.note(command)
	return b.folder.write(b.ID(), b.terms)
}
