// Package sse turns what servers really send for a streamed reply into the one
// form that go-openai reads without loss: a JSON object on each data line.
package sse

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
)

// Limits, far above what a model can write.
const (
	maxEvent  = 32 << 20
	maxStream = 512 << 20
	maxStray  = 2 << 10
)

// ErrTooLarge is returned for an event over 32 MiB or a stream over 512 MiB.
var ErrTooLarge = errors.New("the reply is too large")

// Reader normalises a response body. It accepts any line ending, comments,
// events that span lines, error lines and a plain JSON body. Errors come out
// as objects with an "error" member. It ends at [DONE].
type Reader struct {
	in    *bufio.Reader
	total int
	// afterCR says that a newline which comes next ends no further line.
	afterCR bool
	line    []byte

	value   []byte
	nesting nesting
	// plain says that the value has no "data:" before its lines.
	plain, failure bool

	out   bytes.Buffer
	stray []byte
	done  bool
	err   error
}

// NewReader reads body.
func NewReader(body io.Reader) *Reader {
	return &Reader{in: bufio.NewReader(body)}
}

// Done reports whether the server sent [DONE].
func (r *Reader) Done() bool { return r.done }

// Stray returns the start of what was not a stream, such as a login page.
func (r *Reader) Stray() string { return string(r.stray) }

func (r *Reader) Read(p []byte) (int, error) {
	for r.out.Len() == 0 && r.err == nil {
		err := r.readLine()
		if err == nil || errors.Is(err, io.EOF) {
			r.take(bytes.TrimPrefix(r.line, []byte("\ufeff")))
		}
		if errors.Is(err, io.EOF) && len(r.value) > 0 {
			err = io.ErrUnexpectedEOF
		}
		if r.err == nil {
			r.err = err
		}
	}
	if r.out.Len() > 0 {
		return r.out.Read(p)
	}
	return 0, r.err
}

func (r *Reader) readLine() error {
	r.line = r.line[:0]
	for {
		if _, err := r.in.Peek(1); err != nil {
			return err
		}
		data, _ := r.in.Peek(r.in.Buffered())
		skip := r.afterCR && data[0] == '\n'
		r.afterCR = false
		end := bytes.IndexAny(data, "\r\n")
		if end < 0 {
			end = len(data)
		}
		r.line = append(r.line, data[:end]...)
		used, _ := r.in.Discard(min(end+1, len(data)))
		r.total += used
		if len(r.line)+len(r.value) > maxEvent || r.total > maxStream {
			return ErrTooLarge
		}
		if end < len(data) && !skip {
			r.afterCR = data[end] == '\r'
			return nil
		}
	}
}

func (r *Reader) take(line []byte) {
	line = bytes.TrimSpace(line)
	field, rest, _ := bytes.Cut(line, []byte(":"))
	rest = bytes.TrimSpace(rest)
	switch {
	case r.plain && len(r.value) > 0, opensValue(line):
		r.plain = true
		r.add(line)
	case len(line) == 0 && len(r.value) > 0:
		r.err = io.ErrUnexpectedEOF // skipping the event could drop the middle of a command
	case len(line) == 0:
		r.failure = false
	case string(field) == "data", string(field) == "error":
		r.plain = false
		r.failure = r.failure || string(field) == "error"
		r.add(rest)
	case string(field) == "event":
		r.failure = string(rest) == "error"
	case len(field) > 0 && string(field) != "id" && string(field) != "retry":
		r.stray = append(r.stray, line[:min(len(line), maxStray-len(r.stray))]...)
	}
}

func opensValue(text []byte) bool {
	return len(text) > 0 && (text[0] == '{' || text[0] == '[')
}

// add takes part of a value, and emits the value as soon as it closes.
func (r *Reader) add(part []byte) {
	switch {
	case len(r.value) == 0 && string(part) == "[DONE]":
		r.done, r.err = true, io.EOF
	case len(r.value) > 0 || opensValue(part):
		r.value = append(r.value, part...)
		if r.nesting.closes(part) {
			r.emit(r.value)
			r.value, r.nesting = r.value[:0], nesting{}
		}
	case r.failure && len(part) > 0:
		quoted, _ := json.Marshal(string(part))
		r.emit(quoted)
	}
}

// emit puts a space after the brace, or go-openai would parse an error itself
// and lose most of it.
func (r *Reader) emit(value []byte) {
	r.out.WriteString("data: { ")
	// The only list that servers send is Gemini's list of one error.
	if r.failure || value[0] != '{' {
		r.out.WriteString(`"error":`)
		r.out.Write(value)
		r.out.WriteByte('}')
	} else {
		r.out.Write(value[1:])
	}
	r.out.WriteByte('\n')
	r.failure = false
}

// nesting follows the brackets of a JSON value that arrives in parts.
type nesting struct {
	depth           int
	quoted, escaped bool
}

func (n *nesting) closes(part []byte) bool {
	for _, b := range part {
		switch {
		case n.escaped:
			n.escaped = false
		case b == '"':
			n.quoted = !n.quoted
		case n.quoted:
			n.escaped = b == '\\'
		case b == '{' || b == '[':
			n.depth++
		case b == '}' || b == ']':
			n.depth--
		}
	}
	return n.depth <= 0
}
