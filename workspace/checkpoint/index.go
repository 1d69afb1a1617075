package checkpoint

import "encoding/binary"

// An index is a tree's nodes in order. A change to its layout needs a new packName.

const (
	unsureFlag = 1 << iota
	ignoredFlag
)

func encodeNode(out []byte, n *node) []byte {
	var flags int64
	if n.unsure {
		flags |= unsureFlag
	}
	if n.ignored {
		flags |= ignoredFlag
	}
	for _, number := range [...]int64{
		n.inode, n.size, n.modified, n.changed, int64(n.mode), int64(n.uid), int64(n.gid),
		int64(n.gap), flags, n.offset, n.ruledBy, n.glance, int64(len(n.children)),
	} {
		out = binary.AppendVarint(out, number)
	}
	for _, text := range [...]string{n.name, n.target} {
		out = append(binary.AppendVarint(out, int64(len(text))), text...)
	}
	out = append(out, n.hash[:]...)
	for _, child := range n.children {
		out = encodeNode(out, child)
	}
	return out
}

// decodeIndex returns nil for a malformed index.
func decodeIndex(index []byte) *node {
	d := decoder{rest: index}
	if tree := d.node(0); !d.failed && len(d.rest) == 0 {
		return tree
	}
	return nil
}

type decoder struct {
	rest   []byte
	failed bool
}

func (d *decoder) node(depth int) *node {
	n := &node{stamp: stamp{
		inode: d.number(), size: d.number(), modified: d.number(), changed: d.number(),
		mode: uint32(d.number()), uid: uint32(d.number()), gid: uint32(d.number()),
	}}
	n.gap = gap(d.number())
	flags := d.number()
	n.unsure, n.ignored = flags&unsureFlag != 0, flags&ignoredFlag != 0
	n.offset, n.ruledBy, n.glance = d.number(), d.number(), d.number()
	children := d.number()
	n.name, n.target = string(d.bytes(d.number())), string(d.bytes(d.number()))
	copy(n.hash[:], d.bytes(int64(len(n.hash))))
	d.failed = d.failed || depth > maxDepth+1 || n.gap > private
	for ; children > 0 && !d.failed; children-- {
		n.children = append(n.children, d.node(depth+1))
	}
	return n
}

func (d *decoder) number() int64 {
	number, length := binary.Varint(d.rest)
	if length <= 0 {
		d.failed = true
		return 0
	}
	d.rest = d.rest[length:]
	return number
}

func (d *decoder) bytes(length int64) []byte {
	if length < 0 || length > int64(len(d.rest)) {
		d.failed = true
		return nil
	}
	data := d.rest[:length]
	d.rest = d.rest[length:]
	return data
}
