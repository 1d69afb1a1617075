package model

import (
	"slices"
	"time"

	"pincer/agent/event"
)

// Request is a provider-neutral call to the model.
type Request struct {
	System   string
	Messages []Message
	// Tools is empty for a side request, such as a summary.
	Tools []event.ToolSpec
	// Callable reports whether a name that is not in Tools may still be called,
	// as a tool that loads on demand may. It can be nil.
	Callable func(name string) bool
	// CacheKey is the same for requests that share a prefix.
	CacheKey string
}

// HasImages reports whether any message carries one.
func (r Request) HasImages() bool {
	return slices.ContainsFunc(r.Messages, func(m Message) bool { return len(m.Images) > 0 })
}

// Message is one entry of the history: the model's Reply, the Text that Answers
// one of its calls, or else the user's Text.
type Message struct {
	Reply   *event.Reply
	Answers *event.ToolCall
	Text    string
	Images  []event.Image
}

// Observer hears a reply as it streams. Any of its functions can be nil.
type Observer struct {
	Text     func(delta string)
	Thinking func(delta string)
	// Retry voids what has streamed; the next attempt comes after the wait.
	Retry func(why string, wait time.Duration)
}
