package text

import (
	"bytes"
	"strings"
)

// Context is how many unchanged lines surround a hunk.
const Context = 3

// Change replaces whole lines: from[Start:End] by to[NewStart:NewEnd].
type Change struct {
	Start, End, NewStart, NewEnd int
	// Line and NewLine number the first line on each side, from 1.
	Line, NewLine int
}

// Hunk is a run of changes whose contexts touch.
type Hunk []Change

// Compare finds the lines in which two texts differ.
func Compare(from, to []byte) []Hunk {
	// Splitting only what lies between the equal ends keeps a small change to a huge file cheap.
	start := LinesBack(from, CommonPrefix(from, to), 0)
	tail := commonSuffix(from[start:], to[start:])
	tail = len(from) - LinesOn(from, len(from)-tail, 1)
	a, aAt := split(from[:len(from)-tail], start)
	b, bAt := split(to[:len(to)-tail], start)
	first := countLines(from[:start]) + 1

	var hunks []Hunk
	previousEnd := 0
	for _, d := range diffLines(a, b) {
		if len(hunks) == 0 || d.Start-previousEnd > 2*Context {
			hunks = append(hunks, nil)
		}
		hunks[len(hunks)-1] = append(hunks[len(hunks)-1], Change{
			Start: aAt[d.Start], End: aAt[d.End], NewStart: bAt[d.ReplStart], NewEnd: bAt[d.ReplEnd],
			Line: first + d.Start, NewLine: first + d.ReplStart,
		})
		previousEnd = d.End
	}
	return hunks
}

// Apply makes in from only the given hunks of Compare(from, to).
func Apply(from, to []byte, hunks []Hunk) []byte {
	var out bytes.Buffer
	out.Grow(len(from) + 1)
	at := 0
	for _, hunk := range hunks {
		for _, change := range hunk {
			out.Write(from[at:change.Start])
			out.Write(to[change.NewStart:change.NewEnd])
			at = change.End
		}
	}
	out.Write(from[at:])
	return out.Bytes()
}

// split returns the lines of body from start, and the offset of each and of the end.
func split(body []byte, start int) ([]string, []int) {
	n := countLines(body[start:]) + 1
	lines, offsets := make([]string, 0, n), append(make([]int, 0, n+1), start)
	for line := range strings.Lines(string(body[start:])) {
		start += len(line)
		lines, offsets = append(lines, line), append(offsets, start)
	}
	return lines, offsets
}
