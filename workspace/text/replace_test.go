package text

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestReplace(t *testing.T) {
	for name, c := range map[string]struct{ body, old, with, want string }{
		"literal":                 {"a SLOT b", "SLOT", `$1 \1`, `a $1 \1 b`},
		"CRLF file":               {"up\r\ndown\r\n", "up\ndown", "up\nmid\ndown", "up\r\nmid\r\ndown\r\n"},
		"CRLF, one line to two":   {"a\r\nb", "b", "b\nc", "a\r\nb\r\nc"},
		"CRLF, leading newline":   {"a\r\nb\r\n", "\nb", "", "a\r\n"},
		"CRLF in the quote":       {"a\nb\n", "a\r\nb", "a\r\nc", "a\nc\n"},
		"CR file":                 {"a\rb\r", "a\nb", "a\nc\nb", "a\rc\rb\r"},
		"mixed ends":              {"a\r\nb\nc\r\nd\n", "a\nb\nc\n", "a\nb\nC\n", "a\r\nb\nC\r\nd\n"},
		"legacy bytes":            {"n=1\n# ni\xf1o\n", "n=1", "n=2", "n=2\n# ni\xf1o\n"},
		"spaces for tabs":         {"if a {\n\tb()\n}\n", "if a {\n    b()\n}", "if a {\n    if c {\n        b()\n    }\n}", "if a {\n\tif c {\n\t\tb()\n\t}\n}\n"},
		"two spaces for tabs":     {"f {\n\tg {\n\t\th\n\t}\n}\n", "  g {\n    h\n  }", "  g {\n    h {\n      i\n    }\n  }", "f {\n\tg {\n\t\th {\n\t\t\ti\n\t\t}\n\t}\n}\n"},
		"tabs for spaces":         {"a:\n  b:\n    c\n", "\tb:\n\t\tc", "\tb:\n\t\tc:\n\t\t\td", "a:\n  b:\n    c:\n      d\n"},
		"four spaces for two":     {"a:\n  b\n", "a:\n    b", "a:\n    b:\n        c", "a:\n  b:\n    c\n"},
		"dedented quote":          {"class A:\n    def f():\n        x\n", "def f():\n    x\n", "def f():\n    y\n\ndef g():\n    z\n", "class A:\n    def f():\n        y\n\n    def g():\n        z\n"},
		"starts at the word":      {"class A:\n    x = 1 \n    y = 2\n", "x = 1\n    y = 2", "x = 3\n    y = 2\nz = 4", "class A:\n    x = 3\n    y = 2\nz = 4\n"},
		"shallower than quoted":   {"f {\n\t\tx\n}\n", "        x\n", "        x\n    y\n", "f {\n\t\tx\n\ty\n}\n"},
		"kept lines keep spacing": {"a   = 1  \r\nbcd = 2\r\n", "a = 1\nbcd = 2", "a = 1\nbcd = 3", "a   = 1  \r\nbcd = 3\r\n"},
		"blank line not quoted":   {"a\n\nb\nc\n", "a\nb\nc", "a\nb\nd", "a\n\nb\nd\n"},
		"blank lines invented":    {"x\na\nb\ny\n", "\na\n\nb\n\n", "\na\n\nc\n\n", "x\na\nc\ny\n"},
		"no final newline":        {"a\nb", "b\n", "c\n", "a\nc"},
		"deletes whole lines":     {"a\n\tb \nc\n", "    b\n", "", "a\nc\n"},
		"inside a line":           {"\tx := f(a,  b) // c\n", "f(a, b)", "g(a)", "\tx := g(a) // c\n"},
		"comment alignment":       {"\t/*\n\t * a\n\t */\n", "    /*\n     * a\n", "    /*\n     * a\n     * b\n", "\t/*\n\t * a\n\t * b\n\t */\n"},
	} {
		if got, err := Replace([]byte(c.body), c.old, c.with, false); err != nil || string(got.Body) != c.want {
			t.Errorf("%s: got %q, %v; want %q", name, got.Body, err, c.want)
		}
	}
}

func TestReplaceRefuses(t *testing.T) {
	for _, c := range []struct{ body, old, with, want string }{
		{"x\ny\nx\n", "x", "z", "lines 1, 3"},
		{"aaa", "aa", "b", "more than once"},
		{"a\nb\na\r\nb\n", "a\nb", "c", "lines 1, 3"},
		{"\ta b\n\t\ta b\n", "a  b", "c", "lines 1, 2"},
		{"max = 10\n", "x  = 1", "y", "not found"},
		{"x = 1 + 2\n", "x  = 1\n", "y\n", "not found"},
		{"ab\n", "a b", "c", "not found"},
		{"a b\n", "a\nb", "c", "not found"},
		{"f {\n\tsave(one)\n}\n", "f {\n\tsave(all)\n}", "f {}", "not found"},
		{"a\n", " \n", "c", "not found"},
		{"a \xf1\n", "a", "é", "not UTF-8"},
	} {
		if _, err := Replace([]byte(c.body), c.old, c.with, false); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q in %q: %v, want %s", c.old, c.body, err, c.want)
		}
	}
}

func randomText(r *rand.Rand, n int, pieces ...string) string {
	var out strings.Builder
	for range r.IntN(n + 1) {
		out.WriteString(pieces[r.IntN(len(pieces))])
	}
	return out.String()
}

