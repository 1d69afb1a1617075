package checkpoint

// miss is a path that undo leaves as it is, and why.
type miss struct {
	path, why string
}

func (m miss) String() string { return m.path + " (" + m.why + ")" }

// comparison finds what differs between two snapshots. Where the first does
// not know what a path held, it records no change, so undo deletes nothing there.
type comparison struct {
	before, after *pack
	died          death
	// lost holds the marks of uncovered files and folders that left their place.
	// One that turns up elsewhere is the only copy, not something new.
	lost map[string]bool

	changes []change
	misses  []miss
}

func compare(before, after snapshot, died death) ([]change, []miss) {
	c := comparison{before: before.pack, after: after.pack, died: died, lost: map[string]bool{}}
	c.visit(".", before.tree, after.tree)
	if len(c.lost) > 0 {
		c.changes, c.misses = nil, nil
		c.visit(".", before.tree, after.tree)
	}
	return c.changes, c.misses
}

func (c *comparison) visit(path string, before, after *node) {
	if before == after || before != nil && after != nil && before.gap >= repository {
		return
	}
	found := change{Path: rawText(path), Before: before.state(c.before), After: after.state(c.after)}
	late := after != nil && c.died.precedes(after.stamp)
	switch {
	case late && after.kind() == folder && before.kind() == folder && before.inode != after.inode,
		late && !found.Before.sameContent(found.After):
		// Below it only deletions count: what is in a moved folder keeps its older time.
		c.misses = append(c.misses, miss{path, afterKill})
		c.visitDeleted(path, before, after)
	case found.Before.sameContent(found.After):
		if !found.idle() && !late {
			c.changes = append(c.changes, found)
		}
		if before.kind() == folder {
			c.visitFolder(path, before, after)
		}
	case before != nil && before.gap != whole:
		c.lose(path, before)
	case after != nil && after.gap != whole && (before == nil || after.kind() != file):
		c.misses = append(c.misses, miss{path, after.gap.String()})
	case after != nil && len(c.lost) > 0 && c.lost[after.mark()]:
		c.misses = append(c.misses, miss{path, "moved from a place that is not covered"})
	default:
		c.changes = append(c.changes, found)
		c.visitChildren(path, before, after)
	}
}

func (c *comparison) lose(path string, n *node) {
	c.lost[n.mark()] = true
	c.misses = append(c.misses, miss{path, n.gap.String()})
}

func (c *comparison) visitFolder(path string, before, after *node) {
	switch {
	case before.listed() && after.listed():
		c.visitChildren(path, before, after)
	case before.listed():
		c.misses = append(c.misses, miss{path, after.gap.String()})
	case before.mark() != after.mark() || before.glance != after.glance:
		c.lose(path, before)
	}
}

// visitDeleted finds what a folder has lost, which can come back without replacing anything.
func (c *comparison) visitDeleted(path string, before, after *node) {
	if before.kind() == folder && after.kind() == folder && before.listed() && after.listed() {
		pairChildren(before, after, func(name string, was, now *node) {
			if now == nil {
				c.visit(join(path, name), was, nil)
			} else {
				c.visitDeleted(join(path, name), was, now)
			}
		})
	}
}

func (c *comparison) visitChildren(path string, before, after *node) {
	pairChildren(before, after, func(name string, was, now *node) { c.visit(join(path, name), was, now) })
}

// pairChildren calls each for the names whose nodes are not the very same.
func pairChildren(before, after *node, each func(name string, was, now *node)) {
	var was, now []*node
	if before != nil {
		was = before.children
	}
	if after != nil {
		now = after.children
	}
	for len(was) > 0 || len(now) > 0 {
		switch {
		case len(now) == 0 || len(was) > 0 && was[0].name < now[0].name:
			each(was[0].name, was[0], nil)
			was = was[1:]
		case len(was) == 0 || now[0].name < was[0].name:
			each(now[0].name, nil, now[0])
			now = now[1:]
		default:
			if was[0] != now[0] {
				each(now[0].name, was[0], now[0])
			}
			was, now = was[1:], now[1:]
		}
	}
}
