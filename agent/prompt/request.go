package prompt

import (
	"slices"

	"pincer/agent/event"
	"pincer/agent/model"
)

// Request returns what the model should be sent next.
func (h *History) Request() model.Request {
	var messages []model.Message
	for _, entry := range h.Kept() {
		messages = entry.appendTo(messages)
	}
	if h.standIn != "" {
		messages = append(messages, model.Message{Text: h.standIn})
	}
	for _, entry := range h.Recent() {
		messages = entry.appendTo(messages)
	}
	return model.Request{System: h.system, Tools: slices.Clip(h.tools), Messages: messages}
}

// Summary returns the summary of the entries before Recent, if there is one.
func (h *History) Summary() string { return h.summary }

// Kept returns the summarised entries that are still sent word for word: the
// user's requests, and what the user pinned.
func (h *History) Kept() []*Entry {
	return h.filter(func(e *Entry) bool { return e.Seq <= h.through && (e.Pinned() || e.Request() && !e.released) })
}

// Recent returns the entries that no summary stands for.
func (h *History) Recent() []*Entry {
	return h.filter(func(e *Entry) bool { return e.Seq > h.through })
}

// Sent returns the entries of the next request: Kept, then Recent.
func (h *History) Sent() []*Entry { return slices.Concat(h.Kept(), h.Recent()) }

func (h *History) filter(keep func(*Entry) bool) []*Entry {
	var entries []*Entry
	for _, entry := range h.entries {
		if entry.Mark != event.Dropped && keep(entry) {
			entries = append(entries, entry)
		}
	}
	return entries
}

// Live returns the number of the prompt being worked on. It and the steering
// after it stay word for word.
func (h *History) Live() int64 {
	for _, entry := range slices.Backward(h.entries) {
		if entry.Reply == nil && entry.Origin == "" {
			return entry.Seq
		}
	}
	return 0
}

// Learned reports whether any call has found or done something since the live
// request. Getting ready for the work does not count.
func (h *History) Learned() bool {
	live := h.Live()
	worked := func(r *Result) bool {
		return r.status == event.OK && !slices.Contains([]string{"load_tools", "skill", "todo"}, r.Call.Name)
	}
	return slices.ContainsFunc(h.entries, func(e *Entry) bool { return e.Seq > live && slices.ContainsFunc(e.Results, worked) })
}

// Instructed reports whether the model can see the named folder instructions.
func (h *History) Instructed(name string) bool {
	given := h.Instructions(h.Sent())
	return slices.ContainsFunc(given, func(a event.Attachment) bool { return a.Name == name })
}

// Instructions returns the folder instructions of the summary and then of these entries.
func (h *History) Instructions(entries []*Entry) []event.Attachment {
	given := slices.Clone(h.carried)
	for _, entry := range entries {
		for _, result := range entry.Results {
			given = append(given, result.instructions...)
		}
	}
	return given
}
