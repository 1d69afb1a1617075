package render

import (
	"strings"
	"unicode"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// extent is a range of bytes in a line.
type extent struct{ start, end int }

// changedWords finds the words of line that other lacks. It finds none when
// the two have little in common, since marks all over would say nothing.
func changedWords(line, other string) []extent {
	if max(len(line), len(other)) > longestLexed {
		return nil
	}
	own := words(line)
	offsets := make([]int, len(own)+1)
	for i, word := range own {
		offsets[i+1] = offsets[i] + len(word)
	}
	// Matching the common start first keeps a change in one piece.
	theirs, same := words(other), 0
	for same < min(len(own), len(theirs)) && own[same] == theirs[same] {
		same++
	}
	var marks []extent
	kept := len(strings.TrimSpace(line))
	for _, edit := range lcs.DiffLines(own[same:], theirs[same:]) {
		mark := extent{offsets[same+edit.Start], offsets[same+edit.End]}
		if kept -= mark.end - mark.start; mark.end == mark.start {
			continue
		}
		if last := len(marks) - 1; last >= 0 && mark.start-marks[last].end <= 1 {
			marks[last].end = mark.end
		} else {
			marks = append(marks, mark)
		}
	}
	if 3*kept < min(len(strings.TrimSpace(line)), len(strings.TrimSpace(other))) {
		return nil
	}
	return marks
}

// words splits a line into names and single other characters.
func words(line string) []string {
	var all []string
	start, inName := 0, false
	for i, r := range line {
		named := r == '_' || unicode.IsDigit(r) || unicode.IsLower(r) || unicode.IsUpper(r)
		if i > 0 && (!named || !inName) {
			all, start = append(all, line[start:i]), i
		}
		inName = named
	}
	return append(all, line[start:])
}

// paintMarked paints spans, with mark in place of the bytes' own colour where marks lie.
func (t *Theme) paintMarked(spans []span, marks []extent, mark Style, syntax bool) string {
	var out strings.Builder
	at := 0
	for _, s := range spans {
		for text := s.text; text != ""; {
			for len(marks) > 0 && marks[0].end <= at {
				marks = marks[1:]
			}
			size, style := len(text), Style("")
			if syntax {
				style = t.syntax[s.class]
			}
			if len(marks) > 0 && marks[0].start <= at {
				size, style = min(size, marks[0].end-at), mark
			} else if len(marks) > 0 {
				size = min(size, marks[0].start-at)
			}
			out.WriteString(style.Paint(text[:size]))
			text, at = text[size:], at+size
		}
	}
	return out.String()
}