func TestBytesOutsideTheMatchNeverChange(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	noise := []string{"a", "b ", "\t", "  ", "\n", "\r\n", "\r", "\xf1", "é", "\x1a"}
	gaps := [][]string{{" ", "  ", "\t"}, {"\n", "\r\n", " \n\t", "\n\n  "}}
	for range 5000 {
		actual, old := "W0", "W0"
		for i := range r.IntN(5) {
			gap := gaps[r.IntN(2)]
			actual += gap[r.IntN(len(gap))] + fmt.Sprint("W", i+1)
			old += gap[r.IntN(len(gap))] + fmt.Sprint("W", i+1)
		}
		before, after := randomText(r, 30, noise...)+";", ";"+randomText(r, 30, noise...)+"\n"
		with := randomText(r, 8, "W1", "N", " ", "\n", "    ")
		got, err := Replace([]byte(before+actual+after), old, with, false)
		middle, keptBefore := strings.CutPrefix(string(got.Body), before)
		middle, keptAfter := strings.CutSuffix(middle, after)
		if err != nil || !keptBefore || !keptAfter || visible(middle) != visible(with) {
			t.Fatalf("%q -> %q in %q gave %q, %v", old, with, before+actual+after, got.Body, err)
		}
	}
}

func visible(s string) string {
	return strings.NewReplacer(" ", "", "\t", "", "\r", "", "\n", "").Replace(s)
}

// FuzzReplace holds that, whitespace aside, an edit is one plain replacement.
func FuzzReplace(f *testing.F) {
	f.Add("if a {\r\n\tb\r\n}\r\n", "\nif a {\n  b\n", "c\n  d\n", false)
	f.Add("a\r\r\nb a\nb", "a\nb", "\n", true)
	f.Fuzz(func(t *testing.T, body, old, with string, all bool) {
		got, err := Replace([]byte(body), old, with, all)
		if Nearest([]byte(body), old); err != nil {
			return
		}
		b, o, w, result := visible(body), visible(old), visible(with), visible(string(got.Body))
		if len(result) != len(b)+got.Count*(len(w)-len(o)) {
			t.Fatalf("got %q", got.Body)
		}
		for i := range len(b) + 1 {
			if got.Count > 1 || strings.HasPrefix(b[i:], o) && result == b[:i]+w+b[i+len(o):] {
				return
			}
		}
		t.Fatalf("got %q", got.Body)
	})
}

func TestOverwrite(t *testing.T) {
	for _, c := range []struct{ old, content, want string }{
		{"a\r\n", "b\nc\n", "b\r\nc\r\n"},
		{"a\n", "b\r\nc", "b\nc"},
		{"a\rb\r", "c\n", "c\r"},
		{"", "b\r\n", "b\r\n"},
		{"a\nb\r\nc\r\nd", "a\nB\nc\nD\n", "a\nB\r\nc\r\nD\r\n"},
		{"n=1\nni\xf1o\n", "n=2\nni\uFFFDo\n", "n=2\nni\xf1o\n"},
		{"a\r\nb\nc", "a\nb\nc", "a\r\nb\nc"},
	} {
		if got, err := Overwrite([]byte(c.old), c.content); err != nil || string(got) != c.want {
			t.Errorf("%q over %q: %q, %v", c.content, c.old, got, err)
		}
	}
	if _, err := Overwrite([]byte("ni\xf1o"), "niño"); !errors.Is(err, ErrNotUTF8) {
		t.Errorf("non-ASCII over a legacy file: %v", err)
	}
}

func TestAllHunksGiveTheNewTextAndNoneTheOld(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for i := range 3000 {
		size := 12 + 900*(i%100/99)
		text := func() []byte {
			return []byte(randomText(r, size, "a\n", "b\n", "c", "\n", "d\r\n", "1\n2\n3\n4\n5\n6\n7\n"))
		}
		from, to := text(), text()
		if !bytes.Equal(Apply(from, to, Compare(from, to)), to) || !bytes.Equal(Apply(from, to, nil), from) {
			t.Fatalf("%q -> %q", from, to)
		}
		if got, _ := Overwrite(from, string(to)); !bytes.Equal(toLF(got), toLF(to)) {
			t.Fatalf("%q over %q gave %q", to, from, got)
		}
	}
}

func TestManySmallChangesStaySeparateHunks(t *testing.T) {
	var from strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&from, "line %d.\n", i)
	}
	hunks := Compare([]byte(from.String()), []byte(strings.ReplaceAll(from.String(), "0.", "0!")))
	if len(hunks) != 2000 || hunks[1999][0].Line != 19_991 {
		t.Errorf("%d hunks", len(hunks))
	}
}

func TestLargeInsertionsLeaveWhatIsBetweenThem(t *testing.T) {
	block := func(name string) (out string) {
		for i := range 200 {
			out += fmt.Sprintf("func %s%d() {\n}\n", name, i)
		}
		return out
	}
	hunks := Compare([]byte(block("kept")), []byte(block("top")+block("kept")+block("end")))
	if len(hunks) != 2 || hunks[0][0].Start != hunks[0][0].End || hunks[1][0].Start != hunks[1][0].End {
		t.Errorf("hunks: %v", hunks)
	}
}
