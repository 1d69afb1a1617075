package event

import (
	"encoding/json"
	"time"
)

// Session identifies a transcript.
type Session struct {
	Format     int    `json:"format"`
	ID         string `json:"id"`
	Dir        string `json:"dir"`
	ForkedFrom string `json:"forked_from,omitempty"`
}

// Mode sets how much the agent may do unasked.
type Mode string

// The modes.
const (
	Plan Mode = "plan"
	Ask  Mode = "ask"
	Auto Mode = "auto"
)

// Config is what a status line shows of the settings.
type Config struct {
	Model  string `json:"model"`
	Effort string `json:"effort,omitempty"`
	Mode   Mode   `json:"mode"`
	// Sandboxed is false when commands run unconfined.
	Sandboxed bool `json:"sandboxed"`
	// Window is the model's context size in tokens; zero when unknown.
	Window int `json:"window,omitempty"`
	// Check is the project's check command, if it has one.
	Check string `json:"check,omitempty"`
}

// ToolSpec is a tool as the model sees it.
type ToolSpec struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"schema"`
}

// Attachment goes to the model with a user message: a mentioned file, an
// image, or the body of a slash command.
type Attachment struct {
	Name  string `json:"name"`
	Text  string `json:"text,omitempty"`
	Image *Image `json:"image,omitempty"`
	// Mentioned marks a path's content, which the model could read by itself.
	Mentioned bool `json:"mentioned,omitempty"`
}

// Reply is one answer from the model.
type Reply struct {
	Model string `json:"model,omitempty"`
	// Text is for people: it has no thinking, marker or call written as text.
	Text     string     `json:"text,omitempty"`
	Thinking string     `json:"thinking,omitempty"`
	Calls    []ToolCall `json:"calls,omitempty"`
	// Final says that the model ended its text with [DONE].
	Final bool `json:"final,omitempty"`
	// Fault, when set, is what to tell the model about a reply that cannot
	// stand as the answer: one cut off, or with a call hidden in its thinking.
	Fault string `json:"fault,omitempty"`
	Usage Usage  `json:"usage,omitzero"`
	// Native is what the provider wants back, such as signatures. Only the
	// model package reads it.
	Native json.RawMessage `json:"native,omitempty"`
}

// ToolCall is a call as the model made it.
type ToolCall struct {
	// Call is Pincer's id; ID is the provider's, which may repeat.
	Call string `json:"call,omitempty"`
	ID   string `json:"id"`
	Name string `json:"name"`
	// Args is always a JSON object, so that the history stays valid.
	Args json.RawMessage `json:"args"`
	// Repair says what was mended to get this call.
	Repair string `json:"repair,omitempty"`
	// Fault, when set, is the call's result: it must not run.
	Fault string `json:"fault,omitempty"`
}

// Usage is what one request consumed. Cached counts within Input.
type Usage struct {
	Input  int `json:"input,omitempty"`
	Cached int `json:"cached,omitempty"`
	Output int `json:"output,omitempty"`
	// Estimated says that the server reported no counts.
	Estimated bool `json:"estimated,omitempty"`
	// Cost is in US dollars; nil when the price is unknown.
	Cost *float64 `json:"cost,omitempty"`
	// FirstToken is the wait before the reply began.
	FirstToken time.Duration `json:"first_token_ns,omitempty"`
}

// Approval is a question to the user about one call.
type Approval struct {
	// Target is the call's main argument; Why is policy's reason for asking.
	Target string  `json:"target"`
	Why    string  `json:"why"`
	Blocks []Block `json:"blocks,omitempty"`
	// Always lists the rules that "always" would add; none if it is not offered.
	Always []string `json:"always,omitempty"`
	// Editable offers the Proposal query, and Edited or Hunks in the answer.
	Editable bool `json:"editable,omitempty"`
	// Previewable offers the Preview command.
	Previewable bool `json:"previewable,omitempty"`
}

// Decision is the audit record of one call.
type Decision struct {
	Allowed bool `json:"allowed"`
	// By is "policy", "user" or "hook".
	By  string `json:"by"`
	Why string `json:"why,omitempty"`
	// Rule is the rule that decided, if one did.
	Rule string `json:"rule,omitempty"`
	// Flags would allow a call that was denied because nobody could be asked.
	Flags   string   `json:"flags,omitempty"`
	Effects []Effect `json:"effects,omitempty"`
}

// Checkpoint names the stored changes of one step.
type Checkpoint struct {
	// ID is empty when nothing that undo covers has changed.
	ID string `json:"id,omitempty"`
	// Paths are the first of the Count changed paths, relative to the workspace.
	Paths []string `json:"paths,omitempty"`
	Count int      `json:"count,omitempty"`
	// Uncovered describes changes that undo cannot take back.
	Uncovered []string `json:"uncovered,omitempty"`
}

// Stamp is what the model knows of a file, so that it overwrites nothing unseen.
type Stamp struct {
	Path string `json:"path"`
	// Version tells one content from another. Only the file tools read it.
	Version string `json:"version"`
	// Unseen is the first line that the model has not read; zero if there is none.
	Unseen int `json:"unseen,omitempty"`
}

// Restore says which checkpoints an undo or redo took back.
type Restore struct {
	Redo bool `json:"redo,omitempty"`
	// Steps are the numbers of the events whose changes were taken back.
	Steps []int64 `json:"steps"`
}

// Waiting is a message that the model has not seen yet.
type Waiting struct {
	ID   int64  `json:"id"`
	Text string `json:"text"`
	// Later holds it until the turn ends; otherwise it steers the next step.
	Later bool `json:"later,omitempty"`
}

// Compaction shrinks the model's history without changing the transcript.
type Compaction struct {
	// Pruned are the numbers of events whose bulk gives way to a short record.
	Pruned []int64 `json:"pruned,omitempty"`
	// Summary stands for the history up to the event numbered Through.
	Summary string `json:"summary,omitempty"`
	Through int64  `json:"through,omitempty"`
	// Instructions are those of folders, carried over from what was summarised.
	Instructions []Attachment `json:"instructions,omitempty"`
	Usage        Usage        `json:"usage,omitzero"`
	// Shortened are earlier requests of which only the start and end are sent.
	Shortened []int64 `json:"shortened,omitempty"`
}
