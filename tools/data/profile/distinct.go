package profile

import "slices"

const (
	// hashBudget is how many hashes each way of counting may hold over all columns.
	hashBudget = 1 << 20
	// absent stands for no hash.
	absent    = 0
	minHashes = 256
	maxHashes = 1 << 17
)

// distinct counts different hashes: exactly while they fit, and then from the
// sample of those that start with enough zero bits.
type distinct struct {
	// slots is an open-addressed set. Its keys are hashes already, and a map's
	// extra look-ups were the largest cost of a pass.
	slots       []uint64
	size, zeros int
}

// add takes a hash from a table with this many columns.
func (d *distinct) add(hash uint64, columns int) {
	if 2*d.size > len(d.slots) || d.slots == nil {
		d.refill(max(2*len(d.slots), 8))
	}
	if d.insert(hash) && d.size > min(max(hashBudget/columns, minHashes), maxHashes) {
		d.zeros++
		d.refill(len(d.slots))
	}
}

// insert reports whether the hash is in the sample and new.
func (d *distinct) insert(hash uint64) bool {
	if hash == absent || !d.sampled(hash) {
		return false
	}
	for at := hash; ; at++ {
		switch slot := &d.slots[at&uint64(len(d.slots)-1)]; *slot {
		case hash:
			return false
		case absent:
			*slot = hash
			d.size++
			return true
		}
	}
}

// refill moves the hashes that are still in the sample to a power of two of slots.
func (d *distinct) refill(slots int) {
	old := d.slots
	d.slots, d.size = make([]uint64, slots), 0
	for _, hash := range old {
		d.insert(hash)
	}
}

func (d *distinct) sampled(hash uint64) bool { return hash>>(64-d.zeros) == 0 }

// count never estimates more than the number of values.
func (d *distinct) count(values int) (n int, estimated bool) {
	return min(d.size<<d.zeros, values), d.zeros > 0
}

// twins count two views of the same values. The views mostly agree, so they
// share one count until they first differ.
type twins struct {
	first  distinct
	second *distinct
}

func (t *twins) add(first, second uint64, columns int) {
	if t.second == nil && first != second {
		t.second = &distinct{slices.Clone(t.first.slots), t.first.size, t.first.zeros}
	}
	if t.first.add(first, columns); t.second != nil {
		t.second.add(second, columns)
	}
}

func (t *twins) of(view int) *distinct {
	if view == 1 && t.second != nil {
		return t.second
	}
	return &t.first
}

// hashText is FNV-1a, scrambled. It has no seed, so estimates repeat.
func hashText(s string) uint64 {
	hash := uint64(0xcbf29ce484222325)
	for i := range len(s) {
		hash = (hash ^ uint64(s[i])) * 0x100000001b3
	}
	return scramble(hash)
}

// scramble is a step of SplitMix64: every bit of x affects the leading bits.
func scramble(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
