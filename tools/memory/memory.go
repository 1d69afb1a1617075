// Package memory keeps facts about a project from one session to the next, in
// a Markdown file that its user can edit, and finds things said in the past.
package memory

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"pincer/agent/event"
	"pincer/tools"
	"pincer/workspace"
	"pincer/workspace/clip"
	"pincer/workspace/text"
)

const (
	maxFact   = 2000
	maxPrompt = 6000
	maxFile   = 16 << 20
)

// Memory is one project's memory file.
type Memory struct{ path string }

// New returns the memory kept at path, which need not exist yet.
func New(path string) *Memory { return &Memory{path: path} }

// Text returns the memory for the prompt: its newest part, if it is long.
func (m *Memory) Text() (string, error) {
	data, err := m.read()
	notes := strings.TrimSpace(workspace.DecodeText(data))
	if len(notes) <= maxPrompt {
		return notes, err
	}
	newest := notes[clip.RuneStart(notes, len(notes)-maxPrompt):]
	if _, whole, ok := strings.Cut(newest, "\n"); ok {
		newest = whole
	}
	return "[Older notes are left out; recall searches them.]\n" + newest, nil
}

func (m *Memory) read() ([]byte, error) {
	info, err := os.Stat(m.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular() || info.Size() > maxFile:
		return nil, fmt.Errorf("the memory %s must be a regular file of at most %d MiB", m.path, maxFile>>20)
	}
	return os.ReadFile(m.path)
}

type rememberArgs struct {
	Text string `json:"text" jsonschema:"one fact that stands alone"`
}

// Remember returns the tool that adds a fact.
func (m *Memory) Remember() tools.Tool {
	const description = "Save a lasting fact for later sessions here. " +
		"Use it for a preference, decision or trap that the files do not show. Not for secrets or the progress of a task."
	return tools.New("remember", description, func(_ context.Context, a rememberArgs) (tools.Call, error) {
		fact := strings.TrimPrefix(strings.Join(strings.Fields(a.Text), " "), "- ")
		if fact == "" || len(fact) > maxFact {
			return tools.Call{}, fmt.Errorf("text has %d bytes; give one fact of 1 to %d", len(fact), maxFact)
		}
		shown := []event.Block{{Kind: event.TextBlock, Title: "Memory", Text: fact}}
		return tools.Call{
			Target:  fact,
			Effects: []event.Effect{{Kind: event.Opaque, Mutates: true}},
			Preview: shown,
			Run: func(ctx context.Context, _ tools.Grant) (tools.Result, error) {
				if err := m.add(ctx, "- "+fact); err != nil {
					return tools.Result{}, fmt.Errorf("nothing was remembered: %w", err)
				}
				return tools.Result{Text: "Remembered.", Blocks: shown}, nil
			},
		}, nil
	})
}

// add puts a line at the end, unless it is there already. The lock is on a
// file of its own because the memory is replaced, not written in place.
func (m *Memory) add(ctx context.Context, line string) error {
	if err := os.MkdirAll(filepath.Dir(m.path), 0o700); err != nil {
		return err
	}
	lock := flock.New(m.path + ".lock")
	if _, err := lock.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	data, err := m.read()
	if err != nil || slices.Contains(strings.Split(workspace.DecodeText(data), "\n"), line) {
		return err
	}
	body, encoding := text.Decode(data)
	end := text.LineEnd(body)
	if len(body) > 0 && body[len(body)-1] != '\n' {
		line = end + line
	}
	return workspace.WriteAtomic(m.path, encoding.Encode(append(body, line+end...)), 0o600)
}
