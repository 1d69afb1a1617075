package text

import "bytes"

// Nearest returns the lines of body that most resemble want, and the number of
// the first. It returns nothing if no lines do. It serves hints, never edits.
func Nearest(body []byte, want string) (lines []byte, first int) {
	var wanted [1 << 16]bool
	size, height := 0, 0
	for line := range bytes.Lines([]byte(want)) {
		height++
		trigrams(line, func(t uint16) { wanted[t] = true; size++ })
	}
	type tally struct{ start, shared, all int }
	window := make([]tally, max(height, 1))
	var sum tally
	best, number, at := 0.2, 0, 0 // less alike than this is no help
	for line := range bytes.Lines(body) {
		entry := tally{start: at}
		trigrams(line, func(t uint16) {
			if entry.all++; wanted[t] {
				entry.shared++
			}
		})
		oldest := &window[number%len(window)]
		sum.shared, sum.all = sum.shared+entry.shared-oldest.shared, sum.all+entry.all-oldest.all
		*oldest, number, at = entry, number+1, at+len(line)
		if dice := 2 * float64(min(sum.shared, size)) / float64(sum.all+size+1); dice > best {
			best, first = dice, max(1, number-len(window)+1)
			lines = body[window[(first-1)%len(window)].start:at]
		}
	}
	return lines, first
}

// trigrams hashes each three bytes in a row, ignoring whitespace and case.
func trigrams(line []byte, each func(uint16)) {
	var last uint32
	for _, b := range line {
		if !isSpace(b) {
			if last = (last<<8 | uint32(b|0x20)) & 0xffffff; last > 0xffff {
				each(uint16(last * 0x9e3779b1 >> 16))
			}
		}
	}
}
