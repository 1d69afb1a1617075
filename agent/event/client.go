package event

import (
	"context"
	"errors"
	"iter"
	"time"
)

// Client is a front end's hold on one session. It is safe for concurrent use.
type Client interface {
	ID() string
	// Send returns once the command is accepted; what follows comes as events.
	Send(ctx context.Context, command Command) error
	// Events yields, in batches, every settled event numbered above after and
	// then new events as they happen. It ends with ctx or the session.
	Events(ctx context.Context, after int64) iter.Seq2[[]Event, error]
	// Query changes nothing.
	Query(ctx context.Context, query Query) (Report, error)
	// Close ends a local session and its processes, or detaches from a remote one.
	Close() error
}

// Past returns a local session's events so far, which its first batch holds.
func Past(ctx context.Context, client Client) ([]Event, error) {
	for batch, err := range client.Events(ctx, 0) {
		return batch, err
	}
	return nil, ctx.Err()
}

// Host opens sessions.
type Host interface {
	Open(ctx context.Context, request Open) (Client, error)
	// Sessions lists a folder's sessions, newest first. An empty dir means all.
	Sessions(ctx context.Context, dir string) ([]Summary, error)
}

// Errors that a front end may want to tell apart.
var (
	ErrBusy       = errors.New("a turn is running; wait for it or interrupt it")
	ErrNoSession  = errors.New("no such session")
	ErrInUse      = errors.New("the session is open in another Pincer")
	ErrNoApproval = errors.New("that approval is no longer open")
)

// Open asks for a new session in Dir, or for the stored one named ID.
type Open struct {
	Dir string `json:"dir,omitempty"`
	ID  string `json:"id,omitempty"`
	// Fork continues in a copy of ID that stops before the event numbered
	// Before, or has every event if that is zero.
	Fork   bool  `json:"fork,omitempty"`
	Before int64 `json:"before,omitempty"`
	// Unattended denies whatever would need an approval, as nobody can give one.
	Unattended bool `json:"unattended,omitempty"`
	// Keep stores a new session at once, not from its first turn.
	Keep bool `json:"-"`
	// Servers are MCP servers that an editor brings. They never come over a wire.
	Servers []MCPServer `json:"-"`
}

// MCPServer is a program to start (Command) or an address to call (URL).
type MCPServer struct {
	Name    string
	Command string
	Args    []string
	Env     map[string]string
	URL     string
	Headers map[string]string
}

// Summary is one row of a list of sessions.
type Summary struct {
	ID      string    `json:"id"`
	Dir     string    `json:"dir"`
	Prompt  string    `json:"prompt"`
	Updated time.Time `json:"updated"`
}

// CommandType says what a Command asks for, and so which fields it uses.
type CommandType string

// The commands. Compact, Rewind, Undo, Redo, Shell and Continue fail with
// ErrBusy during a turn.
const (
	// Prompt starts a turn with Text and Attachments. The agent expands "@path"
	// and a leading "/name". During a turn it steers, or waits if Later is set.
	Prompt CommandType = "prompt"
	// Withdraw takes back the waiting message whose ID is Ref.
	Withdraw CommandType = "withdraw"
	// Continue starts a turn with no new message, as after the step limit.
	Continue CommandType = "continue"
	// Shell runs Text as the user's own command; the model sees the result.
	Shell CommandType = "shell"
	// Answer settles Call's approval with Allow. Text is the reason for a no.
	// A yes may set Always (and Save), Hunks or Edited.
	Answer CommandType = "answer"
	// Preview rehearses the command that Call's approval is about.
	Preview CommandType = "preview"
	// Cancel interrupts the turn and drops the waiting messages.
	Cancel CommandType = "cancel"
	// Configure changes whichever of Model, Effort and Mode are set.
	// The effort "default" leaves it to the server.
	Configure CommandType = "configure"
	// AddRule and RemoveRule edit List ("allow", "ask" or "deny") with the rule
	// in Text. Save keeps an added rule for later sessions in this folder.
	AddRule    CommandType = "add_rule"
	RemoveRule CommandType = "remove_rule"
	// Compact summarises the history, with Text as the focus.
	Compact CommandType = "compact"
	// SetMark puts Mark on the message, reply or result numbered Ref.
	SetMark CommandType = "mark"
	// Rewind takes Files, Conversation or both back to before the event numbered Ref.
	Rewind CommandType = "rewind"
	// Undo takes back the files of the last turn that changed any; Redo reverses it.
	Undo CommandType = "undo"
	Redo CommandType = "redo"
)

