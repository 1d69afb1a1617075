package compact

import (
	"slices"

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
	for _, entry := range slices.Concat(h.Kept(), h.Recent()) {
		switch {
		case entry.Seq < h.Live():
		case entry.Request():
			task += entry.Text + "\n"
		case entry.Reply != nil && !slices.ContainsFunc(steps, func(e *prompt.Entry) bool { return sameStep(e, entry) }):
			steps = append(steps, entry)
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

func sameStep(a, b *prompt.Entry) bool {
	return len(a.Results) > 0 && slices.EqualFunc(a.Results, b.Results, func(x, y *prompt.Result) bool {
		return x.Call.Name == y.Call.Name && string(x.Call.Args) == string(y.Call.Args) && x.Text == y.Text
	})
}
