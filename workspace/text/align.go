package text

import (
	"slices"
	"sort"

	"github.com/aymanbagabas/go-udiff/lcs"
)

const (
	// reach is how many lines the library is sure to compare in full. Past about
	// that many differences it gives up, and calls all that is left one change.
	reach = 50
	// maxAnchored bounds the memory that looking for unique lines may take.
	maxAnchored = 1 << 20
)

// diffLines compares lines with the library, but keeps its problems small: it
// first pins lines that both sides have once, and compares large leftovers again.
func diffLines(a, b []string) []lcs.Diff {
	todo := []lcs.Diff{{End: len(a), ReplEnd: len(b)}}
	if size := len(a) + len(b); size > reach && size < maxAnchored {
		todo = betweenAnchors(a, b)
	}
	slices.Reverse(todo)
	var done []lcs.Diff
	for len(todo) > 0 {
		d := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		parts := lcs.DiffLines(a[d.Start:d.End], b[d.ReplStart:d.ReplEnd])
		for i, p := range parts {
			parts[i] = lcs.Diff{Start: d.Start + p.Start, End: d.Start + p.End, ReplStart: d.ReplStart + p.ReplStart, ReplEnd: d.ReplStart + p.ReplEnd}
		}
		if d.End-d.Start+d.ReplEnd-d.ReplStart <= reach || len(parts) == 1 && parts[0] == d {
			done = append(done, parts...)
			continue
		}
		slices.Reverse(parts)
		todo = append(todo, parts...)
	}
	return done
}

// pair is a line's place on each side.
type pair struct{ a, b int }

// betweenAnchors returns the stretches between the most lines that are unique
// on each side and in the same order on both, as a patience diff does.
func betweenAnchors(a, b []string) []lcs.Diff {
	type seen struct{ inA, inB, atB int }
	lines := make(map[string]seen, len(a))
	for _, line := range a {
		lines[line] = seen{inA: lines[line].inA + 1}
	}
	for j, line := range b {
		if s := lines[line]; s.inA == 1 {
			lines[line] = seen{1, s.inB + 1, j}
		}
	}
	var unique []pair
	for i, line := range a {
		if s := lines[line]; s.inB == 1 {
			unique = append(unique, pair{i, s.atB})
		}
	}
	var stretches []lcs.Diff
	var from pair
	for _, anchor := range append(longestRising(unique), pair{len(a), len(b)}) {
		if anchor != from {
			stretches = append(stretches, lcs.Diff{Start: from.a, End: anchor.a, ReplStart: from.b, ReplEnd: anchor.b})
		}
		from = pair{anchor.a + 1, anchor.b + 1}
	}
	return stretches
}

// longestRising returns the longest subsequence in which b rises.
func longestRising(pairs []pair) []pair {
	var tails []int
	previous := make([]int, len(pairs))
	for i, p := range pairs {
		n := sort.Search(len(tails), func(k int) bool { return pairs[tails[k]].b > p.b })
		if n == len(tails) {
			tails = append(tails, i)
		}
		if tails[n] = i; n > 0 {
			previous[i] = tails[n-1]
		}
	}
	rising := make([]pair, len(tails))
	for n := len(tails) - 1; n >= 0; n-- {
		if rising[n] = pairs[tails[n]]; n > 0 {
			tails[n-1] = previous[tails[n]]
		}
	}
	return rising
}
