package checkpoint

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"pincer/workspace"
)

// gap is why a snapshot does not hold what is in a file or folder.
type gap uint8

const (
	whole gap = iota
	hugeFile
	bigIgnoredFolder
	unreadable
	specialFile
	// Changes inside these last two are none of undo's business.
	repository
	private
)

func (g gap) String() string {
	return [...]string{"", "too large", "a big ignored folder", "could not be read", "a special file", "git's own data", "Pincer's own data"}[g]
}

// node is a path in a snapshot. A finished snapshot never changes, and shares
// with the one before it every node whose subtree is the same.
type node struct {
	name string
	stamp
	gap gap
	// unsure says that the stamp does not vouch for the content: it has not
	// been read yet, or was so fresh that a further change might not alter it.
	unsure bool

	// A file's content lies in the pack.
	hash   [sha256.Size]byte
	offset int64

	target string

	// A folder is ignored or not according to the rules with the sum ruledBy.
	ignored bool
	ruledBy int64
	// glance sums the stamps at the top of a big ignored folder.
	glance   int64
	children []*node // by name
}

func stampOf(st *unix.Stat_t) stamp {
	return stamp{
		inode: int64(st.Ino), size: st.Size, modified: st.Mtim.Nano(), changed: st.Ctim.Nano(),
		mode: uint32(st.Mode), uid: st.Uid, gid: st.Gid, //nolint:unconvert // narrower on macOS
	}
}

func (s stamp) settledBy(now time.Time) bool { return workspace.Settled(s.changed, now) }

// sum folds a stamp into a running checksum.
func (s stamp) sum(sum int64) int64 {
	return ((sum*31+s.inode)*31+s.size)*31 + s.changed
}

func (n *node) kind() kind {
	if n == nil {
		return absent
	}
	return kindOf(n.mode)
}

// vouchesFor reports whether n still describes a path with this stamp.
func (n *node) vouchesFor(s stamp) bool { return n != nil && !n.unsure && n.stamp == s }

// listed reports whether n is a folder whose children are known.
func (n *node) listed() bool { return n.kind() == folder && n.gap == whole }

// stored reports whether n is a file whose content belongs in the pack.
func (n *node) stored() bool { return n.kind() == file && n.gap == whole }

func (n *node) find(name string) (at int, found bool) {
	return slices.BinarySearchFunc(n.children, name, func(c *node, name string) int { return strings.Compare(c.name, name) })
}

func (n *node) child(name string) *node {
	if n == nil {
		return nil
	}
	at, found := n.find(name)
	if !found {
		return nil
	}
	return n.children[at]
}

// each visits everything below n, with the path of the folder that holds it.
func (n *node) each(path string, visit func(dir string, n *node)) {
	for _, child := range n.children {
		visit(path, child)
		if len(child.children) > 0 {
			child.each(join(path, child.name), visit)
		}
	}
}

func (n *node) state(p *pack) state {
	if n == nil {
		return state{}
	}
	st := n.stamp.state()
	st.Target = rawText(n.target)
	if n.stored() {
		st.Hash = hex.EncodeToString(n.hash[:])
		st.read = func() ([]byte, error) { return p.read(n.offset, n.size) }
	}
	return st
}
