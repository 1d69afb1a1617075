package prompt

import (
	"fmt"
	"slices"
	"strings"

	"pincer/agent/event"
)

// History is one agent's conversation, folded from a session's events.
type History struct {
	// parent selects the agent: empty for the main one, else a task call.
	parent string
	// folded counts the events that have been applied.
	folded int

	system, listing string
	// base is what was briefed; tools adds what has been loaded since.
	base, tools []event.ToolSpec
	entries     []*Entry
	summary     string
	// through is the last event that the summary stands for.
	through int64
	// standIn is the summary as it is sent, with the plan as it was then.
	standIn string
	plan    []event.Task
	// carried are the folder instructions that standIn ends with.
	carried []event.Attachment

	planning, toldPlanning bool
	// request is the event that started the reply now awaited.
	request event.Event
	// scale corrects the token estimate by what the server last counted.
	scale float64
}

// NewHistory returns the empty history of the main agent, or of the sub-agent
// that the parent call started.
func NewHistory(parent string) *History { return &History{parent: parent, scale: 1} }

// Update brings the history up to date with a session's events, all of them
// from its start.
func (h *History) Update(events []event.Event) *History {
	fresh := events[h.folded:]
	if rewound(fresh) {
		*h = *NewHistory(h.parent)
		fresh = Standing(events)
	}
	for i := range fresh {
		if fresh[i].Parent == h.parent || fresh[i].Type == event.Configured { // the mode binds sub-agents too
			h.apply(&fresh[i])
		}
	}
	h.folded = len(events)
	return h
}

// Standing returns the events that no rewind has taken back. Settings,
// briefings and marks are not part of the conversation, so they always stand.
func Standing(events []event.Event) []event.Event {
	if !rewound(events) {
		return events
	}
	standing := make([]event.Event, 0, len(events))
	for _, e := range events {
		if e.Type != event.Rewound {
			standing = append(standing, e)
			continue
		}
		standing = slices.DeleteFunc(standing, func(old event.Event) bool {
			return old.Seq >= e.Ref && old.Type != event.Configured && old.Type != event.Briefed && old.Type != event.Marked
		})
	}
	return standing
}

func rewound(events []event.Event) bool {
	return slices.ContainsFunc(events, func(e event.Event) bool { return e.Type == event.Rewound })
}

// Briefed reports whether the history already has this system prompt and these tools.
func (h *History) Briefed(system string, tools []event.ToolSpec) bool {
	return h.system == system && slices.EqualFunc(h.base, tools, func(a, b event.ToolSpec) bool {
		return a.Name == b.Name && a.Description == b.Description && string(a.Schema) == string(b.Schema)
	})
}

// Listing returns the files that the system prompt names, if there is one yet.
func (h *History) Listing() (listing string, briefed bool) { return h.listing, h.system != "" }

func (h *History) apply(e *event.Event) {
	switch e.Type {
	case event.Briefed:
		h.system, h.listing, h.base, h.tools = e.Text, e.Target, e.Tools, slices.Clone(e.Tools)
	case event.Configured:
		h.planning = e.Config.Mode == event.Plan
	case event.UserMessage:
		h.addMessage(e)
	case event.ModelStarted:
		h.request = *e
	case event.ModelFinished:
		h.addReply(e)
	case event.ToolStarted:
		h.startResult(e)
	case event.ToolFinished:
		h.finishResult(e)
	case event.PanelChanged:
		if len(e.Blocks) > 0 && e.Blocks[0].Kind == event.PlanBlock {
			h.plan = e.Blocks[0].Tasks
		} else if e.Target == "plan" {
			h.plan = nil
		}
	case event.Marked:
		h.mark(e.Ref, e.Mark)
	case event.Compacted:
		h.compact(e.Compaction)
	case event.Restored:
		verb := "undid"
		if e.Restore.Redo {
			verb = "redid"
		}
		h.entries = append(h.entries, &Entry{Seq: e.Seq, Origin: event.Automatic, Text: fmt.Sprintf("[The user %s your changes. %s]", verb, e.Text)})
	}
}

