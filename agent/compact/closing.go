package compact

import (
	"strings"

	"pincer/agent/model"
	"pincer/agent/prompt"
	"pincer/tools"
)

const closingBytes = 16_000

// Closing returns a request for the last word of an agent that is stuck. It has
// the newest steps as a log and no tools, since a model that repeats a call
// goes on repeating it for as long as the history shows the pattern.
func Closing(h *prompt.History) model.Request {
	var task string
	var steps []*prompt.Entry
	live, seen := h.Live(), map[string]bool{}
	for _, entry := range h.Sent() {
		switch {
		case entry.Seq < live:
		case entry.Request():
			task += entry.Text + "\n"
		case entry.Reply != nil:
			if work := workOf(entry); work == "" || !seen[work] {
				steps, seen[work] = append(steps, entry), true
			}
		}
	}
	// Half of what has just been sent is sure to fit.
	size := min(h.Bytes(h.Tokens())/2, closingBytes)
	pages := paginate(steps, size)
	log := tools.Clip(h.Summary(), size/4, "") + "\n" + pages[len(pages)-1]
	return model.Request{
		System: "You are a coding assistant and can no longer use tools. Answer only from the results below. " +
			"If they do not show the request done, say so; never guess.",
		Messages: []model.Message{{Text: "Your steps so far:" + log + "\nThe request was: " + tools.Clip(task, size/4, "") + "\nGive your answer."}},
	}
}

// workOf is the same for steps whose calls and results are, whatever was said.
func workOf(step *prompt.Entry) string {
	var work strings.Builder
	for _, result := range step.Results {
		work.WriteString(result.Call.Name + string(result.Call.Args) + result.Text)
	}
	return work.String()
}
