package links_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pincer/workspace/links"
)

func TestMatching(t *testing.T) {
	dir := t.TempDir()
	if err := os.MkdirAll(dir+"/src/deep", 0o700); err != nil {
		t.Fatal(err)
	}
	for link, target := range map[string]string{"alias": "src", ".hidden": "src", "a.txt": "gone", "src/deep/b.go": "gone", "src/loop": ".."} {
		if err := os.Symlink(target, filepath.Join(dir, link)); err != nil {
			t.Fatal(err)
		}
	}
	for pattern, want := range map[string]string{
		"*.go": "", "*.txt": "a.txt", "*": "a.txt alias", ".*": ".hidden", "[!z]*.txt": "a.txt alias",
		"*/deep/*": "alias alias/deep/b.go src/deep/b.go", "s*/x": "",
		"**/*.go": "src/deep/b.go", "**/*": ".hidden a.txt alias src/deep/b.go src/loop",
	} {
		found, complete := links.Matching(dir, pattern)
		if got := strings.ReplaceAll(strings.Join(found, " "), dir+"/", ""); got != want || !complete {
			t.Errorf("%s: got %q, want %q", pattern, got, want)
		}
	}
}
