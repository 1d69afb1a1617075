package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"pincer/internal/scripted"
	"pincer/internal/testkit"
)

type object = map[string]any

// editor drives pincer acp through the protocol's official TypeScript library.
type editor struct {
	*world
	cmd      *exec.Cmd
	orders   io.WriteCloser
	messages *json.Decoder
	errors   bytes.Buffer
	session  string
	// updates are the JSON of the session updates since the last order.
	updates []string
}

func (w *world) editor(args ...string) *editor {
	w.t.Helper()
	node := testkit.Need(w.t, "node")
	folder, _ := filepath.Abs("testdata/editor")
	if _, err := os.Stat(filepath.Join(folder, "node_modules")); err != nil {
		testkit.Lacks(w.t, "npm ci --prefix internal/e2e/testdata/editor")
	}
	ctx, cancel := context.WithTimeout(w.t.Context(), 2*testkit.Patience)
	e := &editor{world: w, cmd: exec.CommandContext(ctx, node, append([]string{filepath.Join(folder, "editor.js"), binary, "acp"}, args...)...)}
	e.cmd.Dir, e.cmd.Env, e.cmd.Stderr = w.home, w.env, &e.errors
	e.orders, _ = e.cmd.StdinPipe()
	out, _ := e.cmd.StdoutPipe()
	e.messages = json.NewDecoder(out)
	w.succeeds(e.cmd.Start())
	w.t.Cleanup(func() { cancel(); _ = e.cmd.Wait() })
	w.has(e.call("initialize", object{"protocolVersion": 1}), `"protocolVersion":1`, `"loadSession":true`)
	return e
}

func (e *editor) order(order object) { e.succeeds(json.NewEncoder(e.orders).Encode(order)) }

// next returns the next message that is not an update, or an update that holds cue.
func (e *editor) next(cue string) string {
	e.t.Helper()
	for {
		var message json.RawMessage
		e.succeeds(e.messages.Decode(&message))
		if !bytes.HasPrefix(message, []byte(`{"update"`)) {
			return string(message)
		}
		if e.updates = append(e.updates, string(message)); cue != "" && strings.Contains(string(message), cue) {
			return string(message)
		}
	}
}

func (e *editor) call(method string, params object) string {
	e.t.Helper()
	e.updates = nil
	e.order(object{"request": method, "params": params})
	return e.next("")
}

func (e *editor) open(servers ...object) string {
	e.t.Helper()
	answer := e.call("session/new", object{"cwd": e.dir, "mcpServers": append([]object{}, servers...)})
	var opened struct{ Result struct{ SessionID string } }
	e.succeeds(json.Unmarshal([]byte(answer), &opened))
	e.session = opened.Result.SessionID
	return answer
}

func (e *editor) promptParams(text string) object {
	return object{"sessionId": e.session, "prompt": []object{{"type": "text", "text": text}}}
}

func (e *editor) prompt(text string) string { return e.call("session/prompt", e.promptParams(text)) }

func (e *editor) choose(option string) string {
	e.order(object{"outcome": object{"outcome": "selected", "optionId": option}})
	return e.next("")
}

func (e *editor) shown() string { return strings.Join(e.updates, "\n") }

// story is the updates in brief: the agent's text, and each call with how it ended.
func (e *editor) story() (story string) {
	for _, message := range e.updates {
		var m struct {
			Update struct {
				SessionUpdate, Title, Status string
				Content                      json.RawMessage
			}
		}
		var chunk struct{ Text string }
		e.succeeds(json.Unmarshal([]byte(message), &m))
		switch u := m.Update; {
		case u.SessionUpdate == "agent_message_chunk" && json.Unmarshal(u.Content, &chunk) == nil:
			story += chunk.Text
		case u.SessionUpdate == "tool_call":
			story += "[" + u.Title
		case u.Status == "completed" || u.Status == "failed":
			story += " " + u.Status + "]"
		}
	}
	return story
}

// quit closes the editor. The library reports on stderr any message that breaks the schema.
func (e *editor) quit() {
	e.t.Helper()
	e.orders.Close()
	if err := e.cmd.Wait(); err != nil || e.errors.Len() > 0 {
		e.t.Errorf("the editor ended with %v: %s", err, &e.errors)
	}
}

func TestAnEditorApprovesDiffsAndSeesThePlan(t *testing.T) {
	w := newWorld(t)
	w.file("a.txt", "one\ntwo\n")
	w.file(".claude/commands/tidy.md", "Tidy up.")
	e := w.editor()
	w.has(e.open(), `"currentModeId":"ask"`)
	w.has(e.next("available_commands_update"), `"name":"tidy"`)

	todo := scripted.Call("todo", scripted.Args{"tasks": []object{{"text": "Edit a.txt", "status": "in_progress"}}})
	w.play(todo, read("a.txt"), edit("a.txt", "two", "2"), write("b.txt", "no\n"), write("c.txt", "c\n"), write("d.txt", "d\n"), say("Finished."))
	w.has(e.prompt("Edit."), `"permission"`, `"kind":"edit"`, `"oldText":"one\ntwo\n"`, `"newText":"one\n2\n"`, w.path("a.txt"), "allow_always")
	w.holds("a.txt", "one\ntwo\n")
	w.has(e.choose("allow_once"), `"permission"`, "b.txt")
	w.has(e.choose("reject_once"), `"permission"`, "c.txt")
	w.has(e.choose("allow_always"), `"stopReason":"end_turn"`)
	w.has(e.shown(), `"sessionUpdate":"plan"`, `"content":"Edit a.txt"`, `"kind":"read"`, `"type":"diff"`)
	w.has(e.story(), "[edit_file a.txt completed][write_file b.txt failed]", "[write_file d.txt completed]Finished.")
	w.holds("a.txt", "one\n2\n")
	w.lacksFile("b.txt")
	e.quit()
}

