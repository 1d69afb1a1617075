package files

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"pincer/workspace/text"
)

// longLine is how much is shown of a line that no page could hold.
const longLine = 2000

// page is a range of lines, bounded by a number of bytes. Zero lines means all.
type page struct{ first, lines, room int }

// read returns the page as plain text, with notes in brackets on what is
// missing, and the first line from its start that is not shown whole, if any.
// total describes the whole file.
func (pg page) read(r *bufio.Reader, total func() string) (_ string, unseen int, _ error) {
	passed, err := skipLines(r, pg.first-1)
	if err != nil {
		return "", 0, err
	}
	var out strings.Builder
	out.Grow(min(r.Size(), pg.room))
	var line []byte
	var more, legacy bool
	shown := 0
	for {
		var length int
		if line, length, err = nextLine(r, line[:0], pg.room); err != nil {
			return "", 0, err
		}
		if more = length > 0; !more || pg.lines > 0 && shown == pg.lines {
			break
		}
		content, valid, cut := pg.show(line, length)
		if shown > 0 && out.Len()+len(content) >= pg.room {
			break
		}
		if cut {
			unseen = cmp.Or(unseen, pg.first+shown)
		}
		out.Write(content)
		if length > len(line) || line[len(line)-1] == '\n' {
			out.WriteByte('\n')
		}
		shown, legacy = shown+1, legacy || !valid
	}
	switch last := pg.first + shown - 1; {
	case shown == 0 && passed == 0:
		return "[The file is empty.]", 0, nil
	case shown == 0:
		return "", 0, fmt.Errorf("offset %d is past the end: the file has %s", pg.first, count(passed, "line", "lines"))
	case more:
		unseen = cmp.Or(unseen, last+1)
		fmt.Fprintf(&out, "\n[Lines %d-%d of %s. Continue with offset=%d.]", pg.first, last, total(), last+1)
	case pg.first > 1:
		fmt.Fprintf(&out, "\n[Lines %d-%d of %d.]", pg.first, last, last)
	}
	if legacy {
		out.WriteString("\n[Not UTF-8: \uFFFD stands for other bytes. Keep those out of an edit, and write ASCII only.]")
	}
	return out.String(), unseen, nil
}

// show returns a line as valid text with no line end, cut if it cannot fit a
// page, and says whether it was valid before. line is the start of length bytes.
func (pg page) show(line []byte, length int) (content []byte, valid, cut bool) {
	content = text.TrimEnd(line)
	if valid = length > len(line) || utf8.Valid(content); !valid {
		content = bytes.ToValidUTF8(content, []byte("\uFFFD"))
	}
	if length == len(line) && len(content) <= pg.room {
		return content, valid, false
	}
	width := min(longLine, pg.room/2)
	if pg.lines == 1 {
		width = pg.room - 1
	}
	excerpt := text.Excerpt(bytes.ToValidUTF8(content, []byte("\uFFFD")), 0, width)
	return fmt.Appendf(nil, "%s [line cut: it has %d bytes; search shows the text around a match]", excerpt, length), valid, true
}

// nextLine appends at most keep bytes of the next line to buffer, and returns
// the line's whole length, which is zero at the end.
func nextLine(r *bufio.Reader, buffer []byte, keep int) ([]byte, int, error) {
	for length := 0; ; {
		part, err := r.ReadSlice('\n')
		buffer, length = append(buffer, part[:min(len(part), keep-len(buffer))]...), length+len(part)
		if err == nil || errors.Is(err, io.EOF) {
			return buffer, length, nil
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return nil, 0, err
		}
	}
}

// skipLines passes over n lines, a buffer at a time, and says how many there were.
func skipLines(r *bufio.Reader, n int) (int, error) {
	passed, open := 0, false
	for passed < n {
		chunk, err := r.Peek(r.Size())
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		if len(chunk) == 0 {
			if open {
				passed++
			}
			break
		}
		lines := bytes.Count(chunk, []byte("\n"))
		if lines >= n-passed {
			lines, chunk = n-passed, chunk[:text.LinesOn(chunk, 0, n-passed)]
		}
		passed, open = passed+lines, chunk[len(chunk)-1] != '\n'
		_, _ = r.Discard(len(chunk)) // it is buffered
	}
	return passed, nil
}
