package text

import (
	"bytes"
	"iter"
	"strings"
	"unicode/utf8"
)

const (
	blanks     = " \t"
	whitespace = " \t\r\n"
)

func isSpace(b byte) bool { return b == ' ' || b == '\t' || b == '\r' || b == '\n' }

func isWord(b byte) bool {
	return b == '_' || b >= utf8.RuneSelf || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
}

// squeeze turns each inner run of whitespace into one newline, if it has any,
// or else one space. It drops the runs at either end.
func squeeze(body []byte) []byte {
	out := make([]byte, 0, len(body))
	var gap byte
	for _, b := range body {
		switch {
		case b == '\n':
			gap = b
		case !isSpace(b):
			if gap != 0 && len(out) > 0 {
				out = append(out, gap)
			}
			out, gap = append(out, b), 0
		case gap == 0:
			gap = ' '
		}
	}
	return out
}

// looseMatches finds want whatever its indentation, spacing and blank lines.
// A match runs from the first visible byte to the last.
func looseMatches(body, want []byte) iter.Seq[span] {
	return func(yield func(span) bool) {
		core := squeeze(want)
		if len(core) == 0 {
			return
		}
		lead, trail := margins(string(want))
		seen := squeeze(body)
		at, seenAt := skipSpace(body, 0), 0
		for start := range occurrences(seen, core, false) {
			end := start + len(core)
			if start > 0 && !borders(lead, seen[start-1], core[0]) || end < len(seen) && !borders(trail, seen[end], core[len(core)-1]) {
				continue
			}
			at, seenAt = skipSqueezed(body, at, start-seenAt), start
			if !yield(span{at, skipSqueezed(body, at, len(core))}) {
				return
			}
		}
	}
}

// margins returns the whitespace at the start and the end of a text.
func margins(s string) (lead, trail string) {
	return s[:len(s)-len(strings.TrimLeft(s, whitespace))], s[len(strings.TrimRight(s, whitespace)):]
}

// borders reports whether a match may end between the bytes inner and outer,
// where the wanted text has margin: "x = 1" must not match in "max = 10".
func borders(margin string, outer, inner byte) bool {
	if strings.Contains(margin, "\n") {
		return outer == '\n'
	}
	if margin != "" {
		return isSpace(outer)
	}
	return !isWord(outer) || !isWord(inner)
}

func skipSpace(body []byte, at int) int {
	for at < len(body) && isSpace(body[at]) {
		at++
	}
	return at
}

// skipSqueezed moves n bytes on from at, counting a run of whitespace as one.
func skipSqueezed(body []byte, at, n int) int {
	for range n {
		at = max(at+1, skipSpace(body, at))
	}
	return at
}

// adapt widens a loose match over the margins of old, and returns it with
// replacement laid out as the file is.
func adapt(body []byte, match span, old, replacement string) (span, []byte) {
	lead, trail := margins(old)
	lineStart := LinesBack(body, match.start, 0)
	wholeLine := len(bytes.Trim(body[lineStart:match.start], blanks)) == 0
	if wholeLine {
		match.start = lineStart
	} else if lead != "" {
		match.start = len(bytes.TrimRight(body[:match.start], blanks))
	}
	for range strings.Count(lead, "\n") {
		if above := LinesBack(body, match.start, 1); above < match.start && skipSpace(body, above) >= match.start {
			match.start = above
		} else {
			old, replacement = dropBlankHead(old), dropBlankHead(replacement)
		}
	}
	if strings.TrimRight(trail, blanks) != trail {
		old, replacement = strings.TrimRight(old, blanks), strings.TrimRight(replacement, blanks)
	}
	for range strings.Count(trail, "\n") {
		if below := LinesOn(body, match.end, 1); below > match.end && body[below-1] == '\n' && skipSpace(body, match.end) >= below {
			match.end = below
		} else {
			old, replacement = strings.TrimSuffix(old, "\n"), strings.TrimSuffix(replacement, "\n")
		}
	}
	const surroundings = 100
	around := body[LinesBack(body, match.start, surroundings):LinesOn(body, match.end, surroundings)]
	actual := string(toLF(body[match.start:match.end]))
	return match, []byte(reindent(actual, old, replacement, string(around), wholeLine))
}

func dropBlankHead(s string) string {
	if head, rest, ok := strings.Cut(s, "\n"); ok && blank(head) {
		return rest
	}
	return s
}

func blank(line string) bool { return strings.Trim(line, whitespace) == "" }
