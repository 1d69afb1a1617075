package mcp

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pincer/agent/event"
	"pincer/internal/testkit"
	"pincer/tools/tooltest"
)

func TestServerEverything(t *testing.T) {
	t.Setenv("NOT_PASSED", "1")
	servers := start(t, event.MCPServer{Command: testkit.Need(t, "mcp-server-everything"), Env: map[string]string{"FRUIT": "quince"}})
	testkit.Has(t, use(t, servers, "get-sum", tooltest.Args{"a": "2", "b": 40}), "42")
	testkit.Has(t, use(t, servers, "get-sum", tooltest.Args{"a": 2}), "failed: ")
	env := use(t, servers, "get-env", nil)
	if testkit.Has(t, env, "quince"); strings.Contains(env, "NOT_PASSED") {
		t.Error("the server got Pincer's own environment")
	}

	picture, err := prepare(t, servers, "get-tiny-image", nil).Run(t.Context(), tooltest.Grant())
	if err != nil || picture.Blocks[1].Image.Type != "image/png" {
		t.Errorf("got %v, %v", picture, err)
	}
	grant, reports := tooltest.Grant(), []string{}
	grant.Progress = func(report string) { reports = append(reports, report) }
	if _, err := prepare(t, servers, "trigger-long-running-operation", tooltest.Args{"duration": 1, "steps": 4}).Run(t.Context(), grant); err != nil {
		t.Error(err)
	}
	testkit.Has(t, reports, "/4")

	testkit.Has(t, use(t, servers, "list_resources", nil), "demo://resource/dynamic/text/{resourceId}", "demo://resource/static/")
	testkit.Has(t, use(t, servers, "read_resource", tooltest.Args{"uri": "demo://resource/dynamic/text/7"}), "Resource 7")
	testkit.Has(t, use(t, servers, "read_resource", tooltest.Args{"uri": "demo://none"}), "error: the MCP server s", "not found")

	testkit.Has(t, servers.Prompts(), "mcp__s__args-prompt", "CITY [STATE]")
	for args, want := range map[string]string{`"San Luis" New Mexico`: "San Luis, New Mexico", "Coeur-d'Alene": "Coeur-d'Alene", "": "city is missing"} {
		text, known, err := servers.Prompt(t.Context(), "mcp__s__args-prompt", args)
		testkit.Has(t, []any{known, text, err}, "true", want)
	}
	testkit.Has(t, servers.Status(), "ready", "yes")
}

func TestServerFilesystem(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	servers := start(t, event.MCPServer{Command: testkit.Need(t, "mcp-server-filesystem"), Args: []string{dir}})
	args := tooltest.Args{"path": filepath.Join(dir, "note"), "content": "quince"}
	for name, mutates := range map[string]bool{"write_file": true, "read_text_file": false} {
		if effects := prepare(t, servers, name, args).Effects; !slices.Equal(effects, []event.Effect{{Kind: event.Opaque, Mutates: mutates}}) {
			t.Errorf("%s has the effects %v", name, effects)
		}
	}
	use(t, servers, "write_file", args)
	text, _ := os.ReadFile(filepath.Join(dir, "note"))
	testkit.Has(t, string(text), "quince")
	testkit.Has(t, use(t, servers, "read_text_file", args), "quince")
	// The workspace must not take the place of the folder that the user chose.
	testkit.Has(t, use(t, servers, "list_directory", tooltest.Args{"path": servers.all[0].dir}), "failed: ", "outside allowed")
}
