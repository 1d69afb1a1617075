package profile

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// reading is one way to understand values. A column tries them all, and its
// type is the first that fits the most. Each even reading and the next are rivals.
type reading int

const (
	decimalPoint reading = iota
	decimalComma
	dayFirst
	monthFirst
	boolean
	readings
)

func (r reading) String() string {
	return [...]string{"a decimal point", "a decimal comma", "the day first", "the month first", "true or false"}[r]
}

// tally is how a column looks under one reading.
type tally struct {
	count    int
	min, max value
	// fractional says that a number was not whole, or a date had a time.
	fractional bool
	misfits    oddity
}

func (t *tally) add(v value) {
	if t.count++; t.count == 1 || v.compare(t.min) < 0 {
		t.min = v
	}
	if t.count == 1 || v.compare(t.max) > 0 {
		t.max = v
	}
	t.fractional = t.fractional || v.fractional
}

type column struct {
	name        string
	unnamed     bool
	commaLikely bool

	// values counts what is neither empty nor a marker such as N/A.
	values   int
	tallies  [readings]tally
	min, max string
	// spellings counts text as written, and then ignoring case, width and a final full stop.
	spellings twins
	// meanings counts by value, so that 12 is 12.0, for each reading and its rival.
	meanings [(readings + 1) / 2]twins

	// ambiguous are values on which rival readings disagree; padded are like 007.
	markers, ambiguous, padded, legacy oddity
	unit                               string
	// These count JSON's strings, objects and arrays.
	strings, objects, arrays int
}

// place is where a field stands: on a line of a table with this many columns.
type place struct {
	line, columns int
	// literal marks a JSON number, whose point is never a thousands mark.
	literal bool
}

func (c *column) add(field string, at place) {
	if field = strings.TrimSpace(field); field == "" {
		return
	}
	plain := field
	if !isASCII(field) {
		if !utf8.ValidString(field) {
			c.legacy.add(at.line, "")
		}
		field, plain = norm.NFC.String(field), fold(field)
	}
	written := hashText(field)
	loose := written
	if simple := strings.ToLower(strings.TrimSuffix(plain, ".")); simple != field {
		loose = hashText(simple)
	}
	c.spellings.add(written, loose, at.columns)
	if c.min == "" || field < c.min {
		c.min = keep(field)
	}
	if field > c.max {
		c.max = keep(field)
	}
	if isMarker(field) {
		c.markers.add(at.line, field)
		return
	}
	c.values++
	if len(plain) > 1 && plain[0] == '0' && isPlainInteger(plain) {
		c.padded.add(at.line, field)
	}
	c.tally(plain, at)
}

// tally tries every reading.
func (c *column) tally(plain string, at place) {
	values, fits, unit := understand(plain)
	if at.literal {
		values[decimalComma], fits[decimalComma] = values[decimalPoint], fits[decimalPoint]
	}
	if c.unit == "" {
		c.unit = keep(unit)
	} else if unit != "" && unit != c.unit {
		fits = [readings]bool{}
	}
	var hashes [readings + 1]uint64
	for r := range readings {
		if fits[r] {
			c.tallies[r].add(values[r])
			hashes[r] = values[r].hash()
		} else {
			c.tallies[r].misfits.add(at.line, plain)
		}
	}
	for i := range c.meanings {
		one, rival := hashes[2*i], hashes[2*i+1]
		if c.meanings[i].add(one, rival, at.columns); one != rival && one != absent && rival != absent {
			c.ambiguous.add(at.line, plain)
		}
	}
}

func (c *column) addNested(compact string, at place) {
	if compact[0] == '{' {
		c.objects++
	} else {
		c.arrays++
	}
	c.values++
	c.spellings.add(hashText(compact), absent, at.columns)
	c.tally(compact, at)
}

func (c *column) best() reading {
	best := decimalPoint
	for r := range readings {
		if c.tallies[r].count > c.tallies[best].count {
			best = r
		}
	}
	return best
}

// summary describes the column. commas says that others in its table have decimal commas.
func (c *column) summary(rows int, commas bool) (Column, []string) {
	best := c.best()
	if best == decimalPoint && commas && c.tallies[decimalComma].count == c.tallies[best].count {
		best = decimalComma
	}
	if 2*c.tallies[best].count > c.values && c.padded.count == 0 {
		return c.typedSummary(rows, best)
	}
	s := Column{Name: c.name, Type: "text", Min: c.min, Max: c.max, Missing: rows - c.values - c.markers.count}
	s.Distinct, s.Estimated = c.spellings.of(0).count(rows - s.Missing)
	var notes []string
	switch nested := c.objects + c.arrays; {
	case c.values == 0:
		return Column{Name: c.name, Type: "empty", Missing: rows}, nil
	case c.objects == c.values:
		s.Type = "object"
	case c.arrays == c.values:
		s.Type = "array"
	case nested > 0:
		s.Type, s.Min, s.Max = "mixed", "", ""
	case c.padded.count > 0:
		notes = append(notes, fmt.Sprintf("read as text, for its numbers with leading zeros: %v", c.padded))
	case c.tallies[best].count > 0:
		notes = append(notes, fmt.Sprintf("read as text, though %d of its values look like another type (%s)", c.tallies[best].count, best.typeName(c.tallies[best].fractional)))
	}
	if n, _ := c.spellings.of(1).count(rows); s.Type == "text" && !s.Estimated && n < s.Distinct {
		notes = append(notes, fmt.Sprintf("%d distinct if letter case, width and a final full stop are ignored", n))
	}
	if c.markers.count > 0 {
		notes = append(notes, fmt.Sprintf("counted as text, though they may mean missing: %v", c.markers))
	}
	if c.legacy.count > 0 {
		notes = append(notes, fmt.Sprintf("values that are not UTF-8: %v", c.legacy))
	}
	return s, notes
}

func (c *column) typedSummary(rows int, best reading) (Column, []string) {
	t := c.tallies[best]
	s := Column{Name: c.name, Type: best.typeName(t.fractional), Min: best.format(t.min), Max: best.format(t.max), Missing: rows - c.values}
	s.Distinct, s.Estimated = c.meanings[best/2].of(int(best % 2)).count(t.count)
	var notes []string
	if rival := best ^ 1; c.ambiguous.count > 0 && best != boolean && c.tallies[rival].count == t.count && c.doubtful(best) {
		other := c.tallies[rival]
		notes = append(notes, fmt.Sprintf("ambiguous: %q on line %d was read with %v; with %v the column runs from %s to %s",
			c.ambiguous.value, c.ambiguous.line, best, rival, rival.format(other.min), rival.format(other.max)))
	}
	if t.misfits.count > 0 {
		notes = append(notes, fmt.Sprintf("values of another type, left out of min, max and distinct: %v", t.misfits))
	}
	if c.markers.count > 0 {
		notes = append(notes, fmt.Sprintf("counted as missing: %v", c.markers))
	}
	if c.unit != "" && best <= decimalComma {
		notes = append(notes, fmt.Sprintf("numbers carry the unit %q", c.unit))
	}
	if c.strings > c.markers.count+t.misfits.count && best != dayFirst && best != monthFirst {
		notes = append(notes, "values are stored as JSON strings")
	}
	return s, notes
}

// doubtful spares the note for 1.234 where nothing hints at a decimal comma.
func (c *column) doubtful(best reading) bool {
	return best != decimalPoint || c.commaLikely || strings.Contains(c.ambiguous.value, ",")
}
