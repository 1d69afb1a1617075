package composer

import (
	"slices"

	"pincer/agent/event"
	"pincer/ui/sheet"
)

const historySize = 1000

// history is what was sent, oldest first and each message once.
type history struct {
	entries []string
	// back counts the steps from the draft, which is kept in stash meanwhile.
	back  int
	stash string
}

func (h *history) add(text string) {
	h.entries = append(slices.DeleteFunc(h.entries, func(old string) bool { return old == text }), text)
	h.entries = h.entries[max(len(h.entries)-historySize, 0):]
}

// recall steps back through the history, or forward if steps is negative.
func (p *Pane) recall(steps int) {
	h := &p.history
	if h.back+steps < 0 || h.back+steps > len(h.entries) {
		return
	}
	if h.back == 0 {
		h.stash = p.draft.Text()
	}
	if h.back += steps; h.back == 0 {
		p.draft.Set(h.stash)
	} else {
		p.draft.Set(p.editable(h.entries[len(h.entries)-h.back]))
	}
}

// searchHistory also offers the first messages of this folder's other sessions.
func (p *Pane) searchHistory() {
	var choices []sheet.Choice
	offer := func(text, detail string) {
		choices = append(choices, sheet.Choice{Label: text, Detail: detail, Run: func() { p.Offer(text) }})
	}
	for _, text := range slices.Backward(p.history.entries) {
		offer(text, "")
	}
	picker := sheet.Pick(p.desk, "Earlier messages", choices...)
	p.desk.Sessions(func(sessions []event.Summary, _ error) {
		for _, session := range sessions {
			if session.Prompt != "" && !slices.Contains(p.history.entries, session.Prompt) {
				offer(session.Prompt, "another session")
			}
		}
		picker.Fill(choices, "Nothing has been sent yet.")
	})
}
