package prose

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

const (
	object = `{"name": "ls", "arguments": {"p": "a"}}`
	hermes = "<tool_call>\n" + object + "\n</tool_call>"
	xml    = "<function=ls>\n<parameter=p>\na\n</parameter>\n</function>"
	listed = `ls{"p":"a"}`
	// same stands for a reply that is shown as it was written.
	same = "="
)

var cases = map[string]struct {
	in, text, thinking, calls string
	final, fault, prompted    bool
}{
	"plain":              {in: "\n Hello <b> [1]\n", text: "Hello <b> [1]"},
	"thinking":           {in: " <think>\nplan\n</think>\n\ndone", text: "done", thinking: "plan"},
	"no opener":          {in: "plan\n</think>\ndone", text: "done", thinking: "plan"},
	"never closed":       {in: "<think>plan </thi", thinking: "plan </thi"},
	"later tags":         {in: "Use <think>x</think> or `</think>`", text: same},
	"closer in prose":    {in: "It ends at </think> always", text: same},
	"closer after space": {in: "plan </think>\ndone", text: "done", thinking: "plan"},
	"closer after stop":  {in: "Plan. </think> Done", text: "Done", thinking: "Plan."},
	"closer named last":  {in: "It ends at </think>\n", text: "It ends at </think>"},
	"half a tag":         {in: "a <tool_c", text: same},
	"marker":             {in: "Saved.\n[DONE]\n", text: "Saved.", final: true},
	"marker alone":       {in: "[DONE]", final: true},
	"marker midway":      {in: "It sends [DONE] last.", text: same},
	"marker in a span":   {in: "It sends `[DONE]`", text: same},
	"marker in a fence":  {in: "```\ndata: [DONE]", text: same},
	"marker after code":  {in: "````\n```\n````\n[DONE]", text: "````\n```\n````", final: true},
	"marker after JSON":  {in: `{"a": 1} [DONE]`, text: `{"a": 1}`, final: true},
	"marker before call": {in: "Ok [DONE]\n" + hermes, text: "Ok", calls: listed, final: true},
	"marker after call":  {in: hermes + "\n[DONE]", calls: listed, final: true},
	"Hermes":             {in: "<think>hm</think>On it.\n" + hermes + "\n" + hermes, text: "On it.", thinking: "hm", calls: listed + listed},
	"list":               {in: "<tool_call>[" + object + "," + object + "]</tool_call>", calls: listed + listed},
	"empty list":         {in: "None needed. <tool_call>[]</tool_call>", text: "None needed."},
	"sloppy":             {in: "<tool_call>{'name': 'ls', 'arguments': {'p': 'a',}}</tool_call>", calls: listed},
	"tag in a value":     {in: `<tool_call>{"name":"ls","arguments":{"p":"</tool_call>"}}</tool_call>`, calls: `ls{"p":"</tool_call>"}`},
	"XML":                {in: "<tool_call>\n" + xml + "\n</tool_call>", calls: listed},
	"XML without opener": {in: "On it.\n" + xml + "\n</tool_call>", text: "On it.", calls: listed},
	"XML keeps space":    {in: "<function=ls><parameter=p>\n\n a</parameter>b\n\n</parameter></function>", calls: `ls{"p":"\n a</parameter>b\n"}`},
	"bare":               {in: object, calls: listed},
	"fenced":             {in: "```json\n" + object + "\n```", calls: listed},
	"Llama's":            {in: `{"type":"function","name":"ls","parameters":{"p":"a"}}`, calls: listed},
	"tag named first":    {in: "I use <tool_call> tags.\n" + hermes, text: "I use <tool_call> tags.", calls: listed},
	"JSON after prose":   {in: "Like this:\n```json\n" + object + "\n```", text: same},
	"JSON before prose":  {in: object + " is the form.", text: same},
	"tags in a fence":    {in: "Like this:\n```\n" + hermes + "\n```", text: same},
	"tags before prose":  {in: hermes + "\nThat is the form.", text: same},
	"tags in a quote":    {in: "It says:\n> <tool_call>" + object + "</tool_call>", text: same},
	"data with a name":   {in: `{"name": "ls", "version": 1}`, text: same},
	"a schema":           {in: `{"name": "ls", "description": "x", "parameters": {}}`, text: same},
	"unknown tool":       {in: `<tool_call>{"name":"rm","arguments":{}}</tool_call>`, text: same},
	"unknown, prompted":  {in: `<tool_call>{"name":"rm","arguments":{}}</tool_call>`, prompted: true, fault: true},
	"cut off":            {in: `Ok <tool_call>{"name":"ls","arguments":{"p":"bui`, text: "Ok", fault: true},
	"bare and cut off":   {in: `{"name":"ls","arguments":{"p":"bui`, fault: true},
	"XML cut off":        {in: "<function=ls><parameter=p>bui", fault: true},
	"tag never closed":   {in: "<tool_call>" + object, fault: true},
	"prose between":      {in: hermes + " or " + hermes, fault: true},
}

