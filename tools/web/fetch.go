// Package web has the tools that read pages, call HTTP APIs and search.
package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	"pincer/agent/event"
	"pincer/tools"
	"pincer/tools/egress"
)

type fetchArgs struct {
	URL     string            `json:"url"`
	Offset  int               `json:"offset,omitempty" jsonschema:"where to go on, as the previous part says"`
	Raw     bool              `json:"raw,omitempty" jsonschema:"all response headers, and HTML as it is"`
	Method  string            `json:"method,omitempty" jsonschema:"default GET"`
	Headers map[string]string `json:"headers,omitempty"`
	Body    string            `json:"body,omitempty"`
}

type fetcher struct {
	network egress.Network
	// last is the newest long document, so that its parts fit together.
	last atomic.Pointer[document]
}

// Fetch returns the web_fetch tool.
func Fetch() tools.Tool { return fetchTool(egress.System()) }

func fetchTool(network egress.Network) tools.Tool {
	f := &fetcher{network: network}
	return tools.New("web_fetch", "Read a web page as Markdown, or call an HTTP API. "+
		"It runs no scripts and cannot reach a server that shell started: use browser, or curl in shell, for those.", f.prepare)
}

func (f *fetcher) prepare(_ context.Context, args fetchArgs) (tools.Call, error) {
	request, err := newRequest(args)
	if err != nil {
		return tools.Call{}, err
	}
	var preview strings.Builder
	fmt.Fprintln(&preview, request.Method, request.URL)
	_ = request.Header.Write(&preview) // a Builder cannot fail
	shown := strings.TrimSpace(strings.ReplaceAll(preview.String(), "\r\n", "\n") + "\n" + args.Body)
	key := fmt.Sprint(args.Raw, shown)
	return tools.Call{
		Target:  strings.TrimPrefix(request.Method+" "+request.URL.Redacted(), "GET "),
		Effects: []event.Effect{effectOf(request)},
		Preview: []event.Block{{Kind: event.TextBlock, Text: shown}},
		Run: func(ctx context.Context, grant tools.Grant) (tools.Result, error) {
			if last := f.last.Load(); args.Offset > 0 && last != nil && last.key == key {
				return last.part(args.Offset, grant.Limit)
			}
			answer, err := send(request.WithContext(ctx), f.network, grant.Permit)
			if err != nil {
				return tools.Result{}, err
			}
			doc, err := read(answer, args.Raw)
			if err != nil {
				return tools.Result{}, err
			}
			if egress.Mutates(request.Method) {
				// Asking for a later part would repeat the request.
				return doc.part(0, tools.MaxResult)
			}
			doc.key = key
			f.last.Store(doc)
			return doc.part(args.Offset, grant.Limit)
		},
	}, nil
}

func newRequest(args fetchArgs) (*http.Request, error) {
	u, err := egress.Parse(args.URL)
	if err != nil {
		return nil, err
	}
	method := strings.ToUpper(cmp.Or(strings.TrimSpace(args.Method), http.MethodGet))
	switch {
	case method == http.MethodConnect:
		return nil, errors.New("CONNECT is not supported")
	case args.Body != "" && !egress.Mutates(method):
		return nil, errors.New("a body needs a method such as POST")
	case args.Offset < 0, args.Offset > 0 && egress.Mutates(method):
		return nil, errors.New("offset must be one that an earlier part of a GET named")
	}
	request, err := http.NewRequest(method, u.String(), strings.NewReader(args.Body))
	if err != nil {
		return nil, err
	}
	if args.Body != "" && json.Valid([]byte(args.Body)) {
		request.Header.Set("Content-Type", "application/json")
	}
	for name, value := range args.Headers {
		request.Header.Set(name, value)
	}
	if _, set := request.Header["Host"]; set {
		return nil, errors.New("the Host header cannot be set; put the host in url")
	}
	request.Header.Del("Accept-Encoding") // net/http unpacks only what it asked for itself
	return request, nil
}
