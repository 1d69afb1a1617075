// Package compact decides what gives way when a history outgrows its window.
// Old tool results go first, then older turns are summarised. It frees much at
// once, so that the provider's prompt cache survives between compactions.
package compact

import (
	"slices"

	"pincer/agent/event"
	"pincer/agent/prompt"
)

// A shorter result is not worth replacing with a record.
const minSaving = 40

// Window is a model's context size in tokens.
type Window int

// Full is the size at which a request leaves too little room for the reply.
func (w Window) Full() int { return int(w) - min(int(w)/5, 20_000) }

// Tight is the size at which even what the model has not seen must give way.
func (w Window) Tight() int { return int(w) - min(int(w)/16, 8_000) }

// Roomy is the size under which pruning has done enough.
func (w Window) Roomy() int { return int(w) * 13 / 20 }

// Target is the size that pruning aims for.
func (w Window) Target() int { return int(w) * 9 / 20 }

// RootBytes bounds the instruction files in the system prompt: under a third of the window.
func (w Window) RootBytes() int { return int(w) }

// FolderBytes bounds those of the folders below, when given or carried over.
func (w Window) FolderBytes() int { return int(w) / 2 }

// Prune chooses old results and attachments, oldest first, until the history
// is down to target. The newest reply's results and the files that the live
// request mentions are spared unless all is set.
func Prune(h *prompt.History, target int, all bool) (pruned []int64) {
	excess, live := h.Tokens()-target, h.Live()
	entries := h.Sent()
	newest := lastReply(entries)
	for i, entry := range entries {
		if entry.Reply != nil && entry.Mark == event.Pinned || i == newest && !all {
			continue
		}
		if excess > 0 && entry.Attached() && !entry.Pinned() && (entry.Seq < live || all && entry.OnlyMentions()) {
			pruned = append(pruned, entry.Seq)
			bare := *entry
			bare.Pruned = true
			excess -= h.EntryTokens(entry) - h.EntryTokens(&bare)
		}
		for _, result := range entry.Results {
			if saving := h.Saving(result); excess > 0 && saving >= minSaving {
				pruned = append(pruned, result.Seq)
				excess -= saving
			}
		}
	}
	return pruned
}

// Shorten chooses earlier requests, oldest first, until the history is down to
// target. It takes only those that would free more than least tokens.
func Shorten(h *prompt.History, target, least int) (shortened []int64) {
	excess, live := h.Tokens()-target, h.Live()
	for _, entry := range h.Sent() {
		if excess <= 0 || !entry.Request() || entry.Seq >= live {
			continue
		}
		short := *entry
		short.Shortened = true
		if saving := h.EntryTokens(entry) - h.EntryTokens(&short); saving > least {
			shortened = append(shortened, entry.Seq)
			excess -= saving
		}
	}
	return shortened
}

// Older returns the entries to summarise: all but the newest that fit in keep
// tokens. The newest reply stays too unless keep is zero. It returns none if
// there is nothing but requests, which a summary would not replace.
func Older(h *prompt.History, keep int) []*prompt.Entry {
	entries := h.Recent()
	cut, newest := len(entries), lastReply(entries)
	for room := keep; keep > 0 && cut > 0; cut-- {
		if room -= h.EntryTokens(entries[cut-1]); room < 0 && cut <= newest {
			break
		}
	}
	if !slices.ContainsFunc(entries[:cut], func(e *prompt.Entry) bool { return !e.Request() && !e.Pinned() }) {
		return nil
	}
	return entries[:cut]
}

// Summarised returns the compaction in which summary stands for older. Earlier
// requests stay word for word too, newest first, within an eighth of the window,
// and so do the newest folder instructions.
func Summarised(h *prompt.History, window Window, older []*prompt.Entry, summary string) *event.Compaction {
	c := &event.Compaction{Summary: summary, Through: older[len(older)-1].Seq}
	room, live := int(window)/8, h.Live()
	for _, entry := range slices.Backward(slices.Concat(h.Kept(), older)) {
		if !entry.Request() || entry.Pinned() || entry.Seq >= live {
			continue
		}
		if size := h.EntryTokens(entry); size <= room {
			room -= size
		} else {
			c.Pruned = append(c.Pruned, entry.Seq)
		}
	}
	room = window.FolderBytes()
	for _, file := range slices.Backward(h.Instructions(older)) {
		if room -= len(file.Text); room >= 0 {
			c.Instructions = slices.Insert(c.Instructions, 0, file)
		}
	}
	return c
}

func lastReply(entries []*prompt.Entry) int {
	for i, entry := range slices.Backward(entries) {
		if entry.Reply != nil {
			return i
		}
	}
	return -1
}
