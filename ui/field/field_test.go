package field

import (
	"image"
	"slices"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"pincer/ui/render"
)

func TestReadlineKeys(t *testing.T) {
	// A lower-case letter is pressed with Ctrl and a capital with Alt; | is the cursor.
	for _, c := range []struct{ text, keys, want string }{
		{"one two", "w", "one |"},
		{"one a/b.go", "way", "a/b.go|one "},
		{"one a/b.go", "BBD", "one a/|.go"},
		{"up\ndown", "u", "up\n|"},
		{"up\ndown", "abk", "up|down"},
		{"acb", "t", "abc|"},
		{"a👨‍👩‍👧", "h", "a|"},
		{"e\u0301山", "bbd", "|山"},
		{"keep me", "uw_", "keep me|"},
		{"", "hdtwkuybfBFD", "|"},
	} {
		var f Field
		f.Set(c.text)
		for _, r := range c.keys {
			key := tea.KeyPressMsg{Code: r, Mod: tea.ModCtrl}
			if r >= 'A' && r <= 'Z' {
				key = tea.KeyPressMsg{Code: r - 'A' + 'a', Mod: tea.ModAlt}
			}
			f.Key(key)
		}
		if got := f.Before() + "|" + f.Text()[len(f.Before()):]; got != c.want {
			t.Errorf("%q after %s is %q, want %q", c.text, c.keys, got, c.want)
		}
	}
}

func TestWrappingAndTheCursor(t *testing.T) {
	var f Field
	f.Set("one two 山川山川山\n\tx")
	view := func() ([]string, image.Point) {
		frame := f.View(render.Look{Theme: render.NewTheme(render.Dark, ansi.WcWidth), Width: 12}, 3, "> ", "")
		for i, line := range frame.Lines {
			frame.Lines[i] = strings.TrimRight(line, " ")
		}
		return frame.Lines, *frame.Cursor
	}
	if lines, cursor := view(); !slices.Equal(lines, []string{"> 山川山川", "  山", "      x"}) || cursor != image.Pt(7, 2) {
		t.Fatalf("%q with the cursor at %v", lines, cursor)
	}
	for range 3 {
		if !f.Move(-1) {
			t.Fatal("ran out of rows")
		}
	}
	if lines, cursor := view(); f.Move(-1) || lines[0] != "> one two" || cursor != image.Pt(4, 0) {
		t.Fatalf("%q with the cursor at %v", lines, cursor)
	}
}
