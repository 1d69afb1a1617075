package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"pincer/agent/event"
	"pincer/tools"
	"pincer/tools/content"
	"pincer/workspace"
	"pincer/workspace/clip"
)

const (
	maxDescription = 2000
	maxTarget      = 120
	imageNote      = "[image attached]"
)

// tools lists the server's family: its own tools, and two for its resources.
func (s *server) tools(ctx context.Context) ([]tools.Tool, error) {
	offer, err := s.offered(ctx)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(offer.tools))
	for i, tool := range offer.tools {
		names[i] = tool.Name
	}
	var family []tools.Tool
	seen := map[string]bool{}
	for i, name := range members(s.family, names) {
		if !seen[name] {
			family = append(family, s.tool(name, offer.tools[i]))
		}
		seen[name] = true
	}
	if offer.resources {
		family = append(family, slices.DeleteFunc(s.resourceTools(), func(t tools.Tool) bool { return seen[t.Name] })...)
	}
	return family, nil
}

func (s *server) tool(name string, tool *sdk.Tool) tools.Tool {
	mutates := tool.Annotations == nil || !tool.Annotations.ReadOnlyHint
	description := clip.Head(cmp.Or(strings.TrimSpace(tool.Description), tool.Title, tool.Name), maxDescription)
	return tools.Foreign(name, description, objectSchema(tool.InputSchema), func(_ context.Context, args json.RawMessage) (tools.Call, error) {
		var preview bytes.Buffer
		if err := json.Indent(&preview, args, "", "  "); err != nil {
			return tools.Call{}, fmt.Errorf("bad arguments: %w", err)
		}
		return tools.Call{
			Target:  clip.Head(strings.TrimPrefix(string(args), "{}"), maxTarget),
			Effects: []event.Effect{{Kind: event.Opaque, Mutates: mutates}},
			Preview: []event.Block{{Kind: event.TextBlock, Language: "json", Text: preview.String()}},
			Run: func(ctx context.Context, grant tools.Grant) (tools.Result, error) {
				return s.call(ctx, &sdk.CallToolParams{Name: tool.Name, Arguments: args}, grant.Progress)
			},
		}, nil
	})
}

// objectSchema fills in what providers insist on and servers leave out.
func objectSchema(declared any) json.RawMessage {
	schema := map[string]any{}
	if fields, ok := declared.(map[string]any); ok {
		maps.Copy(schema, fields)
	}
	delete(schema, "$schema")
	schema["type"] = "object"
	if schema["properties"] == nil {
		schema["properties"] = map[string]any{}
	}
	wire, _ := json.Marshal(schema) // it was decoded from JSON
	return wire
}

func (s *server) call(ctx context.Context, params *sdk.CallToolParams, progress func(string)) (tools.Result, error) {
	reply, err := ask(ctx, s, progress, func(ctx context.Context, session *sdk.ClientSession, token string) (*sdk.CallToolResult, error) {
		params.Meta = sdk.Meta{"progressToken": token}
		return session.CallTool(ctx, params)
	})
	if err != nil {
		return tools.Result{}, err
	}
	var out answer
	for _, item := range reply.Content {
		out.add(item)
	}
	if len(reply.Content) == 0 && reply.StructuredContent != nil {
		structured, _ := json.Marshal(reply.StructuredContent) // it was decoded from JSON
		out.say(string(structured))
	}
	result := out.result()
	result.Failed = reply.IsError
	return result, nil
}

// answer gathers a server's content into a result.
type answer struct {
	parts  []string
	images []event.Block
}

func (a *answer) say(text string) { a.parts = append(a.parts, text) }

func (a *answer) add(item sdk.Content) {
	switch item := item.(type) {
	case *sdk.TextContent:
		a.say(item.Text)
	case *sdk.ImageContent:
		a.binary(item.MIMEType, item.Data)
	case *sdk.AudioContent:
		a.binary(item.MIMEType, item.Data)
	case *sdk.ResourceLink:
		a.say("Resource " + describe(item.URI, item.Name, item.Description))
	case *sdk.EmbeddedResource:
		a.resource(item.Resource)
	}
}

func (a *answer) resource(r *sdk.ResourceContents) {
	switch {
	case r == nil:
	case r.Blob == nil:
		a.say(r.Text)
	case strings.HasPrefix(r.MIMEType, "text/"):
		a.say(workspace.DecodeText(r.Blob))
	default:
		a.binary(r.MIMEType, r.Blob)
	}
}

func (a *answer) binary(kind string, data []byte) {
	image, _, err := content.Image(data)
	if err != nil {
		a.say(fmt.Sprintf("[%d bytes of %s, which cannot be shown]", len(data), cmp.Or(kind, "data")))
		return
	}
	a.say(imageNote)
	a.images = append(a.images, event.Block{Kind: event.ImageBlock, Image: image})
}

func (a *answer) result() tools.Result {
	result := tools.Result{Text: cmp.Or(strings.Join(a.parts, "\n"), "(no output)")}
	if len(a.images) > 0 {
		result.Blocks = append([]event.Block{{Kind: event.TextBlock, Text: clip.Head(result.Text, maxDescription)}}, a.images...)
	}
	return result
}
