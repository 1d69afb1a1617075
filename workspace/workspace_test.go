package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"pincer/agent/event"
	"pincer/internal/testkit"
)

// fixture is a workspace with a sibling whose name starts like it.
func fixture(t *testing.T) (w *Workspace, outside string) {
	base := testkit.Must(filepath.EvalSymlinks(t.TempDir()))
	outside = base + "/ws-outside"
	testkit.Check(os.MkdirAll(outside+"/deep", 0o755))
	testkit.Check(os.MkdirAll(base+"/ws/sub", 0o755))
	return testkit.Must(Open(base + "/ws")), outside
}

func TestResolve(t *testing.T) {
	w, outside := fixture(t)
	t.Setenv("HOME", outside)
	for link, target := range map[string]string{"out": outside + "/deep", "dangling": "../ws-outside/new", "in": "sub", "loop": "loop"} {
		testkit.Check(os.Symlink(target, w.Dir()+"/"+link))
	}
	for name, want := range map[string]string{
		"": ".", "a/../b": "b", "in/x/y": "sub/x/y", w.Dir() + "/sub/": "sub", "../ws/z": "z", "~x": "~x",
		"../ws-outside/f": outside + "/f", "out/../f": outside + "/f", "dangling": outside + "/new",
		"~/f": outside + "/f", "missing/../out": outside + "/deep",
	} {
		if p := testkit.Must(w.Resolve(name)); p.Shown != want || p.Inside == filepath.IsAbs(want) {
			t.Errorf("Resolve(%q) = %+v, want %s", name, p, want)
		}
	}
	for _, name := range []string{"loop", "a\x00b", strings.Repeat("a/", 5000)} {
		if _, err := w.Resolve(name); err == nil {
			t.Errorf("Resolve(%.20q) succeeded", name)
		}
	}
	want := event.Effect{Kind: event.Read, Path: w.Dir() + "/sub/x", Named: w.Dir() + "/in/x"}
	if got := testkit.Must(w.Resolve("in/x")).Effect(event.Read); got != want {
		t.Errorf("effect = %+v", got)
	}
}

func TestALinkPlantedAfterResolvingIsNotFollowed(t *testing.T) {
	w, outside := fixture(t)
	testkit.Check(os.WriteFile(outside+"/f", []byte("private"), 0o600))
	testkit.Check(os.WriteFile(w.Dir()+"/.env", []byte("private"), 0o600))
	paths := []Path{testkit.Must(w.Resolve("later/f")), testkit.Must(w.Resolve("later/new/f")), testkit.Must(w.Resolve("plain"))}
	testkit.Check(os.Symlink(outside, w.Dir()+"/later"))
	testkit.Check(os.Symlink(".env", w.Dir()+"/plain"))
	for _, p := range paths {
		if got, err := w.ReadText(p, 100); err == nil {
			t.Errorf("%s read as %q", p.Shown, got)
		}
		if w.Write(p, []byte("x")) == nil {
			t.Errorf("%s was written", p.Shown)
		}
	}
	if entries := testkit.Must(os.ReadDir(outside)); len(entries) != 2 {
		t.Errorf("outside holds %v", entries)
	}
}

func TestOnlyRegularFilesOpen(t *testing.T) {
	w, _ := fixture(t)
	testkit.Check(syscall.Mkfifo(w.Dir()+"/pipe", 0o600))
	testkit.Check(os.WriteFile(w.Dir()+"/big", make([]byte, 11), 0o600))
	for name, want := range map[string]error{"pipe": ErrSpecial, "sub": ErrFolder, "none": fs.ErrNotExist, "big": ErrTooLarge} {
		if _, err := w.ReadText(testkit.Must(w.Resolve(name)), 10); !errors.Is(err, want) {
			t.Errorf("%s: %v, want %v", name, err, want)
		}
	}
	if err := w.Write(testkit.Must(w.Resolve("pipe")), nil); !errors.Is(err, ErrSpecial) {
		t.Errorf("writing a pipe: %v", err)
	}
}

func TestWriteKeepsModeOwnerAndHardLinks(t *testing.T) {
	w, _ := fixture(t)
	p, twin := testkit.Must(w.Resolve("a/b/f")), w.Dir()+"/twin"
	testkit.Check(w.Write(p, []byte("one")))
	testkit.Check(os.Chmod(p.Abs, 0o751))
	owner := os.Getuid()
	if owner == 0 {
		owner = 1234
		testkit.Check(os.Chown(p.Abs, owner, owner))
	}
	testkit.Check(w.Write(p, []byte("longer text")))
	testkit.Check(os.Link(p.Abs, twin))
	testkit.Check(w.Write(p, []byte("two")))
	info := testkit.Must(os.Stat(p.Abs))
	if got := testkit.Must(os.ReadFile(twin)); string(got) != "two" || info.Mode() != 0o751 || int(info.Sys().(*syscall.Stat_t).Uid) != owner {
		t.Errorf("twin holds %q; mode %v; %+v", got, info.Mode(), info.Sys())
	}
	if entries := testkit.Must(os.ReadDir(filepath.Dir(p.Abs))); len(entries) != 1 {
		t.Errorf("left behind: %v", entries)
	}
}

func TestWriteAtomicIsPrivateAndKeepsALink(t *testing.T) {
	w, outside := fixture(t)
	testkit.Check(os.Symlink(outside+"/new/real", w.Dir()+"/link"))
	testkit.Check(WriteAtomic(w.Dir()+"/link", []byte("x"), 0o600))
	if file, dir := testkit.Must(os.Lstat(outside+"/new/real")), testkit.Must(os.Lstat(outside+"/new")); file.Mode() != 0o600 || dir.Mode().Perm() != 0o700 {
		t.Errorf("modes %v, %v", file.Mode(), dir.Mode())
	}
}

func TestDecodeText(t *testing.T) {
	for _, data := range []string{"é\n", "\xef\xbb\xbfé\r\n", "\xff\xfe\xe9\x00\r\x00\n\x00", "\xfe\xff\x00\xe9\x00\n"} {
		if got := DecodeText([]byte(data)); got != "é\n" {
			t.Errorf("%q decodes as %q", data, got)
		}
	}
}

func TestDiff(t *testing.T) {
	got := Diff("f", []byte("1\r\n2\r\n3\r\n4\r\n5\r\n6\r\n"), []byte("1\r\n2\r\n3\r\n4\r\nfive\r\n6\r\n"))
	want := []event.Hunk{{OldLine: 2, NewLine: 2, Lines: []string{" 2", " 3", " 4", "-5", "+five", " 6"}}}
	if !reflect.DeepEqual(got.Hunks, want) || got.Text != "" {
		t.Errorf("got %+v", got)
	}
	long := strings.Repeat("x", 50_000)
	if got := Diff("f", []byte(long+"old"+long), []byte(long+"new"+long)); !strings.Contains(got.Hunks[0].Lines[1], "new") || len(got.Hunks[0].Lines[1]) > 2100 {
		t.Errorf("the change in a long line is not what is shown")
	}
	for remark, sides := range map[string][2][]byte{
		"new file": {nil, {}}, "deleted": {[]byte("a\n"), nil}, "binary": {{0}, {1}},
		"line ends changed": {[]byte("a\n"), []byte("a\r\n")}, "final newline removed": {[]byte("a\n"), []byte("a")},
		"5 more changed lines not shown": {{}, []byte(strings.Repeat("a\n", maxDiffLines+5))},
	} {
		if got := Diff("f", sides[0], sides[1]); got.Text != remark {
			t.Errorf("remark %q, want %q", got.Text, remark)
		}
	}
}
