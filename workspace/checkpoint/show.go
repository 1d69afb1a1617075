package checkpoint

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"pincer/agent/event"
	"pincer/workspace"
)

// One report shows at most this many files, and the lines of this many bytes.
const (
	maxBlocks     = 200
	maxBlockBytes = 1 << 20
)

// Diff shows the net change of the steps, given oldest first. What someone
// else changed between them is left out.
func (s *Store) Diff(ids []string) ([]event.Block, error) {
	h := s.newHistory()
	var gone int
	for _, id := range ids {
		if err := h.add(id); errors.Is(err, errGone) {
			gone++
		} else if err != nil {
			return nil, err
		}
	}
	var changes []change
	for _, name := range sortedKeys(h.changes) {
		changes = append(changes, runs(h.changes[name])...)
	}
	blocks := show(slices.DeleteFunc(changes, change.idle))
	if gone > 0 {
		blocks = append(blocks, note("Steps whose backups are gone, and so are not shown: %d.", gone))
	}
	if len(h.uncovered) > 0 {
		blocks = append(blocks, note("Changed but not shown: %s.", strings.Join(clip(h.uncovered), ", ")))
	}
	return blocks, nil
}

func note(format string, args ...any) event.Block {
	return event.Block{Kind: event.TextBlock, Text: fmt.Sprintf(format, args...)}
}

func show(changes []change) (blocks []event.Block) {
	changes = withoutImplied(changes)
	room := maxBlockBytes
	for _, c := range changes[:min(len(changes), maxBlocks)] {
		block := showChange(c, room > 0)
		for _, hunk := range block.Hunks {
			for _, line := range hunk.Lines {
				room -= len(line)
			}
		}
		blocks = append(blocks, block)
	}
	if more := len(changes) - maxBlocks; more > 0 {
		blocks = append(blocks, note("And %d more.", more))
	}
	return blocks
}

func showChange(c change, withLines bool) event.Block {
	block := event.Block{Kind: event.DiffBlock, Title: c.path()}
	if !c.Before.sameContent(c.After) {
		block.Text = c.Before.String() + " → " + c.After.String()
		if before, after, ok := sides(c, withLines); ok {
			lines := workspace.Diff(c.path(), before, after)
			if block.Hunks = lines.Hunks; c.Before.plain() && c.After.plain() {
				block = lines
			}
		}
	}
	if c.Before.Kind == c.After.Kind && c.Before.Mode != c.After.Mode {
		block.Text = strings.TrimPrefix(fmt.Sprintf("%s, mode %o → %o", block.Text, c.Before.Mode, c.After.Mode), ", ")
	}
	if c.Before.Kind == c.After.Kind && !c.Before.sameOwner(c.After) {
		block.Text = strings.TrimPrefix(fmt.Sprintf("%s, owner %d:%d → %d:%d", block.Text, c.Before.UID, c.Before.GID, c.After.UID, c.After.GID), ", ")
	}
	return block
}

// sides returns a change's contents, nil where it is no file, if they can be shown.
func sides(c change, wanted bool) (before, after []byte, ok bool) {
	if !wanted || max(c.Before.Size, c.After.Size) > maxShown || c.Before.Kind != file && c.After.Kind != file {
		return nil, nil, false
	}
	var beforeErr, afterErr error
	if c.Before.Kind == file {
		before, beforeErr = c.Before.content()
	}
	if c.After.Kind == file {
		after, afterErr = c.After.content()
	}
	return before, after, beforeErr == nil && afterErr == nil
}

func (s state) plain() bool { return s.Kind == file || s.Kind == absent }

func (s state) String() string {
	switch s.Kind {
	case file:
		return "file of " + humanize.IBytes(uint64(s.Size))
	case link:
		return "link to " + string(s.Target)
	}
	return cmp.Or(string(s.Kind), "nothing")
}

func (p *plan) summary(restore, remove, skip, nothing string) string {
	var restored, removed []string
	for _, move := range withoutImplied(p.ordered()) {
		if move.After.Kind == absent {
			removed = append(removed, move.path())
		} else {
			restored = append(restored, move.path())
		}
	}
	var lines []string
	if len(p.moves) == 0 {
		lines = append(lines, nothing)
	}
	add := func(label string, items []string) {
		if len(items) > 0 {
			lines = append(lines, label+": "+strings.Join(clip(items), ", "))
		}
	}
	add(restore, restored)
	add(remove, removed)
	add("Back only as far as a change that someone else made between steps", sortedKeys(p.partial))
	add(skip, describe(p.skipped))
	add("Big ignored folders, where changes are not tracked", p.unwatched)
	return strings.Join(lines, "\n")
}

// withoutImplied drops the folders that come or go with something in them.
func withoutImplied(changes []change) []change {
	parents := map[string]bool{}
	for _, c := range changes {
		parents[path.Dir(c.path())] = true
	}
	return slices.DeleteFunc(slices.Clone(changes), func(c change) bool {
		return parents[c.path()] && (c.Before.Kind == absent || c.After.Kind == absent)
	})
}

// principals names the changed paths that are worth telling people about.
func principals(changes []change) (paths []string) {
	for _, c := range withoutImplied(changes) {
		paths = append(paths, c.path())
	}
	return paths
}

func describe(misses []miss) (lines []string) {
	for _, m := range misses {
		lines = append(lines, m.String())
	}
	return lines
}

func clip(items []string) []string {
	if len(items) <= maxNamed+1 {
		return items
	}
	return append(items[:maxNamed:maxNamed], fmt.Sprintf("and %d more", len(items)-maxNamed))
}

// sortedKeys puts every folder before the paths in it.
func sortedKeys[V any](byPath map[string]V) []string {
	keys := slices.Sorted(maps.Keys(byPath))
	if at := slices.Index(keys, "."); at > 0 {
		keys = slices.Insert(slices.Delete(keys, at, at+1), 0, ".")
	}
	return keys
}