// Command is a request from a front end.
type Command struct {
	Type        CommandType  `json:"type"`
	Text        string       `json:"text,omitempty"`
	Attachments []Attachment `json:"attachments,omitempty"`
	Later       bool         `json:"later,omitempty"`

	Call   string `json:"call,omitempty"`
	Allow  bool   `json:"allow,omitempty"`
	Always bool   `json:"always,omitempty"`
	Save   bool   `json:"save,omitempty"`
	// Hunks says for each hunk of the approval's diff whether to apply it.
	Hunks []bool `json:"hunks,omitempty"`
	// Edited is the user's version of the Proposal.
	Edited *string `json:"edited,omitempty"`

	Model  string `json:"model,omitempty"`
	Effort string `json:"effort,omitempty"`
	Mode   Mode   `json:"mode,omitempty"`
	List   string `json:"list,omitempty"`

	Ref          int64 `json:"ref,omitempty"`
	Mark         Mark  `json:"mark,omitempty"`
	Files        bool  `json:"files,omitempty"`
	Conversation bool  `json:"conversation,omitempty"`
}

// QueryType says what a Query asks for, and so which part of the Report is set.
type QueryType string

// The queries.
const (
	// FilesQuery gives as Items the paths that best match Text.
	FilesQuery QueryType = "files"
	// CommandsQuery gives as Items the agent's slash commands, without the slash.
	CommandsQuery QueryType = "commands"
	// ModelsQuery gives as Items the server's models.
	ModelsQuery QueryType = "models"
	// RulesQuery gives as Items the rules: Group is the list, Detail the source.
	RulesQuery QueryType = "rules"
	// DiffQuery gives as Blocks all that the session has changed.
	DiffQuery QueryType = "diff"
	// UndoQuery, RedoQuery and RewindQuery (to Ref) give as Blocks what those
	// commands would do to files, and in Text a summary. No blocks: nothing to do.
	UndoQuery   QueryType = "undo"
	RedoQuery   QueryType = "redo"
	RewindQuery QueryType = "rewind"
	// ContextQuery gives as Blocks what fills the window.
	ContextQuery QueryType = "context"
	// RequestQuery gives as Text the JSON request of the ModelStarted numbered Ref.
	RequestQuery QueryType = "request"
	// OutputQuery gives as Text the whole result of Call.
	OutputQuery QueryType = "output"
	// ProposalQuery gives as Text what Call's open approval would write.
	ProposalQuery QueryType = "proposal"
	// MemoryQuery gives as Text the path of the project's memory file.
	MemoryQuery QueryType = "memory"
	// ServersQuery gives as Blocks the state of the MCP servers.
	ServersQuery QueryType = "mcp"
)

// Query is a read-only question from a front end.
type Query struct {
	Type QueryType `json:"type"`
	Text string    `json:"text,omitempty"`
	Call string    `json:"call,omitempty"`
	Ref  int64     `json:"ref,omitempty"`
}

// Report answers a Query.
type Report struct {
	Text   string  `json:"text,omitempty"`
	Items  []Item  `json:"items,omitempty"`
	Blocks []Block `json:"blocks,omitempty"`
	// Unfinished says that Items are still being listed, and that the same query will soon know more.
	Unfinished bool `json:"unfinished,omitempty"`
}

// Item is one entry of a list.
type Item struct {
	Value  string `json:"value"`
	Group  string `json:"group,omitempty"`
	Detail string `json:"detail,omitempty"`
}
