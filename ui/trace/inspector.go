package trace

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"pincer/agent/event"
	"pincer/ui/desk"
	"pincer/ui/keys"
	"pincer/ui/render"
	"pincer/ui/sheet"
	"pincer/ui/status"
)

// inspector shows one row whole.
type inspector struct {
	desk  *desk.Desk
	pager *sheet.Pager
	row   *row
	// fetched is the request or the unclipped output, which events do not hold.
	fetched render.Doc
	asked   bool
}

func (p *Pane) inspecting() bool { return p.inspector != nil && p.desk.Top() == p.inspector.pager }

func (p *Pane) closeInspector() {
	if p.inspector != nil {
		p.desk.Hide(p.inspector.pager)
		p.inspector = nil
	}
}

func (p *Pane) inspect(index int) {
	p.closeInspector()
	p.choose(index)
	r := p.selected
	pager := sheet.Page(p.desk, r.title(), nil)
	pager.Tall, pager.Hints = true, append([]string{"← →", "other rows"}, rowHints()...)
	pager.Keys = func(key tea.KeyPressMsg) bool {
		action := keys.Trace.Action(key)
		if action == keys.Left || action == keys.Right {
			p.inspect(p.index() + action.Direction())
			return true
		}
		return p.act(action, r)
	}
	p.inspector = &inspector{desk: p.desk, pager: pager, row: r}
	p.inspector.load()
}

func (r *row) title() string {
	if r.step > 0 {
		return fmt.Sprintf("step %d", r.step)
	}
	return strings.TrimSpace(r.name() + " " + r.start.Target)
}

func (in *inspector) load() {
	switch r := in.row; {
	case r.isModel():
		in.fetch(event.Query{Type: event.RequestQuery, Ref: r.start.Seq}, func(text string) render.Doc { return jsonDoc([]byte(text)) })
		in.pager.Doc = modelDoc(r, in.fetched)
	case r.isTool():
		if r.end != nil && r.end.Clipped {
			in.fetch(event.Query{Type: event.OutputQuery, Call: r.start.Call}, plain)
		}
		in.pager.Doc = toolDoc(r, in.fetched)
	default:
		in.pager.Doc = messageDoc(r.start)
	}
}

func (in *inspector) fetch(query event.Query, draw func(string) render.Doc) {
	if in.asked {
		return
	}
	in.asked = true
	in.desk.Query(query, func(report event.Report, err error) {
		if in.fetched = draw(report.Text); err != nil {
			in.fetched = render.Prose(render.Warn, err.Error())
		}
		in.load()
	})
}

func plain(text string) render.Doc { return render.Code("", text) }

func jsonDoc(raw []byte) render.Doc {
	var indented bytes.Buffer
	if json.Indent(&indented, raw, "", "  ") != nil {
		return plain(string(raw))
	}
	return render.Code("json", indented.String())
}

func section(title string, body render.Doc) render.Doc {
	if len(body) == 0 {
		return nil
	}
	return append(render.Doc{render.Gap(), render.Heading(title)}, body...)
}

func (r *row) outcome() string {
	if r.end == nil {
		return render.Dots("running", clock(r.start.Time))
	}
	return render.Dots(string(r.status()), render.Duration(r.end.Duration), clock(r.start.Time))
}

func clock(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format("2006-01-02 15:04:05")
}

func modelDoc(r *row, request render.Doc) render.Doc {
	reply := r.reply()
	facts := []string{"Status", r.outcome(), "Model", reply.Model}
	if r.end != nil {
		facts = append(append(facts, usageFacts(reply.Usage, r.end.Duration)...), "Problem", cmp.Or(r.end.Text, reply.Fault))
	}
	var calls render.Doc
	for _, call := range reply.Calls {
		calls = append(append(calls, plain(call.Name)...), jsonDoc(call.Args)...)
	}
	return slices.Concat(
		render.Facts(append(facts, "Retries", strings.Join(r.retries, "\n"))...),
		section("Thinking", render.Prose(render.Dim, reply.Thinking)),
		section("Reply", render.Prose(render.Plain, reply.Text)),
		section("Calls", calls),
		section("Request", request))
}

func usageFacts(usage event.Usage, took time.Duration) []string {
	tokens := fmt.Sprintf("%d in · %d of them cached · %d out", usage.Input, usage.Cached, usage.Output)
	if usage.Estimated {
		tokens += " (estimated)"
	}
	cost, speed := "unknown", status.Rate(status.Speed(usage, took))
	if usage.Cost != nil {
		cost = render.Dollars(*usage.Cost)
	}
	if usage.FirstToken > 0 {
		speed = render.Dots(speed, "first token after "+render.Duration(usage.FirstToken))
	}
	return []string{"Tokens", tokens, "Speed", speed, "Cost", cost}
}

// briefArguments is the size up to which arguments come before the result.
const briefArguments = 200

func toolDoc(r *row, whole render.Doc) render.Doc {
	facts := []string{"Status", r.outcome(), "Repaired", r.start.Text}
	for _, d := range r.decisions {
		facts = append(facts, decisionFacts(d)...)
	}
	result := section("Output so far", plain(r.output))
	if r.end != nil {
		if c := r.end.Checkpoint; c != nil && c.Count+len(c.Uncovered) > 0 {
			changed := render.Dots(render.Count(c.Count, "file"), strings.Join(c.Paths, ", "))
			facts = append(facts, "Changed", changed, "No undo for", strings.Join(c.Uncovered, "\n"))
		}
		result = section("Result", render.Blocks(r.end.Blocks))
		same := func(b event.Block) bool { return strings.TrimSpace(b.Text) == strings.TrimSpace(r.end.Text) }
		if !slices.ContainsFunc(r.end.Blocks, same) {
			result = append(result, section("What the model read", plain(r.end.Text))...)
		}
		result = append(result, section("Whole output", whole)...)
	}
	arguments := section("Arguments", jsonDoc(r.start.Args))
	if len(r.start.Args) > briefArguments {
		return slices.Concat(render.Facts(facts...), result, arguments)
	}
	return slices.Concat(render.Facts(facts...), arguments, result)
}

func decisionFacts(d *event.Decision) []string {
	verdict := "denied by " + d.By
	if d.Allowed {
		verdict = "allowed by " + d.By
	}
	var effects []string
	for _, effect := range d.Effects {
		effects = append(effects, string(effect.Kind)+" "+render.Line(cmp.Or(effect.Path, effect.Command, effect.Host)))
	}
	return []string{"Decision", render.Dots(verdict, d.Why), "Rule", d.Rule, "Effects", strings.Join(effects, "\n")}
}

func messageDoc(e *event.Event) render.Doc {
	doc := slices.Concat(
		render.Facts("Time", clock(e.Time), "Origin", string(e.Origin)),
		section("Text", render.Prose(render.Plain, e.Text)))
	for _, attachment := range e.Attachments {
		block := event.Block{Kind: event.TextBlock, Text: attachment.Text, Language: attachment.Name}
		if attachment.Image != nil {
			block = event.Block{Kind: event.ImageBlock, Image: attachment.Image}
		}
		doc = append(doc, section(attachment.Name, render.Blocks([]event.Block{block}))...)
	}
	if e.Compaction != nil {
		doc = append(doc, section("Summary", render.Markdown(e.Compaction.Summary))...)
	}
	return doc
}