// split feeds a reply in pieces, and checks that what streamed is the text.
func split(t *testing.T, s Splitter, in string, size int) Result {
	var streamed string
	s.OnText, s.OnThinking, s.OnVoid = func(d string) { streamed += d }, func(string) {}, func() { streamed = "" }
	for ; in != ""; in = in[min(size, len(in)):] {
		s.Write(in[:min(size, len(in))])
	}
	result := s.Close(false)
	if streamed != result.Text {
		t.Fatalf("streamed %q, but the text is %q", streamed, result.Text)
	}
	return result
}

func isLs(name string) bool { return name == "ls" }

func TestRepliesAreSorted(t *testing.T) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			if c.text == same {
				c.text = c.in
			}
			for _, size := range []int{1, 7, 1000} {
				got := split(t, Splitter{Callable: isLs, Prompted: c.prompted}, c.in, size)
				calls := ""
				for _, call := range got.Calls {
					calls += call.Name + string(call.Args)
				}
				if got.Text != c.text || got.Thinking != c.thinking || calls != c.calls || got.Final != c.final || (got.Fault != "") != c.fault {
					t.Fatalf("in pieces of %d: %+v with calls %s", size, got, calls)
				}
			}
		})
	}
}

func TestNothingIsACallWithoutTools(t *testing.T) {
	if got := split(t, Splitter{}, hermes, 3); got.Text != hermes || got.Calls != nil {
		t.Errorf("got %+v", got)
	}
}

func TestExpectedThinkingMayNotCome(t *testing.T) {
	if got := split(t, Splitter{Thinks: true}, "Just this.", 3); got.Text != "Just this." || got.Thinking != "" {
		t.Errorf("got %+v", got)
	}
}

func TestWrittenCallsReadBack(t *testing.T) {
	if got := split(t, Splitter{Callable: isLs}, Call("ls", []byte(`{"p":"a"}`)), 3); len(got.Calls) != 1 {
		t.Errorf("got %+v", got)
	}
}

func FuzzSplitter(f *testing.F) {
	for _, c := range cases {
		f.Add(c.in, c.prompted, false)
	}
	f.Fuzz(func(t *testing.T, in string, prompted, thinks bool) {
		s := Splitter{Callable: isLs, Prompted: prompted, Thinks: thinks}
		whole, bytewise := split(t, s, in, len(in)), split(t, s, in, 1)
		if !reflect.DeepEqual(whole, bytewise) || !strings.Contains(in, whole.Text) {
			t.Fatalf("whole: %+v; by bytes: %+v", whole, bytewise)
		}
		for _, call := range whole.Calls {
			if !isLs(call.Name) || !json.Valid(call.Args) || call.Args[0] != '{' || whole.Fault != "" {
				t.Fatalf("got %+v", whole)
			}
		}
	})
}
