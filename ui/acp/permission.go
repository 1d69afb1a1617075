package acp

import (
	"context"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"pincer/agent/event"
)

// ask puts an approval to the editor. Only a yes that was on offer allows the call.
func (s *session) ask(ctx context.Context, e event.Event, call sdk.ToolCallUpdate) {
	options := []sdk.PermissionOption{option(sdk.PermissionOptionKindAllowOnce, "Allow")}
	if len(e.Approval.Always) > 0 {
		options = append(options, option(sdk.PermissionOptionKindAllowAlways, "Allow "+strings.Join(e.Approval.Always, ", ")+" for this session"))
	}
	options = append(options, option(sdk.PermissionOptionKindRejectOnce, "Reject"))

	response, err := s.editor.RequestPermission(ctx, sdk.RequestPermissionRequest{SessionId: s.id, ToolCall: call, Options: options})
	if ctx.Err() != nil {
		return
	}
	answer := event.Command{Type: event.Answer, Call: e.Call}
	switch {
	case err != nil:
		answer.Text = "The editor could not ask the user."
	case response.Outcome.Selected == nil:
		answer = event.Command{Type: event.Cancel}
	default:
		chosen := sdk.PermissionOptionKind(response.Outcome.Selected.OptionId)
		answer.Always = chosen == sdk.PermissionOptionKindAllowAlways && len(e.Approval.Always) > 0
		answer.Allow = chosen == sdk.PermissionOptionKindAllowOnce || answer.Always
	}
	_ = s.client.Send(ctx, answer) // fails only if the approval has closed meanwhile
}

func option(kind sdk.PermissionOptionKind, name string) sdk.PermissionOption {
	return sdk.PermissionOption{OptionId: sdk.PermissionOptionId(kind), Kind: kind, Name: name}
}

// permissionCall describes the call that an approval is about.
func (t *translator) permissionCall(e event.Event) sdk.ToolCallUpdate {
	call := sdk.ToolCallUpdate{
		ToolCallId: sdk.ToolCallId(e.Call),
		Title:      sdk.PatchSet(title(e.Tool, e.Approval.Target)),
		Status:     sdk.PatchSet(sdk.ToolCallStatusPending),
		Content:    sdk.PatchSet(append(t.contents(e.Approval.Blocks), markdown(event.Visible(e.Approval.Why)))),
	}
	for _, block := range e.Approval.Blocks {
		switch block.Kind {
		case event.DiffBlock:
			call.Kind = sdk.PatchSet(sdk.ToolKindEdit)
		case event.TerminalBlock:
			call.Kind = sdk.PatchSet(sdk.ToolKindExecute)
		}
	}
	return call
}
