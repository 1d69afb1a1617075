package chat

import (
	"slices"
	"strings"

	"pincer/agent/event"
	"pincer/ui/keys"
	"pincer/ui/render"
)

type reply struct {
	seq      int64
	text     *render.Stream
	thinking strings.Builder
	grown    bool
}

func (p *Pane) applyReply(e *event.Event) {
	if p.live == nil || e.Type == event.ModelStarted {
		p.live, p.turn.stepped = &reply{seq: e.Seq, text: &render.Stream{}}, true
	}
	p.live.grown = true
	switch e.Type {
	case event.TextDelta:
		p.live.text.Append(e.Text)
	case event.ThinkingDelta:
		p.live.thinking.WriteString(e.Text)
	case event.Retrying:
		p.live = &reply{seq: p.live.seq, text: &render.Stream{}}
		p.add(p.live.seq, remark(render.Warn, "↻", e.Text))
	case event.ModelFinished:
		p.settle(e.Reply)
	}
}

// settle keeps the parts already drawn, unless the final text differs.
func (p *Pane) settle(final *event.Reply) {
	live := p.live
	if p.live = nil; final == nil {
		p.add(live.seq, nil)
		return
	}
	rest, same := strings.CutPrefix(final.Text, live.text.Text())
	if !same {
		live.text = &render.Stream{}
	}
	live.text.Append(rest)
	live.thinking.Reset()
	live.thinking.WriteString(final.Thinking)
	p.add(live.seq, p.replyDoc(live))
	if final.Text != "" {
		p.messages = append(p.messages, message{live.seq, final.Text})
	}
}

func (p *Pane) replyDoc(r *reply) render.Doc {
	thinking := strings.TrimSpace(r.thinking.String())
	if thinking == "" {
		return r.text.Doc()
	}
	thought := p.thought(thinking)
	if r != p.live {
		p.thoughts = append(p.thoughts, thought...)
	}
	return slices.Concat(thought, r.text.Doc())
}

// thought is one line while folded.
func (p *Pane) thought(text string) render.Doc {
	doc := render.Doc{render.NewPart("", func(l render.Look) []string {
		mark := "▸"
		if p.unfolded {
			mark = "▾"
		}
		size := render.Count(strings.Count(text, " ")+1, "word")
		return []string{l.Dim.Paint(render.Dots(mark+" thinking", size, keys.Thinking.Key()))}
	})}
	for _, part := range append(render.Prose(render.Dim, text), render.Gap()) {
		doc = append(doc, render.NewPart("", func(l render.Look) []string {
			if !p.unfolded {
				return nil
			}
			return render.Hang("  ", slices.Clone(part.Lines(l.Narrower(2))))
		}))
	}
	return doc
}

// ToggleThinking folds or unfolds all thinking.
func (p *Pane) ToggleThinking() {
	p.unfolded = !p.unfolded
	for _, part := range p.thoughts {
		part.Changed()
	}
	if p.live != nil {
		p.live.grown = true
	}
}
