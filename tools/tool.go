// Package tools defines what a tool is. Tools describe and the agent decides:
// preparing a call changes nothing, and no tool asks for its own permission.
package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"pincer/agent/event"
)

// Tool is something that the model can call.
type Tool struct {
	Name string
	// Description says when to use the tool and when not to. Its first
	// sentence stands alone in the list of tools that load on demand.
	Description string

	schema  func() (*schema, error)
	prepare func(ctx context.Context, args json.RawMessage) (Call, error)
}

// Call is a tool call that is ready to be judged and run.
type Call struct {
	// Target is the main argument, as a trace row shows it.
	Target  string
	Effects []event.Effect
	// Preview is what an approval shows.
	Preview []event.Block
	Run     func(ctx context.Context, grant Grant) (Result, error)
	// Parallel lets a call that is not a plain read run beside its neighbours.
	Parallel bool
	// InOrder makes even a plain read wait for the calls before it, and be prepared after them.
	InOrder bool
	// Proposal, if set, returns text that the user may edit before approving.
	// Run must then honour Grant.Edited and Grant.Hunks.
	Proposal func() string
	// Rehearse, if set, shows what Run would do while changing nothing.
	Rehearse func(ctx context.Context) ([]event.Block, error)
}

// Grant is the terms on which a call runs.
type Grant struct {
	// Call is the call's id in the transcript.
	Call string
	// Limit is how many bytes of Result.Text reach the model uncut.
	Limit int
	// ReadOnly says that a command was allowed as read-only and must be held to it.
	ReadOnly bool
	// Reveals and Unlocks, if set, accept the hidden files that a command was
	// allowed to see and the protected ones that it was allowed to write.
	Reveals, Unlocks func(abs string) bool
	// Hunks and Edited are the user's amendments to the proposal, if any.
	Hunks  []bool
	Edited *string
	// Progress shows the current tail of a running call's output.
	Progress func(tail string)
	// Permit judges an effect that comes to light while running, such as a
	// redirect. It may ask the user, and returns an error on refusal.
	Permit func(ctx context.Context, effect event.Effect) error
}

// MaxResult is the most that is kept of one result. Text above Grant.Limit is
// stored whole, and the model gets its start and end.
const MaxResult = 4 << 20

// Result is what a call produced.
type Result struct {
	// Text is for the model and Blocks are for people. The model also sees
	// image blocks.
	Text   string
	Blocks []event.Block
	// Failed marks a result that is an error yet has output worth showing.
	Failed bool
	// Panel, if set, keeps Blocks on screen under this name until replaced.
	Panel string
	// Load offers these tools in later requests.
	Load []event.ToolSpec
}

// New makes a tool whose schema is derived from A. Fields are named by their
// json tags, described by their jsonschema tags, and optional with omitempty.
func New[A any](name, description string, prepare func(context.Context, A) (Call, error)) Tool {
	return Tool{
		Name:        name,
		Description: description,
		schema: sync.OnceValues(func() (*schema, error) {
			derived, err := jsonschema.For[A](nil)
			if err != nil {
				return nil, err
			}
			return compile(derived)
		}),
		prepare: func(ctx context.Context, raw json.RawMessage) (Call, error) {
			var args A
			if err := json.Unmarshal(raw, &args); err != nil {
				return Call{}, fmt.Errorf("bad arguments: %w", err)
			}
			return prepare(ctx, args)
		},
	}
}

// Foreign makes a tool from a schema that another program wrote and enforces.
func Foreign(name, description string, wire json.RawMessage, prepare func(context.Context, json.RawMessage) (Call, error)) Tool {
	return Tool{
		Name:        name,
		Description: description,
		schema:      sync.OnceValues(func() (*schema, error) { return adopt(wire), nil }),
		prepare:     prepare,
	}
}

// Spec returns the tool as the model sees it.
func (t Tool) Spec() (event.ToolSpec, error) {
	s, err := t.schema()
	if err != nil {
		return event.ToolSpec{}, fmt.Errorf("schema of %s: %w", t.Name, err)
	}
	return event.ToolSpec{Name: t.Name, Description: t.Description, Schema: s.wire}, nil
}

// Validate checks arguments against the schema. It converts values whose
// meaning is plain, such as "2" for 2, and names each in repairs.
func (t Tool) Validate(args json.RawMessage) (valid json.RawMessage, repairs []string, err error) {
	s, err := t.schema()
	if err != nil {
		return nil, nil, fmt.Errorf("schema of %s: %w", t.Name, err)
	}
	valid, repairs, err = s.validate(args)
	if err != nil {
		return nil, nil, fmt.Errorf("bad arguments: %w. Call it as %s(%s)", err, t.Name, s.signature())
	}
	return valid, repairs, nil
}

// Prepare describes a call with valid arguments, and changes nothing.
func (t Tool) Prepare(ctx context.Context, args json.RawMessage) (Call, error) {
	return t.prepare(ctx, args)
}

type callerKey struct{}

// WithCaller marks calls as coming from the sub-agent with this name.
func WithCaller(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, callerKey{}, name)
}

// Caller names the sub-agent that makes a call; it is empty for the main agent.
// Each has its own context, and so its own idea of what a file holds.
func Caller(ctx context.Context) string {
	name, _ := ctx.Value(callerKey{}).(string)
	return name
}
