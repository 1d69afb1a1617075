package text

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"unicode/utf8"
)

// ErrNoMatch says that the text to replace is not there.
var ErrNoMatch = errors.New("was not found")

// AmbiguousError says that the text to replace is in several places.
type AmbiguousError struct {
	// Lines are where the first matches start.
	Lines []int
}

const maxListed = 10

func (e *AmbiguousError) Error() string {
	var lines []string
	for _, line := range e.Lines[:min(len(e.Lines), maxListed)] {
		lines = append(lines, strconv.Itoa(line))
	}
	if len(e.Lines) > maxListed {
		lines = append(lines, "and more")
	}
	return fmt.Sprintf("matches more than once (lines %s)", strings.Join(lines, ", "))
}

// Replaced is the outcome of Replace.
type Replaced struct {
	Body []byte
	// Count is the number of matches, and Line where the first one starts.
	Count, Line int
	// Forgiven says that the match differed from the old text in whitespace.
	Forgiven bool
}

// span is body[start:end].
type span struct{ start, end int }

// Replace splices replacement in for the only match of old, or for all matches.
// Line ends never count as a difference. If nothing else matches, whitespace
// does not count either, provided that this leaves exactly one match.
func Replace(body []byte, old, replacement string, all bool) (Replaced, error) {
	if old == "" {
		return Replaced{}, ErrNoMatch
	}
	body, restore := CRToLF(body)
	want, with := toLF([]byte(old)), toLF([]byte(replacement))
	s := splicer{body: body, lineEnd: LineEnd(body), asciiOnly: !isASCII(with) && !utf8.Valid(body)}
	matches := exactMatches(body, want, all)
	if !all {
		match, err := only(body, matches)
		if err != nil && !errors.Is(err, ErrNoMatch) {
			return Replaced{}, err
		}
		matches = func(yield func(span) bool) { _ = err == nil && yield(match) }
	}
	for match := range matches {
		s.splice(match, with)
	}
	if s.Count == 0 {
		match, err := only(body, looseMatches(body, want))
		if err != nil {
			return Replaced{}, err
		}
		s.Forgiven = true
		s.splice(adapt(body, match, string(want), string(with)))
	}
	s.Body = restore(append(s.Body, body[s.at:]...))
	return s.Replaced, s.err
}

type splicer struct {
	Replaced
	body      []byte
	at        int
	lineEnd   string
	asciiOnly bool
	err       error
}

func (s *splicer) splice(match span, with []byte) {
	if s.Count++; s.Count == 1 {
		s.Line = countLines(s.body[:match.start]) + 1
		s.Body = make([]byte, 0, len(s.body)+2*len(with))
	}
	if s.asciiOnly || bytes.IndexByte(with, '\n') >= 0 {
		var err error
		if with, err = conform(s.body[match.start:match.end], with, s.lineEndAt(match.start), s.asciiOnly); err != nil {
			s.err = err
		}
	}
	s.Body = append(append(s.Body, s.body[s.at:match.start]...), with...)
	s.at = match.end
}

// lineEndAt returns the end of the line that holds at, for files that mix them.
func (s *splicer) lineEndAt(at int) string {
	const near = 4096
	switch i := bytes.IndexByte(s.body[at:min(at+near, len(s.body))], '\n'); {
	case i < 0:
		return s.lineEnd
	case at+i > 0 && s.body[at+i-1] == '\r':
		return "\r\n"
	}
	return "\n"
}

func only(body []byte, matches iter.Seq[span]) (span, error) {
	var last span
	var lines []int
	line := 1
	for match := range matches {
		line += countLines(body[last.start:match.start])
		if last, lines = match, append(lines, line); len(lines) > maxListed {
			break
		}
	}
	switch len(lines) {
	case 0:
		return span{}, ErrNoMatch
	case 1:
		return last, nil
	}
	return span{}, &AmbiguousError{Lines: lines}
}

// exactMatches finds want, reading each CRLF of body as LF. Unless disjoint
// is set, matches may overlap: "aa" is twice in "aaa".
func exactMatches(body, want []byte, disjoint bool) iter.Seq[span] {
	return func(yield func(span) bool) {
		seen := body
		if bytes.IndexByte(want, '\n') >= 0 {
			seen = toLF(body)
		}
		at, seenAt := 0, 0
		for start := range occurrences(seen, want, disjoint) {
			match := span{start, start + len(want)}
			if len(seen) < len(body) {
				at, seenAt = skipAsLF(body, at, start-seenAt), start
				match = span{at, skipAsLF(body, at, len(want))}
			}
			if !yield(match) {
				return
			}
		}
	}
}

// skipAsLF moves n bytes on from at, counting each CRLF as one.
func skipAsLF(body []byte, at, n int) int {
	for n > 0 {
		end := at + n
		if body[end-1] == '\r' && end < len(body) && body[end] == '\n' {
			end++
		}
		at, n = end, n-(end-at)+bytes.Count(body[at:end], []byte("\r\n"))
	}
	return at
}

func occurrences(body, want []byte, disjoint bool) iter.Seq[int] {
	step := 1
	if disjoint {
		step = len(want)
	}
	return func(yield func(int) bool) {
		for at := 0; ; at += step {
			i := bytes.Index(body[at:], want)
			if at += i; i < 0 || !yield(at) {
				return
			}
		}
	}
}
