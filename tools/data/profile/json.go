package profile

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// objects is the state of a pass over JSON objects. Its columns are their
// top-level keys, in alphabetical order.
type objects struct {
	*table
	byName map[string]*column
	object map[string]json.RawMessage
}

func (t *table) readJSONLines(in *input) error {
	o := objects{table: t, byName: map[string]*column{}}
	var bad oddity
	lines := bufio.NewScanner(in)
	lines.Buffer(make([]byte, sampleSize), 2*maxRecord)
	for number := 1; lines.Scan(); number++ {
		in.taken = 0
		line := bytes.TrimSuffix(bytes.TrimSpace(lines.Bytes()), []byte(","))
		if isRemark(line) {
			continue
		}
		if err := o.parse(line); err != nil {
			bad.add(number, err.Error())
		} else if err := o.add(number); err != nil {
			return err
		}
	}
	if lines.Err() == nil && bad.count > t.rows {
		return fmt.Errorf("it is not JSON Lines (one object a line): line %d: %s", bad.line, bad.value)
	}
	if bad.count > 0 {
		t.notef("Lines left out because they are not a JSON object: %d, the first being line %d (%s).", bad.count, bad.line, bad.value)
	}
	o.finish()
	return lines.Err()
}

// stringOrNonFinite finds Python's NaN and Infinity, and strings so as to pass over them.
var stringOrNonFinite = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"((?:[^"\\]|\\.)*)"|(NaN|-?Infinity)`) })

func (o *objects) parse(line []byte) error {
	if clear(o.object); !bytes.HasPrefix(line, []byte("{")) {
		return errors.New("it does not start with {")
	}
	err := json.Unmarshal(line, &o.object)
	if err != nil && (bytes.Contains(line, []byte("NaN")) || bytes.Contains(line, []byte("Infinity"))) {
		return json.Unmarshal(stringOrNonFinite().ReplaceAll(line, []byte(`"$1$2"`)), &o.object)
	}
	return err
}

func (t *table) readJSONArray(in *input) error {
	o := objects{table: t, byName: map[string]*column{}}
	decoder := json.NewDecoder(in)
	_, err := decoder.Token()
	for ; err == nil && decoder.More(); in.taken = 0 {
		clear(o.object)
		if err = decoder.Decode(&o.object); err == nil {
			err = o.add(t.rows + 1)
		}
	}
	if err == nil {
		_, err = decoder.Token()
	}
	if err != nil {
		return fmt.Errorf("after %d objects of the JSON array: %w", t.rows, err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.New("more follows the JSON array; give one array of objects, or one object a line")
	}
	t.notef("The file is one JSON array, so a line number counts its objects.")
	o.finish()
	return nil
}

func (o *objects) add(line int) error {
	o.rows++
	for name, raw := range o.object {
		c := o.byName[name]
		if c == nil {
			if len(o.byName) == maxColumns || len(name) > maxName {
				return fmt.Errorf("its objects have over %d different keys, or a key of over %d bytes, so they are not a table", maxColumns, maxName)
			}
			c = &column{name: name}
			o.byName[name] = c
		}
		value, at := string(raw), place{line: line, columns: len(o.byName), literal: raw[0] != '"'}
		switch raw[0] {
		case 'n':
			continue
		case '"':
			if value = value[1 : len(value)-1]; bytes.IndexByte(raw, '\\') >= 0 {
				_ = json.Unmarshal(raw, &value) // it was checked with its object
			}
			if value != "" && !strings.HasSuffix(value, "Infinity") {
				c.strings++
			}
		case '{', '[':
			var compact bytes.Buffer
			_ = json.Compact(&compact, raw) // likewise
			c.addNested(compact.String(), at)
			continue
		}
		c.add(value, at)
	}
	return nil
}

func (o *objects) finish() {
	for _, name := range slices.Sorted(maps.Keys(o.byName)) {
		o.columns = append(o.columns, o.byName[name])
	}
}
