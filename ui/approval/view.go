package approval

import (
	"fmt"
	"slices"
	"strings"

	"pincer/agent/event"
	"pincer/ui/keys"
	"pincer/ui/render"
	"pincer/ui/sheet"
)

// onlyDiff reports whether the box's title already names all that changes.
func onlyDiff(a *event.Approval) bool {
	return len(a.Blocks) == 1 && a.Blocks[0].Title == a.Target && len(a.Blocks[0].Hunks) > 0
}

// The reason and the rules stay in view below the proposal, cut to a few lines
// so that they cannot crowd it out. Long ones also follow it in full.
const groundsLines, briefGrounds = 2, 100

func proposal(a *event.Approval) render.Doc {
	doc := render.Blocks(a.Blocks)
	if onlyDiff(a) {
		doc = render.Diff(a.Blocks[0])
	} else if len(a.Blocks) == 0 {
		doc = render.Code("", a.Target)
	}
	if rules := strings.Join(a.Always, "\n"); max(len(rules), len(a.Why)) > briefGrounds {
		doc = slices.Concat(doc, render.Doc{render.Gap()}, render.Facts("Asking because", a.Why, "“Always” allows", rules))
	}
	return doc
}

func previewDoc(e *event.Event) render.Doc {
	doc := render.Blocks(e.Blocks)
	if e.Status != event.OK {
		return append(render.Prose(render.Warn, e.Text), doc...)
	}
	return append(doc, render.Prose(render.Dim, e.Text)...)
}

func (r *request) showPreview(doc render.Doc) {
	r.view.Doc = slices.Concat(r.whole, render.Doc{render.Gap(), render.Heading("Preview: nothing real has changed")}, doc)
	r.view.Jump(len(r.whole) + 1)
}

// View is at most height lines. Idle says how to reach a box without focus.
func (p *Pane) View(look render.Look, height int, focused bool, idle string) render.Frame {
	r, inside := p.open[p.at], look.Inside()
	foot := render.Frame{Lines: r.grounds(inside)}
	switch {
	case !focused:
		foot.Lines = append(foot.Lines, inside.Fill([]string{inside.Fit(idle)}, len(inside.HintLines(r.hints()...)))...)
	case r.reason != nil:
		foot.Add(r.reason.View(inside, 3, look.Warn.Paint("No, because "), "tell the model what to do instead"))
	default:
		foot.Lines = append(foot.Lines, inside.HintLines(r.hints()...)...)
	}
	room := height - 2 - len(foot.Lines)
	content := render.Frame{Lines: r.view.View(inside, max(room-1, 1))}
	if len(content.Lines) < room {
		content.Lines = append(content.Lines, inside.Fit(sheet.Overflow(look, &r.view)))
	}
	content.Add(foot)
	box := render.Box{Border: look.Border, Title: r.title(look), Note: r.note(look)}
	if focused {
		box.Border = look.Warn
	}
	if len(p.open) > 1 {
		box.Aside = look.Hints("→", fmt.Sprintf("%d of %d waiting", p.at+1, len(p.open)))
	}
	return box.Around(look, content)
}

func (r *request) title(look render.Look) string {
	subject := strings.TrimSpace(render.Line(r.Tool + " " + r.Approval.Target))
	if room := look.Narrower(len("+- Allow ? -+") + look.Cells(r.note(look)) + 4); look.Cells(subject) > room.Width {
		if subject = room.Fit(subject); showsTarget(r.Approval) {
			subject = render.Line(r.Tool)
		}
	}
	return render.Bold.Paint("Allow " + subject + "?")
}

// showsTarget reports whether the proposal spells the target out, so that the
// title need not offer half of it.
func showsTarget(a *event.Approval) bool {
	return len(a.Blocks) == 0 || a.Blocks[0].Text == a.Target
}

func (r *request) note(look render.Look) string {
	if r.hunks != nil {
		return look.Warn.Paint(fmt.Sprintf("hunk %d of %d", len(r.picks)+1, len(r.hunks)))
	}
	remark := ""
	if onlyDiff(r.Approval) {
		remark = look.Dim.Paint(render.Line(r.Approval.Blocks[0].Text))
	}
	if r.Parent != "" {
		remark = render.Dots(look.Dim.Paint("sub-agent"), remark)
	}
	return render.Dots(remark, look.Tally(render.Changes(r.Approval.Blocks...)))
}

// grounds says why policy asks, and the rule that "always" would add.
func (r *request) grounds(look render.Look) []string {
	var lines []string
	if why := r.Approval.Why; why != "" {
		lines = brief(look, render.Dim, "Asking because "+strings.TrimSuffix(why, ".")+".")
	}
	if r.hunks == nil {
		lead := look.Dim.Paint("“Always” allows ")
		rules := brief(look.Narrower(look.Cells(lead)), render.Plain, spelled(r.Approval.Always))
		lines = append(lines, render.Hang(lead, rules)...)
	}
	return lines
}

// spelled lists rules, and explains the one that does not explain itself.
func spelled(rules []string) string {
	rules = slices.Clone(rules)
	if at := slices.Index(rules, "write(**)"); at >= 0 {
		rules[at] = "ordinary writes here: " + rules[at]
	}
	return strings.Join(rules, ", ")
}

func brief(look render.Look, ink render.Ink, text string) []string {
	lines, more := render.Prose(ink, render.Line(text)).Head(look, groundsLines)
	if more {
		lines[groundsLines-1] = look.Fit(lines[groundsLines-1] + "…")
	}
	return lines
}

func (r *request) hints() []string {
	if r.hunks != nil {
		return []string{keys.Yes.Key(), "apply this hunk", keys.No.Key(), "leave it out", keys.Back.Key(), "back"}
	}
	var hints []string
	for _, offer := range []struct {
		action keys.Action
		words  string
	}{
		{keys.Yes, "yes"}, {keys.No, "no"}, {keys.Reason, "no, because…"}, {keys.Always, "always"}, {keys.AlwaysSave, "and save"},
		{keys.ByHunk, "by hunk"}, {keys.EditFirst, "edit first"}, {keys.Preview, "preview"},
	} {
		if r.offers(offer.action) {
			hints = append(hints, offer.action.Key(), offer.words)
		}
	}
	return hints
}
