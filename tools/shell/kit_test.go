package shell

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pincer/agent/event"
	"pincer/internal/testkit"
	"pincer/tools"
	"pincer/workspace"
	"pincer/workspace/process"
	"pincer/workspace/sandbox"
	"pincer/workspace/sandbox/helper"
)

type args = map[string]any

type rig struct {
	testing.TB
	*Shell
	dir    string
	panels chan []event.Block
}

func newRig(t testing.TB, off bool) *rig {
	root, err := filepath.EvalSymlinks(t.TempDir())
	r := &rig{TB: t, dir: root + "/ws", panels: make(chan []event.Block, 100)}
	r.must(err)
	t.Cleanup(func() { _ = helper.RemoveAll(root) })
	r.must(os.Mkdir(r.dir, 0o755))
	ws, err := workspace.Open(r.dir)
	r.must(err)
	box := sandbox.New(sandbox.Options{
		Dir: r.dir, Home: os.Getenv("HOME"), CacheDir: root + "/cache", Env: process.Environ(nil), Off: off, ProtectedPaths: []string{".mcp.json"},
		Hidden: func(path string) bool { return strings.HasSuffix(path, "/.env") },
	})
	r.Shell = New(box, ws, func(blocks []event.Block) { r.panels <- blocks })
	t.Cleanup(func() {
		r.Close()
		r.must(box.Close())
	})
	return r
}

// confinedRig skips where there is no sandbox; the sandbox's own tests tell why.
func confinedRig(t testing.TB) *rig {
	r := newRig(t, false)
	if err := r.box.Confined(); err != nil {
		testkit.Lacks(t, "a sandbox ("+err.Error()+")")
	}
	return r
}

func bothWays(t *testing.T, test func(r *rig)) {
	t.Run("confined", func(t *testing.T) { test(confinedRig(t)) })
	t.Run("unconfined", func(t *testing.T) { test(newRig(t, true)) })
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) host(script string) string {
	r.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = r.dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		r.Fatalf("%v: %s", err, output)
	}
	return string(output)
}

func (r *rig) prepareCall(tool tools.Tool, a args) (tools.Call, error) {
	raw, err := json.Marshal(a)
	r.must(err)
	return tool.Prepare(r.Context(), raw)
}

func (r *rig) call(ctx context.Context, tool tools.Tool, a args, grant tools.Grant) (tools.Result, error) {
	r.Helper()
	call, err := r.prepareCall(tool, a)
	r.must(err)
	return call.Run(ctx, grant)
}

func (r *rig) use(tool tools.Tool, a args) tools.Result {
	r.Helper()
	result, err := r.call(r.Context(), tool, a, tools.Grant{})
	r.must(err)
	return result
}

func (r *rig) sh(line string) tools.Result {
	r.Helper()
	return r.use(r.Tool(), args{"command": line})
}