// addMessage tells of plan mode in the message, as a change to the system
// prompt would void the provider's cache.
func (h *History) addMessage(e *event.Event) {
	entry := &Entry{Seq: e.Seq, Origin: e.Origin, Text: e.Text, attachments: e.Attachments}
	switch {
	case e.Origin == event.Automatic:
	case h.planning:
		entry.note = "\n\n[Plan mode: read and propose; changes will be denied.]"
	case h.toldPlanning:
		entry.note = "\n\n[Plan mode is over: you may make changes.]"
	}
	if e.Origin != event.Automatic {
		h.toldPlanning = h.planning
	}
	h.entries = append(h.entries, entry)
}

func (h *History) addReply(e *event.Event) {
	h.calibrate(e)
	if e.Status == event.Error || strings.TrimSpace(e.Reply.Text) == "" && len(e.Reply.Calls) == 0 {
		return
	}
	entry := &Entry{Seq: e.Seq, started: h.request.Seq, Reply: e.Reply}
	for i := range e.Reply.Calls {
		entry.Results = append(entry.Results, &Result{Call: &e.Reply.Calls[i]})
	}
	h.entries = append(h.entries, entry)
}

func (h *History) startResult(e *event.Event) {
	if e.Origin == event.Automatic {
		return
	}
	result := h.result(e.Call)
	if result == nil {
		// The reply's record was damaged. Rebuild the call, to keep its result.
		call := event.ToolCall{Call: e.Call, ID: fmt.Sprintf("lost%05d", e.Seq%100_000), Name: e.Tool, Args: e.Args}
		h.addReply(&event.Event{Seq: e.Seq, Reply: &event.Reply{Calls: []event.ToolCall{call}}})
		result = h.result(e.Call)
	}
	result.started, result.target = e.Seq, e.Target
}

func (h *History) finishResult(e *event.Event) {
	result := h.result(e.Call)
	if result == nil {
		return
	}
	result.finish(e)
	for _, tool := range e.Tools {
		if !slices.ContainsFunc(h.tools, func(t event.ToolSpec) bool { return t.Name == tool.Name }) {
			h.tools = append(h.tools, tool)
		}
	}
}

// result finds a call of the newest reply.
func (h *History) result(call string) *Result {
	for _, entry := range slices.Backward(h.entries) {
		for _, result := range entry.Results {
			if result.Call.Call == call {
				return result
			}
		}
		if entry.Reply != nil {
			break
		}
	}
	return nil
}

func (h *History) mark(ref int64, mark event.Mark) {
	for _, entry := range h.entries {
		if entry.Seq == ref || entry.started == ref {
			entry.Mark = mark
		}
		for _, result := range entry.Results {
			if result.Seq == ref || result.started == ref {
				result.Mark = mark
			}
		}
	}
}

func (h *History) compact(c *event.Compaction) {
	pruned := make(map[int64]bool, len(c.Pruned))
	for _, seq := range c.Pruned {
		pruned[seq] = true
	}
	for _, entry := range h.entries {
		entry.Shortened = entry.Shortened || slices.Contains(c.Shortened, entry.Seq)
		if pruned[entry.Seq] {
			entry.Pruned, entry.released = true, c.Summary != ""
		}
		for _, result := range entry.Results {
			result.Pruned = result.Pruned || pruned[result.Seq]
		}
	}
	if c.Summary == "" {
		return
	}
	h.summary, h.through, h.carried = c.Summary, c.Through, c.Instructions
	h.standIn = "[Summary of the work so far. Go on from here.]\n" + c.Summary
	if len(h.plan) > 0 {
		h.standIn += "\n\nThe plan:"
	}
	for _, task := range h.plan {
		h.standIn += fmt.Sprintf("\n- [%s] %s", task.Status, task.Text)
	}
	h.standIn += instructing(h.carried)
}
