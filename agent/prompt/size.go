package prompt

import (
	"slices"

	"pincer/agent/event"
	"pincer/agent/model"
)

// Pincer has no tokeniser for an arbitrary model. It starts from a cautious
// figure for code, and corrects that by what the server reports.
const (
	bytesPerToken = 3.5
	messageBytes  = 60   // role, ids and the template's markers
	imageBytes    = 5000 // about 1,400 tokens, whatever the file's size
)

func (h *History) calibrate(finished *event.Event) {
	usage := finished.Reply.Usage
	// A request that seemed to fit and was refused held more than the window,
	// unless it was too far below that for the estimate to be the cause.
	if finished.Window > h.request.Context && finished.Window <= 2*h.request.Context {
		usage = event.Usage{Input: finished.Window * 11 / 10}
	}
	if usage.Estimated || h.request.Origin == event.Automatic || h.request.Context == 0 {
		return
	}
	// A far lower count leaves out cached tokens, or is no real count.
	if ratio := float64(usage.Input) / float64(h.request.Context); ratio > 0.5 {
		h.scale = min(max(h.scale*ratio, 0.8), 3)
	}
}

// Bytes estimates how much text makes this many tokens.
func (h *History) Bytes(tokens int) int { return int(float64(tokens) * bytesPerToken / h.scale) }

func (h *History) tokens(bytes int) int { return int(float64(bytes) * h.scale / bytesPerToken) }

// Tokens estimates the size of the next request.
func (h *History) Tokens() int {
	total := 0.0
	for _, part := range h.Parts() {
		total += part.Value
	}
	return int(total)
}

// Parts estimates the tokens of each kind of thing in the next request.
func (h *History) Parts() []event.Bar {
	var tools, messages, replies, results int
	for _, tool := range h.tools {
		tools += messageBytes + len(tool.Name) + len(tool.Description) + len(tool.Schema)
	}
	for _, entry := range h.Sent() {
		if entry.Reply == nil {
			messages += sizeOf(entry.message())
			continue
		}
		replies += sizeOf(model.Message{Reply: entry.Reply})
		for _, result := range entry.Results {
			results += sizeOf(result.message())
		}
	}
	bar := func(label string, bytes int) event.Bar {
		return event.Bar{Label: label, Value: float64(h.tokens(bytes))}
	}
	return []event.Bar{
		bar("system prompt", len(h.system)), bar("tool schemas", tools), bar("summary", len(h.standIn)),
		bar("your messages", messages), bar("replies", replies), bar("tool results", results),
	}
}

// Fixed estimates the part of the next request that no compaction can free.
func (h *History) Fixed() int {
	fixed := *h
	live := h.Live()
	fixed.entries = append(h.Kept(), slices.DeleteFunc(h.Recent(), func(e *Entry) bool {
		return !e.Pinned() && (!e.Request() || e.Seq < live)
	})...)
	return fixed.Tokens()
}

// Given estimates the live request and its steering alone, without the files
// that they mention, which the model could read by itself.
func (h *History) Given() (tokens int) {
	live := h.Live()
	for _, entry := range h.filter(func(e *Entry) bool { return e.Request() && e.Seq >= live }) {
		bare := *entry
		bare.Pruned = entry.Pruned || entry.OnlyMentions()
		tokens += h.EntryTokens(&bare)
	}
	return tokens
}

// EntryTokens estimates an entry as it would be sent.
func (h *History) EntryTokens(entry *Entry) int {
	bytes := 0
	for _, message := range entry.appendTo(nil) {
		bytes += sizeOf(message)
	}
	return h.tokens(bytes)
}

// Saving estimates the tokens that pruning a result would free.
func (h *History) Saving(result *Result) int {
	if result.Pruned || result.Mark != "" || result.Seq == 0 {
		return 0
	}
	return h.tokens(len(result.Text) + len(result.images)*imageBytes - len(result.Record()))
}

func sizeOf(m model.Message) int {
	size := messageBytes + len(m.Text) + len(m.Images)*imageBytes
	if m.Reply != nil {
		size += len(m.Reply.Text) + len(m.Reply.Thinking)
		for _, call := range m.Reply.Calls {
			size += messageBytes + len(call.Name) + len(call.Args)
		}
	}
	return size
}

// TokensAfter estimates the next request as it would be after a compaction.
func (h *History) TokensAfter(c *event.Compaction) int {
	after := *h
	after.entries = nil
	for _, entry := range h.Sent() {
		copied := *entry
		copied.Results = nil
		for _, result := range entry.Results {
			copied.Results = append(copied.Results, new(*result))
		}
		after.entries = append(after.entries, &copied)
	}
	after.compact(c)
	return after.Tokens()
}
