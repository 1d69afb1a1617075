package profile

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"pincer/workspace/text"
)

func describe(t *testing.T, content string) (columns, notes string) {
	t.Helper()
	s, err := Read(strings.NewReader(content))
	if err != nil {
		t.Fatalf("%.200q: %v", content, err)
	}
	return fmt.Sprint(s.Rows, s.Columns), strings.Join(s.Notes, "\n")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "day,name,price\n2024-01-15,é,1234.5\n2023-12-31,b,-2\n2024-01-15,é,\n"
	const want = "3 [{day date 2023-12-31 2024-01-15 2 0 false} {name text b é 2 0 false} {price number -2 1234.5 2 1 false}]"
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	objects := `{"name":"\u00e9","day":"2024-01-15","price":1234.5}` + "\n" + `{"day":"2023-12-31","name":"b","price":-2.0}` + "\n" + `{"day":"2024-01-15","name":"é"}`
	for content, note := range map[string]string{
		clean: "", "\uFEFF" + swap("\n", "\r\n"): "", swap("\n", "\r"): "", swap(",", "\t"): "", swap(",", " , "): "", swap("\n", ",\n\n") + ",,,\n": "",
		string(text.UTF16LE.Encode([]byte(clean))):                    "",
		"sep=;\n" + swap(",", ";", "1234.5", "1.234,5"):               "",
		swap("é,1234.5", "e\u0301,\"1,234.50\"", "-2\n", "(2)\n"):     "",
		swap("2024-01-15", "1/15/2024", "2023-12-31", "12/31/2023"):   "",
		swap("2024-01-15", "15 Jan 2024", "2023-12-31", "31.12.2023"): "",
		"Sales\nExported,today\n\n" + clean:                           "starts on line 4",
		clean + "Total,,1232.5\n":                                     "holds totals",
		swap("é,\n", "é,N/A\n"):                                       `missing: 1, such as "N/A" on line 4`,
		swap("é,\n", "é\n"):                                           "fewer fields",
		swap("1234.5", "$1234.5", "-2\n", "-$2\n"):                    `unit "$"`,
		objects: "",
		strings.Replace(objects, `"é"}`, `"é","price":NaN}`, 1) + "\n{x": "line 4",
		"[\n" + strings.ReplaceAll(objects, "\n", ",\n") + "\n]":         "JSON array",
	} {
		if got, notes := describe(t, content); got != want || !strings.Contains(notes, note) || note == "" && notes != "" {
			t.Errorf("%q\ngave %s\n%s", content, got, notes)
		}
	}
}

func TestDoubtsAreNamed(t *testing.T) {
	for _, c := range [][3]string{
		{"d\n01/02/2024\n03/01/2024\n", "date 2024-01-03 2024-02-01", "month first the column runs from 2024-01-02 to 2024-03-01"},
		{"a;b\n1.234;x\n5;y\n", "number 1.234 5", `"1.234" on line 2`},
		{"a;b\n1.234;1,5\n5;2\n", "{a integer 5 1234", "read with a decimal comma"},
		{"n\n1,5\n2,25\n", "number 1.5 2.25", ""},
		{"n\n9\n10\n#DIV/0!\n", "integer 9 10 2 0", `"#DIV/0!" on line 4`},
		{"zip\n01234\n90210\n", "text 01234 90210", "leading zeros"},
		{"id\n9007199254740993\n9007199254740992\n", "9007199254740992 9007199254740993 2", ""},
		{"ip\n192.168.100.101\n", "text", ""},
		{"land\nNA\nDE\nde\n", "text DE de 3 0", "2 distinct if"},
		{"1,2\n3,4\n", "2 [{column 1 integer 1 3", "not a header"},
		{"a,b\n1,\"x\n2,y\n", "1 [", "unclosed"},
		{"at\n2024-01-01T01:00:00+02:00\n2023-12-31 23:30:00.5\n", "datetime 2023-12-31T23:00:00 2023-12-31T23:30:00.5", ""},
		{"a,b,tags\n1,2,x|y\n3,x|y\n5,x|y\n5,6,x|y\n5,6,x|y\n", "{a integer 1 5", "fewer fields"},
		{`{"a":1.234,"b":"1,5"}` + "\n" + `{"a":5,"b":"2,5"}`, "{a number 1.234 5", ""},
		{`{"a":[1],"b":true}` + "\n" + `{"a":[ 1 ],"b":false}`, "{a array   1 0 false} {b boolean false true 2", ""},
	} {
		if got, notes := describe(t, c[0]); !strings.Contains(got, c[1]) || !strings.Contains(notes, c[2]) {
			t.Errorf("%q\ngave %s\n%s", c[0], got, notes)
		}
	}
}

type endless byte

func (e endless) Read(buffer []byte) (int, error) {
	for i := range buffer {
		buffer[i] = byte(e)
	}
	return len(buffer), nil
}

func TestRefusals(t *testing.T) {
	for want, file := range map[string]io.Reader{
		"empty":          strings.NewReader(" \n"),
		"zip":            strings.NewReader("PK\x03\x04\x00\x00"),
		"not JSON Lines": strings.NewReader("{\n  \"a\": 1\n}\n"),
		"limit is":       strings.NewReader(strings.Repeat("a,", maxColumns+1)),
		"unclosed":       io.MultiReader(strings.NewReader("a,b\n1,\""), endless('x')),
	} {
		if _, err := Read(file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestDistinctIsBoundedAndClose(t *testing.T) {
	const n, columns = 500_000, 100
	var d distinct
	for i := range 2 * n {
		d.add(value{coarse: float64(i % n), fine: int64(i % n)}.hash(), columns)
	}
	if got, estimated := d.count(2 * n); !estimated || got < n*0.95 || got > n*1.05 || d.size > hashBudget/columns {
		t.Errorf("counted %d from %d hashes", got, d.size)
	}
}

func FuzzRead(f *testing.F) {
	f.Add("t\n\na;b;c\n1,5;3 Jan 2024 1:02;(5 kg)\nTotal;1\n")
	f.Add(`{"a":NaN,"b":"1/2/2024","c":{}}`)
	f.Add(`[{"a":"-$1,000.5"},null]`)
	f.Fuzz(func(t *testing.T, content string) {
		s, _ := Read(strings.NewReader(content))
		for _, c := range s.Columns {
			if c.Missing < 0 || c.Distinct+c.Missing > s.Rows {
				t.Fatalf("%+v in %d rows", c, s.Rows)
			}
		}
	})
}

func BenchmarkRead(b *testing.B) {
	var content strings.Builder
	content.WriteString("id,day,region,price\n")
	for i := range 200_000 {
		fmt.Fprintf(&content, "%d,2024-01-%02d,region %d,%d.25\n", i, i%28+1, i%50, i%999)
	}
	b.SetBytes(int64(content.Len()))
	for b.Loop() {
		if _, err := Read(strings.NewReader(content.String())); err != nil {
			b.Fatal(err)
		}
	}
}
