package checkpoint

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"pincer/agent/event"
)

// fixture is a real folder with a store beside it.
type fixture struct {
	testing.TB
	*Store
	ws string
}

func newFixture(t testing.TB, script string) *fixture {
	t.Helper()
	base, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	f := &fixture{TB: t, ws: filepath.Join(base, "ws")}
	check(t, os.Mkdir(f.ws, 0o755))
	t.Cleanup(func() { _ = exec.Command("chmod", "-R", "u+rwx", base).Run() })
	f.Store = f.instance()
	f.sh(script)
	return f
}

// instance opens the same store as another process would.
func (f *fixture) instance() *Store {
	s := New(filepath.Join(f.ws, "../store"), f.ws)
	f.Cleanup(s.Close)
	return s
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sh is the user, working outside any step.
func (f *fixture) sh(script string) {
	f.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = f.ws
	if out, err := cmd.CombinedOutput(); err != nil {
		f.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func (f *fixture) step(paths []string, do func()) event.Checkpoint {
	f.Helper()
	step, err := f.Begin(f.Context(), rand.Text(), paths)
	check(f, err)
	do()
	checkpoint, _, err := step.End(f.Context())
	check(f, err)
	return checkpoint
}

func (f *fixture) command(script string) event.Checkpoint {
	f.Helper()
	return f.step(nil, func() { f.sh(script) })
}

func (f *fixture) edit(name, content string) event.Checkpoint {
	f.Helper()
	path := filepath.Join(f.ws, name)
	return f.step([]string{path}, func() {
		check(f, os.MkdirAll(filepath.Dir(path), 0o755))
		check(f, os.WriteFile(path, []byte(content), 0o644))
	})
}

func ids(steps ...event.Checkpoint) (list []string) {
	for _, step := range steps {
		list = append(list, step.ID)
	}
	return list
}

func (f *fixture) undo(steps ...event.Checkpoint) (event.Checkpoint, string) {
	f.Helper()
	redo, summary, err := f.Revert(f.Context(), ids(steps...))
	check(f, err)
	return redo, summary
}

// picture describes every path of the workspace without the package's help.
func (f *fixture) picture() map[string]string {
	f.Helper()
	seen := map[string]string{}
	check(f, filepath.WalkDir(f.ws, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		target, _ := os.Readlink(path)
		var data []byte
		if info.Mode().IsRegular() {
			data, err = os.ReadFile(path)
		}
		seen[path[len(f.ws):]] = fmt.Sprintf("%v %s%q", info.Mode(), target, data)
		return err
	}))
	return seen
}

func (f *fixture) looksLike(want map[string]string) {
	f.Helper()
	got := f.picture()
	both := maps.Clone(got)
	maps.Copy(both, want)
	for path := range both {
		if got[path] != want[path] {
			f.Errorf("%q is %.80s, want %.80s", path, got[path], want[path])
		}
	}
}

func (f *fixture) holds(name, want string) {
	f.Helper()
	if got, err := os.ReadFile(filepath.Join(f.ws, name)); err != nil || string(got) != want {
		f.Errorf("%s holds %.80q (%v), want %q", name, got, err, want)
	}
}
