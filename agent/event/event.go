// Package event is all that a front end knows of the agent: the commands it
// may send, the events it reads back, and the blocks it draws. Events are also
// the transcript's format, so a JSON name here never changes its meaning.
package event

import (
	"encoding/json"
	"time"
)

// Type says what happened, and so which fields of an Event are set.
type Type string

// Settled events are numbered and stored.
const (
	// SessionStarted opens every transcript. Sets Session.
	SessionStarted Type = "session_started"
	// Configured states all the settings in force from here on. Sets Config.
	Configured Type = "configured"
	// Briefed gives the system prompt in Text and the tools on offer in Tools.
	// Target is the part of it that lists the project's files.
	Briefed Type = "briefed"
	// TurnStarted begins work that Cancel can stop; TurnEnded always follows.
	TurnStarted Type = "turn_started"
	// UserMessage sets Text, Origin and Attachments.
	UserMessage Type = "user_message"
	// ModelStarted marks a request to the model in Target. Context holds its estimated tokens.
	// Origin is Automatic when it asks a stuck agent for its last word.
	ModelStarted Type = "model_started"
	// Retrying voids the text streamed so far. Sets Text and Duration, the wait.
	Retrying Type = "retrying"
	// ModelFinished sets Status, Duration and Reply, whose text replaces what
	// was streamed. Unless Status is OK, Text says why. A request refused as too
	// long sets Window, the size that this taught.
	ModelFinished Type = "model_finished"
	// ToolStarted sets Call, Tool, Args and Target. Text names any repair.
	// Origin is Automatic for a call that the model did not make.
	ToolStarted Type = "tool_started"
	// ApprovalRequested waits for an Answer command. Sets Call, Tool and Approval.
	ApprovalRequested Type = "approval_requested"
	// Previewed shows in Blocks what an open approval's command would do.
	// Unless Status is OK, Text says why it cannot.
	Previewed Type = "previewed"
	// Decided sets Call and Decision, and closes that call's approval.
	Decided Type = "decided"
	// ToolFinished comes exactly once for each ToolStarted and closes any
	// approval. Text is what the model reads and Blocks what people see. Sets
	// Call, Tool, Status and Duration; may set Checkpoint, Stamps, Tools, Clipped
	// and Attachments, the instructions of a folder touched for the first time.
	ToolFinished Type = "tool_finished"
	// Queued gives in Queue every message that is still waiting.
	Queued Type = "queued"
	// PanelChanged replaces the standing panel named Target with Blocks.
	// No blocks clears it.
	PanelChanged Type = "panel_changed"
	// Checked gives in Check whether the project's check vouches for the files.
	Checked Type = "checked"
	// Compacted sets Compaction and Context. Text describes it for people.
	Compacted Type = "compacted"
	// Marked sets how the context treats the event numbered Ref. Sets Mark.
	Marked Type = "marked"
	// Rewound takes the conversation back to before the event numbered Ref.
	// Text is the user's message there, if it was one.
	Rewound Type = "rewound"
	// Restored reports an undo or redo. Sets Restore, Checkpoint and Text.
	Restored Type = "restored"
	// Notice is Text for people only. Status is Error for a warning.
	Notice Type = "notice"
	// TurnEnded sets Reason and Duration. Unless it is Done, Text explains.
	TurnEnded Type = "turn_ended"
)

// Transient events have no number, are not stored, and may merge or be
// skipped: the settled event that follows holds everything.
const (
	// TextDelta and ThinkingDelta append Text to the reply being streamed.
	TextDelta     Type = "text_delta"
	ThinkingDelta Type = "thinking_delta"
	// ToolOutput replaces the tail of Call's running output with Text.
	ToolOutput Type = "tool_output"
)

// Event is one thing that happened in a session.
type Event struct {
	Seq  int64     `json:"seq,omitempty"`
	Type Type      `json:"type"`
	Time time.Time `json:"time,omitzero"`
	// Parent is the call whose sub-agent this event belongs to, if any.
	Parent string `json:"parent,omitempty"`

	// Call is Pincer's own id for a tool call, unique in the session.
	Call string `json:"call,omitempty"`
	Tool string `json:"tool,omitempty"`
	// Target is a call's main argument, short enough for one row.
	Target   string          `json:"target,omitempty"`
	Args     json.RawMessage `json:"args,omitempty"`
	Status   Status          `json:"status,omitempty"`
	Reason   Reason          `json:"reason,omitempty"`
	Origin   Origin          `json:"origin,omitempty"`
	Text     string          `json:"text,omitempty"`
	Blocks   []Block         `json:"blocks,omitempty"`
	Duration time.Duration   `json:"duration_ns,omitempty"`
	// Clipped says that Text was cut, and the Output query has more.
	Clipped bool       `json:"clipped,omitempty"`
	Context int        `json:"context,omitempty"`
	Window  int        `json:"window,omitempty"`
	Ref     int64      `json:"ref,omitempty"`
	Mark    Mark       `json:"mark,omitempty"`
	Check   CheckState `json:"check,omitempty"`

	Session     *Session     `json:"session,omitempty"`
	Config      *Config      `json:"config,omitempty"`
	Tools       []ToolSpec   `json:"tools,omitempty"`
	Attachments []Attachment `json:"attachments,omitempty"`
	Reply       *Reply       `json:"reply,omitempty"`
	Approval    *Approval    `json:"approval,omitempty"`
	Decision    *Decision    `json:"decision,omitempty"`
	Checkpoint  *Checkpoint  `json:"checkpoint,omitempty"`
	Stamps      []Stamp      `json:"stamps,omitempty"`
	Queue       []Waiting    `json:"queue,omitempty"`
	Compaction  *Compaction  `json:"compaction,omitempty"`
	Restore     *Restore     `json:"restore,omitempty"`
}

// Status is how a model call or a tool call ended.
type Status string

// The statuses.
const (
	OK        Status = "ok"
	Error     Status = "error"
	Denied    Status = "denied"
	Cancelled Status = "cancelled"
)

// Reason is why a turn ended.
type Reason string

// The reasons.
const (
	Done        Reason = "done"
	StepLimit   Reason = "step_limit"
	CostLimit   Reason = "cost_limit"
	Loop        Reason = "loop"
	Interrupted Reason = "cancelled"
	Failed      Reason = "error"
)

// Origin is where a user message came from. The zero value is a typed prompt.
type Origin string

// The origins.
const (
	// Steering was typed while the turn ran.
	Steering Origin = "steering"
	// Automatic is Pincer's own word to the model, such as a failed check.
	Automatic Origin = "automatic"
)

// Mark is the user's word on keeping something in the model's context.
type Mark string

// The marks. The zero value takes a mark off.
const (
	Pinned  Mark = "pinned"
	Dropped Mark = "dropped"
)

// CheckState says whether the check command has passed since the last change.
type CheckState string

// The check states.
const (
	CheckPassed CheckState = "passed"
	CheckFailed CheckState = "failed"
	CheckStale  CheckState = "stale"
)
