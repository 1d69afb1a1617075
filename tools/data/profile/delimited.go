package profile

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	sampleRecords = 200
	maxPreamble   = 30
)

func newCSV(r io.Reader, separator rune) *csv.Reader {
	records := csv.NewReader(r)
	records.Comma, records.FieldsPerRecord, records.LazyQuotes = separator, -1, true
	records.TrimLeadingSpace = separator != '\t' // it would swallow empty fields
	return records
}

// filled counts a record's values, and the fields up to the last of them.
func filled(record []string) (values, reach int) {
	for i, field := range record {
		if strings.TrimSpace(field) != "" {
			values, reach = values+1, i+1
		}
	}
	return values, reach
}

// isFiller reports whether a record is empty, a code fence or Excel's "sep=" line.
func isFiller(record []string) bool {
	values, _ := filled(record)
	return values == 0 || values == 1 && (strings.HasPrefix(record[0], "```") || len(record[0]) <= len("sep=;") && strings.HasPrefix(record[0], "sep="))
}

// commonest returns the most frequent measure of the records, and its frequency.
func commonest(records [][]string, measure func([]string) int) (value, times int) {
	counts := map[int]int{}
	for _, record := range records {
		n := measure(record)
		if counts[n]++; counts[n] > times || counts[n] == times && n > value {
			value, times = n, counts[n]
		}
	}
	return value, times
}

// sniff picks the separator that gives the most records of one width, and
// returns the sample's records. Later ones win ties: a comma is often a decimal mark.
func sniff(sample []byte) (separator rune, records [][]string) {
	best := 0
	for _, candidate := range ",|;\t" {
		var parsed [][]string
		for reader := newCSV(bytes.NewReader(sample), candidate); len(parsed) < sampleRecords; {
			record, err := reader.Read()
			if err != nil {
				break
			}
			if !isFiller(record) {
				parsed = append(parsed, record)
			}
		}
		width, score := commonest(parsed, func(record []string) int { return len(record) })
		// One column of decimal commas has a header that does not split.
		if width < 2 || len(parsed[0]) == 1 && width == 2 && !slices.ContainsFunc(parsed[1:], isHeading) {
			score = 0
		} else if len(parsed[0]) == width {
			score *= 2 // the header agrees
		}
		if score >= best {
			separator, records, best = candidate, parsed, score
		}
	}
	return separator, records
}

// isHeading reports whether a record has no number or date.
func isHeading(record []string) bool { return !slices.ContainsFunc(record, isMeasure) }

// preamble counts the records, such as a title, that come before the header.
func preamble(records [][]string) int {
	width, _ := commonest(records, func(record []string) int {
		_, reach := filled(record)
		return reach
	})
	for i, record := range records[:min(len(records), maxPreamble)] {
		values, reach := filled(record)
		if reach < width && values <= max(2, width/2) {
			continue
		}
		if i > 0 && !isHeading(record) && len(records[i-1]) == len(record)-1 && len(record) > 2 {
			return i - 1 // a header that only lacks one name
		}
		return i
	}
	return 0
}

// delimited is the state of a pass over a CSV or TSV file.
type delimited struct {
	*table
	short, long, spanning oddity
	// total is a row of totals, held back until another row shows that it is not the last.
	total     []string
	totalLine int
}

func (t *table) readDelimited(in *input, sample []byte) error {
	separator, records := sniff(sample)
	skip := preamble(records)
	titled := skip > 0
	reader := newCSV(in, separator)
	reader.ReuseRecord = true
	d := delimited{table: t}
	for {
		record, err := reader.Read()
		if errors.Is(err, io.EOF) {
			d.finish()
			return nil
		} else if err != nil {
			return err
		}
		in.taken = 0
		switch line, _ := reader.FieldPos(0); {
		case isFiller(record):
			if len(t.columns) == 1 && strings.TrimSpace(record[0]) == "" {
				d.row(record, line) // a quoted empty value
			}
		case t.columns != nil:
			d.row(record, line)
		case skip > 0:
			skip--
		case len(record) > maxColumns:
			return fmt.Errorf("it has %d columns, and the limit is %d", len(record), maxColumns)
		default:
			d.header(record, line, titled, separator)
		}
	}
}

func (d *delimited) header(record []string, line int, skipped bool, separator rune) {
	values, _ := filled(record)
	measures := 0
	for _, field := range record {
		if isMeasure(field) {
			measures++
		}
	}
	for i, field := range record {
		c := &column{name: keep(strings.TrimSpace(field)), commaLikely: separator == ';'}
		if c.name == "" || measures == values {
			c.name, c.unnamed = fmt.Sprintf("column %d", i+1), true
		}
		d.columns = append(d.columns, c)
	}
	if skipped {
		d.notef("The table starts on line %d; the lines above it were skipped as a title.", line)
	}
	if measures == values {
		d.notef("Line %d has only numbers and dates, so it was read as a row, not a header.", line)
		d.row(record, line)
	} else if measures > 0 {
		d.notef("Line %d was read as the header, but it has numbers or dates; if it is a row, the figures leave it out.", line)
	}
}

func (d *delimited) row(record []string, line int) {
	if d.total != nil {
		d.count(d.total, d.totalLine)
		d.total = nil
	}
	first := strings.Trim(record[0], " :")
	for _, label := range [...]string{"total", "totals", "sum", "grand total"} {
		if strings.EqualFold(first, label) && slices.ContainsFunc(record, isMeasure) {
			d.total, d.totalLine = slices.Clone(record), line
			return
		}
	}
	d.count(record, line)
}

func (d *delimited) count(record []string, line int) {
	d.rows++
	if len(record) < len(d.columns) && !d.columns[len(record)].unnamed {
		d.short.add(line, "")
	}
	if extra, _ := filled(record[min(len(record), len(d.columns)):]); extra > 0 {
		d.long.add(line, "")
	}
	for i, field := range record[:min(len(record), len(d.columns))] {
		if strings.IndexByte(field, '\n') >= 0 {
			d.spanning.add(line, "")
		}
		d.columns[i].add(field, place{line: line, columns: len(d.columns)})
	}
}

func (d *delimited) finish() {
	d.columns = slices.DeleteFunc(d.columns, func(c *column) bool { return c.unnamed && c.values+c.markers.count == 0 })
	if d.total != nil {
		d.notef("The last row (line %d, %.20q) holds totals and was left out.", d.totalLine, d.total[0])
	}
	if d.short.count > 0 {
		d.notef("Rows with fewer fields than the header, the rest counted as missing: %v.", d.short)
	}
	if d.long.count > 0 {
		d.notef("Rows with more fields than the header, the rest ignored: %v.", d.long)
	}
	if d.spanning.count > 0 {
		d.notef("Quoted values that span lines: %v. If that is not meant, a quote is unclosed and hides rows.", d.spanning)
	}
}
