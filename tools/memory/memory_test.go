package memory

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	"pincer/agent/event"
	"pincer/tools/tooltest"
)

func newMemory(t *testing.T, content string) *Memory {
	t.Helper()
	m := New(filepath.Join(t.TempDir(), "MEMORY.md"))
	if err := os.WriteFile(m.path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return m
}

func remember(t *testing.T, m *Memory, fact string) {
	t.Helper()
	if _, err := tooltest.Run(t, m.Remember(), tooltest.Args{"text": fact}); err != nil {
		t.Error(err)
	}
}

func TestRememberAsksFirstAndKeepsItPrivate(t *testing.T) {
	m := New(filepath.Join(t.TempDir(), "project/MEMORY.md"))
	call, err := tooltest.Prepare(t, m.Remember(), tooltest.Args{"text": "Deploys go\nout on Thursdays."})
	if err != nil || !reflect.DeepEqual(call.Effects, []event.Effect{{Kind: event.Opaque, Mutates: true}}) ||
		call.Preview[0].Text != "Deploys go out on Thursdays." {
		t.Fatalf("got %+v, %v", call, err)
	}
	if text, err := m.Text(); text != "" || err != nil {
		t.Errorf("before running: %q, %v", text, err)
	}
	remember(t, m, call.Target)
	remember(t, m, call.Target)
	info, _ := os.Stat(m.path)
	if text, _ := New(m.path).Text(); text != "- Deploys go out on Thursdays." || info.Mode() != 0o600 {
		t.Errorf("got %q with mode %v", text, info.Mode())
	}
	for _, bad := range []string{" ", strings.Repeat("x", maxFact+1)} {
		if _, err := tooltest.Prepare(t, m.Remember(), tooltest.Args{"text": bad}); err == nil {
			t.Errorf("took %d bytes", len(bad))
		}
	}
}

func TestRememberKeepsWhatTheUserSaved(t *testing.T) {
	for saved, want := range map[string]string{
		"no newline":          "no newline\n- x\n",
		"\ufeffa\r\n":         "\ufeffa\r\n- x\r\n",
		"caf\xe9\n":           "caf\xe9\n- x\n",
		"\xff\xfea\x00\n\x00": "\xff\xfea\x00\n\x00-\x00 \x00x\x00\n\x00",
	} {
		m := newMemory(t, saved)
		remember(t, m, "x")
		if got, _ := os.ReadFile(m.path); string(got) != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestInstancesLoseNothing(t *testing.T) {
	m := newMemory(t, "")
	var group sync.WaitGroup
	for i := range 20 {
		group.Go(func() { remember(t, New(m.path), fmt.Sprint("fact ", i)) })
	}
	group.Wait()
	if text, _ := m.Text(); strings.Count(text, "- fact") != 20 {
		t.Errorf("got %q", text)
	}
}

// record is a past of one session, in which the call c1 gave output.
type record struct {
	output string
	events []event.Event
}

func (r record) Output(call string) (string, error) {
	if call != "c1" {
		return "", errors.New("no such call")
	}
	return r.output, nil
}

func (r record) Sessions(context.Context) iter.Seq2[event.Summary, []event.Event] {
	return func(yield func(event.Summary, []event.Event) bool) {
		yield(event.Summary{ID: "s1", Prompt: "First prompt", Updated: time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC)}, r.events)
	}
}

func recall(t *testing.T, m *Memory, past Past, args tooltest.Args) string {
	t.Helper()
	call, err := tooltest.Prepare(t, m.Recall(past), args)
	if err != nil {
		return err.Error()
	}
	grant := tooltest.Grant()
	grant.Limit = 1000
	result, err := call.Run(t.Context(), grant)
	if err != nil {
		return err.Error()
	}
	if len(result.Text) > grant.Limit || !utf8.ValidString(result.Text) || len(call.Effects) > 0 {
		t.Errorf("%d bytes, with effects %v: %q", len(result.Text), call.Effects, result.Text)
	}
	return result.Text
}

func TestLongMemoryIsCappedYetSearchable(t *testing.T) {
	m := newMemory(t, "- oldest quince\n"+strings.Repeat("- é filler\n", 5000)+"- newest\n")
	text, _ := m.Text()
	if len(text) > maxPrompt+100 || !strings.HasSuffix(text, "- newest") || !strings.Contains(text, "recall searches them.]\n- é") {
		t.Errorf("%d bytes: %.100q", len(text), text)
	}
	if got := recall(t, m, record{}, tooltest.Args{"query": "Quinces"}); got != "[memory] oldest quince" {
		t.Errorf("got %q", got)
	}
}

func TestSearchRanksAndLeavesOutWhatToolsRead(t *testing.T) {
	past := record{events: []event.Event{
		{Type: event.UserMessage, Text: "The deploy KEY is in the vault", Attachments: []event.Attachment{{Text: "deploy key SECRET"}}},
		{Type: event.ToolStarted, Tool: "shell", Target: "make deploy"},
		{Type: event.ToolFinished, Text: "deploy key SECRET"},
		{Type: event.ModelFinished, Reply: &event.Reply{Text: "It is the other one"}},
	}}
	m := newMemory(t, "- Deploys go out on Thursdays\n")
	for query, want := range map[string]string{
		"where is the deploy key?": "[session s1, 2026-03-04, user] The deploy KEY is in the vault\n" +
			"[memory] Deploys go out on Thursdays\n[session s1, 2026-03-04, shell] make deploy",
		"":       "[memory] Deploys go out on Thursdays\n[session s1, 2026-03-04, user] First prompt",
		"SECRET": "Nothing in memory or past sessions matches. Try other keywords.",
	} {
		if got := recall(t, m, past, tooltest.Args{"query": query}); got != want {
			t.Errorf("%q gave %q", query, got)
		}
	}
}

// pages follows the offsets to the end.
func pages(t *testing.T, past Past, args tooltest.Args) (all string) {
	t.Helper()
	m, footer := newMemory(t, ""), regexp.MustCompile(`\n\[\d+ [^\n]*offset[ =](\d+)\]$`)
	for {
		page := recall(t, m, past, args)
		all += footer.ReplaceAllString(page, "")
		more := footer.FindStringSubmatch(page)
		if more == nil {
			return all
		}
		args["offset"] = more[1]
	}
}

func TestEveryMatchIsOnSomePage(t *testing.T) {
	var past record
	for i := range 30 {
		text := strings.Repeat("İé ", 500) + fmt.Sprintf("Medlar<%d>", i) + strings.Repeat(" é", 500)
		past.events = append(past.events, event.Event{Type: event.UserMessage, Text: text})
	}
	if all := pages(t, past, tooltest.Args{"query": "medlar"}); strings.Count(all, "Medlar<") != 30 {
		t.Errorf("got %q", all)
	}
}

func TestPagesAddUpToTheResult(t *testing.T) {
	for _, output := range []string{"", "short", strings.Repeat("a line with é\n", 500), strings.Repeat("語", 2000)} {
		if got := pages(t, record{output: output}, tooltest.Args{"result": "c1"}); got != output {
			t.Errorf("got %d bytes of %d", len(got), len(output))
		}
	}
	past := record{output: strings.Repeat("ok\n", 5000) + "--- FAIL: x\nend"}
	for want, args := range map[string]tooltest.Args{
		"--- FAIL: x\nend": {"result": "c1", "query": "fail"},
		`"zz" is not in`:   {"result": "c1", "query": "zz"},
		"no such call":     {"result": "c2"},
		"c1 has only":      {"result": "c1", "offset": 1 << 30},
		"offset cannot":    {"result": "c1", "offset": -1},
	} {
		if got := pages(t, past, args); !strings.HasPrefix(got, want) {
			t.Errorf("%v gave %.100q", args, got)
		}
	}
}
