package checkpoint

import (
	"context"
	"fmt"
	"path"
	"time"

	"github.com/dustin/go-humanize"

	"pincer/agent/event"
)

// maxNamed is how many paths a checkpoint or a summary names in one list.
const maxNamed = 20

// Step is the workspace as it was before a change. It holds no lock, and ends
// with End or Drop.
type Step struct {
	store *Store
	// A command has the whole tree, and a file tool the paths it named.
	before snapshot
	paths  map[string]state
	// outside names the paths that are not in the workspace.
	outside []string
	misses  []miss
	journal *journal
	// began and died are set for a step that was killed.
	began time.Time
	died  death
}

// Begin notes what the absolute paths hold, or the whole workspace if paths is
// nil. The name, which no other step has, is for Recover. An error means that
// the step could not be taken back.
func (s *Store) Begin(ctx context.Context, name string, paths []string) (*Step, error) {
	step, err := &Step{store: s}, s.makeDirs()
	if err == nil && paths == nil {
		step.before, err = s.snapshot(ctx, s.limits.tree.bytes)
	} else if err == nil {
		err = step.watchAll(paths)
	}
	if err == nil {
		err = step.keepJournal(name)
	}
	if err != nil {
		return nil, err
	}
	return step, nil
}

func (step *Step) watchAll(paths []string) error {
	d, err := step.store.openDisk()
	if err != nil {
		return err
	}
	defer d.close()
	step.paths = map[string]state{}
	for _, name := range paths {
		if err := step.watch(d, name); err != nil {
			return err
		}
	}
	return nil
}

// watch notes one file, and the folders that writing it would create.
func (step *Step) watch(d *disk, name string) error {
	rel, inside, err := step.store.relative(name)
	switch {
	case err != nil:
		return err
	case !inside:
		step.outside = append(step.outside, miss{name, "outside the workspace"}.String())
		return nil
	case underGit(rel):
		return fmt.Errorf("undo never touches .git, where %s is", rel)
	}
	before, err := d.look(rel)
	if err != nil {
		return err
	}
	if before.Kind == file {
		if before.Size > d.maxFile {
			return fmt.Errorf("%s is over %s, too large for a checkpoint", rel, humanize.IBytes(uint64(d.maxFile)))
		}
		data, err := before.content()
		if err != nil {
			return fmt.Errorf("cannot read %s for a checkpoint: %w", rel, err)
		}
		before.read = func() ([]byte, error) { return data, nil }
	}
	step.paths[rel] = before
	for dir := path.Dir(rel); !d.isFolder(dir); dir = path.Dir(dir) {
		if _, err := d.root.Lstat(dir); err != nil {
			step.paths[dir] = state{}
		}
	}
	return nil
}

// Drop gives up a step that did not run.
func (step *Step) Drop() { step.store.adopt(nil) }

// End stores what has changed since Begin, and also returns every changed
// path, covered or not. It finishes even if ctx is cancelled: an interrupted
// command is the one most likely to be undone.
func (step *Step) End(ctx context.Context) (event.Checkpoint, []string, error) {
	step.journal.stop()
	ctx = context.WithoutCancel(ctx)
	rec, misses, err := step.finish(ctx)
	if err != nil {
		return event.Checkpoint{}, nil, err
	}
	changed := principals(rec.Changes)
	for _, m := range misses {
		changed = append(changed, m.path)
	}
	rec.Uncovered = clip(append(step.outside, describe(append(step.misses, misses...))...))
	id, lost, err := step.store.save(rec, false)
	if len(lost) > 0 {
		step.store.distrust(ctx)
	}
	if err != nil {
		return event.Checkpoint{}, changed, err
	}
	step.store.keepToQuota(id)
	return rec.checkpoint(id), changed, nil
}

func (step *Step) finish(ctx context.Context) (*record, []miss, error) {
	if step.paths != nil {
		changes, err := step.changedPaths()
		return &record{Changes: changes}, nil, err
	}
	after, partial, err := step.store.snapshotAfter(ctx, step.before)
	if err != nil {
		return nil, nil, err
	}
	if partial {
		step.misses = append(step.misses, miss{"new files", "more than a checkpoint can hold"})
	}
	changes, misses := compare(step.before, after, step.died)
	rec := &record{Changes: changes}
	if len(changes) > 0 {
		step.before.tree.each(".", func(dir string, n *node) {
			if n.gap == bigIgnoredFolder && len(rec.Unwatched) < maxNamed {
				rec.Unwatched = append(rec.Unwatched, join(dir, n.name))
			}
		})
	}
	return rec, misses, nil
}

func (step *Step) changedPaths() (changes []change, err error) {
	d, err := step.store.openDisk()
	if err != nil {
		return nil, err
	}
	defer d.close()
	for _, name := range sortedKeys(step.paths) {
		after, err := d.look(name)
		if err != nil {
			return nil, err
		}
		if after.Size <= maxShown {
			data, err := after.content()
			after.read = func() ([]byte, error) { return data, err }
		}
		switch before := step.paths[name]; {
		case before.equal(after):
		case after.Kind != folder && step.foreign(d.stamp(name)):
			step.misses = append(step.misses, miss{name, afterKill})
		default:
			changes = append(changes, change{Path: rawText(name), Before: before, After: after})
		}
	}
	return changes, nil
}