func TestAnEditorSetsTheModeAndCancels(t *testing.T) {
	w := newWorld(t)
	e := w.editor()
	e.open()
	cancel := object{"notify": "session/cancel", "params": object{"sessionId": e.session}}

	w.play(scripted.Reply{Text: strings.Repeat("streaming ", 10000), Pace: testkit.Patience / 1000})
	e.order(object{"request": "session/prompt", "params": e.promptParams("Talk.")})
	e.next("streaming")
	e.order(cancel)
	w.has(e.next(""), `"stopReason":"cancelled"`)

	w.play(write("a", "a"))
	w.has(e.prompt("Write."), `"permission"`)
	e.order(cancel)
	e.order(object{"outcome": object{"outcome": "cancelled"}})
	w.has(e.next(""), `"stopReason":"cancelled"`)

	w.has(e.call("session/set_mode", object{"sessionId": e.session, "modeId": "reckless"}), `"error"`, "reckless")
	w.has(e.call("session/set_mode", object{"sessionId": e.session, "modeId": "plan"}), `"result"`)
	w.play(write("a", "a"), say("Refused."))
	w.has(e.prompt("Write."), `"stopReason":"end_turn"`)
	w.has(e.story(), "[write_file a failed]Refused.")
	w.lacksFile("a")
	e.quit()
}

func TestAnEditorLoadsAStoredSession(t *testing.T) {
	w := newWorld(t)
	w.auto(write("a.txt", "a\n"), say("Wrote the quince."))
	e := w.editor()
	e.session = w.onlySession()
	w.has(e.call("session/list", object{"cwd": w.dir}), e.session, "Do the task.")
	params := object{"sessionId": e.session, "cwd": w.dir, "mcpServers": []any{}}
	w.has(e.call("session/load", params), `"currentModeId":"ask"`)
	w.has(e.shown(), "user_message_chunk", "Do the task.")
	w.has(e.story(), "[write_file a.txt completed]Wrote the quince.")
	w.has(e.call("session/resume", params), `"result"`)
	w.lacks(e.shown(), "quince")

	w.play(say("Again."))
	w.has(e.prompt("More."), "end_turn")
	w.has(w.seen(), "Wrote the quince.")
	w.has(e.call("session/close", object{"sessionId": e.session}), `"result"`)
	w.has(e.prompt("More."), "no such session")
	e.quit()
}

func TestAnEditorIsToldWhyATurnStopped(t *testing.T) {
	w := newWorld(t)
	w.file(".pincer/config.toml", "mode = 'auto'\n")
	e := w.editor("--max-steps", "1")
	w.has(e.call("session/new", object{"cwd": "project", "mcpServers": []any{}}), "absolute path")
	e.open()
	w.play(read("missing"))
	w.has(e.prompt("Read."), "max_turn_requests")
	w.has(e.story(), "not trusted", "Stopped at the limit")
	w.play(scripted.Reply{Status: 400, Text: `{"error":{"message":"the model is retired"}}`})
	w.has(e.prompt("Read."), `"error"`, "the model is retired")
	e.quit()
}

func TestAnEditorThatDiesLeavesAnEndedTurn(t *testing.T) {
	w := newWorld(t)
	cmd := w.command("acp", "--mode", "auto")
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	w.succeeds(cmd.Start())
	request := func(id int, method string, params object) {
		w.succeeds(json.NewEncoder(in).Encode(object{"jsonrpc": "2.0", "id": id, "method": method, "params": params}))
	}
	request(1, "session/new", object{"cwd": w.dir, "mcpServers": []any{}})
	var opened struct{ Result struct{ SessionID string } }
	for answers := json.NewDecoder(out); opened.Result.SessionID == ""; {
		w.succeeds(answers.Decode(&opened))
	}
	out.Close()
	w.play(write("a", "1"), scripted.Reply{Before: func(r scripted.Request) { in.Close(); <-r.Gone }})
	request(2, "session/prompt", object{"sessionId": opened.Result.SessionID, "prompt": []object{{"type": "text", "text": "Write."}}})
	w.succeeds(cmd.Wait())
	w.has(w.storedText(), `"turn_ended"`)
}

func TestAnEditorBringsItsMCPServers(t *testing.T) {
	w := newWorld(t)
	whoami := sdk.NewServer(&sdk.Implementation{Name: "whoami"}, nil)
	sdk.AddTool(whoami, &sdk.Tool{Name: "whoami"}, func(_ context.Context, r *sdk.CallToolRequest, _ struct{}) (*sdk.CallToolResult, any, error) {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: r.Extra.Header.Get("X-User")}}}, nil, nil
	})
	remote := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return whoami }, nil))
	t.Cleanup(remote.Close)
	w.file(".mcp.json", `{"mcpServers": {"local": {"command": "false"}}}`)
	e := w.editor("--trust", "--allow", "mcp__local__*")
	e.open(
		object{"name": "local", "command": testkit.Need(t, "mcp-server-everything"), "args": []string{"stdio"}, "env": []object{{"name": "FRUIT", "value": "quince"}}},
		object{"name": "far away", "type": "http", "url": remote.URL, "headers": []object{{"name": "X-User", "value": "medlar"}}},
	)
	w.play(scripted.Call("mcp__local__get-env", scripted.Args{}), scripted.Call("mcp__far_away__whoami", scripted.Args{}), say("Done."))
	w.has(e.prompt("Look."), "mcp__far_away__whoami", "allow_once")
	w.has(e.choose("allow_once"), "end_turn")
	w.has(w.seen(), "quince", "medlar")
	e.quit()
}
