package session

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pincer/agent/event"
)

// outputDir holds the results that are too long for the transcript.
func (l *Log) outputDir() string { return strings.TrimSuffix(l.path, extension) + ".out" }

func (l *Log) outputPath(call string) string {
	return filepath.Join(l.outputDir(), url.PathEscape(call)+".txt")
}

// SaveOutput keeps a call's whole result beside the transcript.
func (l *Log) SaveOutput(call, text string) error {
	if err := os.MkdirAll(l.outputDir(), 0o700); err != nil {
		return err
	}
	// A fork shares its parent's files, and may use a call's id again.
	if err := os.Remove(l.outputPath(call)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.WriteFile(l.outputPath(call), []byte(text), 0o600)
}

// Output returns a call's whole result.
func (l *Log) Output(call string) (string, error) {
	for _, e := range slices.Backward(l.Events()) {
		if e.Type != event.ToolFinished || e.Call != call {
			continue
		}
		if !e.Clipped {
			return e.Text, nil
		}
		text, err := os.ReadFile(l.outputPath(call))
		return string(text), err
	}
	return "", fmt.Errorf("this session has no result %q", call)
}

func (l *Log) linkOutputs(from *Log) error {
	for _, e := range l.events {
		if !e.Clipped {
			continue
		}
		if err := os.MkdirAll(l.outputDir(), 0o700); err != nil {
			return err
		}
		if err := os.Link(from.outputPath(e.Call), l.outputPath(e.Call)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
