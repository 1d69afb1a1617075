package render

import (
	"path"
	"strings"
	"sync"

	"github.com/alecthomas/chroma/v2"
	"github.com/alecthomas/chroma/v2/lexers"
)

// class is the little that a theme tells apart in code.
type class uint8

const (
	ordinary class = iota
	keyword
	literal
	number
	name
	comment
	inserted
	deleted
	classes
)

type span struct {
	text  string
	class class
}

// knownLexers spares a search of every lexer's file patterns, which takes milliseconds.
var knownLexers sync.Map

// lexerFor takes a language or a file name, and may return nil.
func lexerFor(language string) chroma.Lexer {
	if language == "" {
		return nil
	}
	language = path.Base(language)
	known, ok := knownLexers.Load(language)
	if !ok {
		known = lexers.Get(language)
		knownLexers.Store(language, known)
	}
	lexer, _ := known.(chroma.Lexer)
	return lexer
}

// longestLexed keeps minified code, on which lexers crawl, uncoloured.
const longestLexed = 500

// highlight splits clean lines into coloured spans.
func highlight(language string, lines []string) [][]span {
	spans := make([][]span, len(lines))
	short := make([]string, len(lines))
	for i, line := range lines {
		if len(line) <= longestLexed {
			short[i] = line
		}
	}
	if lexer := lexerFor(language); lexer != nil {
		if next, err := lexer.Tokenise(nil, strings.Join(short, "\n")+"\n"); err == nil {
			distribute(next, spans)
		}
	}
	// What is shown must be the text itself, whatever a lexer makes of it.
	for i, line := range lines {
		if !spells(spans[i], line) {
			spans[i] = []span{{text: line}}
		}
	}
	return spans
}

// mostEmptyTokens stops the lexers that, on some text, match nothing for ever.
const mostEmptyTokens = 100

func distribute(next chroma.Iterator, spans [][]span) {
	// A lexer reports an error by panicking; the rest of the text stays plain.
	defer func() { _ = recover() }()
	row, stuck := 0, 0
	for token := next(); token != chroma.EOF && stuck < mostEmptyTokens; token = next() {
		if stuck++; token.Value != "" {
			stuck = 0
		}
		for line := range strings.Lines(token.Value) {
			text, ended := strings.CutSuffix(line, "\n")
			if text != "" && row < len(spans) {
				spans[row] = append(spans[row], span{text, classOf(token.Type)})
			}
			if ended {
				row++
			}
		}
	}
}

func spells(spans []span, line string) bool {
	for _, s := range spans {
		var ok bool
		if line, ok = strings.CutPrefix(line, s.text); !ok {
			return false
		}
	}
	return line == ""
}

func classOf(t chroma.TokenType) class {
	switch {
	case t == chroma.KeywordType, t == chroma.NameFunction, t == chroma.NameClass, t == chroma.NameBuiltin,
		t == chroma.NameTag, t == chroma.NameDecorator, t == chroma.GenericSubheading:
		return name
	case t.InCategory(chroma.Keyword), t == chroma.OperatorWord, t == chroma.GenericHeading:
		return keyword
	case t.InSubCategory(chroma.LiteralString):
		return literal
	case t.InSubCategory(chroma.LiteralNumber):
		return number
	case t.InCategory(chroma.Comment):
		return comment
	case t == chroma.GenericInserted:
		return inserted
	case t == chroma.GenericDeleted:
		return deleted
	}
	return ordinary
}

func (t *Theme) paintSpans(spans []span) string {
	var out strings.Builder
	for _, s := range spans {
		out.WriteString(t.syntax[s.class].Paint(s.text))
	}
	return out.String()
}

func (l Look) code(language, text string) []string {
	var lines []string
	for _, spans := range highlight(language, strings.Split(Clean(text), "\n")) {
		lines = append(lines, l.fold(l.paintSpans(spans))...)
	}
	return lines
}

// Code is text with every space and control character shown, coloured if its language is known.
func Code(language, text string) Doc {
	var doc Doc
	for _, piece := range pieces(text) {
		doc = append(doc, NewPart(piece, func(l Look) []string { return l.code(language, piece) }))
	}
	return doc
}
