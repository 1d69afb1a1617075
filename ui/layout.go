package ui

import (
	"image"

	tea "charm.land/bubbletea/v2"

	"pincer/ui/keys"
	"pincer/ui/render"
	"pincer/ui/trace"
)

// Under twoPanes columns, one pane shows at a time.
const twoPanes, narrowestPane = 90, 24

type layout struct {
	// traceShare is the trace's part of the width, once the divider is moved.
	traceShare float64
	zoomed     bool
	mouseFree  bool
	dragging   bool
	// chatFirst gives the chat the keys in a replay, which has no composer.
	chatFirst bool
	// These rows are those of the last frame, for the mouse.
	bodyTop, boxTop, bodyEnd int
}

type region int

const (
	inChat region = iota
	inBox
	onDivider
	inTrace
)

func (m *model) split() bool { return m.Width >= twoPanes && !m.zoomed }

func (m *model) traceActive() bool { return m.focus == onTrace && !m.chatFirst }

// divider is the column between the panes.
func (m *model) divider() int {
	width := min(max(m.Width*36/100, 40), 56)
	if m.traceShare > 0 {
		width = int(m.traceShare*float64(m.Width) + 0.5)
	}
	return max(min(m.Width-width, m.Width-narrowestPane), narrowestPane)
}

func (m *model) moveDivider(column int) {
	m.traceShare = float64(max(m.Width-column, 1)) / float64(max(m.Width, 1))
}

func (m *model) regionAt(x, y int) region {
	switch {
	case y >= m.bodyEnd:
		return inChat
	case m.split() && x == m.divider():
		return onDivider
	case m.split() && x > m.divider():
		return inTrace
	case y >= m.boxTop:
		return inBox
	case !m.split() && m.traceActive():
		return inTrace
	}
	return inChat
}

func (m *model) View() tea.View {
	var frame render.Frame
	if m.Width > 0 {
		frame = m.frame()
	}
	view := m.show(frame)
	view.ReportFocus = true
	if !m.mouseFree {
		view.MouseMode = tea.MouseModeCellMotion
	}
	return view
}

func (m *model) frame() render.Frame {
	var frame render.Frame
	if m.options.Banner != "" {
		for _, line := range m.Narrower(2).Wrap(m.Warn, m.options.Banner) {
			frame.Lines = append(frame.Lines, m.Fit(" "+line))
		}
	}
	foot := m.foot()
	m.bodyTop = len(frame.Lines) + 1
	height := max(m.height-m.bodyTop-len(foot.Lines), 0)
	m.bodyEnd = m.bodyTop + height
	if m.chat.Alone = !m.split(); m.split() {
		frame.Add(m.both(height))
	} else {
		frame.Add(m.single(height))
	}
	frame.Add(foot)
	return frame
}

func (m *model) both(height int) render.Frame {
	left, right := m.Narrower(m.Width-m.divider()), m.Narrower(m.divider()+1)
	body := m.underBox(left, height, func(room int) render.Frame { return m.chatPane(left, room) })
	steps := m.withPanels(right, height, height/2, func(room int) render.Frame { return m.tracePane(right, room) })
	bar := m.Border.Paint("│")
	for y := range body.Lines {
		body.Lines[y] += bar + steps.Lines[y]
	}
	if steps.Cursor != nil && body.Cursor == nil {
		body.Cursor = new(steps.Cursor.Add(image.Pt(left.Width+1, 0)))
	}
	frame := render.Frame{Lines: []string{
		left.Rule(m.Border, m.title("Chat", !m.traceActive()), m.chatNote()) + m.Border.Paint("┬") +
			right.Rule(m.Border, m.title("Trace", m.traceActive()), m.Dim.Paint(m.trace.Note())),
	}}
	frame.Add(body)
	return frame
}

func (m *model) single(height int) render.Frame {
	pane, note := m.chatPane, m.chatNote()
	if m.traceActive() {
		pane = m.tracePane
	}
	if m.traceActive() || note == "" {
		note = m.Dim.Paint(m.trace.Note())
	}
	body := m.underBox(m.Look, height, func(room int) render.Frame {
		return m.withPanels(m.Look, room, room/3, func(room int) render.Frame { return pane(m.Look, room) })
	})
	tabs := m.title("Chat", !m.traceActive()) + m.Border.Paint(" ─ ") + m.title("Trace", m.traceActive())
	frame := render.Frame{Lines: []string{m.Rule(m.Border, tabs, note)}}
	frame.Add(body)
	return frame
}

