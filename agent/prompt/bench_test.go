package prompt_test

import (
	"fmt"
	"strings"
	"testing"

	"pincer/agent/event"
	"pincer/agent/model"
	"pincer/agent/prompt"
)

// megabyteOfReads is a session that has read 250 files of 4 KB.
func megabyteOfReads() []event.Event {
	const line = "\tif err := step(ctx, \"name\"); err != nil && n < 3 {\n"
	events := []event.Event{{Type: event.UserMessage, Text: "Read them all."}}
	tools := []event.ToolSpec{{Name: "read_file", Schema: []byte(`{"type":"object"}`)}}
	for i := range 250 {
		call := event.ToolCall{Call: fmt.Sprint("c", i), ID: fmt.Sprint(i), Name: "read_file", Args: []byte(`{"path":"a.go"}`)}
		events = append(events,
			event.Event{Type: event.ModelFinished, Reply: &event.Reply{Calls: []event.ToolCall{call}, Native: []byte(`{"origin":"0"}`)}},
			event.Event{Type: event.ToolFinished, Call: call.Call, Text: strings.Repeat(line, 4000/len(line)), Tools: tools})
	}
	for i := range events {
		events[i].Seq = int64(i + 1)
	}
	return events
}

// BenchmarkStepWith1MB does all that a step does with its history: it sizes
// it, assembles the request and encodes that.
func BenchmarkStepWith1MB(b *testing.B) {
	history := prompt.NewHistory("").Update(megabyteOfReads())
	for _, wire := range []string{model.Chat, model.Responses} {
		b.Run(wire, func(b *testing.B) {
			client := model.New(model.Endpoint{BaseURL: "localhost", Model: "m", Wire: wire})
			b.ReportAllocs()
			for b.Loop() {
				history.Tokens()
				history.Fixed()
				body, err := client.Body(history.Request())
				if err != nil || len(body) < 1e6 {
					b.Fatalf("%d bytes: %v", len(body), err)
				}
			}
		})
	}
}
