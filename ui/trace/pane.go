package trace

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"pincer/agent/event"
	"pincer/ui/desk"
	"pincer/ui/field"
	"pincer/ui/keys"
	"pincer/ui/render"
)

// filter narrows the trace. Its zero value shows everything.
type filter struct{ kind, tool string }

const errorsOnly, changesOnly = "errors", "changes"

// Pane lists the steps.
type Pane struct {
	log
	desk *desk.Desk
	// reveal brings an event's place in the chat into view.
	reveal    func(seq int64)
	view      render.Viewport
	visible   []*row
	selected  *row
	filter    filter
	search    field.Field
	searching bool
	inspector *inspector
	height    int
}

// New starts an empty trace.
func New(d *desk.Desk, reveal func(seq int64)) *Pane {
	p := &Pane{desk: d, reveal: reveal, log: log{calls: map[string]*row{}, models: map[string]*row{}}}
	p.view.Sticky = true
	return p
}

// Apply folds in one event.
func (p *Pane) Apply(e *event.Event) {
	if r := p.apply(e); p.inspector != nil && r == p.inspector.row {
		p.inspector.load()
	}
}

func (p *Pane) shows(r *row) bool {
	switch {
	case p.filter.kind == errorsOnly && r.status() != event.Error && r.status() != event.Denied,
		p.filter.kind == changesOnly && !r.changes(),
		p.filter.tool != "" && r.name() != p.filter.tool:
		return false
	}
	return p.search.Text() == "" || r.holds(p.search.Text())
}

// list is the rows that pass the filter and the search.
func (p *Pane) list() []*row {
	if p.stale {
		p.visible, p.view.Doc, p.stale = p.visible[:0], p.view.Doc[:0], false
		for _, r := range p.rows {
			if p.shows(r) {
				p.visible, p.view.Doc = append(p.visible, r), append(p.view.Doc, r.part)
			}
		}
	}
	return p.visible
}

// index is that of the selected row, which is the newest until one is chosen.
func (p *Pane) index() int {
	if at := slices.Index(p.list(), p.selected); at >= 0 {
		return at
	}
	return len(p.visible) - 1
}

func (p *Pane) choose(index int) {
	if len(p.list()) == 0 {
		return
	}
	index = max(min(index, len(p.visible)-1), 0)
	p.selected = p.visible[index]
	p.view.Reveal(index)
	p.reveal(p.selected.root().start.Seq)
}

// Leave goes back to following the newest row.
func (p *Pane) Leave() {
	p.selected, p.searching = nil, false
	p.view.End()
}

// Searching reports whether keys go to the search line.
func (p *Pane) Searching() bool { return p.searching }

// Back drops the search and the filter, and reports whether there was one.
func (p *Pane) Back() bool {
	if !p.searching && p.search.Text() == "" && p.filter == (filter{}) {
		return false
	}
	at := p.index()
	if at >= 0 {
		p.selected = p.visible[at]
	}
	p.search, p.searching, p.filter, p.stale = field.Field{}, false, filter{}, true
	p.choose(p.index())
	return true
}

func (p *Pane) refilter(f filter) {
	p.filter, p.selected, p.stale = f, nil, true
	p.view.End()
}

// Key handles a key while the trace has focus.
func (p *Pane) Key(key tea.KeyPressMsg) {
	if p.searching && keys.List.Action(key) == keys.None {
		p.search.Key(key)
		p.refilter(p.filter)
		return
	}
	if p.searching && keys.List.Action(key) == keys.Open {
		p.searching = false
		return
	}
	switch action := keys.Reading.Action(key); action {
	case keys.Up, keys.Down:
		p.choose(p.index() + action.Direction())
	case keys.PageUp, keys.PageDown:
		p.choose(p.index() + action.Direction()*max(p.height-1, 1))
	case keys.Top:
		p.choose(0)
	case keys.Bottom:
		p.choose(len(p.list()))
	case keys.Search:
		p.searching = true
	default:
		p.rowKey(keys.Trace.Action(key))
	}
}

func (p *Pane) rowKey(action keys.Action) {
	if action == keys.Filter {
		p.refilter(filter{kind: map[string]string{"": errorsOnly, errorsOnly: changesOnly}[p.filter.kind]})
		return
	}
	at := p.index()
	if at < 0 {
		return
	}
	switch r := p.visible[at]; {
	case action == keys.Open:
		p.inspect(at)
	case action == keys.SameTool && p.filter.tool == "":
		p.refilter(filter{tool: r.name()})
	case action == keys.SameTool:
		p.Back()
	default:
		p.act(action, r)
	}
}

// Paste adds text to the search line.
func (p *Pane) Paste(text string) {
	p.search.Paste(text)
	p.refilter(p.filter)
}

// Scroll moves the list and not the selection.
func (p *Pane) Scroll(lines int) { p.view.Scroll(lines) }

// Click selects the row on line y, or inspects it if it is selected already.
func (p *Pane) Click(y int) {
	switch at := p.view.Owner(y); {
	case at < 0 || at >= len(p.list()):
	case p.visible[at] == p.selected || p.inspecting():
		p.inspect(at)
	default:
		p.choose(at)
	}
}

// Note sums up the list for the pane's title.
func (p *Pane) Note() string {
	if narrowed := render.Dots(p.filter.kind, p.filter.tool, p.search.Text()); narrowed != "" {
		return render.Dots(render.Line(narrowed), render.Count(len(p.list()), "row"))
	}
	if p.steps == 0 {
		return ""
	}
	return render.Count(p.steps, "step")
}

// Hints are the keys worth showing while the trace has focus.
func Hints() []string {
	return append([]string{keys.Open.Key(), "inspect", keys.Search.Key(), "search", keys.Filter.Key(), "filter"}, rowHints()...)
}

// View is exactly height lines.
func (p *Pane) View(look render.Look, height int, focused bool) render.Frame {
	var foot render.Frame
	if p.searching {
		foot = p.search.View(look, 1, look.Accent.Paint(" / "), "search names, arguments and results")
	}
	p.height = height - len(foot.Lines)
	empty := len(p.list()) == 0
	lines := p.view.View(look, p.height)
	if selected := p.index(); focused {
		for y := range lines {
			if p.view.Owner(y) == selected {
				lines[y] = look.Select(lines[y])
			}
		}
	}
	if empty && len(p.rows) > 0 {
		lines = []string{look.Fit(look.Dim.Paint(" No row matches."))}
	} else if empty {
		lines = []string{look.Fit(look.Dim.Paint(" Each step will appear here."))}
	}
	frame := render.Frame{Lines: look.Fill(lines, p.height)}
	frame.Add(foot)
	return frame
}
