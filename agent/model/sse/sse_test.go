package sse

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

var cases = map[string]struct {
	in, want string
	done     bool
	err      error
}{
	"plain":           {in: "data: {\"a\":1}\n\ndata: [DONE]\n\ndata: {}\n\n", want: `{ "a":1}`, done: true},
	"BOM and CRLF":    {in: "\ufeffdata:{\"a\":1}\r\n\r\ndata:[DONE]", want: `{ "a":1}`, done: true},
	"lone CR":         {in: "data: {\"a\":1}\r\rdata: {}\r\r", want: `{ "a":1} { }`},
	"noise":           {in: ": hi\n\nevent: x\nid: 1\nretry: 2\ndata:\n\ndata: ping\n\ndata: {}", want: `{ }`},
	"many lines":      {in: "data: {\"a\":\r\n: hi\r\ndata: \"}\\\"\"}\r\n\r\n", want: `{ "a":"}\""}`},
	"no blank lines":  {in: "data: {}\ndata: {}\n", want: `{ } { }`},
	"error line":      {in: "error: {\"message\":\"x\"}\n\n", want: `{ "error":{"message":"x"}}`},
	"error event":     {in: "event: error\ndata: it broke\n\ndata: {}\n\n", want: `{ "error":"it broke"} { }`},
	"JSON body":       {in: "{\n  \"a\": [\n\n 1]\n}", want: `{ "a": [1]}`},
	"list of errors":  {in: `[{"error":{}}]`, want: `{ "error":[{"error":{}}]}`},
	"cut in an event": {in: "data: {}\n\ndata: {\"a\":", want: `{ }`, err: io.ErrUnexpectedEOF},
	"half an event":   {in: "data: {\"a\":\n\ndata: {}\n\n", err: io.ErrUnexpectedEOF},
}

func TestStreamsAreNormalised(t *testing.T) {
	for name, c := range cases {
		r := NewReader(strings.NewReader(c.in))
		out, err := io.ReadAll(r)
		got := strings.TrimSpace(strings.NewReplacer("data: ", "", "\n", " ").Replace(string(out)))
		if got != c.want || r.Done() != c.done || !errors.Is(err, c.err) {
			t.Errorf("%s: got %s, done %v, %v", name, got, r.Done(), err)
		}
	}
}

func TestAnEndlessEventIsRefused(t *testing.T) {
	if _, err := io.ReadAll(NewReader(strings.NewReader("data: {" + strings.Repeat(" ", maxEvent)))); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func FuzzReader(f *testing.F) {
	for _, c := range cases {
		f.Add(c.in)
	}
	f.Fuzz(func(t *testing.T, in string) {
		whole, err := io.ReadAll(NewReader(strings.NewReader(in)))
		bytewise, bytewiseErr := io.ReadAll(NewReader(iotest.OneByteReader(strings.NewReader(in))))
		if string(whole) != string(bytewise) || !errors.Is(err, bytewiseErr) {
			t.Fatalf("whole: %q, %v; by bytes: %q, %v", whole, err, bytewise, bytewiseErr)
		}
		for line := range strings.Lines(string(whole)) {
			if !strings.HasPrefix(line, "data: { ") || !strings.HasSuffix(line, "\n") {
				t.Fatalf("line %q", line)
			}
		}
	})
}
