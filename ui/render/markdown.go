package render

import (
	"slices"
	"strings"
)

// Markdown is a document that is finished.
func Markdown(text string) Doc {
	var s Stream
	s.Append(text)
	return s.Doc()
}

// Stream is Markdown that is still arriving. Only its end is ever drawn again.
type Stream struct {
	text   strings.Builder
	chunks []chunk
	doc    Doc
	// lines remembers the finished lines of a fence that is still open.
	lines map[string][]span
}

// Text is the source so far.
func (s *Stream) Text() string { return s.text.String() }

// Append adds text.
func (s *Stream) Append(text string) { s.text.WriteString(text) }

// Doc has a part for each chunk. Parts whose text is unchanged are reused.
func (s *Stream) Doc() Doc {
	// The newest block may yet turn out to belong to the one before it.
	keep, from := len(s.chunks), 0
	for range 2 {
		if keep > 0 {
			from = s.chunks[keep-1].start
		}
		for keep > 0 && s.chunks[keep-1].start == from {
			keep--
		}
	}
	if keep == 0 {
		from = 0
	}
	fresh := split(s.Text(), from)
	for len(fresh) > 0 && keep < len(s.chunks) && s.chunks[keep] == fresh[0] {
		keep, fresh = keep+1, fresh[1:]
	}
	s.chunks, s.doc = append(s.chunks[:keep], fresh...), s.doc[:keep]
	for _, c := range fresh {
		gap := len(s.doc) > 0 && !c.joined
		s.doc = append(s.doc, NewPart(c.text, func(l Look) []string {
			if gap {
				return slices.Insert(s.draw(l, c), 0, "")
			}
			return s.draw(l, c)
		}))
	}
	return s.doc
}

func (s *Stream) draw(l Look, c chunk) []string {
	text := dedent(unixLines(strings.TrimSuffix(c.text, "\r")), c.indent)
	margin := min(c.indent, l.Width/4)
	box := l.Narrower(margin)
	if c.plain {
		return Hang(Spaces(margin), box.Wrap("", text))
	}
	if !c.code {
		return Hang(Spaces(margin), box.prose(text))
	}
	inner := box.Narrower(3)
	var lines []string
	if c.open {
		lines = s.openCode(inner, c.language, text)
	} else {
		s.lines, lines = nil, inner.code(c.language, text)
	}
	for i, line := range lines {
		lines[i] = Spaces(margin) + l.Shade.Behind(box.Fit("  "+line))
	}
	return lines
}

// openCode colours each line by itself and only once, leaving the newest plain.
func (s *Stream) openCode(l Look, language, text string) []string {
	if s.lines == nil {
		s.lines = map[string][]span{}
	}
	var out []string
	lines := strings.Split(Clean(text), "\n")
	for _, line := range lines[:len(lines)-1] {
		if _, ok := s.lines[line]; !ok {
			s.lines[line] = highlight(language, []string{line})[0]
		}
		out = append(out, l.fold(l.paintSpans(s.lines[line]))...)
	}
	return append(out, l.fold(lines[len(lines)-1])...)
}
