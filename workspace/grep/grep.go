// Package grep finds the lines that match a regular expression. Package regexp
// is the judge, but it sees only the lines that hold a literal the pattern needs.
package grep

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"regexp/syntax"

	"pincer/workspace/text"
)

const (
	bufferSize = 128 << 10
	// MaxLine is the longest line that is searched in one piece.
	MaxLine = 64 << 20
)

// ErrBinary says that a file was not searched because it is not text.
var ErrBinary = errors.New("is a binary file")

// Pattern is a compiled expression. It is safe for concurrent use.
type Pattern struct {
	re     *regexp.Regexp
	filter *prefilter
}

// Compile accepts the syntax of package regexp.
func Compile(expr string) (*Pattern, error) {
	re, err := regexp.Compile(expr)
	if err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(expr, syntax.Perl)
	if err != nil {
		return nil, err
	}
	return &Pattern{re: re, filter: newPrefilter(tree)}, nil
}

// Scanner searches one file after another with one buffer.
type Scanner struct {
	pattern *Pattern
	buffer  []byte
}

// NewScanner returns a scanner for one goroutine.
func (p *Pattern) NewScanner() *Scanner {
	return &Scanner{pattern: p, buffer: make([]byte, bufferSize)}
}

// Match is a matching line without its line end, valid until the next is found.
type Match struct {
	Number int
	Line   []byte
	// At is a place in Line at or near the match.
	At int
}

// Scan calls found for each matching line of a file, decoded by its BOM.
func (s *Scanner) Scan(file io.Reader, found func(Match)) error {
	n, err := io.ReadFull(file, s.buffer[:bufferSize])
	if text.Binary(s.buffer[:n]) {
		return ErrBinary
	}
	if text.EncodingOf(s.buffer[:n]) != text.Plain {
		file = text.NewReader(io.MultiReader(bytes.NewReader(bytes.Clone(s.buffer[:n])), file))
		n, err = io.ReadFull(file, s.buffer)
	}
	number := 1
	for err == nil {
		end := bytes.LastIndexByte(s.buffer[:n], '\n') + 1
		if end == 0 && n < MaxLine {
			s.buffer = append(s.buffer[:n], make([]byte, n)...)
		} else if end == 0 {
			end = n
		}
		s.pattern.lines(s.buffer[:end], number, found)
		number += bytes.Count(s.buffer[:end], []byte("\n"))
		kept := copy(s.buffer, s.buffer[end:n])
		n, err = io.ReadFull(file, s.buffer[kept:])
		n += kept
	}
	if !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return err
	}
	s.pattern.lines(s.buffer[:n], number, found)
	return nil
}

// lines searches whole lines, the first of which has the given number.
func (p *Pattern) lines(data []byte, number int, found func(Match)) {
	for at, counted := 0, 0; at < len(data); {
		start, hit, exact := at, 0, false
		if p.filter != nil {
			if hit, exact = p.filter.find(data[at:]); hit < 0 {
				return
			}
			hit += at
			start += bytes.LastIndexByte(data[at:hit], '\n') + 1
		}
		at = text.LinesOn(data, start, 1)
		line := text.TrimEnd(data[start:at])
		if hit -= start; !exact {
			where := p.re.FindIndex(line)
			if where == nil {
				continue
			}
			hit = where[0]
		}
		number, counted = number+bytes.Count(data[counted:start], []byte("\n")), start
		found(Match{Number: number, Line: line, At: hit})
	}
}
