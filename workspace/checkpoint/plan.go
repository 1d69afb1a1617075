package checkpoint

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"pincer/agent/event"
)

// Plan says what taking steps back would restore and skip. What they did not
// cover is in their checkpoints.
type Plan struct {
	Blocks  []event.Block
	Summary string
	// Idle says that no file would change.
	Idle bool
}

// Plan changes nothing. The ids go oldest first.
func (s *Store) Plan(ids []string) (Plan, error) {
	p, err := s.plan(context.Background(), ids)
	if err != nil {
		return Plan{}, err
	}
	defer p.close()
	blocks := show(p.ordered())
	for _, m := range p.skipped[:min(len(p.skipped), maxBlocks)] {
		blocks = append(blocks, event.Block{Kind: event.DiffBlock, Title: m.path, Text: "skipped: " + m.why})
	}
	return Plan{Blocks: blocks, Summary: p.summary("Will restore", "Will remove", "Will skip", "Nothing to restore."), Idle: len(p.moves) == 0}, nil
}

// plan is the moves that take a history back, from what the disk holds now.
type plan struct {
	*history
	disk    *disk
	moves   map[string]change
	skipped []miss
	// partial are paths that go back only as far as someone else's change.
	partial map[string]bool
	// floors hold the step before which someone else left a path as no folder,
	// so that nothing below it can go back further.
	floors map[string]int
}

func (s *Store) plan(ctx context.Context, ids []string) (*plan, error) {
	d, err := s.openDisk()
	if err != nil {
		return nil, err
	}
	p := &plan{history: s.newHistory(), disk: d, moves: map[string]change{}, partial: map[string]bool{}, floors: map[string]int{}}
	if err := p.build(ctx, ids); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (p *plan) close() { p.disk.close() }

func (p *plan) build(ctx context.Context, ids []string) error {
	for _, id := range ids {
		if err := p.add(id); err != nil {
			return err
		}
	}
	paths := sortedKeys(p.changes)
	spellings := map[string]int{}
	for _, name := range paths {
		spellings[strings.ToLower(name)]++
	}
	for _, name := range paths {
		p.consider(name, spellings[strings.ToLower(name)] > 1)
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	p.fitFolders(paths)
	return p.proveBackups(ctx)
}

// fitFolders settles the moves that depend on what is above or below them.
func (p *plan) fitFolders(paths []string) {
	for _, name := range slices.Backward(paths) {
		if p.moves[name].After.Kind != absent && !p.endsAsFolder(path.Dir(name)) {
			p.keepFolder(path.Dir(name))
		}
	}
	for _, name := range slices.Backward(paths) {
		if move := p.moves[name]; move.Before.Kind == folder && move.After.Kind != folder && !p.emptied(name) {
			p.skip(name, "holds files that stay")
		}
	}
	for _, name := range paths {
		if p.moves[name].After.Kind != absent && !p.endsAsFolder(path.Dir(name)) {
			p.skip(name, "its folder is gone")
		}
	}
}

func (p *plan) consider(name string, respelled bool) {
	floor := p.floor(name)
	all := runs(p.changes[name])
	recent := runs(slices.DeleteFunc(slices.Clone(p.changes[name]), func(c change) bool { return c.step < floor }))
	if len(recent) == 0 {
		if !all[0].Before.equal(all[len(all)-1].After) {
			p.skip(name, "its folder is gone")
		}
		return
	}
	last := recent[len(recent)-1]
	if len(recent) > 1 && last.Before.Kind != folder {
		p.floors[name] = last.step
	}
	now, err := p.disk.look(name)
	if respelled && !p.spelledAs(name) {
		now = state{}
	}
	switch {
	case err != nil:
		p.skip(name, err.Error())
		return
	case now.equal(last.Before) && (now.sameOwner(last.Before) || !now.sameOwner(last.After)):
	case !now.equal(last.After):
		if len(all) > 1 || !last.Before.equal(last.After) {
			p.skip(name, "changed since")
		}
		return
	case now.Kind == file && now.Hash == "" && !now.sameContent(last.Before):
		p.skip(name, "too large or unreadable, so it cannot be kept")
		return
	default:
		p.moves[name] = change{Path: last.Path, Before: now, After: last.Before}
	}
	if !last.Before.equal(all[0].Before) {
		p.partial[name] = true
	}
}

// floor is the earliest step that may be taken back at a path.
func (p *plan) floor(name string) (step int) {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		step = max(step, p.floors[dir])
	}
	return step
}

// keepFolder takes a folder that the steps made back only to when it still
// stood, because someone else put a file in it that is to be restored.
func (p *plan) keepFolder(dir string) {
	if p.moves[dir].Before.Kind == folder {
		p.skip(dir, "holds files that stay")
		return
	}
	now, err := p.disk.look(dir)
	at := now
	for _, c := range slices.Backward(p.changes[dir]) {
		if err != nil || !c.After.equal(at) {
			return
		}
		if at = c.Before; at.Kind == folder {
			p.moves[dir] = change{Path: c.Path, Before: now, After: at}
			p.partial[dir] = true
			return
		}
	}
}

// spelledAs tells "a" from "A" on a file system that finds either by both names.
func (p *plan) spelledAs(name string) bool {
	if name == "." {
		return true
	}
	names, _ := p.disk.list(path.Dir(name))
	_, found := slices.BinarySearch(names, path.Base(name))
	return found && p.spelledAs(path.Dir(name))
}

func (p *plan) skip(name, why string) {
	delete(p.moves, name)
	delete(p.partial, name)
	p.skipped = append(p.skipped, miss{name, why})
}

// emptied reports whether the moves remove everything in a folder.
func (p *plan) emptied(dir string) bool {
	names, err := p.disk.list(dir)
	return err == nil && !slices.ContainsFunc(names, func(name string) bool {
		move, ok := p.moves[join(dir, name)]
		return !ok || move.After.Kind != absent
	})
}

func (p *plan) endsAsFolder(dir string) bool {
	if move, ok := p.moves[dir]; ok {
		return move.After.Kind == folder
	}
	return p.disk.isFolder(dir)
}

// proveBackups fails before anything is touched if any content is missing.
func (p *plan) proveBackups(ctx context.Context) error {
	for _, move := range p.ordered() {
		if move.After.Kind != file || move.After.sameContent(move.Before) {
			continue
		}
		if _, err := move.After.content(); err != nil {
			return fmt.Errorf("the backup of %s is missing or damaged, so nothing was changed: %w", move.Path, err)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// ordered lists the moves with each folder before what is in it.
func (p *plan) ordered() []change {
	moves := make([]change, 0, len(p.moves))
	for _, name := range sortedKeys(p.moves) {
		moves = append(moves, p.moves[name])
	}
	return moves
}
