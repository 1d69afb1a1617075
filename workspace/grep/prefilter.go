package grep

import (
	"math/bits"
	"regexp/syntax"
	"slices"
)

const (
	// window is how many places of each needle the table tests. The other three
	// bytes of a uint64 hold the verdicts on the three places before.
	window  = 5
	buckets = 8
	// useless is the frequency above which running the automaton on every line is as quick.
	useless = 0.02
)

// prefilter finds needles much faster than the automaton would. It is a
// shift-or search that runs eight buckets of needles at once.
type prefilter struct {
	// table has, for a byte, a lane for each place of the window and in it a
	// bit for each bucket. The bit is clear if the byte may stand there.
	table   [256]uint64
	buckets [buckets][]probe
}

// probe is a needle whose window ends before the place numbered end.
type probe struct {
	needle needle
	end    int
}

// newPrefilter returns nil for a pattern that has no needles worth looking for.
func newPrefilter(re *syntax.Regexp) *prefilter {
	var a analysis
	found := a.fragment(re)
	if frequency(found.needles) > useless {
		return nil
	}
	f := new(prefilter)
	for b := range f.table {
		f.table[b] = 1<<(8*window) - 1
	}
	slices.Sort(a.strays)
	strays := slices.Compact(a.strays)
	// Short needles blur a bucket, so strays keep to the last, and others sit with their like.
	free := buckets - min(len(strays), 1)
	slices.SortStableFunc(found.needles, func(a, b needle) int { return min(len(a), window) - min(len(b), window) })
	for i, n := range found.needles {
		f.add(i*free/len(found.needles), n)
	}
	for _, r := range strays {
		f.add(buckets-1, a.class([]rune{r, r}).needles[0])
	}
	return f
}

func (f *prefilter) add(bucket int, n needle) {
	end := min(len(n), window)
	for at := end + 1; at <= len(n); at++ {
		if n[at-window:at].frequency() < n[end-window:end].frequency() {
			end = at
		}
	}
	f.buckets[bucket] = append(f.buckets[bucket], probe{n, end})
	for lane := range window {
		for b := range f.table {
			if at := end - window + lane; at < 0 || n[at].has(byte(b)) {
				f.table[b] &^= 1 << (8*lane + bucket)
			}
		}
	}
}

// find returns a place within a needle, in the first line that has one, or -1.
func (f *prefilter) find(data []byte) (at int) {
	const verdicts = 1<<64 - 1<<(8*(window-1))
	var state uint64 // starts with everything possible; confirm sorts that out
	for at < len(data) {
		var n int
		if n, state = f.advance(data[at:], state); state&verdicts == verdicts {
			break
		}
		at += n
		for hits := ^state & verdicts; hits != 0; {
			bit := bits.Len64(hits) - 1 // the highest lane is the earliest place
			hits &^= 1 << bit
			end := at - (bit/8 - (window - 1))
			for i := range f.buckets[bit%8] {
				if p := &f.buckets[bit%8][i]; p.fits(data, end-p.end) {
					return end - 1
				}
			}
		}
	}
	return -1
}

// advance searches until a window fits or the data ends.
func (f *prefilter) advance(data []byte, state uint64) (int, uint64) {
	table, i := &f.table, 0
	for ; i < len(data)-3; i += 4 {
		four := data[i : i+4 : i+4]
		state = state<<32 | (table[four[0]]<<24 | table[four[1]]<<16) | (table[four[2]]<<8 | table[four[3]])
		if state < 1<<64-1<<32 {
			return i + 4, state
		}
	}
	for ; i < len(data); i++ {
		state = state<<8 | table[data[i]]
	}
	return i, state
}

func (p *probe) fits(data []byte, start int) bool {
	end := start + len(p.needle)
	if start < 0 || end > len(data) {
		return false
	}
	for i, b := range data[start:end] {
		if !p.needle[i].has(b) {
			return false
		}
	}
	return true
}
