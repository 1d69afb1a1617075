// Package panel shows the standing panels: the plan, jobs and the canvas.
package panel

import (
	"fmt"
	"slices"
	"strings"

	"pincer/agent/event"
	"pincer/ui/keys"
	"pincer/ui/render"
)

type panel struct {
	name, note string
	view       render.Viewport
}

// Panels are kept in the order in which they first appeared.
type Panels struct{ all []*panel }

// Apply folds in one event.
func (p *Panels) Apply(e *event.Event) {
	if e.Type != event.PanelChanged || e.Parent != "" || e.Target == "" {
		return
	}
	fresh := &panel{name: strings.ToUpper(e.Target[:1]) + e.Target[1:]}
	at := slices.IndexFunc(p.all, func(old *panel) bool { return old.name == fresh.name })
	if at < 0 {
		at, p.all = len(p.all), append(p.all, fresh)
	}
	if len(e.Blocks) == 0 {
		p.all = slices.Delete(p.all, at, at+1)
		return
	}
	fresh.fill(e.Blocks)
	p.all[at] = fresh
}

func (p *panel) fill(blocks []event.Block) {
	blocks = slices.Clone(blocks)
	if strings.EqualFold(blocks[0].Title, p.name) {
		blocks[0].Title = ""
	}
	p.view.Doc = render.Blocks(blocks)
	if tasks := blocks[0].Tasks; len(tasks) > 0 {
		open := func(t event.Task) bool { return t.Status != "completed" }
		p.note = fmt.Sprintf("%d of %d", len(slices.DeleteFunc(slices.Clone(tasks), open)), len(tasks))
		// A plan too long for its panel shows what is still to do.
		p.view.Jump(max(slices.IndexFunc(tasks, open), 0))
	}
}

// View shares at most height lines among the panels.
func (p *Panels) View(look render.Look, height int) []string {
	var lines []string
	for i, each := range p.all {
		room := (height-len(lines))/(len(p.all)-i) - 1
		if room < 1 {
			continue
		}
		scratch := each.view
		body := scratch.View(look.Narrower(2), room)
		note := look.Dim.Paint(each.note)
		if scratch.More() {
			note = look.Hints(keys.Panels.Key(), "more")
		}
		lines = append(append(lines, look.Rule(look.Border, render.Line(each.name), note)), render.Margin(body)...)
	}
	return lines
}

// Whole is every panel in full.
func (p *Panels) Whole() render.Doc {
	var doc render.Doc
	for _, each := range p.all {
		doc = append(append(append(doc, render.Heading(each.name)), each.view.Doc...), render.Gap())
	}
	if doc == nil {
		return render.Prose(render.Dim, "There is no plan, job or canvas yet.")
	}
	return doc[:len(doc)-1]
}
