package acp

import (
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"pincer/agent/event"
)

// translator turns events into session updates.
type translator struct {
	dir    string
	window int
	cost   *sdk.Cost
	// text and thinking are what the editor has of the current reply. Deltas
	// may be skipped, so the settled reply supplies the rest.
	text, thinking strings.Builder
}

// translate gives the updates for e. The editor shows the user's new messages
// by itself, so only past ones are sent.
func (t *translator) translate(e event.Event, past bool) []sdk.SessionUpdate {
	if update, ok := t.toolUpdate(e); ok {
		return []sdk.SessionUpdate{update}
	}
	if e.Type == event.ModelFinished && e.Reply != nil && e.Reply.Usage.Cost != nil {
		t.addCost(*e.Reply.Usage.Cost)
	}
	if e.Parent != "" {
		return nil // a sub-agent shows as its calls and its result
	}
	switch e.Type {
	case event.SessionStarted:
		t.dir = e.Session.Dir
	case event.Configured:
		t.window = e.Config.Window
	case event.UserMessage:
		if past && e.Origin != event.Automatic {
			return []sdk.SessionUpdate{sdk.UpdateUserMessageText(e.Text)}
		}
	case event.TextDelta:
		t.text.WriteString(e.Text)
		return []sdk.SessionUpdate{sdk.UpdateAgentMessageText(e.Text)}
	case event.ThinkingDelta:
		t.thinking.WriteString(e.Text)
		return []sdk.SessionUpdate{sdk.UpdateAgentThoughtText(e.Text)}
	case event.ModelStarted:
		t.forgetReply()
	case event.Retrying:
		t.forgetReply()
		return []sdk.SessionUpdate{aside("Retrying: " + e.Text)}
	case event.ModelFinished:
		return t.finishReply(e.Reply)
	case event.PanelChanged:
		if e.Target == "plan" {
			return []sdk.SessionUpdate{plan(e.Blocks)}
		}
	case event.Notice, event.Compacted, event.Restored:
		return []sdk.SessionUpdate{aside(e.Text)}
	case event.TurnEnded:
		// A new failure is the prompt's own error.
		if e.Reason != event.Done && e.Reason != event.Interrupted && (past || e.Reason != event.Failed) {
			return []sdk.SessionUpdate{aside(e.Text)}
		}
	}
	return nil
}

func (t *translator) addCost(dollars float64) {
	if t.cost != nil {
		dollars += t.cost.Amount
	}
	t.cost = &sdk.Cost{Amount: dollars, Currency: "USD"}
}

func (t *translator) forgetReply() {
	t.text.Reset()
	t.thinking.Reset()
}

func (t *translator) finishReply(reply *event.Reply) (updates []sdk.SessionUpdate) {
	if reply == nil {
		return nil
	}
	if rest, ok := strings.CutPrefix(reply.Thinking, t.thinking.String()); ok && rest != "" {
		updates = append(updates, sdk.UpdateAgentThoughtText(rest))
	}
	if rest, ok := strings.CutPrefix(reply.Text, t.text.String()); ok && rest != "" {
		updates = append(updates, sdk.UpdateAgentMessageText(rest))
	}
	if used := reply.Usage.Input + reply.Usage.Output; used > 0 && t.window > 0 {
		updates = append(updates, sdk.SessionUpdate{UsageUpdate: &sdk.SessionUsageUpdate{Used: int64(used), Size: int64(t.window), Cost: t.cost}})
	}
	return updates
}

func (t *translator) toolUpdate(e event.Event) (update sdk.SessionUpdate, ok bool) {
	id := sdk.ToolCallId(e.Call)
	switch {
	case e.Type == event.ToolStarted:
		return sdk.StartToolCall(id, title(e.Tool, e.Target), sdk.WithStartName(e.Tool),
			sdk.WithStartStatus(sdk.ToolCallStatusPending), sdk.WithStartRawInput(e.Args)), true
	case e.Type == event.Decided && e.Decision.Allowed:
		kind, locations := describe(e.Decision.Effects)
		return sdk.UpdateToolCall(id, sdk.WithUpdateStatus(sdk.ToolCallStatusInProgress),
			sdk.WithUpdateKind(kind), sdk.WithUpdateLocations(locations)), true
	case e.Type == event.ToolOutput:
		return sdk.UpdateToolCall(id, sdk.WithUpdateContent([]sdk.ToolCallContent{fenced("", e.Text)})), true
	case e.Type == event.ToolFinished:
		status, contents := sdk.ToolCallStatusFailed, t.contents(e.Blocks)
		if e.Status == event.OK {
			status = sdk.ToolCallStatusCompleted
		}
		if len(contents) == 0 {
			contents = append(contents, fenced("", e.Text))
		}
		return sdk.UpdateToolCall(id, sdk.WithUpdateStatus(status), sdk.WithUpdateContent(contents)), true
	}
	return update, false
}

func title(tool, target string) string { return event.Visible(strings.TrimSpace(tool + " " + target)) }

// describe classes a call by the weightiest of its effects, and lists its files.
func describe(effects []event.Effect) (kind sdk.ToolKind, locations []sdk.ToolCallLocation) {
	has := map[event.EffectKind]bool{}
	for _, effect := range effects {
		has[effect.Kind] = true
		if effect.Path != "" {
			locations = append(locations, sdk.ToolCallLocation{Path: effect.Path})
		}
	}
	switch {
	case has[event.Run]:
		return sdk.ToolKindExecute, locations
	case has[event.Write]:
		return sdk.ToolKindEdit, locations
	case has[event.Network]:
		return sdk.ToolKindFetch, locations
	case has[event.Read]:
		return sdk.ToolKindRead, locations
	}
	return sdk.ToolKindOther, locations
}

func plan(blocks []event.Block) sdk.SessionUpdate {
	entries := []sdk.PlanEntry{}
	for _, block := range blocks {
		for _, task := range block.Tasks {
			entries = append(entries, sdk.PlanEntry{Content: task.Text, Status: sdk.PlanEntryStatus(task.Status), Priority: sdk.PlanEntryPriorityMedium})
		}
	}
	return sdk.UpdatePlan(entries...)
}

// aside is Pincer's own word in the reply, since the protocol has no other place for one.
func aside(text string) sdk.SessionUpdate {
	return sdk.UpdateAgentMessageText("\n\n" + fence("", text) + "\n\n")
}
