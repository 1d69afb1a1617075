package chat

import (
	"slices"
	"strings"

	"pincer/agent/event"
	"pincer/ui/render"
)

// The chat shows this many lines of a call; the inspector has the rest.
const (
	diffLines   = 12
	liveLines   = 5
	outputLines = 30
)

type call struct {
	started, finished *event.Event
	part              *render.Part
	output            string
	// own marks a call that the user made: a command, whose output is the
	// point, or the reading of a mention.
	own bool
}

func (p *Pane) applyCall(e *event.Event) {
	if e.Type == event.ToolStarted {
		c := &call{started: e, own: !p.turn.stepped}
		c.part = render.NewPart("", func(l render.Look) []string { return c.draw(l, p.Alone) })
		if !p.lastCall {
			p.extend(e.Seq, p.gap()...)
		}
		p.extend(e.Seq, c.part)
		p.calls[e.Call], p.lastCall = c, true
		return
	}
	c := p.calls[e.Call]
	if c == nil {
		return
	}
	switch e.Type {
	case event.ToolOutput:
		c.output = e.Text
	case event.ToolFinished:
		c.finished, c.output = e, ""
		delete(p.calls, e.Call)
	}
	c.part.Changed()
}

func (c *call) draw(l render.Look, alone bool) []string {
	var status event.Status
	var tally string
	var detail []string
	inner := l.Narrower(2)
	if c.finished != nil {
		status, detail = c.finished.Status, c.outcome(inner, alone)
		if status == event.OK {
			tally = l.Tally(render.Changes(c.finished.Blocks...))
		}
	} else if alone || c.own {
		for _, line := range render.Tail(c.output, liveLines) {
			detail = append(detail, l.Dim.Paint(line))
		}
	}
	head := l.Glyph(status) + " " + l.Dim.Paint(render.Line(c.started.Tool+" "+c.started.Target)) + "  " + tally
	return append([]string{strings.TrimRight(head, " ")}, render.Hang("  ", detail)...)
}

func (c *call) outcome(l render.Look, alone bool) []string {
	var lines []string
	ran := slices.ContainsFunc(c.finished.Blocks, func(b event.Block) bool { return b.Kind == event.TerminalBlock })
	if c.own && ran {
		for _, line := range render.Tail(c.finished.Text, outputLines) {
			lines = append(lines, l.Wrap("", line)...)
		}
		return lines
	}
	if c.finished.Status == event.Error && (alone || c.own) {
		for _, line := range render.Tail(c.finished.Text, 1) {
			lines = append(lines, l.Bad.Paint(l.Fit(line)))
		}
	}
	if blocks := c.finished.Blocks; c.finished.Status == event.OK && len(blocks) == 1 && blocks[0].Kind == event.DiffBlock {
		head, more := render.Diff(blocks[0]).Head(l, diffLines)
		if lines = head; more {
			lines = append(lines, l.Dim.Paint("… the trace has the whole diff"))
		}
	}
	if checkpoint := c.finished.Checkpoint; checkpoint != nil && len(checkpoint.Uncovered) > 0 {
		lines = append(lines, l.Wrap(l.Warn, "undo does not cover: "+strings.Join(checkpoint.Uncovered, "; "))...)
	}
	return lines
}
