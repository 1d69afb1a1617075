package files

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"pincer/internal/testkit"
	"pincer/tools/tooltest"
	"pincer/workspace/text"
)

func rows(n int) string {
	var out strings.Builder
	for i := range n {
		fmt.Fprintf(&out, "row %d.\n", i+1)
	}
	return out.String()
}

func TestPagesFitTheLimitAndJoinIntoTheFile(t *testing.T) {
	footer := regexp.MustCompile(`\n\[Lines \d+-\d+ of [^\]]*?(?:offset=(\d+))?\.\]$`)
	for _, body := range []string{rows(9000), rows(120_000)} {
		for _, encoding := range []text.Encoding{text.Plain, text.UTF16LE} {
			p := newProject(t, map[string]string{"f": string(encoding.Encode([]byte(strings.ReplaceAll(body, "\n", "\r\n"))))})
			var joined strings.Builder
			for offset := 1; offset > 0; {
				got := p.ok(p.Read(), args{"path": "f", "offset": offset})
				if len(got) > tooltest.Grant().Limit {
					t.Fatalf("a page of %d bytes", len(got))
				}
				note := footer.FindStringSubmatch(got)
				joined.WriteString(strings.TrimSuffix(got, note[0]))
				offset, _ = strconv.Atoi(note[1])
			}
			equal(t, joined.String(), body)
		}
	}
}

func TestReadAnswersOddFiles(t *testing.T) {
	p := newProject(t, map[string]string{
		"three": "a\nb\nc", "empty": "", "blob": "\x00\x01", "old": "ni\xf1o\n", "dir/Café.md": "x", "a\nb\x1b": "odd",
		"min.js": strings.Repeat("é", 1_500_000) + "\nnext\n", "broken.png": "\x89PNG\r\n\x1a\n\x00\x00", "shop": "SQLite format 3\x00",
	})
	testkit.Check(syscall.Mkfifo(p.abs("pipe"), 0o600))
	equal(t, p.ok(p.Read(), args{"path": "three", "offset": 2, "limit": 1}), "b\n\n[Lines 2-2 of 3. Continue with offset=3.]")
	equal(t, p.ok(p.Read(), args{"path": "three", "limit": 3}), "a\nb\nc")
	testkit.Has(t, p.ok(p.Read(), args{"path": "empty"}), "empty")
	testkit.Has(t, p.ok(p.Read(), args{"path": "blob"}), "binary")
	testkit.Has(t, p.ok(p.Read(), args{"path": "shop"}), "SQLite", "sql_query")
	testkit.Has(t, p.ok(p.Read(), args{"path": "old"}), "ni\uFFFDo", "Not UTF-8")
	testkit.Has(t, p.ok(p.List(), nil), `"a\nb\x1b"`, "pipe (special file)")
	equal(t, p.ok(p.Read(), args{"path": `"a\nb\x1b"`}), "odd")
	long := p.ok(p.Read(), args{"path": "min.js"})
	if testkit.Has(t, long, "line cut", "3000001 bytes", "\nnext\n"); len(long) > 2500 || strings.Contains(long, "\uFFFD") {
		t.Errorf("a long line gave %d bytes", len(long))
	}
	p.fails(p.Read(), args{"path": "three", "offset": 4}, "has 3 lines")
	p.fails(p.Read(), args{"path": "three", "limit": -1}, "negative")
	p.fails(p.Read(), args{"path": "pipe"}, "not a regular file")
	p.fails(p.Read(), args{"path": "dir"}, "list_directory")
	p.fails(p.Read(), args{"path": "dir/cafe\u0301.txt"}, "did you mean dir/Café.md")
	p.fails(p.Read(), args{"path": "broken.png"}, "cannot be decoded")
}

func TestImagesComeAsBlocksThatProvidersTake(t *testing.T) {
	p := newProject(t, nil)
	for width, want := range map[int]int{40: 40, 4000: 2000} {
		var data bytes.Buffer
		testkit.Check(png.Encode(&data, image.NewGray(image.Rect(0, 0, width, 10))))
		p.save("shot", data.String())
		sent := testkit.Must(tooltest.Run(t, p.Read(), args{"path": "shot"})).Blocks[0].Image
		if config, format, err := image.DecodeConfig(bytes.NewReader(sent.Data)); err != nil || config.Width != want || sent.Type != "image/"+format {
			t.Errorf("width %d became %d as %s: %v", width, config.Width, sent.Type, err)
		}
	}
	if testkit.Must(p.Attach(t.Context(), testkit.Must(p.ws.Resolve("shot")), 1000)).Image == nil {
		t.Error("a mention gave no image")
	}
}

func TestAMentionCountsAsARead(t *testing.T) {
	p := newProject(t, map[string]string{"docs/plan.md": "plant\n"})
	equal(t, testkit.Must(p.Attach(t.Context(), testkit.Must(p.ws.Resolve("docs")), 1000)).Text, "docs/plan.md")
	equal(t, testkit.Must(p.Attach(t.Context(), testkit.Must(p.ws.Resolve("docs/plan.md")), 1000)).Text, "plant\n")
	p.ok(p.Write(), args{"path": "docs/plan.md", "content": "prune\n"})
	p.holds("docs/plan.md", "prune\n")
}
