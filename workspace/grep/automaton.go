package grep

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"

	"pincer/workspace/text"
)

// program is a compiled pattern with its alphabet: the characters fall into
// classes whose members the pattern cannot tell apart.
type program struct {
	*syntax.Prog
	re *regexp.Regexp
	// firsts has the first character of each class, in order. Classes count from 1.
	firsts []rune
	// byteClass is 0 for the bytes that need a look at what follows: CR, and all beyond ASCII.
	byteClass [256]uint32
}

func newProgram(prog *syntax.Prog, re *regexp.Regexp) *program {
	p := &program{Prog: prog, re: re, firsts: []rune{0}}
	cut := func(ranges []rune) {
		for pair := range slices.Chunk(ranges, 2) {
			p.firsts = append(p.firsts, pair[0], pair[1]+1)
		}
	}
	cut([]rune("\n\n09AZ__az")) // what ^, $ and \b look at
	seen := map[*rune]bool{}    // the copies that x{n} makes share their ranges
	for _, inst := range prog.Inst {
		switch {
		case len(inst.Rune) == 1:
			cut(spellings(inst.Rune[0], syntax.Flags(inst.Arg)))
		case len(inst.Rune) > 1 && !seen[&inst.Rune[0]]:
			seen[&inst.Rune[0]] = true
			cut(inst.Rune)
		}
	}
	slices.Sort(p.firsts)
	p.firsts = slices.Compact(p.firsts)
	for b := range rune(utf8.RuneSelf) {
		p.byteClass[b] = p.class(b)
	}
	p.byteClass['\r'] = 0
	return p
}

func (p *program) class(r rune) uint32 {
	if r < utf8.RuneSelf && p.byteClass[r] != 0 {
		return p.byteClass[r]
	}
	after, _ := slices.BinarySearch(p.firsts, r+1)
	return uint32(after)
}

// spellings returns what a literal character matches, as pairs of first and last.
func spellings(r rune, flags syntax.Flags) []rune {
	ranges := []rune{r, r}
	for other := unicode.SimpleFold(r); flags&syntax.FoldCase != 0 && other != r; other = unicode.SimpleFold(other) {
		ranges = append(ranges, other, other)
	}
	return ranges
}

// The moves that lead to no state. Any other is where a state's row starts.
const (
	unknown = iota
	matched
	lineStart
)

const (
	// edge is what package syntax takes for the character beyond either end of a line.
	edge = -1
	// maxCache is about how many bytes of states an automaton makes. A pattern such as
	// a.{30}z has millions, so a line that needs one more goes to package regexp.
	maxCache = 4 << 20
)

// automaton is a DFA whose states are made as the text calls for them. Package
// regexp has none, and takes tens of times as long over text that does not match.
type automaton struct {
	*program
	// moves has a row for each state, with a column for each class.
	moves  []uint32
	states []state
	rows   map[string]uint32
	size   int
	// visited marks the instructions that the current step has passed.
	visited []bool
}

// state is the instructions that wait for a character, and what kind came last.
type state struct {
	threads []uint32
	last    rune
}

func newAutomaton(p *program) *automaton {
	a := &automaton{program: p, moves: make([]uint32, lineStart), rows: map[string]uint32{}, visited: make([]bool, len(p.Inst))}
	a.row(state{last: edge})
	return a
}

// find returns where a match ends, in the first line that has one, or -1.
func (a *automaton) find(data []byte) int {
	row := uint32(lineStart)
	for at := 0; ; {
		n, from := a.run(data[at:], row)
		at += n
		r, size := utf8.DecodeRune(data[at:])
		switch {
		case size == 0 && from == lineStart:
			return -1
		case size == 0:
			r = '\n' // the last line lacks it
		case r == '\r' && bytes.HasPrefix(data[at:], []byte("\r\n")):
			r, size = '\n', 2
		}
		switch row = a.move(from, r); row {
		case matched:
			return at
		case unknown:
			start := text.LinesBack(data, at, 0)
			at, row = text.LinesOn(data, at, 1), lineStart
			if match := a.re.FindIndex(text.TrimEnd(data[start:at])); match != nil {
				return start + match[1]
			}
		default:
			at += size
		}
	}
}

// run follows known moves for as long as it can.
func (a *automaton) run(data []byte, row uint32) (int, uint32) {
	moves, classes := a.moves, &a.byteClass
	for i, b := range data {
		next := moves[row+classes[b]]
		if next < lineStart {
			return i, row
		}
		row = next
	}
	return len(data), row
}

// move makes a move known, if there is still room.
func (a *automaton) move(row uint32, r rune) uint32 {
	cell := row + a.class(r)
	if a.moves[cell] != unknown || a.size > maxCache {
		return a.moves[cell]
	}
	if r == '\n' {
		r = edge
	}
	to := uint32(matched)
	if next, found := a.step(a.states[int(row-lineStart)/a.width()], r); !found {
		to = a.row(next)
	}
	a.moves[cell] = to
	return to
}

func (a *automaton) width() int { return len(a.firsts) + 1 }

// step gives r to a state's threads and to a new one, unless a match ends before r.
func (a *automaton) step(from state, r rune) (next state, found bool) {
	holds := syntax.EmptyOpContext(from.last, r)
	todo := append(slices.Clone(from.threads), uint32(a.Start))
	for i := 0; i < len(todo); i++ {
		if a.visited[todo[i]] {
			continue
		}
		a.visited[todo[i]] = true
		switch inst := &a.Inst[todo[i]]; inst.Op {
		case syntax.InstMatch:
			found = true
		case syntax.InstAlt, syntax.InstAltMatch:
			todo = append(todo, inst.Out, inst.Arg)
		case syntax.InstNop, syntax.InstCapture:
			todo = append(todo, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^holds == 0 {
				todo = append(todo, inst.Out)
			}
		default:
			if r != edge && inst.MatchRune(r) {
				next.threads = append(next.threads, inst.Out)
			}
		}
	}
	for _, pc := range todo {
		a.visited[pc] = false
	}
	slices.Sort(next.threads)
	next.threads = slices.Compact(next.threads)
	switch {
	case r == edge:
		next.last = edge
	case syntax.IsWordChar(r):
		next.last = 'a'
	}
	return next, found
}

// row finds a state's row, or adds one.
func (a *automaton) row(s state) uint32 {
	key := append(make([]byte, 0, 256), byte(s.last))
	for _, pc := range s.threads {
		key = binary.AppendUvarint(key, uint64(pc))
	}
	row, known := a.rows[string(key)]
	if !known {
		const overhead = 64
		row = uint32(len(a.moves))
		a.moves, a.states = append(a.moves, make([]uint32, a.width())...), append(a.states, s)
		a.rows[string(key)] = row
		a.size += 4*(a.width()+cap(s.threads)) + len(key) + overhead
	}
	return row
}
