package files

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"pincer/internal/testkit"
)

func TestSearchSkipsWhatItMust(t *testing.T) {
	p := newProject(t, map[string]string{".gitignore": "*.gen\n!keep.gen\n", "blob": "FRUIT\x00"})
	for _, name := range []string{".env", "vault/a", ".git/config", "sub/drop.gen", "sub/keep.gen", ".ci/run"} {
		p.save(name, "FRUIT=1\r\n")
	}
	testkit.Check(os.Symlink(".env", p.abs("link")))
	equal(t, p.ok(p.Search(), args{"pattern": "(?i)fruit=1$"}), ".ci/run:1:FRUIT=1\nsub/keep.gen:1:FRUIT=1")
	equal(t, p.ok(p.Search(), args{"pattern": "FRUIT", "glob": ".env"}), p.ok(p.Search(), args{"pattern": "NUT", "glob": ".env"}))
	equal(t, p.ok(p.Search(), args{"pattern": "FRUIT", "path": "sub/drop.gen"}), "sub/drop.gen:1:FRUIT=1")
	testkit.Has(t, p.ok(p.Search(), args{"pattern": "FRUIT", "glob": "*.gen,run"}), "No file fits the glob")
	p.fails(p.Search(), args{"pattern": "FRUIT", "path": "link"}, "secret")
	p.fails(p.Search(), args{"pattern": "FRUIT", "path": ".git"}, "never searched")
	p.fails(p.Search(), args{"pattern": "FRUIT", "path": "none"}, "does not exist")
}

func TestSearchIsBoundedAndRepeatable(t *testing.T) {
	p := newProject(t, map[string]string{"min.js": strings.Repeat("x", 500_000) + " far(away " + strings.Repeat("y", 500_000)})
	found := p.ok(p.Search(), args{"pattern": "far(away"})
	if testkit.Has(t, found, "min.js:1:…x", " far(away y", "plain text"); len(found) > 500 {
		t.Errorf("a long line gave %d bytes", len(found))
	}
	for i := range 900 {
		p.save(fmt.Sprintf("d%d/f%d", i%7, i), rows(10))
	}
	found = p.ok(p.Search(), args{"pattern": "row"})
	testkit.Has(t, found, "d0/f0:3:row 3.\n[7 more in this file]", "[200 of 9000 matching lines in 900 files.")
	equal(t, p.ok(p.Search(), args{"pattern": "row"}), found)
	testkit.Has(t, p.ok(p.List(), args{"glob": "*"}), "d6/\n", "min.js", "[500 of 908 entries.")
}

func TestSearchCountsAndPointsToAFile(t *testing.T) {
	p := newProject(t, map[string]string{"a.txt": rows(12), ".env": "x"})
	testkit.Has(t, p.ok(p.Search(), args{"pattern": "row"}), "a.txt:12:row 12.\n[12 matching lines in 1 file.]")
	testkit.Has(t, p.ok(p.Search(), args{"pattern": "a.txt"}), "name of a file")
	equal(t, p.ok(p.Search(), args{"pattern": ".env"}), p.ok(p.Search(), args{"pattern": "b.txt"}))
}

func TestListingAndGlobs(t *testing.T) {
	p := newProject(t, map[string]string{".gitignore": "out/\n", "a.go": "", "src/b.go": "", "src/x/c.go": "", "src/d.h": "", "out/e.go": "", "vault/f.go": ""})
	testkit.Check(os.Symlink("a.go", p.abs("link")))
	equal(t, p.ok(p.List(), nil), ".gitignore\na.go\nlink -> a.go\nsrc/\nvault/\n[1 entry left out by ignore rules.]")
	for _, c := range [][3]string{
		{"", "*.go", "a.go src/b.go src/x/c.go"}, {"", "./src/*.{go,h}", "src/b.go src/d.h"}, {"", "./*.go", "a.go"},
		{"src", "src/**/*.go", "src/b.go src/x/c.go"}, {"src", "!*.go", "src/d.h src/x/"}, {"", p.abs("src/*.h"), "src/d.h"},
		{"out", "", "out/e.go"},
	} {
		equal(t, p.ok(p.List(), args{"path": c[0], "glob": c[1]}), strings.ReplaceAll(c[2], " ", "\n"))
	}
	p.fails(p.List(), args{"glob": "[a"}, "unclosed")
	p.fails(p.List(), args{"path": "a.go"}, "read_file")
}

func TestAGlanceFitsItsLineAndHidesSecrets(t *testing.T) {
	p := newProject(t, map[string]string{".env": "", "a.go": "", "b.go": "", "src/c.go": ""})
	equal(t, p.Glance(t.Context(), 100), "a.go, b.go, src/")
	equal(t, p.Glance(t.Context(), 10), "a.go, src/, and 1 more")
}

func TestCompletionSaysWhileItsListIsUnfinished(t *testing.T) {
	p := newProject(t, map[string]string{"file_7": ""})
	p.index.done = make(chan struct{}) // a walk that has found nothing yet
	if got := testkit.Must(p.Complete(t.Context(), "file_7")); len(got.Items) != 0 || !got.Unfinished {
		t.Errorf("during the walk: %v", got)
	}
	p.buildIndex()
	if got := testkit.Must(p.Complete(t.Context(), "file_7")); got.Unfinished || len(got.Items) != 1 || got.Items[0].Value != "file_7" {
		t.Errorf("after the walk: %v", got)
	}
}

func TestCompletionRanksAndSeesNewFiles(t *testing.T) {
	p := newProject(t, map[string]string{".gitignore": "*.o\n", "main.o": "", "cmd/Main.go": "", "domain.go": "", "m/a/i/n": "", "vault/main": ""})
	complete := func(query string) string {
		p.names(t.Context())
		p.index.mu.Lock()
		done := p.index.done
		if p.index.mu.Unlock(); done != nil {
			<-done
		}
		var paths []string
		for _, item := range testkit.Must(p.Complete(t.Context(), query)).Items {
			paths = append(paths, item.Value)
		}
		return strings.Join(paths, " ")
	}
	equal(t, complete("main"), "cmd/Main.go domain.go m/a/i/n")
	p.ok(p.Write(), write("cmd/new.go", ""))
	equal(t, complete("cmd/"), "cmd/ cmd/new.go cmd/Main.go")
}
