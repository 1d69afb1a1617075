package grep

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pincer/workspace/text"
)

func scan(t testing.TB, p *Pattern, data string) []string {
	var found []string
	err := p.NewScanner().Scan(strings.NewReader(data), func(m Match) {
		found = append(found, fmt.Sprintf("%d:%s", m.Number, m.Line))
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

// agrees compares the search with package regexp run on every line.
func agrees(t testing.TB, expr string, s *Scanner, data []byte) {
	var got, want []int
	s.lines(data, 1, func(m Match) { got = append(got, m.Number) })
	re := regexp.MustCompile(expr)
	for i, line := range slices.Collect(bytes.Lines(data)) {
		if re.Match(text.TrimEnd(line)) {
			want = append(want, i+1)
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("%q in %.2000q: lines %v, want %v", expr, data, got, want)
	}
}

var letters = []string{"a", "b", "k", "s", "K", "Q", "\u212a", "ſ", "é", "É", "в", "ᲀ", " ", "1", "abkab", "QQ"}

func randomPattern(r *rand.Rand, depth int) string {
	pick := func(from ...string) string { return from[r.IntN(len(from))] }
	if depth == 0 {
		if r.IntN(4) > 0 {
			return pick(letters...)
		}
		return pick(`[ab]`, `[kQé]`, `[^a]`, `[éв]`, `\w`, `\d`, `\s`, `.`, `\b`, `\B`, `(?m:^)`, `(?s:.)`, `\pL`, `^`, `$`, `\r`, `\n`, `\x{FFFD}`, ``)
	}
	a, b := randomPattern(r, depth-1), randomPattern(r, r.IntN(depth))
	return pick(a+b, a+b, b+a, "("+a+"|"+b+")", "(?i:"+a+")", pick(`\b`, ``)+a+pick(`\b`, ``), "(?:"+a+")"+pick("?", "*", "+", "{2}", "{1,3}")+b)
}

func TestAgreesWithPackageRegexp(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	pieces := append([]string{"\n", "\n", "\r\n", "\r", "\xff", "A", "S"}, letters...)
	filtered := 0
	const rounds = 2000
	for range rounds {
		expr := randomPattern(r, 1+r.IntN(4))
		p, err := Compile(expr)
		if err != nil {
			t.Fatal(err)
		}
		if p.filter != nil {
			filtered++
		}
		s, unfiltered := p.NewScanner(), &Scanner{judge: newAutomaton(p.program)}
		for _, size := range []int{1, 2, 3, 5, 8, 600} {
			var data []byte
			for range size {
				data = append(data, pieces[r.IntN(len(pieces))]...)
			}
			agrees(t, expr, s, data)
			agrees(t, expr, unfiltered, data)
		}
	}
	if filtered < rounds/3 {
		t.Errorf("only %d patterns had a prefilter", filtered)
	}
}

func TestAPatternOfCountlessStatesStaysRightAndSmall(t *testing.T) {
	const expr = `[a-m].{20}[n-z]$`
	r := rand.New(rand.NewPCG(1, 2))
	data := make([]byte, 200_000)
	for i := range data {
		if data[i] = "az"[r.IntN(2)]; i%100 == 0 {
			data[i] = '\n'
		}
	}
	p, _ := Compile(expr)
	s := p.NewScanner()
	if agrees(t, expr, s, data); len(s.judge.states) > len(data)/4 {
		t.Errorf("it holds %d states", len(s.judge.states))
	}
}

func FuzzSearch(f *testing.F) {
	f.Add(`(?i)ask|b+c\d`, []byte("aſK\nbbc1\r\nbc"))
	f.Add(`one|two|three|four|five|six|seven|eight|nine|ten`, []byte("often\nsi\nx\nnine"))
	f.Fuzz(func(t *testing.T, expr string, data []byte) {
		if p, err := Compile(expr); err == nil {
			agrees(t, expr, p.NewScanner(), data)
		}
	})
}

func TestCommonPatternsHaveAPrefilter(t *testing.T) {
	for _, expr := range []string{`x`, `(?i)deadline`, `(?i)tasks?`, `TODO|FIXME|XXX`, `\w+Timeout\b`, `^func .*Close\(`, `[A-Z]{10}`, `\d{4}-\d\d`, `(?i)привет`} {
		if p, _ := Compile(expr); p.filter == nil {
			t.Errorf("%s has none", expr)
		}
	}
}

func TestScanCrossesBuffersAndDecodes(t *testing.T) {
	p, _ := Compile(`^é+$`)
	long := strings.Repeat("é", 3*bufferSize)
	body := "é\r\n" + strings.Repeat("filler\n", 40_000) + long + "\nx\néé"
	for _, encoding := range []text.Encoding{text.Plain, text.UTF8BOM, text.UTF16LE, text.UTF16BE} {
		if got := scan(t, p, string(encoding.Encode([]byte(body)))); !slices.Equal(got, []string{"1:é", "40002:" + long, "40004:éé"}) {
			t.Errorf("%q: %.20q", encoding, got)
		}
	}
	if err := p.NewScanner().Scan(strings.NewReader("é\n\x00"), nil); !errors.Is(err, ErrBinary) {
		t.Errorf("a binary file gave %v", err)
	}
}
