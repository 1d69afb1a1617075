// Package field is an editable text with readline's keys and the real cursor.
// It keeps exactly what was typed or pasted, tabs included.
package field

import (
	"strings"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"pincer/ui/keys"
)

// Field is ready to use as it is.
type Field struct {
	// Secret draws dots in place of the text.
	Secret bool
	// Labels are pieces of text that no edit cuts in two.
	Labels []string

	state
	killed string
	undo   []state
	typing bool
	// width and top are those of the last view.
	width, top int
}

type state struct {
	text   string
	cursor int
}

const undoDepth = 100

// Text is what the field holds.
func (f *Field) Text() string { return f.text }

// Before is the text before the cursor.
func (f *Field) Before() string { return f.text[:f.cursor] }

// Set replaces the text and puts the cursor at its end.
func (f *Field) Set(text string) {
	f.typing = false
	f.replace(0, len(f.text), text)
}

// Insert adds text at the cursor.
func (f *Field) Insert(text string) { f.Swap(0, text) }

// Swap puts text in place of the n bytes before the cursor.
func (f *Field) Swap(n int, text string) { f.replace(f.cursor-n, f.cursor, text) }

// Paste adds text to a field of one line.
func (f *Field) Paste(text string) { f.Insert(strings.Join(strings.Fields(text), " ")) }

// widen stretches a range over the labels that it cuts. An empty one moves past its label.
func (f *Field) widen(start, end int) (int, int) {
	for _, label := range f.Labels {
		if from, inside := f.within(label, start); inside && start == end {
			return from + len(label), from + len(label)
		} else if inside {
			start = from
		}
		if from, inside := f.within(label, end); inside {
			end = from + len(label)
		}
	}
	return start, end
}

// within finds where a label starts that has text on both sides of an offset.
func (f *Field) within(label string, offset int) (from int, inside bool) {
	from = max(offset-len(label)+1, 0)
	at := strings.Index(f.text[from:min(offset+len(label)-1, len(f.text))], label)
	return from + at, at >= 0
}

func (f *Field) replace(start, end int, text string) {
	start, end = f.widen(start, end)
	if !f.typing {
		f.undo = append(f.undo[max(len(f.undo)-undoDepth, 0):], f.state)
	}
	f.state, f.typing = state{f.text[:start] + text + f.text[end:], start + len(text)}, false
}

func (f *Field) kill(start, end int) {
	if start < end {
		start, end = f.widen(start, end)
		f.killed = f.text[start:end]
		f.replace(start, end, "")
	}
}

// Key types a character or applies an editing key.
func (f *Field) Key(key tea.KeyPressMsg) {
	if key.Text != "" {
		// A run of letters is undone as one.
		f.Insert(key.Text)
		f.typing = key.Text != " "
		return
	}
	f.typing = false
	switch keys.Editing.Action(key) {
	case keys.Left:
		f.cursor = f.left()
	case keys.Right:
		f.cursor = f.right()
	case keys.WordLeft:
		f.cursor = f.wordLeft(inWord)
	case keys.WordRight:
		f.cursor = f.wordRight()
	case keys.LineStart:
		f.cursor = f.lineStart()
	case keys.LineEnd:
		f.cursor = f.lineEnd()
	case keys.DeleteLeft:
		f.replace(f.left(), f.cursor, "")
	case keys.DeleteRight:
		f.replace(f.cursor, f.right(), "")
	case keys.KillWordLeft:
		f.kill(f.wordLeft(func(r rune) bool { return !unicode.IsSpace(r) }), f.cursor)
	case keys.KillWordRight:
		f.kill(f.cursor, f.wordRight())
	case keys.KillToStart:
		f.kill(f.lineStart(), f.cursor)
	case keys.KillToEnd:
		f.kill(f.cursor, max(f.lineEnd(), f.right()))
	case keys.Yank:
		f.Insert(f.killed)
	case keys.Transpose:
		f.transpose()
	case keys.Undo:
		if last := len(f.undo) - 1; last >= 0 {
			f.state, f.undo = f.undo[last], f.undo[:last]
		}
	}
}

func (f *Field) transpose() {
	if f.cursor == f.lineEnd() && f.left() > f.lineStart() {
		f.cursor = f.left()
	}
	start, end := f.left(), f.right()
	if from, to := f.widen(start, end); from == start && to == end {
		f.replace(start, end, f.text[f.cursor:end]+f.text[start:f.cursor])
	}
}

// character is the first thing in text that a reader would call one.
func character(text string) string {
	cluster, _ := ansi.FirstGraphemeCluster(text, ansi.GraphemeWidth)
	return cluster
}

func (f *Field) left() int {
	at := f.lineStart()
	if at == f.cursor {
		return max(at-1, 0)
	}
	for {
		next := at + len(character(f.text[at:]))
		if next >= f.cursor {
			return at
		}
		at = next
	}
}

func (f *Field) right() int { return f.cursor + len(character(f.text[f.cursor:])) }

func (f *Field) lineStart() int { return strings.LastIndexByte(f.Before(), '\n') + 1 }

func (f *Field) lineEnd() int {
	line, _, _ := strings.Cut(f.text[f.cursor:], "\n")
	return f.cursor + len(line)
}

func inWord(r rune) bool { return unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) }

func (f *Field) wordLeft(word func(rune) bool) int {
	rest := strings.TrimRightFunc(f.Before(), func(r rune) bool { return !word(r) })
	return len(strings.TrimRightFunc(rest, word))
}

func (f *Field) wordRight() int {
	rest := strings.TrimLeftFunc(f.text[f.cursor:], func(r rune) bool { return !inWord(r) })
	return len(f.text) - len(strings.TrimLeftFunc(rest, inWord))
}
