package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"pincer/internal/scripted"
	"pincer/internal/testkit"
)

func TestAHundredMCPToolsCostOneLineAServer(t *testing.T) {
	w := newWorld(t)
	server := sdk.NewServer(&sdk.Implementation{Name: "many"}, nil)
	type args struct {
		Word string `json:"word" jsonschema:"schema-detail"`
	}
	for i := range 20 {
		sdk.AddTool(server, &sdk.Tool{Name: fmt.Sprint("shout", i), Description: strings.Repeat("Upper-cases a word. ", 10)},
			func(_ context.Context, _ *sdk.CallToolRequest, a args) (*sdk.CallToolResult, any, error) {
				return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: strings.ToUpper(a.Word)}}}, nil, nil
			})
	}
	var contacted atomic.Bool
	handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil)
	site := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		contacted.Store(true)
		handler.ServeHTTP(out, r)
	}))
	defer site.Close()
	firstRequest := func() int {
		w.play(say("Hello."))
		w.exits(0, "run", "--trust", "Say hello.")
		return len(w.last().Body)
	}

	// The file exists both times, in case the prompt describes the folder.
	w.file(".mcp.json", "{}")
	without := firstRequest()
	w.file(".mcp.json", fmt.Sprintf(`{"mcpServers": {"a": %[1]s, "b": %[1]s, "c": %[1]s, "d": %[1]s, "e": %[1]s,
		"local": {"command": "touch", "args": ["started"]}}}`, `{"type": "http", "url": "`+site.URL+`"}`))
	grown := firstRequest() - without
	t.Logf("the first request grew from %d bytes by %d", without, grown)
	if grown <= 0 || grown >= 1000 {
		t.Errorf("the first request grew by %d bytes", grown)
	}
	w.terminal("--trust")
	if w.lacksFile("started"); contacted.Load() {
		t.Error("a server was contacted before it was needed")
	}

	w.play(scripted.Call("load_tools", scripted.Args{"names": []string{"mcp__c"}}), scripted.Call("mcp__c__shout7", scripted.Args{"word": "quince"}))
	w.exits(0, "run", "--trust", "--allow", "mcp__c__*", "Shout.")
	w.has(w.last().Results()[1], "QUINCE")
	w.lacks(w.seen(), "mcp__d__shout")
	w.lacksFile("started")
}

func TestMCPStateAndPromptsOnScreen(t *testing.T) {
	everything := testkit.Need(t, "mcp-server-everything")
	w := newWorld(t)
	w.file(".mcp.json", fmt.Sprintf(`{"mcpServers": {"demo": {"command": %q},
		"broken": {"command": "sh", "args": ["-c", "echo out of quince >&2; exit 7"]}}}`, everything))
	w.play(say("Sunny."))
	term := w.terminal("--trust")
	term.Type("/mcp__demo__args-prompt Oslo\r")
	term.Wait("Sunny.")
	w.has(w.seen(), "weather in Oslo")
	term.Type("/mcp\r")
	term.Wait("demo", "ready")
}
