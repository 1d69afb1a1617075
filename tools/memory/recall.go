package memory

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"

	"pincer/agent/event"
	"pincer/tools"
	"pincer/tools/content"
	"pincer/workspace/clip"
)

// footerRoom is kept free for the line that says how to go on.
const footerRoom = 120

// Past is what the agent has on record.
type Past interface {
	// Output returns the whole result of one of this session's calls.
	Output(call string) (string, error)
	// Sessions yields this project's sessions, newest first.
	Sessions(ctx context.Context) iter.Seq2[event.Summary, []event.Event]
}

type recallArgs struct {
	Query  string `json:"query,omitempty" jsonschema:"keywords"`
	Result string `json:"result,omitempty" jsonschema:"id of a pruned or clipped result, such as c12"`
	Offset int    `json:"offset,omitempty" jsonschema:"where the last page said to go on"`
}

// Recall returns the tool that searches the past and fetches whole results.
func (m *Memory) Recall(past Past) tools.Tool {
	const description = "Search past sessions, or reread a pruned result. " +
		"Give query to search memory and this project's conversations, or result for that call's full text " +
		"(with query: from the first line that has it). Not for searching files."
	return tools.New("recall", description, func(_ context.Context, a recallArgs) (tools.Call, error) {
		a.Query, a.Result = strings.TrimSpace(a.Query), strings.ToLower(strings.TrimSpace(a.Result))
		if a.Offset < 0 {
			return tools.Call{}, errors.New("offset cannot be negative")
		}
		return tools.Call{
			Target: strings.TrimSpace(a.Result + " " + a.Query),
			Run: func(ctx context.Context, grant tools.Grant) (result tools.Result, err error) {
				if a.Result != "" {
					result.Text, err = reread(past, a, grant.Limit)
				} else {
					result.Text, err = m.search(ctx, past, a, max(grant.Limit-footerRoom, footerRoom))
				}
				return result, err
			},
		}, nil
	})
}

// reread returns a page of a result.
func reread(past Past, a recallArgs, limit int) (string, error) {
	text, err := past.Output(a.Result)
	if err != nil {
		return "", err
	}
	if a.Offset > len(text) {
		return "", fmt.Errorf("%s has only %d bytes; use a smaller offset", a.Result, len(text))
	}
	start := clip.RuneStart(text, a.Offset)
	if a.Query != "" {
		at := find(text[start:], a.Query)
		if at < 0 {
			return "", fmt.Errorf("%q is not in %s from offset %d; leave query out to read it all", a.Query, a.Result, start)
		}
		at += start
		start = max(strings.LastIndexByte(text[:at], '\n')+1, clip.RuneStart(text, at-limit/2))
	}
	return content.Page(text, start, limit)
}
