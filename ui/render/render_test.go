package render

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"pincer/agent/event"
)

func look(width int) Look { return Look{NewTheme(Dark, ansi.GraphemeWidth), width} }

func drawn(doc Doc, l Look) []string {
	lines, _ := doc.Head(l, 1<<30)
	return lines
}

func plainText(doc Doc, width int) string {
	lines := drawn(doc, look(width))
	for i, line := range lines {
		lines[i] = strings.TrimRight(ansi.Strip(line), " ")
	}
	return strings.Join(lines, "\n")
}

func TestTextIsShownAsWritten(t *testing.T) {
	for _, text := range []string{
		"Use Vec<T> and <your-key>.", "<script>\nalert(1)\n</script>", "<!-- note -->", "AT&T &lt; &#27; &amp;",
		"[1]: https://example.com", "~/a and ~/b", "{{.Secret}} 100%s", ":smile:", "snake_case_name", "one\ntwo",
		`C:\Users\me`, "<https://example.com/?a=1&b=2>",
	} {
		if got := plainText(Markdown(text), 60); got != text {
			t.Errorf("%q is shown as %q", text, got)
		}
	}
}

func TestMarkdown(t *testing.T) {
	for text, want := range map[string]string{
		"`a &lt; b` and `\\\\.\\*`":                                 `a &lt; b and \\.\*`,
		"**`\\.go`**":                                               `\.go`,
		"\\*not\\* **bold**":                                        "*not* bold",
		"9. one two three four five six\n10. x":                     "9. one two three four\n   five six\n10. x",
		"- [x] a\n  - b\n-":                                         "• [x] a\n  • b\n•",
		"> quoted\n>\n> more":                                       "│ quoted\n│\n│ more",
		"1. run\n   ```sh\n   ls\n   ```\n2. look":                  "1. run\n\n     ls\n\n2. look",
		"1. a\n   - b\n     ```\n     c\n     ```\n     then **d**": "1. a\n   • b\n\n       c\n\n     then d",
		"````md\n```\nx\n```\n````":                                 "  ```\n  x\n  ```",
		"# Title\r\ntext\r\n\r\n```\r\na\r\n```\r\n":                "Title\ntext\n\n  a",
		"[docs](http://a.b/c)":                                      "docs http://a.b/c",
		"- " + strings.Repeat("山", 14):                              "• " + strings.Repeat("山", 11) + "\n  山山山",
		"| a | b |\n|-|-|\n| Vec<T> | `x` |":                        " a      │ b\n────────┼───────\n Vec<T> │ x",
	} {
		if got := plainText(Markdown(text), 24); got != want {
			t.Errorf("%q is shown as\n%s\nwant\n%s", text, got, want)
		}
	}
}

const sample = "# Title\n\nSome *words* here.\n\n- one\n\n  more\n- two\n\n```go\n/* a\nb */\nfunc f() {}\n```\n``x``\n\n| a | b |\n|-|-|\n| 1 | 2 |\n\n~~~\n山\n~~~\nThe end.\n"

func TestStreamingEndsAsTheWholeDoes(t *testing.T) {
	text, l := sample+"```\n"+strings.Repeat("line\n", 150)+"```\n"+strings.Repeat("- item of a long list\n", 150)+sample, look(40)
	want := drawn(Markdown(text), l)
	for seed := range uint64(5) {
		random := rand.New(rand.NewPCG(seed, 0))
		var s Stream
		for rest := text; rest != ""; {
			n := min(1+random.IntN(1+20*int(seed)), len(rest))
			s.Append(rest[:n])
			if doc := s.Doc(); random.IntN(50) == 0 {
				drawn(doc, l)
			}
			rest = rest[n:]
		}
		if got := drawn(s.Doc(), l); !slices.Equal(got, want) {
			t.Fatalf("seed %d:\n%s", seed, strings.Join(got, "\n"))
		}
	}
}

func FuzzMarkdown(f *testing.F) {
	for _, seed := range []string{sample, "&#27;[2J\x1b[2J", strings.Repeat("> - ", 40), "[a](\x07) ![b](c)", "|a|\n|-|\n|[x](y)|"} {
		f.Add(seed, uint8(30), uint8(7))
	}
	f.Fuzz(checkMarkdown)
}

func TestJumbledMarkdown(t *testing.T) {
	bits := []string{
		"\n", "\n", "\n\n", "\r\n", " ", "    ", "\t", "```", "~~~", "`", "- ", "1. ", "> ", "# ", "|", "|-|", "---", "*", "**",
		"[", "](", ")", "![", "<", "&#27;", "\x1b", "\\", "word", "山", "\u0301", "%", "://",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var text strings.Builder
		for range random.IntN(40) {
			text.WriteString(bits[random.IntN(len(bits))])
		}
		checkMarkdown(t, text.String(), uint8(random.IntN(60)), uint8(random.IntN(4)))
	}
}

