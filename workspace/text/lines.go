package text

import (
	"bytes"
	"strings"

	"pincer/workspace/clip"
)

// LineEnd returns the line end that most of a text's first lines have.
func LineEnd(body []byte) string {
	head := body[:min(len(body), 1<<20)]
	if 2*bytes.Count(head, []byte("\r\n")) > countLines(head) {
		return "\r\n"
	}
	return "\n"
}

// TrimEnd returns a line without its line end.
func TrimEnd(line []byte) []byte {
	if n := len(line); n > 0 && line[n-1] == '\n' {
		return bytes.TrimSuffix(line[:n-1], []byte("\r"))
	}
	return line
}

// LinesBack returns the start of the nth line before the one that holds at.
func LinesBack(body []byte, at, n int) int {
	at = bytes.LastIndexByte(body[:at], '\n') + 1
	for ; n > 0 && at > 0; n-- {
		at = bytes.LastIndexByte(body[:at-1], '\n') + 1
	}
	return at
}

// LinesOn returns the place after the nth line end from at, or the text's end.
func LinesOn(body []byte, at, n int) int {
	for range n {
		i := bytes.IndexByte(body[at:], '\n')
		if i < 0 {
			return len(body)
		}
		at += i + 1
	}
	return at
}

// Excerpt returns a line as valid UTF-8. Of one longer than width bytes it
// returns the part around the byte at focus, with "…" for the rest.
func Excerpt(line []byte, focus, width int) string {
	var lead, trail string
	if len(line) > width {
		start := clip.RuneStart(line, min(focus-width/4, len(line)-width))
		end := clip.RuneStart(line, start+width)
		if start > 0 {
			lead = "…"
		}
		if end < len(line) {
			trail = "…"
		}
		line = line[start:end]
	}
	return lead + strings.ToValidUTF8(string(line), "\uFFFD") + trail
}

func countLines(body []byte) int { return bytes.Count(body, []byte("\n")) }

// stride is how many bytes are compared at once when looking for a difference.
const stride = 1024

// CommonPrefix counts the bytes that a and b start with alike.
func CommonPrefix(a, b []byte) int {
	n, most := 0, min(len(a), len(b))
	for n+stride <= most && bytes.Equal(a[n:n+stride], b[n:n+stride]) {
		n += stride
	}
	for n < most && a[n] == b[n] {
		n++
	}
	return n
}

func commonSuffix(a, b []byte) int {
	i, j := len(a), len(b)
	for min(i, j) >= stride && bytes.Equal(a[i-stride:i], b[j-stride:j]) {
		i, j = i-stride, j-stride
	}
	for min(i, j) > 0 && a[i-1] == b[j-1] {
		i, j = i-1, j-1
	}
	return len(a) - i
}
