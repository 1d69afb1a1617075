package checkpoint

import (
	"encoding/binary"
	"errors"
)

// An index is a tree's nodes in order. A change to its layout needs a new packName.
//
// Against a base, each child is preceded by its place among the base's children,
// from 1, and then left out; or by 0 if it is not the same there.

const (
	unsureFlag = 1 << iota
	ignoredFlag
)

// encode writes a snapshot as its difference from the pack's saved index, so
// that the cost follows the changes and not the size of the tree.
func (s snapshot) encode() []byte {
	return encodeNode(s.index.header[:], s.tree, s.index.tree)
}

func decodeSnapshot(data []byte, packFile string) (s snapshot, err error) {
	if s.pack, err = openPack(packFile); err != nil {
		return s, err
	}
	var header [headerSize]byte
	data = data[copy(header[:], data):]
	if s.index = s.pack.loadIndex(header); s.index.header == header {
		s.tree = decodeIndex(data, s.index.tree)
	}
	if s.tree == nil {
		s.pack.close()
		return s, errors.New("the copy of the workspace is gone")
	}
	return s, nil
}

func encodeNode(out []byte, n, base *node) []byte {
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
		if base != nil {
			if at, found := base.find(child.name); found && base.children[at] == child {
				out = binary.AppendVarint(out, int64(at+1))
				continue
			}
			out = binary.AppendVarint(out, 0)
		}
		out = encodeNode(out, child, base.child(child.name))
	}
	return out
}

// decodeIndex returns nil for a malformed index.
func decodeIndex(index []byte, base *node) *node {
	d := decoder{rest: index}
	if tree := d.node(0, base); !d.failed && len(d.rest) == 0 {
		return tree
	}
	return nil
}

type decoder struct {
	rest   []byte
	failed bool
}

// node takes the base of its parent, or at the top its own.
func (d *decoder) node(depth int, base *node) *node {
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
	if depth > 0 {
		base = base.child(n.name)
	}
	for ; children > 0 && !d.failed; children-- {
		var place int64
		if base != nil {
			place = d.number()
		}
		if place > 0 && place <= int64(len(base.children)) {
			n.children = append(n.children, base.children[place-1])
		} else {
			n.children = append(n.children, d.node(depth+1, base))
		}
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
