package render

import (
	"strconv"
	"strings"
	"sync"

	glamour "charm.land/glamour/v2/ansi"
	"github.com/charmbracelet/x/ansi"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	extast "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// Past these limits Markdown is shown as it was written, since its indents would
// leave no room for the words.
const (
	deepestStyled   = 16
	narrowestStyled = 12
)

// ampersand stands in for "&" while Glamour works. It decodes entities even in
// code, which would change the text and could spell out an escape sequence.
const ampersand = "\uf8f0"

// prose draws one chunk of Markdown that has no fence in it.
func (l Look) prose(markdown string) []string {
	if l.Width < narrowestStyled || strings.Contains(markdown, ampersand) {
		return l.Wrap("", markdown)
	}
	source := []byte(strings.ReplaceAll(Clean(markdown), "&", ampersand))
	tree := markdownParser().Parse(text.NewReader(source))
	if depth(tree) > deepestStyled {
		return l.Wrap("", markdown)
	}
	return l.children(source, tree)
}

// children lays out lists and quotations here, because Glamour gives the
// wrapped lines of an item no hanging indent.
func (l Look) children(source []byte, parent ast.Node) []string {
	var lines []string
	for node := parent.FirstChild(); node != nil; node = parent.FirstChild() {
		parent.RemoveChild(parent, node)
		if len(lines) > 0 && node.HasBlankPreviousLines() {
			lines = append(lines, "")
		}
		switch node := node.(type) {
		case *ast.List:
			lines = append(lines, l.list(source, node)...)
		case *ast.Blockquote:
			for _, line := range l.Narrower(2).children(source, node) {
				lines = append(lines, l.Border.Paint("│ ")+line)
			}
		case *ast.ThematicBreak:
			lines = append(lines, l.Border.Paint(strings.Repeat("─", l.Width)))
		case *ast.CodeBlock, *ast.FencedCodeBlock:
			code := strings.ReplaceAll(string(node.Lines().Value(source)), ampersand, "&")
			lines = append(lines, Hang("    ", l.Narrower(4).code("", strings.TrimSuffix(code, "\n")))...)
		default:
			lines = append(lines, l.leaf(source, node)...)
		}
	}
	return lines
}

func (l Look) list(source []byte, list *ast.List) []string {
	var lines []string
	for n, item := list.Start, list.FirstChild(); item != nil; n, item = n+1, item.NextSibling() {
		marker := "• "
		if list.IsOrdered() {
			marker = strconv.Itoa(n) + ". "
		}
		body := l.Narrower(l.Cells(marker)).children(source, item)
		if len(body) == 0 {
			body = []string{""}
		}
		lines = append(lines, Hang(l.Accent.Paint(marker), body)...)
	}
	return lines
}

// leaf has Glamour draw a paragraph, a heading or a table.
func (l Look) leaf(source []byte, node ast.Node) []string {
	if l.unwrapped == nil {
		l.unwrapped = l.engine(0)
	}
	engine := l.unwrapped
	if node.Kind() == extast.KindTable {
		engine = l.engine(min(tableWidth(node), l.Width))
	}
	document := ast.NewDocument()
	document.AppendChild(document, node)
	var out strings.Builder
	if err := engine.Render(&out, source, document); err != nil {
		return l.Wrap(l.Bad, err.Error())
	}
	var lines []string
	for line := range strings.SplitSeq(strings.ReplaceAll(out.String(), ampersand, "&"), "\n") {
		if !blank(line) {
			lines = append(lines, l.broken(strings.TrimRight(line, " "), l.betweenWords)...)
		}
	}
	return lines
}

func (t *Theme) engine(width int) renderer.Renderer {
	options := glamour.Options{WordWrap: width, PreserveNewLines: true, InlineTableLinks: true, Styles: t.markdownStyles()}
	return renderer.NewRenderer(renderer.WithNodeRenderers(util.Prioritized(glamour.NewRenderer(options), 1)))
}

// tableWidth keeps Glamour from stretching a small table across the pane.
func tableWidth(table ast.Node) int {
	widest := map[int]int{}
	for row := table.FirstChild(); row != nil; row = row.NextSibling() {
		for i, cell := 0, row.FirstChild(); cell != nil; i, cell = i+1, cell.NextSibling() {
			if cell.Lines().Len() > 0 {
				source := cell.Lines().At(0)
				widest[i] = max(widest[i], source.Len())
			}
		}
	}
	width := 1
	for _, cells := range widest {
		width += cells + len(" | ")
	}
	return width
}

func blank(line string) bool { return strings.TrimSpace(ansi.Strip(line)) == "" }

func depth(node ast.Node) int {
	deepest := 0
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		deepest = max(deepest, depth(child))
	}
	return deepest + 1
}

// markdownParser has no parsers for HTML or link definitions, so that text such
// as Vec<T> is shown and not swallowed.
var markdownParser = sync.OnceValue(func() parser.Parser {
	bare := parser.NewParser(
		parser.WithBlockParsers(
			util.Prioritized(parser.NewSetextHeadingParser(), 100),
			util.Prioritized(parser.NewThematicBreakParser(), 200),
			util.Prioritized(parser.NewListParser(), 300),
			util.Prioritized(parser.NewListItemParser(), 400),
			util.Prioritized(parser.NewCodeBlockParser(), 500),
			util.Prioritized(parser.NewATXHeadingParser(), 600),
			util.Prioritized(parser.NewFencedCodeBlockParser(), 700),
			util.Prioritized(parser.NewBlockquoteParser(), 800),
			util.Prioritized(parser.NewParagraphParser(), 1000),
		),
		parser.WithInlineParsers(
			util.Prioritized(parser.NewCodeSpanParser(), 100),
			util.Prioritized(parser.NewLinkParser(), 200),
			util.Prioritized(parser.NewEmphasisParser(), 500),
		),
	)
	return goldmark.New(goldmark.WithParser(bare), goldmark.WithExtensions(extension.Table)).Parser()
})

func (t *Theme) markdownStyles() glamour.StyleConfig {
	colour := func(c string) *string {
		if c == "" {
			return nil
		}
		return &c
	}
	type (
		inline = glamour.StylePrimitive
		block  = glamour.StyleBlock
	)
	on := new(true)
	return glamour.StyleConfig{
		Heading:  block{StylePrimitive: inline{Bold: on, Color: colour(t.colours.accent)}},
		Emph:     inline{Italic: on},
		Strong:   inline{Bold: on},
		Link:     inline{Color: colour(t.colours.dim), Underline: on},
		LinkText: inline{Color: colour(t.colours.accent)},
		Image:    inline{Color: colour(t.colours.dim), Underline: on},
		Code:     block{StylePrimitive: inline{Color: colour(t.colours.name)}},
	}
}