var ownSequences = regexp.MustCompile("\x1b\\[[0-9;:]*m|\x1b\\]8;[^\x00-\x1f]*\a")

// checkMarkdown wants safe lines, and the same ones however the text arrives.
func checkMarkdown(t *testing.T, text string, width, cut uint8) {
	l := look(int(width) + 1)
	var s Stream
	for piece := range slices.Chunk([]byte(text), int(cut)+1) {
		s.Append(string(piece))
		s.Doc()
	}
	lines := drawn(Markdown(text), l)
	if streamed := drawn(s.Doc(), l); !slices.Equal(streamed, lines) {
		t.Fatalf("%q: streamed %q, whole %q", text, streamed, lines)
	}
	for _, line := range lines {
		if bare := ownSequences.ReplaceAllString(line, ""); Clean(bare) != bare || strings.Contains(bare, "\n") {
			t.Fatalf("%q: unsafe line %q", text, line)
		}
	}
}

func TestLexersThatMakeNoProgressAreStopped(t *testing.T) {
	text := "{ \"a\": [1,2] } ( ) $x <a b=\"c\">\n'open \"x @ # % ^ & \\\n= => ; : ? !\n# Title\n``x`` ~~~ 山\n}"
	for _, language := range []string{"jsonata", "jungle"} {
		if got := plainText(Code(language, text), 80); got != text {
			t.Errorf("%s shows %q", language, got)
		}
	}
}

func TestWrappingLosesNothing(t *testing.T) {
	text := strings.Repeat("山川x.👍", 4000)
	block := event.Block{Kind: event.DiffBlock, Hunks: []event.Hunk{{Lines: []string{" " + text}}}}
	for name, doc := range map[string]Doc{"code": Code("go", text), "prose": Prose(Plain, text), "markdown": Markdown(text), "diff": Diff(block)} {
		if got := strings.TrimPrefix(strings.Join(strings.Fields(plainText(doc, 37)), ""), "0"); got != text {
			t.Errorf("%s kept %d of %d bytes", name, len(got), len(text))
		}
	}
}

func TestDiffLayouts(t *testing.T) {
	block := event.Block{Hunks: []event.Hunk{{OldLine: 1, NewLine: 1, Lines: []string{" a", "-b", "-c", "+B", " d", "+e"}}}}
	if got, want := plainText(Diff(block), 60), "1   a\n2 - b\n3 - c\n2 + B\n3   d\n4 + e"; got != want {
		t.Errorf("narrow:\n%s", got)
	}
	got := regexp.MustCompile(` {20,}`).ReplaceAllString(plainText(Diff(block), 120), "|")
	if want := "1   a|1   a\n2 - b|2 + B\n3 - c\n4   d|3   d\n|4 + e"; got != want {
		t.Errorf("wide:\n%s", got)
	}
}

func TestChangedWords(t *testing.T) {
	for _, c := range [][3]string{
		{"colour = plum", "colour = teal", "plum"},
		{"if r == ' ' || r == 9 {", "if r == ' ' {", "|| r == 9 "},
		{"名前は山です", "名前は川です", "山"},
		{"nothing alike", "quite_different()", ""},
	} {
		got := ""
		for _, mark := range changedWords(c[0], c[1]) {
			got += c[0][mark.start:mark.end]
		}
		if got != c[2] {
			t.Errorf("%q against %q marks %q", c[0], c[1], got)
		}
	}
}

func TestOnlyWhatIsVisibleIsDrawn(t *testing.T) {
	draws := 0
	v := Viewport{Sticky: true}
	for i := range 10_000 {
		v.Doc = append(v.Doc, NewPart("", func(Look) []string { draws++; return []string{fmt.Sprint(i)} }))
	}
	l := look(4)
	v.View(l, 10)
	v.Page(-1)
	if lines := v.View(l, 10); lines[0] != "9981" || draws != 19 {
		t.Fatalf("shows %q after %d draws", lines, draws)
	}
}

func TestATableTooWideBecomesRecords(t *testing.T) {
	doc := table([][]string{{"name", "description", "notes on it"}, {"tea", "a long hot drink", "none at all"}})
	if got, want := plainText(doc, 30), "name  description  notes on it\ntea   a long hot   none at all\n      drink"; got != want {
		t.Errorf("got\n%s", got)
	}
	if got := plainText(doc, 18); !strings.Contains(got, "name: tea\ndescription: a") {
		t.Errorf("got\n%s", got)
	}
}
