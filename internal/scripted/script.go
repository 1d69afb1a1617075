// Package scripted is an OpenAI-compatible server that plays a script. The
// demo, the tests and the benchmarks use it in place of a model.
package scripted

import (
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	openai "github.com/sashabaranov/go-openai"
)

// Model is the name of the server's only model.
const Model = "scripted"

// Summary is what Sequence answers to a request that offers no tools.
const Summary = "A summary of the earlier work."

// Args are a tool call's arguments.
type Args = map[string]any

// ToolCall is one call in a reply.
type ToolCall struct {
	Name string
	Args Args
}

// Reply is what the server answers to one request.
type Reply struct {
	Text  string
	Calls []ToolCall
	// Status, if set, refuses the request with Text as the whole body.
	Status int
	// Pace is the time between chunks of text.
	Pace time.Duration
	// Before runs first. It may block, to hold the reply back.
	Before func(Request)
}

// Say replies with text.
func Say(text string) Reply { return Reply{Text: text} }

// Call replies with one tool call.
func Call(name string, args Args) Reply { return Reply{Calls: []ToolCall{{name, args}}} }

// Script chooses the reply to a request. It may be called concurrently.
type Script func(Request) Reply

// Sequence plays the replies in order and then says that it has finished.
func Sequence(replies ...Reply) Script {
	var mu sync.Mutex
	return func(request Request) Reply {
		mu.Lock()
		defer mu.Unlock()
		switch {
		case len(request.Tools) == 0:
			return Say(Summary)
		case len(replies) == 0:
			return Say("All finished.")
		}
		next := replies[0]
		replies = replies[1:]
		return next
	}
}

// Request is a request that the server received.
type Request struct {
	Body     []byte                         `json:"-"`
	Received time.Time                      `json:"-"`
	Model    string                         `json:"model"`
	Messages []openai.ChatCompletionMessage `json:"messages"`
	Tools    []openai.Tool                  `json:"tools"`
	// Gone closes when the client hangs up.
	Gone <-chan struct{} `json:"-"`
}

// Results returns the tool results in the request, oldest first.
func (r Request) Results() []string {
	var results []string
	for _, message := range r.Messages {
		if message.Role == openai.ChatMessageRoleTool {
			results = append(results, message.Content)
		}
	}
	return results
}

// check refuses the histories that strict providers refuse.
func (r Request) check() error {
	var open []string
	for _, message := range r.Messages {
		if message.Role == openai.ChatMessageRoleTool {
			at := slices.Index(open, message.ToolCallID)
			if at < 0 {
				return errors.New("a tool result answers no open call")
			}
			open = slices.Delete(open, at, at+1)
			continue
		}
		if len(open) > 0 {
			break
		}
		if message.Content == "" && len(message.MultiContent)+len(message.ToolCalls) == 0 {
			return errors.New("a message is empty")
		}
		for _, call := range message.ToolCalls {
			if call.ID == "" || !json.Valid([]byte(call.Function.Arguments)) {
				return errors.New("a tool call has no id or broken arguments")
			}
			open = append(open, call.ID)
		}
	}
	if len(open) > 0 {
		return errors.New("a tool call has no result")
	}
	return nil
}
