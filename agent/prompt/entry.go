package prompt

import (
	"fmt"
	"slices"
	"strings"

	"pincer/agent/event"
	"pincer/agent/model"
	"pincer/agent/session"
	"pincer/tools"
)

// shortBytes is what is left of a shortened message.
const shortBytes = 1000

// Entry is a user message, or a reply with the results of its calls. Keeping
// those together means that no compaction can part them.
type Entry struct {
	Seq     int64
	started int64
	Mark    event.Mark

	Text        string
	Origin      event.Origin
	note        string
	attachments []event.Attachment
	// Pruned drops a message's attachments, and released leaves all of it to the summary.
	Pruned, released bool
	// Shortened leaves out the middle of a long message, and of its attachments.
	Shortened bool

	Reply   *event.Reply
	Results []*Result
}

// Result is the outcome of one call. Seq is zero if none was recorded.
type Result struct {
	Seq     int64
	started int64
	Call    *event.ToolCall
	Mark    event.Mark
	Pruned  bool
	Text    string

	target       string
	status       event.Status
	images       []event.Image
	instructions []event.Attachment
}

// Request reports whether the user typed this entry.
func (e *Entry) Request() bool { return e.Reply == nil && e.Origin != event.Automatic }

// Pinned reports whether the user pinned the entry or any of its results.
func (e *Entry) Pinned() bool {
	return e.Mark == event.Pinned || slices.ContainsFunc(e.Results, func(r *Result) bool { return r.Mark == event.Pinned })
}

// Attached reports whether pruning would shorten a message.
func (e *Entry) Attached() bool { return len(e.attachments) > 0 && !e.Pruned }

// OnlyMentions reports whether the model could read all that is attached by itself.
func (e *Entry) OnlyMentions() bool {
	return !slices.ContainsFunc(e.attachments, func(a event.Attachment) bool { return !a.Mentioned })
}

func (e *Entry) appendTo(messages []model.Message) []model.Message {
	if e.Reply == nil {
		return append(messages, e.message())
	}
	messages = append(messages, model.Message{Reply: e.Reply})
	for _, result := range e.Results {
		messages = append(messages, result.message())
	}
	return messages
}

func (e *Entry) message() model.Message {
	shorten := func(text string) string {
		if !e.Shortened || e.Mark == event.Pinned {
			return text
		}
		return tools.Clip(text, shortBytes, " to save space")
	}
	text := shorten(e.Text)
	if e.Pruned && e.Mark != event.Pinned {
		for _, a := range e.attachments {
			text += fmt.Sprintf("\n[%s was attached; removed to save space]", a.Name)
		}
		return model.Message{Text: text + e.note}
	}
	message := model.Message{Text: text + shorten(attached(e.attachments)) + e.note}
	for _, a := range e.attachments {
		if a.Image != nil {
			message.Images = append(message.Images, *a.Image)
		}
	}
	return message
}

func (r *Result) finish(e *event.Event) {
	r.Seq, r.status, r.Text, r.instructions = e.Seq, e.Status, e.Text, e.Attachments
	for _, block := range e.Blocks {
		if block.Image != nil {
			r.images = append(r.images, *block.Image)
		}
	}
}

func (r *Result) message() model.Message {
	message := model.Message{Answers: r.Call, Text: r.Text, Images: r.images}
	switch {
	case r.Seq == 0:
		message.Text = session.Unknown
	case r.Mark == event.Dropped:
		message.Text, message.Images = "[The user removed this result.]", nil
	case r.Pruned && r.Mark != event.Pinned:
		message.Text, message.Images = r.Record(), nil
	}
	message.Text += instructing(r.instructions)
	return message
}

func instructing(files []event.Attachment) string {
	if len(files) == 0 {
		return ""
	}
	return "\n\nFollow these instructions in that folder:" + attached(files)
}

// Record is the one line that stands for a pruned result.
func (r *Result) Record() string {
	return fmt.Sprintf(`[%s: %s. Removed to save space; recall {"result":%q} returns it]`,
		strings.TrimSpace(r.Call.Name+" "+r.target), r.status, r.Call.Call)
}
