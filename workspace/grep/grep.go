// Package grep finds the lines that match a regular expression. An automaton is
// the judge, but it sees only the lines that hold a literal the pattern needs.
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
	// maxLine is the longest line that is searched in one piece.
	maxLine = 64 << 20
)

// ErrBinary says that a file was not searched because it is not text.
var ErrBinary = errors.New("is a binary file")

// Pattern is a compiled expression. It is safe for concurrent use.
type Pattern struct {
	program *program
	filter  *prefilter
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
	tree = tree.Simplify()
	prog, err := syntax.Compile(tree)
	if err != nil {
		return nil, err
	}
	return &Pattern{program: newProgram(prog, re), filter: newPrefilter(tree)}, nil
}

// Scanner searches one file after another with one buffer.
type Scanner struct {
	filter *prefilter
	judge  *automaton
	buffer []byte
}

// NewScanner returns a scanner for one goroutine.
func (p *Pattern) NewScanner() *Scanner {
	return &Scanner{filter: p.filter, judge: newAutomaton(p.program), buffer: make([]byte, bufferSize)}
}

// Match is a matching line without its line end, valid until the next is found.
type Match struct {
	Number int
	Line   []byte
	// At is where a match ends in Line.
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
		if end == 0 && n < maxLine {
			s.buffer = append(s.buffer[:n], make([]byte, n)...)
		} else if end == 0 {
			end = n
		}
		s.lines(s.buffer[:end], number, found)
		number += bytes.Count(s.buffer[:end], []byte("\n"))
		kept := copy(s.buffer, s.buffer[end:n])
		n, err = io.ReadFull(file, s.buffer[kept:])
		n += kept
	}
	if !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return err
	}
	s.lines(s.buffer[:n], number, found)
	return nil
}

// lines searches whole lines, the first of which has the given number.
func (s *Scanner) lines(data []byte, number int, found func(Match)) {
	for at, counted := 0, 0; at < len(data); {
		hit := s.find(data[at:])
		if hit < 0 {
			return
		}
		hit += at
		start := text.LinesBack(data, hit, 0)
		at = text.LinesOn(data, hit, 1)
		number, counted = number+bytes.Count(data[counted:start], []byte("\n")), start
		found(Match{Number: number, Line: text.TrimEnd(data[start:at]), At: hit - start})
	}
}

// find is the automaton's, but passes over the lines that the prefilter rules out.
func (s *Scanner) find(data []byte) int {
	if s.filter == nil {
		return s.judge.find(data)
	}
	for at := 0; ; {
		hit := s.filter.find(data[at:])
		if hit < 0 {
			return -1
		}
		start := text.LinesBack(data, at+hit, 0)
		at = text.LinesOn(data, at+hit, 1)
		if end := s.judge.find(data[start:at]); end >= 0 {
			return start + end
		}
	}
}
