package skills

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"pincer/agent/event"
	"pincer/workspace"
	"pincer/workspace/clip"
)

// maxInstructions is how many bytes of one file reach the model.
const maxInstructions = 20_000

// Instructions gives the user's instructions, then the project's from the
// repository's root down to the workspace.
func (l *Library) Instructions() []event.Attachment { return l.instructions }

// Nested gives the instructions below the workspace that govern a file or
// folder, outermost first.
func (l *Library) Nested(abs string) (found []event.Attachment) {
	if abs = filepath.Clean(abs); l.files == nil || !workspace.Within(abs, l.files.ws.Dir()) {
		return nil
	}
	dir := l.files.ws.Dir()
	for name := range strings.SplitSeq(abs[len(dir):], "/") {
		if name == "node_modules" || name == ".git" {
			break
		}
		if dir = filepath.Join(dir, name); name == "" {
			continue
		}
		if given, resolved, _ := l.files.instructions(dir, project); given.Text != "" && !l.given[resolved] {
			found = append(found, given)
		}
	}
	return found
}

func (l *Library) loadInstructions() {
	add := func(dir string, owner owner) {
		given, resolved, warnings := l.files.instructions(dir, owner)
		l.Warnings = append(l.Warnings, warnings...)
		if given.Text != "" && !l.given[resolved] {
			l.instructions, l.given[resolved] = append(l.instructions, given), true
		}
	}
	if l.files.config != "" {
		add(l.files.config, user)
	}
	for _, dir := range l.files.levels {
		add(dir, project)
	}
}

// instructions reads a folder's AGENTS.md, or failing that its CLAUDE.md.
func (r *reader) instructions(dir string, owner owner) (given event.Attachment, resolved string, warnings []string) {
	for _, name := range []string{"AGENTS.md", "CLAUDE.md"} {
		path := filepath.Join(dir, name)
		if _, err := os.Lstat(path); err != nil {
			continue
		}
		text, p, _, err := r.head(path, owner)
		if err != nil {
			warnings = append(warnings, fmt.Sprintf("skipped %s: %v", path, err))
		}
		if text = strings.TrimSpace(text); err != nil || text == "" {
			continue
		}
		if len(text) > maxInstructions {
			text = clip.Head(text, maxInstructions-len("…"))
			text += fmt.Sprintf("\n[Cut at line %d. Read the file for the rest.]", strings.Count(text, "\n")+1)
			warnings = append(warnings, fmt.Sprintf("only the first %d bytes of %s are given to the model", maxInstructions, path))
		}
		return event.Attachment{Name: r.ws.At(path).Shown, Text: text}, p.Abs, warnings
	}
	return event.Attachment{}, "", warnings
}
