package files

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"pincer/internal/testkit"
	"pincer/workspace"
	"pincer/workspace/walk"
)

func BenchmarkRead4KB(b *testing.B) {
	p := newProject(b, map[string]string{"f": strings.Repeat(strings.Repeat("x", 63)+"\n", 64)})
	tool := p.Read()
	for b.Loop() {
		p.ok(tool, args{"path": "f"})
	}
}

// BenchmarkHugeFile works on 8 million lines, about 100 MB.
func BenchmarkHugeFile(b *testing.B) {
	p := newProject(b, map[string]string{"f": rows(8_000_000)})
	b.Run("read near the end", func(b *testing.B) {
		for b.Loop() {
			p.ok(p.Read(), args{"path": "f", "offset": 7_900_000, "limit": 100})
		}
	})
	b.Run("edit", func(b *testing.B) {
		for b.Loop() {
			p.ok(p.Edit(), edit("f", "row 4000000.", "row 4000000.."))
		}
	})
}

// BenchmarkSearch searches Go's own source, beside ripgrep.
func BenchmarkSearch(b *testing.B) {
	src := strings.TrimSpace(string(testkit.Must(exec.Command("go", "env", "GOROOT").Output()))) + "/src"
	p := project{New(testkit.Must(workspace.Open(src)), func(string) bool { return false }), b}
	p.ok(p.Search(), args{"pattern": "warm the page cache"})
	for _, pattern := range []string{
		`ErrUnexpectedEOF`, `return nil`, `TODO|FIXME|XXX`, `(?i)deadline`, `(?i)socket|timeout|cancel`,
		`\w+Timeout\b`, `func \(\w+ \*?\w+\) Close\(`, `\d{4}-\d\d-\d\d`, `\w+\s\w+`, `\s+$`,
	} {
		b.Run(pattern+"/pincer", func(b *testing.B) {
			for b.Loop() {
				p.ok(p.Search(), args{"pattern": pattern})
			}
		})
		b.Run(pattern+"/ripgrep", func(b *testing.B) {
			rg := testkit.Need(b, "rg")
			for b.Loop() {
				testkit.Must(exec.Command(rg, "--hidden", "--count", pattern, src).Output())
			}
		})
	}
}

func BenchmarkComplete(b *testing.B) {
	for _, size := range []int{100_000, 500_000} {
		names := manyNames(size)
		for _, query := range []string{"s", "handler", "agsesidx"} {
			b.Run(fmt.Sprint(size, "/", query), func(b *testing.B) {
				for b.Loop() {
					rank(names, query)
				}
			})
		}
	}
}

func manyNames(n int) []name {
	words := strings.Fields("agent session model render server client parser config handler index util test main types")
	names := make([]name, n)
	for i := range names {
		w := func(shift int) string { return words[i>>shift%len(words)] }
		names[i] = newName(walk.Entry{Rel: fmt.Sprintf("packages/%s/src/%s/%s_%s%d.ts", w(12), w(8), w(4), w(0), i)})
	}
	return names
}
