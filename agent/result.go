package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"pincer/agent/event"
	"pincer/tools"
)

// Bounds on the bytes of one result that go to the model.
const (
	minResultLimit = 1_000
	maxResultLimit = 32_000
)

// resultLimit keeps one reply's results to about half of the window, and to
// what is left beside all that must stay, or they would be pruned unseen.
func (r *runner) resultLimit(calls int) int {
	history, window := r.history(), r.window()
	left := (window.Full() - history.Fixed()) * 3 / 4
	tokens := min(int(window)/2/max(calls, 2), left/max(calls, 1))
	return min(max(history.Bytes(tokens), minResultLimit), maxResultLimit)
}

// settle turns however a call ended into a status, and text that the model can act on.
func (o *outcome) settle(ctx context.Context, err error) {
	var refused refusal
	var halt stop
	var remark string
	switch {
	case errors.As(err, &halt):
		o.status, o.halt, remark = event.Cancelled, halt, halt.text
	case errors.As(err, &refused):
		o.status, remark = event.Denied, refused.Error()
	case ctx.Err() != nil && (err != nil || o.Failed):
		o.status, remark = event.Cancelled, "The user interrupted this call. It may not have run, or have run in part."
	case err != nil:
		o.status, remark = event.Error, "Error: "+err.Error()
	case o.Failed:
		o.status = event.Error
	default:
		o.status = event.OK
	}
	if o.Text != "" && remark != "" {
		o.Text += "\n"
	}
	if o.Text = strings.ToValidUTF8(o.Text+remark, "\uFFFD"); strings.TrimSpace(o.Text) == "" {
		o.Text = "(no output)"
	}
}

// isAwaitedCommand tells the model's own command from Pincer's, and from a job,
// whose changes are yet to come.
func (r *runner) isAwaitedCommand(c *call) bool {
	var args struct{ Background bool }
	return c.own == nil && c.Name == r.Shell.Name && json.Unmarshal(c.Args, &args) == nil && !args.Background
}

// changeNote tells the model what its command did to the files, since a sed
// that matched nothing succeeds just as one that worked.
func changeNote(saved *event.Checkpoint) string {
	const named = 5
	switch {
	case saved == nil:
		return "\n[No project file changed.]"
	case saved.Count > named:
		return fmt.Sprintf("\n[Changed %s and %d more.]", strings.Join(saved.Paths[:named], ", "), saved.Count-named)
	case saved.Count > 0:
		return fmt.Sprintf("\n[Changed %s.]", strings.Join(saved.Paths, ", "))
	}
	return ""
}

// record bounds a result and appends the call's finish event.
func (r *runner) record(c *call, o outcome) {
	finished := event.Event{
		Type: event.ToolFinished, Call: c.Call, Tool: c.Name, Status: o.status, Duration: c.took,
		Text: o.Text, Blocks: o.Blocks, Tools: o.Load, Checkpoint: o.checkpoint,
	}
	if len(o.Text) > c.limit {
		hint := ""
		finished.Clipped = r.Log.SaveOutput(c.Call, tools.Clip(o.Text, tools.MaxResult, "")) == nil
		if finished.Clipped && r.tools.Has("recall") {
			hint = fmt.Sprintf(`; recall {"result":%q} has them`, c.Call)
		}
		finished.Text = strings.Clone(tools.Clip(o.Text, c.limit, hint))
	}
	r.recording.Lock()
	defer r.recording.Unlock()
	if o.status == event.OK && c.own == nil {
		finished.Attachments = r.newInstructions(c.prepared.Effects)
	}
	for _, effect := range c.prepared.Effects {
		if stamp, known := r.Files.Stamp(effect.Path); known && o.status == event.OK && r.parent == "" {
			finished.Stamps = append(finished.Stamps, stamp)
		}
	}
	r.emit(finished)
	if o.Panel != "" && r.parent == "" {
		r.emit(event.Event{Type: event.PanelChanged, Target: o.Panel, Blocks: o.Blocks})
	}
}
