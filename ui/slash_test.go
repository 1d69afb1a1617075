package ui

import (
	"encoding/base64"
	"reflect"
	"strings"
	"testing"

	"pincer/agent/event"
)

func TestUndoAndRedoShowTheirChangesFirst(t *testing.T) {
	r := start(t)
	r.press("/undo", enter)
	r.see("There is nothing to undo.")
	for _, name := range []string{"undo", "redo"} {
		r.report(event.QueryType(name), event.Report{Text: "Would " + name + " fields.go.", Blocks: []event.Block{tabsDiff()}})
		for _, answer := range []string{"n", "y"} {
			r.press("/"+name, enter)
			r.see("Would "+name, "spaces and tabs")
			r.press(answer)
			r.gone("Would " + name)
		}
		r.sent(event.Command{Type: event.CommandType(name)})
	}
}

func TestOtherNamesGoToTheAgent(t *testing.T) {
	r := start(t)
	r.press("/review the diff", enter, "/etc/hosts is odd", enter, "/compact the parser", enter, "/new idea", enter)
	r.prompted("/review the diff")
	r.prompted("/etc/hosts is odd")
	r.sent(event.Command{Type: event.Compact, Text: "the parser"})
	r.see("/new takes nothing after it.", "> /new idea")
}

func TestModelAndEffort(t *testing.T) {
	r := start(t)
	r.report(event.ModelsQuery, event.Report{Items: []event.Item{{Value: "gpt-mini"}, {Value: "qwen3-coder"}, {Value: "gpt"}}})
	r.press("/model", enter)
	r.see("gpt-mini")
	r.press("gpt", enter, "high", enter, "/model other low", enter)
	r.sent(event.Command{Type: event.Configure, Model: "gpt"})
	r.sent(event.Command{Type: event.Configure, Effort: "high"})
	r.sent(event.Command{Type: event.Configure, Model: "other", Effort: "low"})
}

func TestPermissions(t *testing.T) {
	r := start(t)
	r.report(event.RulesQuery, event.Report{Items: []event.Item{{Group: "allow", Value: "shell(make *)", Detail: "saved"}}})
	r.press("/permissions", enter)
	r.see("shell(make *)")
	r.report(event.RulesQuery, event.Report{Items: []event.Item{{Group: "ask", Value: "net(*)"}}})
	r.press(down, enter, "y")
	r.sent(event.Command{Type: event.RemoveRule, List: "allow", Text: "shell(make *)"})
	r.see("net(*)") // the list as it is after the removal
	r.press(enter, "Deny read(secret files/**)", enter, down, enter)
	r.sent(event.Command{Type: event.AddRule, List: "deny", Text: "read(secret files/**)", Save: true})
	r.press("/permissions permit x", enter)
	r.see("A rule is allow, ask or deny", "> /permissions permit x")
}

func TestChangingSession(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		steps [][2]string
		want  event.Open
	}{
		"new":    {[][2]string{{"/new", ""}}, event.Open{}},
		"fork":   {[][2]string{{"/fork", ""}}, event.Open{ID: "first", Fork: true}},
		"resume": {[][2]string{{"/resume", "tidy the README"}, {"LEXER", ""}}, event.Open{ID: "oldest"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t)
			r.emit(asks("the old talk"), ends(event.Done, ""))
			r.see("the old talk")
			for _, step := range c.steps {
				r.press(step[0], enter)
				r.see(step[1])
			}
			r.press("hello", enter)
			if c.want.Dir = "/src/parser"; !reflect.DeepEqual(receive(r, r.host.opened), c.want) {
				t.Fatalf("did not open %+v", c.want)
			}
			receive(r, r.closed)
			r.agent = r.host.next
			r.prompted("hello")
			r.gone("the old talk")
			r.press("/quit", enter)
			r.must(receive(r, r.done))
			receive(r, r.closed)
		})
	}
}

func TestASessionThatWillNotOpenLeavesThisOne(t *testing.T) {
	r := start(t)
	r.press("/resume missing", enter)
	r.see("no such session")
	r.press("hello", enter)
	r.prompted("hello")
}

func (r *rig) copied(text string) {
	r.t.Helper()
	sequence := "]52;c;" + base64.StdEncoding.EncodeToString([]byte(text)) + "\a"
	r.must(r.screen.Until(func(string) bool { return strings.Contains(r.screen.Raw(), sequence) }))
}

func TestCopyGivesSourceText(t *testing.T) {
	r := start(t)
	reply := "Run **this**:\n\n```sh\nif x; then\n\ty\nfi\n```\n"
	r.emit(asks("how?"), says(reply), ends(event.Done, ""))
	r.see("Run this")
	r.press("/copy", enter, enter)
	r.copied(reply)
	r.press("/copy", enter, down, enter)
	r.copied("if x; then\n\ty\nfi\n")
}
