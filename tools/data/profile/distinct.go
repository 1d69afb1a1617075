package profile

import "maps"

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
	seen  map[uint64]struct{}
	zeros int
}

// add takes a hash from a table with this many columns.
func (d *distinct) add(hash uint64, columns int) {
	if hash == absent || !d.sampled(hash) {
		return
	}
	if d.seen == nil {
		d.seen = map[uint64]struct{}{}
	}
	d.seen[hash] = struct{}{}
	if len(d.seen) > min(max(hashBudget/columns, minHashes), maxHashes) {
		d.zeros++
		kept := make(map[uint64]struct{}, len(d.seen)/2)
		for old := range d.seen {
			if d.sampled(old) {
				kept[old] = struct{}{}
			}
		}
		d.seen = kept
	}
}

func (d *distinct) sampled(hash uint64) bool { return hash>>(64-d.zeros) == 0 }

// count never estimates more than the number of values.
func (d *distinct) count(values int) (n int, estimated bool) {
	return min(len(d.seen)<<d.zeros, values), d.zeros > 0
}

// twins count two views of the same values. The views mostly agree, so they
// share one count until they first differ.
type twins struct {
	first  distinct
	second *distinct
}

func (t *twins) add(first, second uint64, columns int) {
	if t.second == nil && first != second {
		t.second = &distinct{maps.Clone(t.first.seen), t.first.zeros}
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
