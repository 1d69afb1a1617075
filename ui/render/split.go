package render

import (
	"strings"
)

// chunk is a piece of Markdown that can be drawn without its neighbours.
type chunk struct {
	text string
	// start is the offset from which splitting again gives the same chunks.
	start int
	// A chunk that is neither code nor plain is styled as Markdown.
	code, plain bool
	// language is that of the fence; indent is common to all the lines.
	language string
	indent   int
	// joined is set on a chunk that goes on from the last with no gap.
	joined bool
	// open is set on code whose last line may still grow.
	open bool
}

// split cuts Markdown at fences, and at blank lines outside indented text.
func split(text string, from int) []chunk {
	var chunks []chunk
	for at := from; at < len(text); {
		line := lineAt(text, at)
		var more []chunk
		switch {
		case strings.TrimSpace(line) == "":
			at += len(line)
		case fenceOf(line) != "":
			more, at = splitFence(text, at)
		default:
			more, at = splitProse(text, at)
		}
		chunks = append(chunks, more...)
	}
	return chunks
}

func lineAt(text string, at int) string {
	if end := strings.IndexByte(text[at:], '\n'); end >= 0 {
		return text[at : at+end+1]
	}
	return text[at:]
}

// fenceOf is the run of backticks or tildes with which a line opens code.
func fenceOf(line string) string {
	line = strings.TrimLeft(line, " \t")
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return ""
	}
	info := strings.TrimLeft(line, line[:1])
	if line[0] == '`' && strings.Contains(info, "`") {
		return ""
	}
	return line[:len(line)-len(info)]
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

// fence is the code in a fenced block that starts at an offset.
type fence struct {
	language, body string
	indent, end    int
	closed         bool
}

func readFence(text string, start int) fence {
	first := lineAt(text, start)
	mark := fenceOf(first)
	f := fence{indent: indentOf(first)}
	f.language, _, _ = strings.Cut(strings.TrimSpace(first[f.indent+len(mark):]), " ")
	body := start + len(first)
	for f.end = body; f.end < len(text) && !f.closed; {
		line := lineAt(text, f.end)
		bare := strings.TrimSpace(line)
		f.closed = strings.HasPrefix(bare, mark) && strings.Trim(bare, mark[:1]) == "" && indentOf(line) < f.indent+4
		if f.end += len(line); !f.closed {
			f.body = text[body:f.end]
		}
	}
	return f
}

func splitFence(text string, start int) ([]chunk, int) {
	f := readFence(text, start)
	var chunks []chunk
	for i, piece := range pieces(f.body) {
		chunks = append(chunks, chunk{text: piece, start: start, code: true, language: f.language, indent: f.indent, joined: i > 0})
	}
	if len(chunks) > 0 && !f.closed {
		chunks[len(chunks)-1].open = true
	}
	return chunks, f.end
}

// proseBytes is the size past which a list or paragraph is cut between lines,
// so that redrawing the end of a long one stays cheap.
const proseBytes = 2 << 10

func splitProse(text string, start int) ([]chunk, int) {
	var chunks []chunk
	from, at, blank, indent := start, start, false, 0
	if start > 0 {
		// Indented text after a fence is the rest of a list item.
		indent = indentOf(lineAt(text, start))
	}
	flush := func() {
		c := chunk{text: strings.TrimRight(text[from:at], " \t\n"), start: start, indent: indent, joined: from > start}
		chunks, from = append(chunks, c.bounded()...), at
	}
	for at < len(text) {
		line := lineAt(text, at)
		empty := strings.TrimSpace(line) == ""
		outer := !empty && indentOf(line) == 0
		if at > start && (fenceOf(line) != "" || blank && outer || !empty && indentOf(line) < indent) {
			break
		}
		if outer && at-from > proseBytes && !strings.Contains(line, "|") {
			flush()
		}
		at, blank = at+len(line), empty
	}
	flush()
	return chunks, at
}

// largestStyled is the size past which a table or one long line is left as it
// was written, because styling it would hold up the keys.
const largestStyled = 16 << 10

func (c chunk) bounded() []chunk {
	if len(c.text) <= largestStyled {
		return []chunk{c}
	}
	var chunks []chunk
	for i, piece := range pieces(c.text) {
		chunks = append(chunks, chunk{text: piece, start: c.start, plain: true, indent: c.indent, joined: c.joined || i > 0})
	}
	return chunks
}

// dedent takes a fence's own indentation off its lines.
func dedent(code string, indent int) string {
	if indent == 0 {
		return code
	}
	var out strings.Builder
	for line := range strings.Lines(code) {
		out.WriteString(line[min(indent, indentOf(line)):])
	}
	return out.String()
}

// CodeBlocks is the source text of each fenced block in Markdown.
func CodeBlocks(text string) []string {
	var blocks []string
	for _, c := range split(text, 0) {
		if c.code && !c.joined {
			f := readFence(text, c.start)
			blocks = append(blocks, dedent(f.body, f.indent))
		}
	}
	return blocks
}
