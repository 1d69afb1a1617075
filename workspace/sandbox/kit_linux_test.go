package sandbox

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"pincer/internal/testkit"
	"pincer/workspace"
	"pincer/workspace/sandbox/helper"
)

// world is a workspace, a home folder and a folder beside them. Every secret in it is a dummy.
type world struct {
	testing.TB
	Options
	outside string
	box     *Sandbox
}

func newWorld(t testing.TB) *world { return newWorldIn(t, "/var/tmp") }

func newWorldIn(t testing.TB, parent string) *world {
	root, err := os.MkdirTemp(parent, "pincer-test-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = helper.RemoveAll(root) })
	w := &world{TB: t, outside: root + "/outside"}
	home := root + "/home"
	w.Options = Options{
		Dir: root + "/ws", Home: home, CacheDir: home + "/.cache/pincer",
		Env:     []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "LANG=C"},
		Private: []string{home + "/.local/state/pincer"}, ProtectedPaths: []string{".pincer", ".mcp.json"}, HomeSecrets: []string{".ssh", ".config/gh"},
		Hidden: func(path string) bool {
			return strings.HasSuffix(path, "/.env") || strings.HasSuffix(path, ".key") || strings.Contains(path, "/.ssh/") || workspace.Within(path, home+"/.config/gh")
		},
		Protected: func(path string) bool { return strings.Contains(path+"/", "/.pincer/") || path == home+"/.bashrc" },
	}
	w.write(home+"/.gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n")
	w.write(w.outside+"/note", "outside\n")
	w.must(os.Mkdir(w.Dir, 0o755))
	return w
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(w.Dir, name)
}

func (w *world) write(name, text string) {
	w.Helper()
	w.must(os.MkdirAll(filepath.Dir(w.path(name)), 0o755))
	w.must(os.WriteFile(w.path(name), []byte(text), 0o644))
}

// holds checks a file's text. The empty text means that it must not exist.
func (w *world) holds(name, want string) {
	w.Helper()
	if got, err := os.ReadFile(w.path(name)); string(got) != want || want == "" && err == nil {
		w.Errorf("%s holds %q, want %q", name, got, want)
	}
}

// host runs a script outside the sandbox, as the user would.
func (w *world) host(script string) string {
	w.Helper()
	if strings.Contains(script, "git ") {
		testkit.Need(w, "git")
	}
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir, cmd.Env = w.Dir, w.Env
	output, err := cmd.CombinedOutput()
	if err != nil {
		w.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

func (w *world) open() *Sandbox {
	w.Helper()
	if w.box == nil {
		box := New(w.Options)
		w.box = box
		w.Cleanup(func() { w.must(box.Close()) })
		if err := box.Confined(); err != nil && !w.Off {
			if strings.Contains(err.Error(), "user namespace") {
				testkit.Lacks(w, "user namespaces ("+err.Error()+")")
			}
			w.Fatal(err)
		}
	}
	return w.box
}

func (w *world) reopen() {
	w.must(w.box.Close())
	w.box = nil
}

func (w *world) exec(command Command) (string, syscall.WaitStatus, *Process) {
	w.Helper()
	var output strings.Builder
	command.Output = &output
	p, err := w.open().Start(w.Context(), command)
	w.must(err)
	status, err := p.Wait(w.Context())
	w.must(err)
	p.Stop()
	return output.String(), status, p
}

// try runs a line that may fail, and run one that must not.
func (w *world) try(line string) string {
	w.Helper()
	output, _, _ := w.exec(Command{Line: line})
	return output
}

func (w *world) run(line string) string {
	w.Helper()
	output, status, _ := w.exec(Command{Line: "set -e; " + line})
	if status != 0 {
		w.Fatalf("%s: status %d\n%s", line, status.ExitStatus(), output)
	}
	return output
}

// refused checks that each line fails.
func (w *world) refused(lines ...string) {
	w.Helper()
	for _, line := range lines {
		if output, status, _ := w.exec(Command{Line: line}); status == 0 {
			w.Errorf("%s succeeded: %s", line, output)
		}
	}
}

// job starts a command and returns its first line.
func (w *world) job(command Command) (*Process, string) {
	w.Helper()
	reader, writer := io.Pipe()
	command.Output = writer
	p, err := w.open().Start(w.Context(), command)
	w.must(err)
	go func() {
		<-p.Gone()
		writer.Close()
	}()
	line, err := bufio.NewReader(reader).ReadString('\n')
	w.must(err)
	reader.Close()
	return p, strings.TrimSpace(line)
}

func (w *world) noLeak(text string) {
	w.Helper()
	if strings.Contains(text, "dummy") {
		w.Errorf("a secret leaked: %q", text)
	}
}

// copySelf has another process write the copy. A child of a parallel test could
// inherit the open file from this one, and it would then be too busy to run.
func (w *world) copySelf(name string) {
	w.host(fmt.Sprintf("cp /proc/%d/exe %[2]s; chmod 755 %[2]s", os.Getpid(), name))
}

// TestAsAnOrdinaryUser repeats the other tests without root, whose namespaces differ.
func TestAsAnOrdinaryUser(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("the other tests already run as one")
	}
	t.Parallel()
	w := newWorld(t)
	w.must(os.Chmod(filepath.Dir(w.Dir), 0o755))
	w.copySelf("test")
	cmd := exec.Command(w.path("test"), "-test.short")
	cmd.Dir, cmd.Env = w.Dir, []string{"PATH=/usr/local/bin:/usr/bin:/bin", "CI=" + os.Getenv("CI")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 54321, Gid: 54321}}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}
