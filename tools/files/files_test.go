package files

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pincer/internal/testkit"
	"pincer/tools"
	"pincer/tools/tooltest"
	"pincer/workspace"
)

type args = tooltest.Args

// project is a workspace in which .env and the folder vault are hidden.
type project struct {
	*Files
	t testing.TB
}

func newProject(t testing.TB, contents map[string]string) project {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	hidden := func(abs string) bool { return filepath.Base(abs) == ".env" || strings.Contains(abs, "/vault") }
	p := project{New(testkit.Must(workspace.Open(t.TempDir())), hidden), t}
	for name, content := range contents {
		p.save(name, content)
	}
	return p
}

func (p project) abs(name string) string { return filepath.Join(p.ws.Dir(), name) }

func (p project) save(name, content string) {
	testkit.Check(os.MkdirAll(filepath.Dir(p.abs(name)), 0o755))
	testkit.Check(os.WriteFile(p.abs(name), []byte(content), 0o644))
}

func (p project) holds(name, want string) {
	p.t.Helper()
	if got := testkit.Must(os.ReadFile(p.abs(name))); string(got) != want {
		p.t.Errorf("%s holds %q, want %q", name, got, want)
	}
}

func (p project) ok(tool tools.Tool, a args) string {
	p.t.Helper()
	result, err := tooltest.Run(p.t, tool, a)
	if err != nil {
		p.t.Fatalf("%s(%v): %v", tool.Name, a, err)
	}
	return result.Text
}

func (p project) fails(tool tools.Tool, a args, wants ...string) {
	p.t.Helper()
	_, err := tooltest.Run(p.t, tool, a)
	if err == nil {
		p.t.Fatalf("%s(%v) succeeded", tool.Name, a)
	}
	testkit.Has(p.t, err.Error(), wants...)
}

func equal(t testing.TB, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got  %.2000q\nwant %.2000q", got, want)
	}
}

func TestSpecsFitTheirShareOfTheFirstRequest(t *testing.T) {
	p, size := newProject(t, nil), 0
	for _, tool := range []tools.Tool{p.Read(), p.Write(), p.Edit(), p.List(), p.Search()} {
		size += len(testkit.Must(json.Marshal(testkit.Must(tool.Spec()))))
	}
	if t.Log(size); size > 1750 {
		t.Errorf("the specs take %d bytes", size)
	}
}

func TestWriteFindReadEdit(t *testing.T) {
	p := newProject(t, nil)
	equal(t, p.ok(p.Write(), args{"path": "a/b.go", "content": "if ok {\n\tstart()\n}\n"}), "Created a/b.go (3 lines).")
	equal(t, p.ok(p.List(), nil), "a/")
	equal(t, p.ok(p.Search(), args{"pattern": "sta+rt"}), "a/b.go:2:\tstart()")
	p.ok(p.Edit(), args{"path": "a/b.go", "old_text": "if ok {\n    start()\n}", "new_text": "if ok {\n    begin()\n}"})
	equal(t, p.ok(p.Read(), args{"path": p.abs("a/b.go")}), "if ok {\n\tbegin()\n}\n")
}
