package shell

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"pincer/agent/event"
	"pincer/internal/testkit"
	"pincer/tools"
	"pincer/workspace/sandbox"
)

func TestARefusalIsNamed(t *testing.T) {
	r := confinedRig(t)
	r.host("echo dummy >.env")
	testkit.Has(r, r.sh("touch /usr/pincer-test; true").Text, "Sandbox:", "unsandboxed: true")
	testkit.Has(r, r.sh("rm .env").Text, "Sandbox:", "unsandboxed: true")
	testkit.Has(r, r.sh("cat .env").Text, "hides this file", "unsandboxed: true")
	testkit.Has(r, r.sh("grep KEY ./.env").Text, "hidden from commands: ./.env.")
	testkit.Has(r, r.sh("cat </dev/tcp/127.0.0.1/9").Text, "network: true", "net(localhost:PORT)")
	testkit.Has(r, r.sh("echo {} >.mcp.json").Text, "Protected paths were created: .mcp.json.")
	testkit.Has(r, r.use(r.Tool(), args{"command": "cat .env", "unsandboxed": true}).Text, "dummy")
	result, err := r.call(t.Context(), r.Tool(), args{"command": "touch a"}, tools.Grant{ReadOnly: true})
	r.must(err)
	testkit.Has(r, result.Text, "ran as read-only")
	if text := r.sh("echo 'permission denied, connection refused'").Text; strings.Contains(text, "Sandbox") {
		t.Errorf("a success was blamed on the sandbox: %q", text)
	}
}

func (r *rig) preview(line string) (shown []string) {
	r.Helper()
	call, err := r.prepareCall(r.Tool(), args{"command": line})
	r.must(err)
	if call.Rehearse == nil {
		testkit.Lacks(r, "overlayfs")
	}
	blocks, err := call.Rehearse(r.Context())
	r.must(err)
	for _, block := range blocks {
		text := block.Text
		if block.Kind == event.DiffBlock {
			text = block.Title + " (" + text + ")"
		}
		for _, hunk := range block.Hunks {
			text += " " + strings.Join(hunk.Lines, " ")
		}
		shown = append(shown, text)
	}
	return shown
}

func TestAPreviewShowsEveryKindOfChangeAndMakesNone(t *testing.T) {
	r := confinedRig(t)
	r.host(`mkdir -p gone/deep again was-dir .git; echo dummy >.env; ln -s gone was-link
		for f in edited touched mode gone/deep/f again/old again/same was-dir/f was-file; do echo 1 >$f; chmod 644 $f; done`)
	const state = "ls -lRA --full-time; grep -r . ."
	before := r.host(state)
	got := r.preview(`umask 022; sed -i s/1/2/ edited; touch touched .git/index; chmod 755 mode; rm -r gone again was-dir was-file was-link
		mkdir again was-file was-link empty; echo 1 >again/same; echo 2 >was-dir; echo 2 >was-file/f; echo 2 >was-link/f; ln -s .env link; mkfifo pipe
		grep -c dummy .env; (sleep 600 &); exit 4`)
	want := []string{
		"0\nExit status 4.", "again/old (deleted) -1", "edited () -1 +2", "empty (new file, empty folder)", "gone/deep/f (deleted) -1",
		"link (new file, link) +.env", "mode (mode 644 to 755)", "pipe (new file, special file)", "was-dir (new file) +2", "was-dir/f (deleted) -1",
		"was-file (deleted) -1", "was-file/f (new file) +2", "was-link (deleted, link) -gone", "was-link/f (new file) +2",
		"Paths written or removed under .git: 1.",
	}
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		t.Errorf("the preview shows:\n%s", strings.Join(got, "\n"))
	}
	if after := r.host(state); after != before {
		t.Errorf("the workspace changed:\n%s", after)
	}
	testkit.Has(r, r.preview("cat edited")[1], "No file")
	many := r.preview("touch $(seq 250)")
	testkit.Has(r, many[len(many)-1], "More paths written or removed: 50.")
}

func TestToolchainsWork(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles a program")
	}
	testkit.Need(t, "go")
	r := confinedRig(t)
	r.must(os.WriteFile(r.dir+"/a_test.go", []byte(`package a
import ("net/http"; "net/http/httptest"; "testing")
func Test(t *testing.T) {
	if _, err := http.Get(httptest.NewServer(nil).URL); err != nil { t.Fatal(err) }
}`), 0o644))
	testkit.Has(r, r.use(r.Tool(), args{"command": "go mod init a && go test -vet=off", "timeout_s": 600}).Text, "PASS")
}

// tree makes n files, ten to a folder.
func (r *rig) tree(n int) {
	for i := range n {
		dir := fmt.Sprintf("%s/%d/%d", r.dir, i/1000, i/10)
		if i%10 == 0 {
			r.must(os.MkdirAll(dir, 0o755))
		}
		r.must(os.WriteFile(fmt.Sprintf("%s/%d.go", dir, i), nil, 0o644))
	}
}

func BenchmarkCommand(b *testing.B) {
	for _, files := range []int{10, 10_000, 100_000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			r := newRig(b, false)
			r.tree(files)
			r.host("echo dummy >.env")
			r.sh("true")
			tool := r.Tool()
			for name, line := range map[string]string{"read-only": "echo hi", "writing": "echo hi >out"} {
				b.Run(name, func(b *testing.B) {
					for b.Loop() {
						_, err := r.call(b.Context(), tool, args{"command": line}, tools.Grant{ReadOnly: name == "read-only"})
						r.must(err)
					}
				})
			}
			b.Run("first", func(b *testing.B) {
				options := sandbox.Options{Dir: r.dir, CacheDir: b.TempDir()}
				for b.Loop() {
					box := sandbox.New(options)
					p, err := box.Start(b.Context(), sandbox.Command{Line: "echo hi", Output: io.Discard})
					r.must(err)
					<-p.Gone()
					r.must(box.Close())
				}
			})
		})
	}
}

func BenchmarkUnconfined(b *testing.B) {
	r := newRig(b, true)
	for b.Loop() {
		r.sh("echo hi")
	}
}

func BenchmarkGigabyte(b *testing.B) {
	r := confinedRig(b)
	b.ReportAllocs()
	b.SetBytes(1e9)
	for b.Loop() {
		r.sh("yes 0123456789abcdefghijklmnopqrstuvwxyz | head -c 1000000000")
	}
}
