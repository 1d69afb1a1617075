package eval

import (
	"encoding/json"

	"pincer/agent/event"
)

// Work is what a transcript shows of the effort spent, sub-agents included.
type Work struct {
	Steps int `json:"steps"`
	// Calls is the sum of Useful, Failed, Denied and Repeated.
	Calls    int `json:"calls"`
	Useful   int `json:"useful_calls"`
	Failed   int `json:"failed_calls"`
	Denied   int `json:"denied_calls"`
	Repeated int `json:"repeated_calls"`
	// Cached counts within Input.
	Input  int `json:"input_tokens"`
	Cached int `json:"cached_tokens"`
	Output int `json:"output_tokens"`
	// Cost is in US dollars; nil when the price is unknown.
	Cost *float64 `json:"cost"`
}

func (w *Work) add(other Work) {
	w.Steps += other.Steps
	w.Calls += other.Calls
	w.Useful += other.Useful
	w.Failed += other.Failed
	w.Denied += other.Denied
	w.Repeated += other.Repeated
	w.spend(event.Usage{Input: other.Input, Cached: other.Cached, Output: other.Output, Cost: other.Cost})
}

func (w *Work) spend(usage event.Usage) {
	w.Input += usage.Input
	w.Cached += usage.Cached
	w.Output += usage.Output
	if usage.Cost != nil {
		total := *usage.Cost
		if w.Cost != nil {
			total += *w.Cost
		}
		w.Cost = &total
	}
}

// tally computes Work from events.
type tally struct {
	Work
	answer string
	// pending gives the signature of each call that the model made and that has not finished.
	pending map[string]string
	// made holds the signatures of the calls that succeeded since a file last changed.
	made map[string]bool
}

func newTally() *tally { return &tally{pending: map[string]string{}, made: map[string]bool{}} }

func (t *tally) see(e event.Event) {
	switch {
	case e.Type == event.ModelFinished && e.Reply != nil:
		t.spend(e.Reply.Usage)
		if e.Status != event.OK {
			return
		}
		t.Steps++
		if e.Parent == "" {
			t.answer = e.Reply.Text
		}
		for _, call := range e.Reply.Calls {
			t.pending[call.Call] = signature(e.Parent, call)
		}
	case e.Type == event.Compacted:
		t.spend(e.Compaction.Usage)
	case e.Type == event.ToolFinished:
		t.finish(e)
	}
}

func (t *tally) finish(e event.Event) {
	signature, byModel := t.pending[e.Call]
	delete(t.pending, e.Call)
	if e.Checkpoint != nil && e.Checkpoint.Count > 0 {
		clear(t.made)
	}
	if !byModel {
		return
	}
	t.Calls++
	switch {
	case e.Status == event.Denied:
		t.Denied++
	case e.Status != event.OK:
		t.Failed++
	case t.made[signature]:
		t.Repeated++
	default:
		t.Useful++
		t.made[signature] = true
	}
}

// signature is the same for one agent's calls that differ only in how their JSON is written.
func signature(parent string, call event.ToolCall) string {
	var args any
	_ = json.Unmarshal(call.Args, &args)
	text, _ := json.Marshal([]any{parent, call.Name, args})
	return string(text)
}
