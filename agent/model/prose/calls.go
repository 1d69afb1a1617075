package prose

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"pincer/agent/event"
	"pincer/agent/model/loose"
)

const (
	callOpen       = "<tool_call>"
	callClose      = "</tool_call>"
	functionOpen   = "<function="
	functionClose  = "</function>"
	parameterOpen  = "<parameter="
	parameterClose = "</parameter>"

	// lookahead bounds the wait to see whether text opens a call.
	lookahead = 64
)

var errNotCall = errors.New("it is not in the form of a call")

// MentionsCall reports whether text, such as thinking, has a call's tags in it.
func MentionsCall(text string) bool {
	return strings.Contains(text, callOpen) || strings.Contains(text, functionOpen)
}

// startsAsCall says whether a whole reply may be a call in JSON without tags.
func startsAsCall(text string) match {
	rest := text[:min(len(text), lookahead)]
	if starts(rest, "```") != no {
		_, rest, _ = strings.Cut(rest, "\n")
	}
	rest = strings.TrimLeft(strings.TrimPrefix(strings.TrimLeft(rest, space), "["), space)
	if rest == "" && len(text) >= lookahead {
		return no
	}
	return starts(rest, "{")
}

func startsAsTaggedCall(text string) match {
	rest, tagged := strings.CutPrefix(text[:min(len(text), lookahead)], callOpen)
	if !tagged {
		return max(starts(text, callOpen), starts(text, functionOpen))
	}
	m := no
	for _, opener := range [...]string{"{", "[", functionOpen} {
		m = max(m, starts(strings.TrimLeft(rest, space), opener))
	}
	if m == maybe && len(text) >= lookahead {
		return no
	}
	return m
}

// written is what the end of a reply turned out to be.
type written struct {
	// isCall is false for prose. Otherwise there are calls or a fault.
	isCall bool
	calls  []event.ToolCall
	fault  string
	final  bool
}

// readCalls judges text that starts like a call and runs to the reply's end.
func (s *Splitter) readCalls(text string) written {
	text, final := strings.CutSuffix(strings.TrimRight(text, space), doneMarker)
	text = strings.TrimRight(text, space)
	tagged := strings.HasPrefix(text, "<")
	calls, rest, err := parse(text, tagged)
	for _, call := range calls {
		if err == nil && !s.Callable(call.Name) {
			err = fmt.Errorf("there is no tool %q", call.Name)
		}
	}
	if err == nil && rest == "" && (tagged || len(calls) > 0) {
		return written{isCall: true, calls: calls, final: final}
	}
	// A doubtful call is never run. If one seems meant, the model may try again.
	ends := strings.HasSuffix(text, callClose) || strings.HasSuffix(text, functionClose)
	if tagged && s.Prompted || s.namesTool(text) && (tagged && (ends || len(calls) == 0) || errors.Is(err, loose.ErrCut)) {
		err = cmp.Or(err, errors.New("text follows it"))
		return written{isCall: true, fault: fmt.Sprintf(
			"Your tool call did not run: %v. Send it again, complete, as the last thing in your reply.", err)}
	}
	return written{}
}

func (s *Splitter) namesTool(text string) bool {
	for word := range strings.FieldsFuncSeq(text[:min(len(text), 2*lookahead)], func(r rune) bool {
		return strings.ContainsRune(`"'=<>`, r)
	}) {
		if s.Callable(word) {
			return true
		}
	}
	return false
}

// parse reads the calls that start text, and returns what follows them.
func parse(text string, tagged bool) (calls []event.ToolCall, rest string, err error) {
	if !tagged {
		return parseJSON(loose.Unfence(text))
	}
	for startsAsTaggedCall(text) == yes {
		var found []event.ToolCall
		text, _ = cutTag(text, callOpen)
		xml := strings.HasPrefix(text, functionOpen)
		if xml {
			found, text, err = parseXML(text)
		} else {
			found, text, err = parseJSON(text)
		}
		if err != nil {
			return nil, "", err
		}
		var closed bool
		if text, closed = cutTag(text, callClose); !closed && !xml {
			return nil, "", errors.New(callClose + " is missing")
		}
		calls = append(calls, found...)
	}
	return calls, text, nil
}

// cutTag removes a leading tag and the space around it.
func cutTag(text, tag string) (string, bool) {
	text, found := strings.CutPrefix(strings.TrimLeft(text, space), tag)
	return strings.TrimLeft(text, space), found
}

// parseJSON reads objects with a name and arguments, or lists of them.
func parseJSON(text string) (calls []event.ToolCall, rest string, err error) {
	for more := true; more; more = strings.HasPrefix(text, "{") {
		var value json.RawMessage
		if value, text, _, err = loose.Value(text); err != nil {
			return nil, "", err
		}
		if value[0] == '{' {
			value = fmt.Appendf(nil, "[%s]", value)
		}
		var list []map[string]json.RawMessage
		if json.Unmarshal(value, &list) != nil {
			return nil, "", errNotCall
		}
		for _, members := range list {
			call, err := callFrom(members)
			if err != nil {
				return nil, "", err
			}
			calls = append(calls, call)
		}
		text = strings.TrimLeft(text, space)
	}
	return calls, text, nil
}

func callFrom(members map[string]json.RawMessage) (call event.ToolCall, err error) {
	// Any other member shows data that happens to have a name, such as a schema.
	for name := range members {
		if name != "name" && name != "arguments" && name != "parameters" && name != "type" && name != "id" {
			return call, errNotCall
		}
	}
	args := cmp.Or(string(members["arguments"]), string(members["parameters"]))
	if json.Unmarshal(members["name"], &call.Name) != nil || args == "" {
		return call, errNotCall
	}
	call.Args, _, err = loose.Object(args)
	return call, err
}

// parseXML reads one call in Qwen's form. Every value is a string, which the
// tool's schema converts later.
func parseXML(text string) (calls []event.ToolCall, rest string, err error) {
	name, text, _ := strings.Cut(strings.TrimPrefix(text, functionOpen), ">")
	args := map[string]string{}
	for {
		var found bool
		if text, found = cutTag(text, functionClose); found {
			return []event.ToolCall{{Name: strings.TrimSpace(name), Args: encode(args)}}, text, nil
		}
		if text, found = cutTag(text, parameterOpen); !found {
			return nil, "", errors.New(functionClose + " is missing")
		}
		key, after, _ := strings.Cut(text, ">")
		if args[strings.TrimSpace(key)], text, found = cutParameter(after); !found {
			return nil, "", errors.New(parameterClose + " is missing")
		}
	}
}

// cutParameter ends a value at the first closing tag that the call goes on from.
func cutParameter(text string) (value, rest string, found bool) {
	for rest = text; ; {
		if _, rest, found = strings.Cut(rest, parameterClose); !found {
			return "", "", false
		}
		next := strings.TrimLeft(rest, space)
		if strings.HasPrefix(next, parameterOpen) || strings.HasPrefix(next, functionClose) {
			value = text[:len(text)-len(rest)-len(parameterClose)]
			return strings.TrimSuffix(strings.TrimPrefix(value, "\n"), "\n"), rest, true
		}
	}
}

// encode leaves < and & as they are, since the model will read its call again.
func encode(value any) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // only strings and valid JSON come here
	return bytes.TrimSpace(out.Bytes())
}
