// Package canvas lets the model show something to the person: in a pane of the
// front end, or on a loopback page.
package canvas

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"pincer/agent/event"
	"pincer/tools"
)

const (
	panel      = "canvas"
	maxContent = 512 << 10
)

type args struct {
	Kind    string `json:"kind" jsonschema:"markdown, table, chart, html, svg or clear"`
	Content string `json:"content,omitempty" jsonschema:"for table: CSV with a header; for chart: CSV lines of label,number"`
	Title   string `json:"title,omitempty"`
}

// Canvas is one session's canvas.
type Canvas struct{ page page }

// New returns a canvas. Its page is served from the first time it is needed.
func New() *Canvas { return new(Canvas) }

// Close stops serving the page.
func (c *Canvas) Close() { c.page.close() }

// Tool returns the canvas tool.
func (c *Canvas) Tool() tools.Tool {
	return tools.New("canvas", "Show the user a document, table, chart, HTML or SVG. "+
		"Each call replaces the last. HTML and SVG appear in the user's browser with no scripts and no network, "+
		"so use inline CSS and data: images. Not for ordinary answers, nor for the app being built.", c.prepare)
}

func (c *Canvas) prepare(_ context.Context, a args) (tools.Call, error) {
	kind := strings.ToLower(strings.TrimSpace(a.Kind))
	a.Content = strings.TrimPrefix(a.Content, "\ufeff")
	call := tools.Call{Target: cmp.Or(a.Title, kind)}
	block := event.Block{Title: a.Title}
	var err error
	switch {
	case kind == "clear":
		call.Run = func(context.Context, tools.Grant) (tools.Result, error) {
			c.page.clear()
			return tools.Result{Text: "The canvas is clear.", Panel: panel}, nil
		}
		return call, nil
	case strings.TrimSpace(a.Content) == "":
		err = errors.New("content is empty; to empty the canvas, use the kind clear")
	case len(a.Content) > maxContent:
		err = fmt.Errorf("content is over %d KB; write it to a file instead", maxContent>>10)
	case kind == "html" || kind == "svg":
		markup, err := isolate(a.Content)
		call.Run = func(context.Context, tools.Grant) (tools.Result, error) { return c.publish(a.Title, markup) }
		return call, err
	case kind == "markdown":
		block.Kind, block.Text = event.MarkdownBlock, a.Content
	case kind == "table":
		block.Kind = event.TableBlock
		block.Rows, err = rows(a.Content)
	case kind == "chart":
		block.Kind = event.ChartBlock
		block.Bars, err = bars(a.Content)
	default:
		err = fmt.Errorf("there is no kind %q; use markdown, table, chart, html, svg or clear", a.Kind)
	}
	call.Run = func(context.Context, tools.Grant) (tools.Result, error) {
		return tools.Result{Text: "It is on the canvas.", Blocks: []event.Block{block}, Panel: panel}, nil
	}
	return call, err
}

func (c *Canvas) publish(title, markup string) (tools.Result, error) {
	address, err := c.page.show(title, markup)
	if err != nil {
		return tools.Result{}, fmt.Errorf("cannot serve the page, so use markdown instead: %w", err)
	}
	return tools.Result{
		Text:   "The user can see it at " + address + " until this session ends. An open page updates by itself.",
		Blocks: []event.Block{{Kind: event.TextBlock, Title: title, Text: "Open " + address}},
		Panel:  panel,
	}, nil
}

func rows(text string) ([][]string, error) {
	reader := csv.NewReader(strings.NewReader(strings.TrimSpace(text)))
	reader.TrimLeadingSpace = true
	records, err := reader.ReadAll()
	if err != nil {
		return nil, fmt.Errorf("content is not CSV: %w. Quote a cell that has a comma or a quote in it", err)
	}
	if len(records[0]) == 1 && strings.ContainsAny(records[0][0], ";\t|") {
		return nil, errors.New("the first line is one cell; separate cells with commas, or use the kind markdown")
	}
	return records, nil
}

func bars(text string) ([]event.Bar, error) {
	records, err := rows(text)
	if err != nil {
		return nil, err
	}
	var all []event.Bar
	for i, record := range records {
		if len(record) != 2 {
			return nil, fmt.Errorf("a chart needs lines of label,number, but these have %d cells", len(record))
		}
		value, err := strconv.ParseFloat(strings.TrimSpace(record[1]), 64)
		header := i == 0 && len(records) > 1 && strings.IndexAny(strings.TrimLeft(record[1], "$€£+-."), "0123456789") != 0
		switch {
		case err == nil && !math.IsNaN(value) && !math.IsInf(value, 0):
			all = append(all, event.Bar{Label: record[0], Value: value})
		case !header:
			return nil, fmt.Errorf("line %d: %q is not a plain number such as 1200.5", i+1, record[1])
		}
	}
	return all, nil
}
