package render

import (
	"strings"

	glamour "charm.land/glamour/v2/ansi"
	"github.com/charmbracelet/x/ansi"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// Past these limits Markdown is shown as it was written, because Glamour would
// be slow or would have no room left for the words.
const (
	largestStyled   = 16 << 10
	deepestStyled   = 16
	narrowestStyled = 12
)

// ampersand stands in for "&" while Glamour works. It decodes entities even in
// code, which would change the text and could spell out an escape sequence.
const ampersand = "\uf8f0"

// prose draws one chunk of Markdown that has no fence in it.
func (l Look) prose(markdown string) []string {
	if len(markdown) > largestStyled || l.Width < narrowestStyled || strings.Contains(markdown, ampersand) {
		return l.Wrap("", markdown)
	}
	source := []byte(strings.ReplaceAll(Clean(markdown), "&", ampersand))
	engine := l.engine()
	tree := engine.Parser().Parse(text.NewReader(source))
	var out strings.Builder
	if depth(tree) > deepestStyled || engine.Renderer().Render(&out, source, tree) != nil {
		return l.Wrap("", markdown)
	}
	var lines []string
	for line := range strings.SplitSeq(strings.ReplaceAll(out.String(), ampersand, "&"), "\n") {
		if line = strings.TrimRight(line, " "); len(lines) > 0 || !blank(line) {
			lines = append(lines, l.fold(line)...)
		}
	}
	for len(lines) > 0 && blank(lines[len(lines)-1]) {
		lines = lines[:len(lines)-1]
	}
	return lines
}

func blank(line string) bool { return strings.TrimSpace(ansi.Strip(line)) == "" }

func depth(node ast.Node) int {
	deepest := 0
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		deepest = max(deepest, depth(child))
	}
	return deepest + 1
}

// engine has no parsers for HTML or link definitions, so that text such as
// Vec<T> is shown and not swallowed.
func (l Look) engine() goldmark.Markdown {
	engine := goldmark.New(
		goldmark.WithParser(parser.NewParser(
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
		)),
		goldmark.WithExtensions(extension.Table, extension.TaskList),
	)
	options := glamour.Options{WordWrap: l.Width, PreserveNewLines: true, InlineTableLinks: true, Styles: l.markdownStyles()}
	engine.SetRenderer(renderer.NewRenderer(renderer.WithNodeRenderers(util.Prioritized(glamour.NewRenderer(options), 1000))))
	return engine
}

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
		Heading:        block{StylePrimitive: inline{Bold: on, Color: colour(t.colours.accent), BlockSuffix: "\n"}},
		BlockQuote:     block{StylePrimitive: inline{Italic: on}, Indent: new(uint(1)), IndentToken: new("│ ")},
		List:           glamour.StyleList{LevelIndent: 2},
		Item:           inline{BlockPrefix: "• "},
		Enumeration:    inline{BlockPrefix: ". "},
		Task:           glamour.StyleTask{Ticked: "[✓] ", Unticked: "[ ] "},
		Emph:           inline{Italic: on},
		Strong:         inline{Bold: on},
		HorizontalRule: inline{Color: colour(t.colours.border), Format: "\n────────\n"},
		Link:           inline{Color: colour(t.colours.dim), Underline: on},
		LinkText:       inline{Color: colour(t.colours.accent)},
		Image:          inline{Color: colour(t.colours.dim), Underline: on},
		Code:           block{StylePrimitive: inline{Color: colour(t.colours.name)}},
		CodeBlock:      glamour.StyleCodeBlock{StyleBlock: block{Margin: new(uint(2))}},
	}
}
