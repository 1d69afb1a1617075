package web

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/JohannesKaufmann/dom"
	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/strikethrough"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
)

const (
	maxWeight = 40e6
	// cellWeight is what a table's cell costs, against a byte of text.
	cellWeight = 40
)

func markdown(source string, address *url.URL) (string, error) {
	root, err := html.Parse(strings.NewReader(source))
	if err != nil {
		return "", fmt.Errorf("%w; raw gives the source", err)
	}
	links := *address
	links.User = nil
	title := tidy(root, &links)
	if weight(root, 0, len(links.String())) > maxWeight {
		return "", errors.New("its tables, nesting or links are too large to convert; raw gives the source")
	}
	// A model reads the text, and escaping it takes quadratic time.
	conv := converter.NewConverter(converter.WithEscapeMode(converter.EscapeModeDisabled), converter.WithPlugins(
		base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(), strikethrough.NewStrikethroughPlugin(),
		table.NewTablePlugin(table.WithNewlineBehavior(table.NewlineBehaviorPreserve), table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal)),
	))
	converted, err := conv.ConvertNode(root, converter.WithDomain(links.String()))
	text := cmp.Or(string(converted), "The page has no text until its scripts run. Use browser.")
	if title != "" {
		text = "Title: " + title + "\n\n" + text
	}
	return text, err
}

// tidy drops what has no words and moves menus to the end, so that the first
// part of a page is its content. It applies the page's base to links, and
// returns the title.
func tidy(root *html.Node, links *url.URL) (title string) {
	body := root
	for _, node := range dom.AllNodes(root) {
		switch dom.NodeName(node) {
		case "body":
			body = node
		case "title":
			if title == "" && node.Namespace == "" {
				title = strings.Join(strings.Fields(dom.CollectText(node)), " ")
			}
		case "base":
			if rebased, err := links.Parse(dom.GetAttributeOr(node, "href", "")); err == nil {
				*links = *rebased
			}
		case "nav":
			dom.RemoveNode(node)
			body.AppendChild(node)
		case "img":
			if strings.HasPrefix(dom.GetAttributeOr(node, "src", ""), "data:") {
				dom.ReplaceNode(node, &html.Node{Type: html.TextNode, Data: dom.GetAttributeOr(node, "alt", "")})
			}
		}
	}
	return title
}

// weight estimates how many bytes converting a node would write. A short page
// can ask for gigabytes: each level of nesting indents every line again, tables
// are filled to a rectangle, and each link repeats the page's address.
func weight(node *html.Node, depth, address int) (sum float64) {
	switch dom.NodeName(node) {
	case "script", "style":
		return 0
	case "#text":
		lines := 1 + strings.Count(node.Data, "\n")
		return float64(depth) * float64(len(node.Data)+lines*depth)
	case "blockquote", "ul", "ol":
		depth++
	case "a", "img":
		sum = float64(address)
	case "table":
		depth++
		sum = cellWeight * cells(node)
	}
	for child := range node.ChildNodes() {
		sum += float64(depth*depth) + weight(child, depth, address)
	}
	return sum
}

// cells is the size of the rectangle that holds a table with its spans.
func cells(table *html.Node) float64 {
	span := func(cell *html.Node, name string) float64 {
		n, _ := strconv.Atoi(dom.GetAttributeOr(cell, name, ""))
		return float64(max(n, 1))
	}
	var rows, columns, tallest, spanned float64
	for row := range table.Descendants() {
		if dom.NodeName(row) != "tr" {
			continue
		}
		var width float64
		for _, cell := range dom.AllChildElements(row) {
			wide, tall := span(cell, "colspan"), span(cell, "rowspan")
			width, tallest, spanned = width+wide, max(tallest, tall), spanned+wide*(tall-1)
		}
		rows, columns = rows+1, max(columns, width)
	}
	return (rows+tallest)*columns + spanned
}
