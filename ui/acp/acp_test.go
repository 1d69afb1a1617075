package acp

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	sdk "github.com/coder/acp-go-sdk"

	"pincer/agent/event"
)

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestAPromptKeepsItsFilesAndImages(t *testing.T) {
	got, err := promptCommand(parse[[]sdk.ContentBlock](t, `[
		{"type":"text","text":"compare"},
		{"type":"resource_link","name":"a","uri":"file:///p/my%20notes.md"},
		{"type":"resource_link","name":"b","uri":"file:///p/b.go"},
		{"type":"text","text":" with "},
		{"type":"resource","resource":{"uri":"file:///p/c.go#L3:4","text":"unsaved"}},
		{"type":"resource_link","name":"d","uri":"https://example.com/d"},
		{"type":"image","mimeType":"image/png","data":"AQI="}]`))
	want := event.Command{
		Type: event.Prompt,
		Text: `compare @"/p/my notes.md" @/p/b.go with /p/c.go#L3:4 https://example.com/d`,
		Attachments: []event.Attachment{
			{Name: "/p/c.go#L3:4", Text: "unsaved"},
			{Name: "image", Image: &event.Image{Type: "image/png", Data: []byte{1, 2}}},
		},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestWhatCannotBeSentIsRefusedByName(t *testing.T) {
	for want, block := range map[string]string{
		"audio":            `{"type":"audio","mimeType":"audio/wav","data":""}`,
		"base64":           `{"type":"image","mimeType":"image/png","data":"?"}`,
		"text or an image": `{"type":"resource","resource":{"uri":"file:///a.zip","blob":"AQI="}}`,
	} {
		if _, err := promptCommand(parse[[]sdk.ContentBlock](t, "["+block+"]")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheEditorsServersAreKept(t *testing.T) {
	got, err := mcpServers(parse[[]sdk.McpServer](t, `[
		{"name":"a","command":"/bin/a","args":["-x"],"env":[{"name":"K","value":"v"}]},
		{"type":"http","name":"b","url":"https://example.com","headers":[{"name":"H","value":"w"}]}]`))
	want := []event.MCPServer{
		{Name: "a", Command: "/bin/a", Args: []string{"-x"}, Env: map[string]string{"K": "v"}},
		{Name: "b", URL: "https://example.com", Headers: map[string]string{"H": "w"}},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAReplyArrivesWholeAndOnceHoweverMuchWasStreamed(t *testing.T) {
	const reply = "Hello there"
	for streamed := range len(reply) + 1 {
		var tr translator
		var got string
		for _, e := range []event.Event{
			{Type: event.TextDelta, Text: "a void attempt"},
			{Type: event.Retrying},
			{Type: event.TextDelta, Text: reply[:streamed]},
			{Type: event.TextDelta, Text: "a sub-agent", Parent: "c1"},
			{Type: event.ModelFinished, Reply: &event.Reply{Text: reply}},
		} {
			for _, update := range tr.translate(e, false) {
				got += update.AgentMessageChunk.Content.Text.Text
			}
			if e.Type == event.Retrying {
				got = ""
			}
		}
		if got != reply {
			t.Errorf("with %d bytes streamed: %q", streamed, got)
		}
	}
}

func TestEachHunkIsADiff(t *testing.T) {
	tr := translator{dir: "/p"}
	got := tr.contents([]event.Block{
		{Kind: event.DiffBlock, Title: "a.go", Hunks: []event.Hunk{{Lines: []string{" a", "-b", "+c"}}, {Lines: []string{"-z"}}}},
		{Kind: event.DiffBlock, Title: "/elsewhere/new", Hunks: []event.Hunk{{Lines: []string{"+n"}}}},
	})
	want := []sdk.ToolCallContent{
		sdk.ToolDiffContent("/p/a.go", "a\nc\n", "a\nb\n"),
		sdk.ToolDiffContent("/p/a.go", "", "z\n"),
		sdk.ToolDiffContent("/elsewhere/new", "n\n"),
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestOutputCannotLeaveItsFence(t *testing.T) {
	if got, want := fence("", "```\n![](x)\x1b\n"), "````\n```\n![](x)␛\n````"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
