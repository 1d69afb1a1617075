package walk

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"pincer/internal/testkit"
	"pincer/workspace"
)

type tree struct {
	*testing.T
	ws *workspace.Workspace
}

func newTree(t *testing.T) tree {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	ws, err := workspace.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return tree{t, ws}
}

func (t tree) save(name, content string) {
	p, _ := t.ws.Resolve(name)
	if os.MkdirAll(filepath.Dir(p.Abs), 0o755) != nil || os.WriteFile(p.Abs, []byte(content), 0o644) != nil {
		t.Fatal("cannot write", name)
	}
}

func (t tree) files(root string) []string {
	var mu sync.Mutex
	var found []string
	p, _ := t.ws.Resolve(root)
	_, err := Walk(t.Context(), t.ws, p, func() Visitor {
		return func(e Entry) bool {
			mu.Lock()
			defer mu.Unlock()
			if !e.Type.IsDir() {
				found = append(found, e.Rel)
			}
			return true
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(found)
	return found
}

func (t tree) git(args ...string) string {
	out, err := exec.Command(testkit.Need(t, "git"), append([]string{"-C", t.ws.Dir()}, args...)...).Output()
	if err != nil {
		t.Fatal(args, err)
	}
	return string(out)
}

func TestIgnoresWhatGitIgnores(test *testing.T) {
	t := newTree(test)
	t.git("init", "-q")
	t.save("~/.gitconfig", "[core]\n\texcludesFile = ~/mine\n")
	for _, dir := range []string{"", "a/", "a/b/", "b/", "b/a/", "a/b/a/"} {
		for _, name := range []string{"x.o", "y1", "{c}", "#d", "e ", ".f"} {
			t.save(dir+name, "")
		}
	}
	r := rand.New(rand.NewPCG(7, 8))
	pick := func(from ...string) string { return from[r.IntN(len(from))] }
	for range 150 {
		var all []string
		for _, file := range []string{".gitignore", "a/.gitignore", ".git/info/exclude", "~/mine"} {
			content := pick("", "", "\uFEFF")
			for range r.IntN(3) {
				content += pick("", "", "!") + pick("", "", "/", "**/", "a/", "a/**/", "*/") +
					pick("a", "b", "*", "**", "*.o", "x.?", "y[0-9]", "[!x]*", "y[[:digit:]]", "{c}", `\#d`, "#d", `e\ `, ".*", "x*") +
					pick("", "", "", "/", "/**", "/*") + pick("\n", "\r\n", "  \n")
			}
			t.save(file, content)
			all = append(all, content)
		}
		want := strings.FieldsFunc(t.git("ls-files", "-zo", "--exclude-standard"), func(r rune) bool { return r == 0 })
		if got := t.files("."); !slices.Equal(got, want) {
			t.Fatalf("with %q\ngot  %q\nwant %q", all, got, want)
		}
	}
}

func TestRootsBelowTheRules(test *testing.T) {
	t := newTree(test)
	t.save(".gitignore", "*.log\nbuild/\n")
	for _, name := range []string{"src/a.log", "src/a.go", "build/b.log", "src/lib/.git/HEAD", "src/lib/c.log"} {
		t.save(name, "")
	}
	if err := os.Symlink("../build", t.ws.Dir()+"/src/link"); err != nil {
		t.Fatal(err)
	}
	for root, want := range map[string][]string{"src": {"a.go", "lib/c.log", "link"}, "build": {"b.log"}} {
		if got := t.files(root); !slices.Equal(got, want) {
			t.Errorf("%s: %q, want %q", root, got, want)
		}
	}
}

func TestAWideFolderIsVisitedOnce(test *testing.T) {
	t := newTree(test)
	var want []string
	for i := range 3*share + 1 {
		want = append(want, fmt.Sprintf("%04d", i))
		t.save(want[i], "")
	}
	if got := t.files("."); !slices.Equal(got, want) {
		t.Errorf("visited %d of %d", len(got), len(want))
	}
}

func TestAFolderWhoseEveryEntryIsIgnoredOpensByName(test *testing.T) {
	t := newTree(test)
	t.save(".gitignore", "logs/*\n!logs/keep\nout/**\n")
	t.save(".venv/.gitignore", "*\n")
	t.save("only/.gitignore", "*\n!*/\n!*.go\n")
	for _, name := range []string{"logs/keep", "logs/today", "out/x/a", ".venv/lib/a.py", "only/a.go", "only/a.o"} {
		t.save(name, "")
	}
	for root, want := range map[string][]string{
		".": {".gitignore", "logs/keep", "only/a.go"}, "only": {"a.go"},
		"logs": {"keep", "today"}, "out": {"x/a"}, ".venv": {".gitignore", "lib/a.py"},
	} {
		if got := t.files(root); !slices.Equal(got, want) {
			t.Errorf("%s: %q, want %q", root, got, want)
		}
	}
}
