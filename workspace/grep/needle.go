package grep

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// byteSet is the bytes that may stand at one place.
type byteSet [4]uint64

func (s *byteSet) add(b byte)      { s[b>>6] |= 1 << (b & 63) }
func (s *byteSet) has(b byte) bool { return s[b>>6]&(1<<(b&63)) != 0 }

// needle is a literal in which each place may allow several bytes.
type needle []byteSet

// fragment is what is known about the matches of a part of a pattern.
type fragment struct {
	// needles has a needle within every match. Nil means that nothing is known.
	needles []needle
	// whole says that every match is one of the needles from end to end.
	whole bool
}

const (
	maxNeedles   = 256
	maxProduct   = 64
	maxNeedleLen = 64
	maxClass     = 256
	maxStrays    = 4
)

// analysis derives needles from a pattern.
type analysis struct {
	// strays are characters left out of a place because their encoding has
	// another length, such as the Kelvin sign in (?i)k. Every line that has one
	// must be given to the automaton.
	strays []rune
}

func (a *analysis) fragment(re *syntax.Regexp) fragment {
	switch re.Op {
	case syntax.OpEmptyMatch, syntax.OpBeginLine, syntax.OpEndLine, syntax.OpBeginText, syntax.OpEndText, syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		return fragment{needles: []needle{{}}, whole: true}
	case syntax.OpCharClass:
		return a.class(re.Rune)
	case syntax.OpCapture:
		return a.fragment(re.Sub[0])
	case syntax.OpLiteral, syntax.OpConcat, syntax.OpPlus:
		return concatenate(a.parts(nil, re))
	case syntax.OpQuest:
		return alternate(a.fragment(re.Sub[0]), a.fragment(&syntax.Regexp{Op: syntax.OpEmptyMatch}))
	case syntax.OpAlternate:
		either := a.fragment(re.Sub[0])
		for _, sub := range re.Sub[1:] {
			either = alternate(either, a.fragment(sub))
		}
		return either
	}
	return fragment{}
}

// parts flattens a sequence, so that needles can reach across its groups.
func (a *analysis) parts(parts []fragment, re *syntax.Regexp) []fragment {
	switch re.Op {
	case syntax.OpConcat, syntax.OpCapture:
		for _, sub := range re.Sub {
			parts = a.parts(parts, sub)
		}
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			parts = append(parts, a.class(spellings(r, re.Flags)))
		}
	case syntax.OpPlus:
		// x+ starts with an x and ends with one, but they may be the same x.
		once := a.fragment(re.Sub[0])
		parts = append(parts, once, fragment{}, once)
	default:
		parts = append(parts, a.fragment(re))
	}
	return parts
}

// class describes one character out of the given pairs of first and last.
func (a *analysis) class(ranges []rune) fragment {
	var runes []rune
	for pair := range slices.Chunk(ranges, 2) {
		for r := pair[0]; r <= pair[1]; r++ {
			// The replacement character also matches any byte that is not UTF-8.
			if runes = append(runes, r); len(runes) > maxClass || r == utf8.RuneError || !utf8.ValidRune(r) {
				return fragment{}
			}
		}
	}
	if len(runes) == 0 {
		return fragment{}
	}
	n := make(needle, utf8.RuneLen(slices.Min(runes)))
	var strays []rune
	for _, r := range runes {
		if utf8.RuneLen(r) != len(n) {
			strays = append(strays, r)
			continue
		}
		for i, b := range []byte(string(r)) {
			n[i].add(b)
		}
	}
	if len(strays) > maxStrays {
		return fragment{}
	}
	a.strays = append(a.strays, strays...)
	return fragment{needles: []needle{n}, whole: true}
}

func alternate(a, b fragment) fragment {
	if a.needles == nil || b.needles == nil || len(a.needles)+len(b.needles) > maxNeedles {
		return fragment{}
	}
	return fragment{needles: slices.Concat(a.needles, b.needles), whole: a.whole && b.whole}
}

// concatenate joins neighbouring whole parts into runs, and keeps the rarest
// run or part.
func concatenate(parts []fragment) fragment {
	var candidates []fragment
	empty := fragment{needles: []needle{{}}, whole: true}
	run := empty
	for _, part := range parts {
		switch {
		case !part.whole:
			candidates, run = append(candidates, run, part), empty
		case len(run.needles) > 1 && len(part.needles) > 1 && len(run.needles)*len(part.needles) > maxProduct, len(run.needles[0]) >= maxNeedleLen:
			candidates, run = append(candidates, run), part
		default:
			run = product(run, part)
		}
	}
	if candidates == nil {
		return run
	}
	best, least := run.needles, frequency(run.needles)
	for _, candidate := range candidates {
		if f := frequency(candidate.needles); f < least {
			best, least = candidate.needles, f
		}
	}
	return fragment{needles: best}
}

func product(a, b fragment) fragment {
	joined := fragment{whole: true}
	for _, left := range a.needles {
		for _, right := range b.needles {
			joined.needles = append(joined.needles, slices.Concat(left, right))
		}
	}
	return joined
}

// frequency guesses at what share of a text's places any of the needles fits.
func frequency(needles []needle) float64 {
	if needles == nil {
		return 1
	}
	sum := 0.0
	for _, n := range needles {
		sum += n.frequency()
	}
	return sum
}

func (n needle) frequency() float64 {
	product := 1.0
	for i := range n {
		product *= n[i].frequency()
	}
	return product
}

func (s *byteSet) frequency() float64 {
	sum := 0.0
	for b := range 256 {
		if s.has(byte(b)) {
			sum += byteFrequency(byte(b))
		}
	}
	return min(sum, 1)
}

// byteFrequency is a byte's rough share of source code. It only affects speed.
func byteFrequency(b byte) float64 {
	switch {
	case b == ' ':
		return 0.12
	case strings.IndexByte("\t\netranios0", b) >= 0:
		return 0.04
	case strings.IndexByte("lcdupfm,.()/\"x1_", b) >= 0:
		return 0.016
	case strings.IndexByte("ghbvy=:{}-23468", b) >= 0, b >= utf8.RuneSelf:
		return 0.008
	}
	return 0.003
}
