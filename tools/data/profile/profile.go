// Package profile summarises the columns of a CSV, TSV or JSON Lines file in
// one pass and bounded memory. Whatever it had to assume, it says in a note.
package profile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"pincer/workspace/text"
)

const (
	sampleSize = 256 << 10
	maxColumns = 5000
	maxName    = 1024
	maxRecord  = 16 << 20
)

// Summary describes a file.
type Summary struct {
	Rows    int
	Columns []Column
	Notes   []string
}

// Column describes one column. Min and Max are empty where there is no order.
type Column struct {
	Name, Type, Min, Max string
	Distinct, Missing    int
	// Estimated says that Distinct comes from a sample.
	Estimated bool
}

// Read tells the format from the content, and summarises it.
func Read(file io.Reader) (Summary, error) {
	decoded := bufio.NewReaderSize(text.NewReader(file), sampleSize)
	sample, err := decoded.Peek(sampleSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return Summary{}, err
	}
	if len(bytes.TrimSpace(sample)) == 0 {
		return Summary{}, errors.New("the file is empty")
	}
	if kind := http.DetectContentType(sample); notText(kind, sample) {
		return Summary{}, fmt.Errorf("it is a binary file (%s), not CSV, TSV or JSON Lines; unpack it or export it as CSV first", kind)
	}
	in := &input{r: decoded, bareCR: bytes.IndexByte(sample, '\n') < 0}
	sample, _ = text.CRToLF(sample)
	t := new(table)
	switch start := firstContent(sample); {
	case strings.HasPrefix(start, "[{"):
		err = t.readJSONArray(in)
	case strings.HasPrefix(start, `{"`), start == "{", strings.HasPrefix(start, "{}"):
		err = t.readJSONLines(in)
	default:
		err = t.readDelimited(in, sample)
	}
	return t.summary(), err
}

// notText tolerates the odd NUL that fixed-width exports leave.
func notText(kind string, sample []byte) bool {
	return strings.HasSuffix(kind, "zip") || kind == "application/pdf" || bytes.Count(sample, []byte{0}) > 8+len(sample)/50
}

// firstContent returns the first bytes that are not space, comment or code fence.
func firstContent(sample []byte) string {
	var start string
	for line := range bytes.Lines(sample) {
		if !isRemark(line) {
			if start += strings.Join(strings.Fields(string(line[:min(len(line), 200)])), ""); len(start) > 1 {
				break
			}
		}
	}
	return start
}

func isRemark(line []byte) bool {
	line = bytes.TrimSpace(line)
	return len(line) == 0 || bytes.HasPrefix(line, []byte("```")) || bytes.HasPrefix(line, []byte("//"))
}

// input bounds how much one record can take, so that an unclosed quote cannot fill memory.
type input struct {
	r      io.Reader
	bareCR bool
	// taken counts the bytes read since a record last ended.
	taken int
}

func (in *input) Read(buffer []byte) (int, error) {
	if in.taken > maxRecord {
		return 0, fmt.Errorf("a record is longer than %d MB; a quote may be unclosed", maxRecord>>20)
	}
	n, err := in.r.Read(buffer)
	if in.taken += n; in.bareCR {
		copy(buffer, bytes.ReplaceAll(buffer[:n], []byte("\r"), []byte("\n")))
	}
	return n, err
}

// table gathers the columns.
type table struct {
	rows    int
	columns []*column
	notes   []string
}

func (t *table) notef(format string, args ...any) {
	t.notes = append(t.notes, fmt.Sprintf(format, args...))
}

func (t *table) summary() Summary {
	s := Summary{Rows: t.rows, Notes: t.notes}
	commas := slices.ContainsFunc(t.columns, func(c *column) bool {
		return c.best() == decimalComma && 2*c.tallies[decimalComma].count > c.values
	})
	for _, c := range t.columns {
		column, notes := c.summary(t.rows, commas)
		s.Columns = append(s.Columns, column)
		for _, note := range notes {
			s.Notes = append(s.Notes, fmt.Sprintf("Column %.60q: %s.", c.name, note))
		}
	}
	return s
}

// oddity counts something unusual, and remembers its first place.
type oddity struct {
	count, line int
	value       string
}

func (o *oddity) add(line int, value string) {
	if o.count++; o.count == 1 {
		o.line, o.value = line, keep(value)
	}
}

func (o oddity) String() string {
	if o.value == "" {
		return fmt.Sprintf("%d, the first on line %d", o.count, o.line)
	}
	return fmt.Sprintf("%d, such as %.40q on line %d", o.count, o.value, o.line)
}

// keep copies the start of a value, so that its record can be freed.
func keep(value string) string { return strings.Clone(value[:min(len(value), 256)]) }
