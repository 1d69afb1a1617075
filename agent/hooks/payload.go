package hooks

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
)

// argumentAliases maps a tool's arguments to Claude Code's names for them.
func argumentAliases(tool string) map[string]string {
	switch tool {
	case "read_file", "write_file":
		return map[string]string{"path": "file_path"}
	case "edit_file":
		return map[string]string{"path": "file_path", "old_text": "old_string", "new_text": "new_string"}
	case "shell":
		return map[string]string{"background": "run_in_background"}
	}
	return nil
}

// payload is the JSON that a hook reads.
func (r *Runner) payload(toolName string, in Input) ([]byte, error) {
	fields := map[string]any{
		"session_id": r.session.ID, "transcript_path": r.session.Transcript, "cwd": r.session.Dir,
		"permission_mode": in.Mode, "hook_event_name": in.Event,
	}
	switch in.Event {
	case UserPromptSubmit:
		fields["prompt"] = in.Prompt
	case Stop:
		fields["stop_hook_active"], fields["last_assistant_message"] = in.StopActive, in.Response
	default:
		input, err := r.toolInput(in)
		if err != nil {
			return nil, err
		}
		fields["tool_name"], fields["tool_input"], fields["tool_use_id"] = toolName, input, in.Call
		if in.Event == PostToolUse {
			fields["tool_response"] = in.Response
		}
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false) // hooks grep for "&&" and ">"
	err := encoder.Encode(fields)
	return out.Bytes(), err
}

// toolInput gives a call's arguments under both sets of names.
func (r *Runner) toolInput(in Input) (map[string]any, error) {
	input := map[string]any{}
	if len(in.Args) > 0 {
		if err := decode(in.Args, &input); err != nil {
			return nil, fmt.Errorf("the call's arguments: %w", err)
		}
	}
	for own, foreign := range argumentAliases(in.Tool) {
		value, given := input[own]
		if name, ok := value.(string); ok && own == "path" {
			value = r.absolute(name)
		}
		if given {
			input[foreign] = value
		}
	}
	return input, nil
}

func (r *Runner) absolute(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(r.session.Dir, name)
}

// ownArguments turns a hook's updated input back into the tool's arguments.
// Where it holds an argument under both names, the one that changed wins.
func (r *Runner) ownArguments(in Input, updated map[string]any) (json.RawMessage, error) {
	sent, err := r.toolInput(in)
	if err != nil {
		return nil, err
	}
	for own, foreign := range argumentAliases(in.Tool) {
		value, given := updated[foreign]
		if _, both := updated[own]; given && (!both || !reflect.DeepEqual(value, sent[foreign])) {
			updated[own] = value
		}
		delete(updated, foreign)
	}
	return json.Marshal(updated)
}
