package mcp

import (
	"context"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"pincer/agent/event"
	"pincer/tools"
)

type resourceArgs struct {
	URI string `json:"uri"`
}

func (s *server) resourceTools() []tools.Tool {
	return []tools.Tool{
		tools.New(s.family+"__list_resources", "List this server's resources and URI templates.",
			func(context.Context, struct{}) (tools.Call, error) { return s.reading("", listResources), nil }),
		tools.New(s.family+"__read_resource", "Read one of this server's resources by its URI.",
			func(_ context.Context, args resourceArgs) (tools.Call, error) {
				return s.reading(args.URI, args.read), nil
			}),
	}
}

func (s *server) reading(target string, read func(context.Context, *sdk.ClientSession, string) (tools.Result, error)) tools.Call {
	return tools.Call{
		Target:  target,
		Effects: []event.Effect{{Kind: event.Opaque}},
		Run:     func(ctx context.Context, _ tools.Grant) (tools.Result, error) { return ask(ctx, s, nil, read) },
	}
}

func listResources(ctx context.Context, session *sdk.ClientSession, _ string) (tools.Result, error) {
	var out answer
	// Templates are optional, and many servers answer this with an error.
	templates, _ := collect(session.ResourceTemplates(ctx, nil))
	for _, template := range templates {
		out.say(describe(template.URITemplate, template.Name, template.Description))
	}
	resources, err := collect(session.Resources(ctx, nil))
	for _, resource := range resources {
		out.say(describe(resource.URI, resource.Name, resource.Description))
	}
	if err != nil && len(out.parts) > 0 {
		out.say("The list is not whole: " + err.Error())
		err = nil
	}
	return out.result(), err
}

func (args resourceArgs) read(ctx context.Context, session *sdk.ClientSession, _ string) (tools.Result, error) {
	reply, err := session.ReadResource(ctx, &sdk.ReadResourceParams{URI: args.URI})
	if err != nil {
		return tools.Result{}, err
	}
	var out answer
	for _, contents := range reply.Contents {
		out.resource(contents)
	}
	return out.result(), nil
}

func describe(uri, name, description string) string {
	return strings.TrimSuffix(uri+" ("+name+"): "+description, ": ")
}
