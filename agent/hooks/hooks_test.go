package hooks_test

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"

	"pincer/agent/hooks"
)

func runner(t *testing.T, list ...hooks.Hook) (*hooks.Runner, string) {
	dir := t.TempDir()
	return hooks.New(list, hooks.Session{ID: "s1", Transcript: "/state/s1.jsonl", Dir: dir}, []string{"PATH=" + os.Getenv("PATH")}), dir
}

func before(command string) hooks.Hook { return hooks.Hook{Event: hooks.PreToolUse, Command: command} }

func edit() hooks.Input {
	return hooks.Input{
		Event: hooks.PreToolUse, Mode: "ask", Tool: "edit_file", Call: "c1",
		Args: json.RawMessage(`{"path":"a.go","old_text":"a","new_text":"b \u0026\u0026 c"}`),
	}
}

func heard(t *testing.T, matcher string, in hooks.Input) (stdin, dir string) {
	t.Helper()
	r, dir := runner(t, hooks.Hook{Event: in.Event, Matcher: matcher, Command: `cat > "$CLAUDE_PROJECT_DIR/in"`})
	if out := r.Run(t.Context(), in); !reflect.DeepEqual(out, hooks.Outcome{}) {
		t.Fatalf("%+v", out)
	}
	data, err := os.ReadFile(filepath.Join(dir, "in"))
	if err != nil {
		t.Fatal(err)
	}
	return string(data), dir
}

func TestInputHasClaudeCodesShape(t *testing.T) {
	got, dir := heard(t, "Edit|Write", edit())
	want := `{"cwd":"DIR","hook_event_name":"PreToolUse","permission_mode":"ask","session_id":"s1","tool_input":{"file_path":"DIR/a.go",` +
		`"new_string":"b && c","new_text":"b && c","old_string":"a","old_text":"a","path":"a.go"},"tool_name":"Edit","tool_use_id":"c1",` +
		`"transcript_path":"/state/s1.jsonl"}` + "\n"
	if got != strings.ReplaceAll(want, "DIR", dir) {
		t.Errorf("got %s", got)
	}
	for want, in := range map[string]hooks.Input{
		`"tool_name":"edit_file"`: edit(),
		`"tool_response":"done"`:  {Event: hooks.PostToolUse, Tool: "todo", Response: "done"},
		`"prompt":"hello"`:        {Event: hooks.UserPromptSubmit, Prompt: "hello"},
		`"stop_hook_active":true`: {Event: hooks.Stop, StopActive: true},
	} {
		if got, _ := heard(t, "", in); !strings.Contains(got, want) {
			t.Errorf("%s lacks %s", got, want)
		}
	}
}

func TestMatchers(t *testing.T) {
	for matcher, want := range map[string]bool{
		"": true, "*": true, "shell": true, "Bash": true, "edit_file, shell": true, "Edit|Bash": true, "^sh": true, "Ba.*": true,
		"she": false, "Edit|Write": false, "mcp__.*": false,
	} {
		r, _ := runner(t, hooks.Hook{Event: hooks.PreToolUse, Matcher: matcher, Command: "exit 2"})
		ran := func(event string) bool { return r.Run(t.Context(), hooks.Input{Event: event, Tool: "shell"}).Blocked }
		if ran(hooks.PreToolUse) != want || ran(hooks.PostToolUse) {
			t.Errorf("%q should give %v", matcher, want)
		}
	}
}

func TestAnswers(t *testing.T) {
	specific := func(fields string) string { return `echo '{"hookSpecificOutput":{` + fields + `}}'` }
	for command, want := range map[string]hooks.Outcome{
		"echo chatter":        {},
		"echo no >&2; exit 2": {Blocked: true, Reason: "no"},
		"exit 2":              {Blocked: true, Reason: "a hook objected and gave no reason"},
		`echo '{"decision":"block","reason":"no"}'`:                             {Blocked: true, Reason: "no"},
		`echo '{"continue":false,"stopReason":"no"}'`:                           {Blocked: true, Halt: true, Reason: "no"},
		`echo '{"systemMessage":"hi"}'`:                                         {Warnings: []string{"hi"}},
		specific(`"permissionDecision":"allow"`):                                {},
		specific(`"additionalContext":"note"`):                                  {Context: "note"},
		specific(`"permissionDecision":"ask"`):                                  {Ask: true, Reason: "a hook asks first"},
		specific(`"permissionDecision":"deny","permissionDecisionReason":"no"`): {Blocked: true, Reason: "no"},
		specific(`"updatedInput":{"file_path":"b","old_string":"x","n":12345678901234567890}`): {
			Args: json.RawMessage(`{"n":12345678901234567890,"old_text":"x","path":"b"}`),
		},
		specific(`"updatedInput":{"old_text":"x","old_string":"a"}`): {Args: json.RawMessage(`{"old_text":"x"}`)},
	} {
		r, _ := runner(t, before(command))
		if got := r.Run(t.Context(), edit()); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", command, got, want)
		}
	}
}

func TestAFailingHookWarnsAndDoesNotBlock(t *testing.T) {
	for want, hook := range map[string]hooks.Hook{
		"oops":      before("echo oops >&2; exit 1"),
		"127":       before("no-such-program"),
		"JSON":      before("echo '{broken'"),
		"timed out": {Event: hooks.PreToolUse, Command: "sleep 600", Timeout: time.Millisecond},
	} {
		r, _ := runner(t, hook)
		if got := r.Run(t.Context(), edit()); got.Blocked || len(got.Warnings) != 1 || !strings.Contains(got.Warnings[0], want) {
			t.Errorf("%s: %+v", hook.Command, got)
		}
	}
}

func TestLaterHooksSeeChangesAndABlockIsFinal(t *testing.T) {
	r, dir := runner(t,
		before(`echo '{"hookSpecificOutput":{"updatedInput":{"path":"yarn.lock"}}}'`), before("! grep -q yarn.lock || exit 2"), before("touch third"))
	if got := r.Run(t.Context(), edit()); !got.Blocked {
		t.Errorf("%+v", got)
	}
	if _, err := os.Stat(filepath.Join(dir, "third")); err == nil {
		t.Error("a hook ran after the block")
	}
}

func TestPromptContextIsCapped(t *testing.T) {
	r, _ := runner(t, hooks.Hook{Event: hooks.UserPromptSubmit, Command: "yes é | head -c 20000000"})
	got := r.Run(t.Context(), hooks.Input{Event: hooks.UserPromptSubmit, Prompt: strings.Repeat("unread ", 100_000)})
	if count := len([]rune(got.Context)); count != 10_001 || len(got.Warnings) > 0 {
		t.Errorf("%d characters, warnings %q", count, got.Warnings)
	}
}

func TestCancellingEndsAHooksChildren(t *testing.T) {
	r, dir := runner(t, before("sleep 600 > pipe & wait"))
	if err := syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	done := make(chan hooks.Outcome)
	go func() { done <- r.Run(ctx, edit()) }()
	pipe, err := os.Open(filepath.Join(dir, "pipe"))
	if err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()
	cancel()
	// The pipe ends only when the child does.
	if _, err := io.ReadAll(pipe); err != nil {
		t.Error(err)
	}
	if out := <-done; len(out.Warnings) > 0 {
		t.Errorf("%+v", out)
	}
}
