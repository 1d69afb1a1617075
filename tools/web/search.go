package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"pincer/agent/event"
	"pincer/tools"
	"pincer/tools/egress"
	"pincer/workspace/clip"
)

const (
	braveURL   = "https://api.search.brave.com/res/v1/web/search"
	maxHits    = 10
	maxSnippet = 500
)

type searchArgs struct {
	Query string `json:"query"`
}

// searcher is one service: what to send it, and how to explain a refusal.
type searcher struct {
	network  egress.Network
	endpoint *url.URL
	params   url.Values
	header   http.Header
	// refused is the advice for a 401, 403 or 422.
	refused string
}

// findings holds a reply of either service.
type findings struct {
	Results      []hit   `json:"results"`
	Unresponsive [][]any `json:"unresponsive_engines"`
	Web          struct {
		Results []hit `json:"results"`
	} `json:"web"`
}

type hit struct {
	Title, URL string
	// Content is SearXNG's snippet and Description is Brave's.
	Content, Description string
}

// Search returns the web_search tool for "searxng" or "brave".
func Search(service, address, key string) (tools.Tool, error) {
	s := searcher{network: egress.System(), header: http.Header{"Accept": {"application/json"}}}
	var err error
	switch strings.ToLower(strings.TrimSpace(service)) {
	case "searxng":
		if address == "" {
			return tools.Tool{}, errors.New("searching with SearXNG needs the url of an instance")
		}
		if s.endpoint, err = egress.Parse(address); err == nil {
			s.endpoint.Path = strings.TrimSuffix(strings.TrimSuffix(s.endpoint.Path, "/"), "/search") + "/search"
		}
		s.params = url.Values{"format": {"json"}}
		s.refused = "the instance must list json under search.formats in its settings.yml"
	case "brave":
		if key == "" {
			return tools.Tool{}, errors.New("searching with Brave needs an API key")
		}
		s.endpoint, err = egress.Parse(cmp.Or(address, braveURL))
		s.params = url.Values{"text_decorations": {"false"}}
		s.header.Set("X-Subscription-Token", strings.TrimSpace(key))
		s.refused = "the API key may be wrong, or the query too long"
	default:
		return tools.Tool{}, fmt.Errorf("the search service %q is unknown; use searxng or brave", service)
	}
	if err != nil {
		return tools.Tool{}, fmt.Errorf("the search url is wrong: %w", err)
	}
	return tools.New("web_search", "Search the web for titles, links and snippets. "+
		"Read a result with web_fetch. Not for the project's files: use search.", s.prepare), nil
}

func (s searcher) prepare(_ context.Context, args searchArgs) (tools.Call, error) {
	if strings.TrimSpace(args.Query) == "" {
		return tools.Call{}, errors.New("query is empty; give the words to search for")
	}
	return tools.Call{
		Target:  args.Query,
		Effects: []event.Effect{egress.Effect(s.endpoint, false)},
		Preview: []event.Block{{Kind: event.TextBlock, Title: s.endpoint.Host, Text: args.Query}},
		Run: func(ctx context.Context, grant tools.Grant) (tools.Result, error) {
			found, err := s.ask(ctx, args.Query, grant.Permit)
			if err != nil {
				return tools.Result{}, err
			}
			return found.result(), nil
		},
	}, nil
}

func (s searcher) ask(ctx context.Context, query string, permit egress.Permit) (found findings, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.endpoint.String(), nil)
	if err != nil {
		return found, err
	}
	params := request.URL.Query()
	maps.Copy(params, s.params)
	params.Set("q", query)
	request.URL.RawQuery, request.Header = params.Encode(), s.header.Clone()
	answer, err := send(request, s.network, permit)
	if err != nil {
		return found, err
	}
	switch answer.StatusCode {
	case http.StatusOK:
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusUnprocessableEntity:
		return found, fmt.Errorf("%s answered %s: %s", s.endpoint.Host, answer.Status, s.refused)
	default:
		return found, fmt.Errorf("%s answered %s; try later", s.endpoint.Host, answer.Status)
	}
	if err := json.Unmarshal(answer.body, &found); err != nil {
		return found, fmt.Errorf("%s did not answer with search results, so the search url may be wrong: %w", s.endpoint.Host, err)
	}
	return found, nil
}

func (f findings) result() tools.Result {
	hits := slices.Concat(f.Results, f.Web.Results)
	if len(hits) == 0 && len(f.Unresponsive) > 0 {
		return tools.Result{Text: fmt.Sprint("No results, and these engines did not answer: ", f.Unresponsive), Failed: true}
	}
	if len(hits) == 0 {
		return tools.Result{Text: "No results. Try fewer or other words."}
	}
	var text strings.Builder
	rows := [][]string{{"Title", "URL"}}
	for i, h := range hits[:min(len(hits), maxHits)] {
		title := oneLine(h.Title)
		fmt.Fprintf(&text, "%d. %s\n%s\n%s\n\n", i+1, title, h.URL, oneLine(h.Content+html.UnescapeString(h.Description)))
		rows = append(rows, []string{title, h.URL})
	}
	return tools.Result{Text: strings.TrimSpace(text.String()), Blocks: []event.Block{{Kind: event.TableBlock, Rows: rows}}}
}

func oneLine(text string) string {
	return clip.Head(strings.Join(strings.Fields(text), " "), maxSnippet)
}
