package trace

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"pincer/agent/event"
	"pincer/ui/render"
	"pincer/ui/status"
)

const tailLines = 4

// row is a message, a model call, a tool call, or a compaction or undo.
type row struct {
	// end is nil while the row runs, and start itself for one that takes no time.
	start, end *event.Event
	parent     *row
	depth      int
	step       int
	decisions  []*event.Decision
	retries    []string
	waiting    bool
	output     string
	mark       event.Mark
	rewound    bool
	elapsed    time.Duration
	part       *render.Part
	// lacks is a search that the finished row is known to fail.
	lacks string
}

func (r *row) isModel() bool { return r.start.Type == event.ModelStarted }
func (r *row) isTool() bool  { return r.start.Type == event.ToolStarted }

func (r *row) status() event.Status {
	if r.end == nil {
		return ""
	}
	return cmp.Or(r.end.Status, event.OK)
}

func (r *row) reply() *event.Reply {
	if r.end == nil || r.end.Reply == nil {
		return &event.Reply{}
	}
	return r.end.Reply
}

// root is the row of the main conversation that this one belongs to.
func (r *row) root() *row {
	for r.parent != nil {
		r = r.parent
	}
	return r
}

func (r *row) within(ancestor *row) bool {
	return r == ancestor || r.parent != nil && r.parent.within(ancestor)
}

func (r *row) name() string {
	switch r.start.Type {
	case event.ModelStarted:
		return "model"
	case event.ToolStarted:
		return r.start.Tool
	case event.UserMessage:
		return "message"
	}
	return string(r.start.Type)
}

// text is what copying the row gives.
func (r *row) text() string {
	if r.end == nil {
		return r.output
	}
	return cmp.Or(r.reply().Text, r.end.Text)
}

func (r *row) changes() bool {
	if r.end == nil {
		return false
	}
	added, removed := render.Changes(r.end.Blocks...)
	return r.end.Checkpoint != nil && r.end.Checkpoint.Count > 0 || r.end.Status == event.OK && added+removed > 0
}

func (r *row) holds(search string) bool {
	if r.lacks != "" && strings.HasPrefix(search, r.lacks) {
		return false
	}
	for _, text := range []string{r.name(), r.start.Target, string(r.start.Args), r.text()} {
		if render.Contains(text, search) {
			return true
		}
	}
	if r.end != nil {
		r.lacks = search
	}
	return false
}

func (r *row) draw(l render.Look) []string {
	lead := "   "
	if r.step > 0 {
		lead = fmt.Sprintf("%2d ", r.step)
	}
	nest := l.Border.Paint(strings.Repeat("│ ", r.depth))
	lead = l.Dim.Paint(lead) + nest
	inner := l.Narrower(l.Cells(lead) + 1)
	lines := []string{lead + r.headline(inner)}
	for _, note := range r.notes(l.Theme) {
		lines = append(lines, "   "+nest+"  "+inner.Narrower(2).Fit(note))
	}
	return lines
}

func (r *row) headline(l render.Look) string {
	right := r.aside(l.Theme)
	label, glyph := render.Line(r.name()), l.Glyph(r.status())
	var detail string
	switch r.start.Type {
	case event.ModelStarted:
		label, detail = l.Dim.Paint(label), l.Dim.Paint(r.usage(l.Width-l.Cells(right)-len("* model   ")))
	case event.ToolStarted:
		label, detail = render.Bold.Paint(label), render.Line(r.start.Target)
	case event.UserMessage:
		if r.start.Origin == event.Automatic {
			return l.Spread(l.Dim.Paint("» "+render.Line(r.start.Text)), right)
		}
		return l.Spread(l.Accent.Paint("> "+render.Line(r.start.Text)), right)
	default:
		return l.Spread(l.Dim.Paint("↺ "+render.Line(cmp.Or(r.start.Text, label))), right)
	}
	if r.waiting {
		glyph = l.Warn.Paint("●")
	}
	return l.Spread(glyph+" "+label+"  "+detail, right)
}

// usage says as much of a model call's figures as there is room for.
func (r *row) usage(room int) string {
	if r.end == nil {
		return "~" + render.Tokens(r.start.Context) + " in"
	}
	usage := r.reply().Usage
	if usage.Input+usage.Output == 0 {
		return ""
	}
	parts := []string{status.Input(usage), render.Tokens(usage.Output) + " out"}
	if usage.Cost != nil {
		parts = append(parts, render.Dollars(*usage.Cost))
	}
	text := ""
	for _, part := range append(parts, status.Rate(status.Speed(usage, r.end.Duration))) {
		longer := render.Dots(text, part)
		if text != "" && len([]rune(longer)) > room {
			break
		}
		text = longer
	}
	return text
}

func (r *row) aside(t *render.Theme) string {
	switch {
	case r.rewound:
		return t.Warn.Paint("rewound")
	case r.mark != "":
		return t.Warn.Paint(render.Line(string(r.mark)))
	case r.waiting:
		return t.Warn.Paint("waiting")
	case r.end == nil && r.elapsed > 0:
		return t.Accent.Paint(r.elapsed.String())
	case r.end == nil, r.end == r.start:
		return ""
	case r.status() == event.Denied, r.status() == event.Cancelled:
		return t.Dim.Paint(string(r.status()))
	}
	return t.Dim.Paint(render.Duration(r.end.Duration))
}

// notes are the lines below a row: repairs, rules, failures and live output.
func (r *row) notes(t *render.Theme) []string {
	var notes []string
	if r.isTool() && r.start.Text != "" {
		notes = append(notes, t.Warn.Paint("repaired: "+render.Line(r.start.Text)))
	}
	if n := len(r.retries); n > 0 {
		notes = append(notes, t.Warn.Paint(fmt.Sprintf("retry %d: %s", n, render.Line(r.retries[n-1]))))
	}
	for _, d := range r.decisions {
		if d.Rule != "" {
			notes = append(notes, t.Dim.Paint("rule "+render.Line(d.Rule)))
		} else if !d.Allowed {
			notes = append(notes, t.Dim.Paint(render.Line(render.Dots("by "+d.By, d.Why))))
		}
	}
	if r.status() == event.Error {
		for _, line := range render.Tail(r.end.Text, 1) {
			notes = append(notes, t.Bad.Paint(line))
		}
	}
	for _, line := range render.Tail(r.output, tailLines) {
		notes = append(notes, t.Dim.Paint(line))
	}
	return notes
}
