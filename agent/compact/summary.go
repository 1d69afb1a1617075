package compact

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"pincer/agent/event"
	"pincer/agent/model"
	"pincer/agent/prompt"
	"pincer/tools"
)

const instructions = `You write the hand-over note for a coding assistant that is about to lose the log below. ` +
	`Do not do the task. Write, in at most %d words:
Goal: what the user wants, and every constraint they gave.
Done: what was found and changed, with exact paths, names, values and errors.
Next: what remains, starting with the very next step.`

// Ask sends a request that offers no tools.
type Ask func(context.Context, model.Request) (event.Reply, error)

// Summarise has the model write a note that stands for the earlier summary and
// the older entries. Each request fits the window, however long those are.
func Summarise(ctx context.Context, ask Ask, h *prompt.History, window Window, older []*prompt.Entry, focus string) (string, error) {
	noteBytes, logBytes := h.Bytes(min(int(window)/8, 4000)), h.Bytes(int(window)/2)
	system := fmt.Sprintf(instructions, noteBytes/8)
	if focus != "" {
		system += "\nAbove all keep: " + focus
	}
	var goal string
	live := h.Live()
	for _, entry := range h.Kept() {
		if entry.Seq == live {
			goal = "User: " + tools.Clip(entry.Text, noteBytes/2, "") + "\n"
		}
	}
	summary := h.Summary()
	for _, page := range paginate(older, logBytes) {
		if summary != "" {
			page = "Earlier note: " + summary + "\n\n" + page
		}
		text := "<log>\n" + goal + page + "</log>\n\nNow write the hand-over note."
		reply, err := ask(ctx, model.Request{System: system, Messages: []model.Message{{Text: text}}})
		if err != nil {
			return "", err
		}
		if summary = tools.Clip(strings.TrimSpace(reply.Text), noteBytes, ""); summary == "" {
			return "", errors.New("the model's summary was empty")
		}
	}
	return summary, nil
}

// paginate writes entries as a log in pages of at most size bytes. Results
// share half of one page, so that the usual compaction takes one request.
func paginate(entries []*prompt.Entry, size int) []string {
	results := 1
	for _, entry := range entries {
		results += len(entry.Results)
	}
	var pages []string
	var page strings.Builder
	for _, entry := range entries {
		text := tools.Clip(describe(entry, max(size/2/results, 120)), size, "")
		if page.Len() > 0 && page.Len()+len(text) > size {
			pages = append(pages, page.String())
			page.Reset()
		}
		page.WriteString(text)
	}
	return append(pages, page.String())
}

func describe(entry *prompt.Entry, share int) string {
	if entry.Reply == nil {
		return "User: " + entry.Text + "\n"
	}
	var text strings.Builder
	if entry.Reply.Text != "" {
		fmt.Fprintf(&text, "Assistant: %s\n", entry.Reply.Text)
	}
	for _, result := range entry.Results {
		fmt.Fprintf(&text, "Call %s: %s %s\n", result.Call.Call, result.Call.Name, tools.Clip(string(result.Call.Args), 300, ""))
		if result.Mark != event.Dropped {
			fmt.Fprintf(&text, "Result: %s\n", tools.Clip(result.Text, share, ""))
		}
	}
	return text.String()
}
