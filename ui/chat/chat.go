// Package chat is the pane that shows the conversation.
package chat

import (
	"cmp"
	"slices"
	"strings"

	"pincer/agent/event"
	"pincer/ui/render"
)

// Pane is a fold over events.
type Pane struct {
	render.Viewport
	// Alone says that the trace is hidden, so running output is shown here.
	Alone bool

	// seqs has, for each settled part, the number of the event that made it.
	// The parts of a reply that is still streaming come after those.
	seqs     []int64
	live     *reply
	calls    map[string]*call
	lastCall bool
	thoughts []*render.Part
	unfolded bool
	messages []message
	turn     turn
	restored *event.Event
	check    event.CheckState
}

type message struct {
	seq  int64
	text string
}

// turn is what is gathered for the line that closes a turn.
type turn struct {
	stepped bool
	changed map[string]bool
	unnamed int
}

// New starts an empty chat.
func New() *Pane {
	p := &Pane{calls: map[string]*call{}}
	p.Sticky = true
	return p
}

// Apply folds in one event.
func (p *Pane) Apply(e *event.Event) {
	if e.Type == event.ToolFinished && e.Checkpoint != nil {
		p.turn.note(e.Checkpoint)
	}
	if e.Parent != "" {
		return
	}
	switch e.Type {
	case event.TurnStarted:
		p.turn = turn{}
	case event.UserMessage:
		// Before a turn's first step, Pincer only relays what is on screen already.
		if e.Origin != event.Automatic || p.turn.stepped {
			p.add(e.Seq, prompt(e))
		}
		if e.Origin != event.Automatic {
			p.messages = append(p.messages, message{e.Seq, e.Text})
		}
	case event.ModelStarted, event.Retrying, event.TextDelta, event.ThinkingDelta, event.ModelFinished:
		p.applyReply(e)
	case event.ToolStarted, event.ApprovalRequested, event.Decided, event.ToolOutput, event.ToolFinished:
		p.applyCall(e)
	case event.Checked:
		p.check = e.Check
	case event.Rewound:
		p.rewind(e)
	case event.Restored:
		p.restored = e
		p.add(e.Seq, remark(render.Plain, "↺", e.Text))
	case event.Compacted:
		p.add(e.Seq, remark(render.Dim, "≡", cmp.Or(e.Text, "Compacted the history.")))
	case event.Notice:
		p.add(e.Seq, notice(e))
	case event.TurnEnded:
		p.live = nil
		p.add(e.Seq, p.ending(e))
	}
}

// add settles an entry at the end, after a gap.
func (p *Pane) add(seq int64, doc render.Doc) {
	if p.Doc = p.Doc[:len(p.seqs)]; len(doc) > 0 {
		p.extend(seq, p.gap()...)
		p.extend(seq, doc...)
		p.lastCall = false
	}
}

func (p *Pane) gap() render.Doc {
	if len(p.seqs) == 0 {
		return nil
	}
	return render.Doc{render.Gap()}
}

func (p *Pane) extend(seq int64, parts ...*render.Part) {
	p.Doc = append(p.Doc[:len(p.seqs)], parts...)
	for range parts {
		p.seqs = append(p.seqs, seq)
	}
}

func (p *Pane) indexOf(seq int64) int {
	if at := slices.IndexFunc(p.seqs, func(s int64) bool { return s >= seq }); at >= 0 {
		return at
	}
	return len(p.seqs)
}

// rewind keeps the last word on restored files, which may name some it skipped.
func (p *Pane) rewind(e *event.Event) {
	p.seqs = p.seqs[:p.indexOf(e.Ref)]
	p.messages = slices.DeleteFunc(p.messages, func(m message) bool { return m.seq >= e.Ref })
	p.add(e.Seq, remark(render.Dim, "↺", "Rewound the conversation to here."))
	if p.restored != nil && p.restored.Seq >= e.Ref {
		p.add(e.Seq, remark(render.Plain, "↺", p.restored.Text))
	}
	p.End()
}

// Show brings the place of an event into view.
func (p *Pane) Show(seq int64) { p.Jump(p.indexOf(seq)) }

// Messages is the source text of what was said, oldest first.
func (p *Pane) Messages() []string {
	texts := make([]string, len(p.messages))
	for i, m := range p.messages {
		texts[i] = m.text
	}
	return texts
}

// View is exactly height lines.
func (p *Pane) View(look render.Look, height int) []string {
	if p.live != nil && (p.live.grown || len(p.Doc) == len(p.seqs)) {
		p.Doc, p.live.grown = p.Doc[:len(p.seqs)], false
		if doc := p.replyDoc(p.live); len(doc) > 0 {
			p.Doc = append(append(p.Doc, p.gap()...), doc...)
		}
	}
	return look.Fill(render.Margin(p.Viewport.View(look.Narrower(2), height)), height)
}

// Empty reports whether nothing has been said yet.
func (p *Pane) Empty() bool { return len(p.seqs) == 0 && p.live == nil }

func (t *turn) note(checkpoint *event.Checkpoint) {
	if t.changed == nil {
		t.changed = map[string]bool{}
	}
	for _, path := range checkpoint.Paths {
		t.changed[path] = true
	}
	t.unnamed = max(t.unnamed, checkpoint.Count-len(checkpoint.Paths))
}

// ending says why a turn stopped short, what it changed, and whether the
// project's check vouches for the result.
func (p *Pane) ending(e *event.Event) render.Doc {
	var doc render.Doc
	why := cmp.Or(e.Text, "Stopped: "+strings.ReplaceAll(string(e.Reason), "_", " ")+".")
	switch e.Reason {
	case event.Done:
	case event.Interrupted:
		doc = remark(render.Dim, "■", cmp.Or(e.Text, "Interrupted."))
	case event.Failed:
		doc = remark(render.Bad, "✗", why)
	default:
		doc = remark(render.Warn, "■", why)
	}
	changed := ""
	if files := len(p.turn.changed) + p.turn.unnamed; files > 0 {
		changed = render.Count(files, "file") + " changed"
	}
	check, ink := render.Check(p.check)
	if changed == "" && check == "" {
		return doc
	}
	summary := render.Dots(render.Duration(e.Duration), changed)
	return append(doc, render.NewPart("", func(l render.Look) []string {
		if check == "" {
			return []string{l.Dim.Paint(summary)}
		}
		return []string{l.Dim.Paint(summary+" · ") + ink(l.Theme).Paint(check)}
	}))
}