func (m *model) title(name string, active bool) string {
	if active {
		return (m.Accent + render.Bold).Paint(name)
	}
	return m.Dim.Paint(name)
}

func (m *model) chatNote() string {
	if m.chat.Following() || !m.chat.More() {
		return ""
	}
	return m.Warn.Paint("↓ more")
}

func (m *model) chatPane(look render.Look, height int) render.Frame {
	if m.chat.Empty() && m.tape == nil {
		lines, _ := render.Doc{m.welcome}.Head(look, height)
		return render.Frame{Lines: look.Fill(lines, height)}
	}
	return render.Frame{Lines: m.chat.View(look, height)}
}

func (m *model) tracePane(look render.Look, height int) render.Frame {
	return m.trace.View(look, height, m.traceActive())
}

func (m *model) withPanels(look render.Look, height, most int, pane func(height int) render.Frame) render.Frame {
	panels := m.panels.View(look, most)
	frame := pane(height - len(panels))
	frame.Lines = append(look.Fill(frame.Lines, height-len(panels)), panels...)
	return frame
}

// underBox puts the open sheet, or else an approval, at the foot of a pane.
func (m *model) underBox(look render.Look, height int, pane func(height int) render.Frame) render.Frame {
	var box render.Frame
	if sheet := m.desk.Top(); sheet != nil {
		box = sheet.View(look, height)
	} else if m.approval.Open() {
		box = m.approval.View(look, height-m.keptForPane(height), m.focus == onApproval, m.approvalHint())
	}
	room := max(height-len(box.Lines), 0)
	m.boxTop = m.bodyTop + room
	var frame render.Frame
	if room > 0 {
		frame = pane(room)
	}
	frame.Add(box)
	frame.Lines = frame.Lines[:height]
	return frame
}

// keptForPane is the rows that a long approval leaves to the pane above it.
func (m *model) keptForPane(height int) int {
	switch {
	case !m.split() && m.traceActive():
		return height / 2
	case m.zoomed:
		return 0
	}
	return height / 6
}

func (m *model) approvalHint() string {
	if m.tape != nil || m.willOffer() {
		return ""
	}
	return m.Hints(keys.Focus.Key(), "to answer")
}

// foot is everything below the panes.
func (m *model) foot() render.Frame {
	frame := render.Frame{Lines: []string{m.footRule()}}
	note := m.desk.Note
	if note.Text == "" && m.lost != nil {
		note.Text, note.Ink = "Disconnected: "+m.lost.Error(), render.Bad
	}
	if note.Text != "" {
		lines, _ := render.Prose(note.Ink, note.Text).Head(m.Narrower(2), m.height/4+1)
		frame.Lines = append(frame.Lines, render.Margin(lines)...)
	}
	switch {
	case m.tape != nil:
		frame.Lines = append(frame.Lines, m.tape.View(m.Look))
	case m.focus == onTrace && m.composer.Empty() && m.desk.Top() == nil:
		frame.Lines = append(frame.Lines, m.Fit(" "+m.Hints(trace.Hints()...)))
	default:
		frame.Add(m.composer.View(m.Look, m.height/3, m.focus == onComposer && m.desk.Top() == nil))
	}
	frame.Lines = append(frame.Lines, m.state.View(m.Look))
	return frame
}

func (m *model) footRule() string {
	activity := ""
	if m.tape == nil && m.approval.Open() {
		activity = m.Warn.Paint("● waiting for your answer")
	} else if m.tape == nil {
		activity = m.state.Activity(m.Theme, m.now)
	}
	if !m.split() {
		return m.Rule(m.Border, activity, "")
	}
	return m.Narrower(m.Width-m.divider()).Rule(m.Border, activity, "") + m.Border.Paint("┴") + m.Narrower(m.divider()+1).Rule(m.Border, "", "")
}
