package ui

import (
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"

	"pincer/ui/render"
)

// terminal is what the terminal has said about itself. Nothing waits for an
// answer: until one comes, the theme is one that suits any terminal.
type terminal struct {
	render.Look
	height     int
	blurred    bool
	background render.Background
	profile    colorprofile.Profile
	cells      ansi.Method
}

func newTerminal() terminal {
	return terminal{Look: render.Look{Theme: render.NewTheme(render.Unknown, ansi.WcWidth)}}
}

func (t *terminal) learn(msg tea.Msg) {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		t.Width, t.height = msg.Width, msg.Height
	case tea.FocusMsg:
		t.blurred = false
	case tea.BlurMsg:
		t.blurred = true
	case tea.BackgroundColorMsg:
		if t.background = render.Light; msg.IsDark() {
			t.background = render.Dark
		}
		t.retheme()
	case tea.ColorProfileMsg:
		t.profile = msg.Profile
		t.retheme()
	case tea.ModeReportMsg:
		// The renderer turns this mode on wherever the terminal has it.
		if msg.Mode == ansi.ModeUnicodeCore && !msg.Value.IsNotRecognized() && !msg.Value.IsPermanentlyReset() {
			t.cells = ansi.GraphemeWidth
			t.retheme()
		}
	}
}

func (t *terminal) retheme() {
	background := t.background
	if t.profile < colorprofile.ANSI256 {
		background = render.Unknown
	}
	t.Theme = render.NewTheme(background, t.cells)
}

// show keeps the bottom of a frame that is too tall, since typing happens there.
func (t *terminal) show(frame render.Frame) tea.View {
	cut := max(len(frame.Lines)-t.height, 0)
	view := tea.NewView(strings.Join(frame.Lines[cut:], "\n"))
	view.AltScreen = true
	if at := frame.Cursor; at != nil && at.Y >= cut && at.X < t.Width {
		view.Cursor = tea.NewCursor(at.X, at.Y-cut)
	}
	return view
}
