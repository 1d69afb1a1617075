package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/sashabaranov/go-openai"

	"pincer/agent/event"
	"pincer/agent/model/loose"
	"pincer/workspace/clip"
)

// callDelta is a piece of a tool call.
type callDelta struct {
	openai.ToolCall
	ID       callID `json:"id"`
	Function struct {
		Name string `json:"name"`
		// Arguments is a piece of text, or else a whole object.
		Arguments json.RawMessage `json:"arguments"`
	} `json:"function"`
	Extra json.RawMessage `json:"extra_content"`
}

// callID is a string, or a number taken as one.
type callID string

func (id *callID) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, (*string)(id))
	}
	return json.Unmarshal(data, (*json.Number)(id))
}

// rawCall is a call whose arguments have not been checked.
type rawCall struct {
	id, name string
	args     []byte
	extra    json.RawMessage
}

// callSet puts calls together from deltas, whose indexes and ids servers leave
// out, repeat or make up.
type callSet struct {
	list    []*rawCall
	byIndex map[int]*rawCall
	byID    map[string]*rawCall
}

func (s *callSet) add(delta callDelta) {
	id, name, piece := string(delta.ID), delta.Function.Name, string(delta.Function.Arguments)
	if piece == "null" {
		piece = ""
	} else if strings.HasPrefix(piece, `"`) {
		_ = json.Unmarshal(delta.Function.Arguments, &piece) // the chunk was valid
	}
	call := s.find(delta)
	if call == nil || name != "" && call.endsBefore(id, name, piece) {
		call = &rawCall{}
		s.list = append(s.list, call)
	}
	if s.byID == nil {
		s.byIndex, s.byID = map[int]*rawCall{}, map[string]*rawCall{}
	}
	if delta.Index != nil {
		s.byIndex[*delta.Index] = call
	}
	if call.id == "" && id != "" {
		call.id, s.byID[id] = id, call
	}
	if call.name == "" || name != call.name && len(call.args) == 0 {
		call.name += name
	}
	if string(call.args) == "{}" && strings.HasPrefix(piece, "{") { // some gateways open every call with empty arguments
		call.args = nil
	}
	call.args = append(call.args, piece...)
	if isSet(delta.Extra) {
		call.extra = delta.Extra
	}
}

func (s *callSet) find(delta callDelta) *rawCall {
	switch {
	case delta.Index != nil:
		return s.byIndex[*delta.Index]
	case s.byID[string(delta.ID)] != nil:
		return s.byID[string(delta.ID)]
	case len(s.list) > 0:
		return s.list[len(s.list)-1]
	}
	return nil
}

// endsBefore reports whether a delta that has a name belongs to another call.
func (c *rawCall) endsBefore(id, name, piece string) bool {
	newID, opens := id != "" && c.id != "" && id != c.id, strings.HasPrefix(piece, "{")
	if len(c.args) == 0 {
		return newID && name != c.name
	}
	if !newID && !opens {
		return false
	}
	// A server may send a fresh id and the name with every fragment.
	return bytes.HasSuffix(bytes.TrimSpace(c.args), []byte("}")) && json.Valid(c.args) || newID && (opens || piece == "") && !c.cut()
}

func (c *rawCall) cut() bool {
	_, _, err := loose.Object(string(c.args))
	return errors.Is(err, loose.ErrCut)
}

const cutOffCall = "This call did not run: your reply was cut off before it ended. " +
	"Send it again with less in it; write a long file in several steps."

// check makes the call valid as history, and marks it if it must not run.
func (c *rawCall) check() event.ToolCall {
	args, repaired, err := loose.Object(string(c.args))
	call := event.ToolCall{ID: c.id, Name: cmp.Or(strings.TrimSpace(c.name), "unnamed"), Args: args}
	switch {
	case errors.Is(err, loose.ErrCut):
		call.Args, call.Fault = json.RawMessage("{}"), cutOffCall
	case err != nil:
		call.Args = json.RawMessage("{}")
		call.Fault = fmt.Sprintf("This call did not run: its arguments must be one JSON object, and you sent: %s", clip.Head(string(c.args), 200))
	case repaired:
		call.Repair = "mended the arguments' JSON"
	}
	return call
}
