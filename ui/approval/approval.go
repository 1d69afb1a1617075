// Package approval is the box that asks whether a call may run.
package approval

import (
	"errors"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"pincer/agent/event"
	"pincer/ui/desk"
	"pincer/ui/field"
	"pincer/ui/keys"
	"pincer/ui/render"
	"pincer/ui/sheet"
)

// request is one open approval, and how far the user has got with it.
type request struct {
	*event.Event
	view render.Viewport
	// whole is the proposal; the view may show a hunk or a preview instead.
	whole  render.Doc
	reason *field.Field
	// hunks is set while answering by hunk; picks has the answers so far.
	hunks []render.Doc
	picks []bool
	// edited survives an answer that could not be delivered.
	edited string
	closed bool
}

// Pane holds the open approvals and shows one at a time.
type Pane struct {
	desk *desk.Desk
	// open are the approvals that await an answer; sent have one on its way.
	open, sent []*request
	at         int
	serial     int
}

// New starts with no approval open.
func New(d *desk.Desk) *Pane { return &Pane{desk: d} }

// Open reports whether an approval waits.
func (p *Pane) Open() bool { return len(p.open) > 0 }

// Serial changes whenever another approval comes to the front unasked, so that
// a key meant for the last one is not taken for its answer.
func (p *Pane) Serial() int { return p.serial }

// Typing reports whether a reason is being typed.
func (p *Pane) Typing() bool { return p.Open() && p.open[p.at].reason != nil }

// Apply folds in one event.
func (p *Pane) Apply(e *event.Event) {
	switch {
	case e.Type == event.ApprovalRequested && e.Approval != nil:
		r := &request{Event: e, whole: proposal(e.Approval)}
		r.view.Doc = r.whole
		p.push(r)
	case e.Type == event.Previewed:
		for _, r := range p.open {
			if r.Call == e.Call {
				r.showPreview(previewDoc(e))
			}
		}
	case e.Type == event.Decided, e.Type == event.ToolFinished:
		p.close(func(r *request) bool { return r.Call == e.Call })
	case e.Type == event.TurnEnded && e.Parent == "":
		p.close(func(*request) bool { return true })
	}
}

func (p *Pane) push(r *request) {
	if p.open = append(p.open, r); len(p.open) == 1 {
		p.serial++
	}
}

func (p *Pane) close(match func(*request) bool) {
	for _, r := range slices.Concat(p.open, p.sent) {
		if match(r) {
			r.closed = true
			p.remove(r)
		}
	}
}

func (p *Pane) remove(r *request) {
	p.sent = slices.DeleteFunc(p.sent, func(other *request) bool { return other == r })
	index := slices.Index(p.open, r)
	if index < 0 {
		return
	}
	p.open = slices.Delete(p.open, index, index+1)
	if index == p.at {
		p.at = 0
		p.serial++
	} else if index < p.at {
		p.at--
	}
}

// answer closes the box at once, and opens it again if the answer is refused.
func (p *Pane) answer(r *request, command event.Command) {
	if r.closed {
		p.desk.Report(event.ErrNoApproval)
		return
	}
	p.remove(r)
	p.sent = append(p.sent, r)
	command.Type, command.Call = event.Answer, r.Call
	p.desk.Send(command, func(err error) {
		p.remove(r)
		if p.desk.Report(err); err != nil && !r.closed && !errors.Is(err, event.ErrNoApproval) {
			r.leaveHunks()
			p.push(r)
		}
	})
}

// Back leaves a reason or the hunks; otherwise it says no.
func (p *Pane) Back() {
	switch r := p.open[p.at]; {
	case r.reason != nil:
		r.reason = nil
	case r.hunks != nil:
		r.leaveHunks()
	default:
		p.answer(r, event.Command{})
	}
}

// Settles reports whether the key would give an answer or a part of one.
func (p *Pane) Settles(key tea.KeyPressMsg) bool {
	answers := []keys.Action{keys.Yes, keys.No, keys.Always, keys.AlwaysSave}
	action := keys.Approval.Action(key)
	return !p.Typing() && slices.Contains(answers, action) && p.open[p.at].offers(action)
}

// Key reports whether the key was one for the approval.
func (p *Pane) Key(key tea.KeyPressMsg) bool {
	r, action := p.open[p.at], keys.Approval.Action(key)
	switch {
	case r.reason != nil && keys.Composer.Action(key) == keys.Send:
		p.answer(r, event.Command{Text: strings.TrimSpace(r.reason.Text())})
	case r.reason != nil:
		r.reason.Key(key)
	case key.Text == "" && sheet.Move(&r.view, keys.Reading.Action(key)):
	case r.hunks != nil && (action == keys.Yes || action == keys.No):
		p.pick(r, action == keys.Yes)
	case r.hunks == nil && r.offers(action):
		p.do(r, action)
	case action == keys.NextApproval:
		p.at = (p.at + 1) % len(p.open)
	default:
		return false
	}
	return true
}

func (r *request) offers(action keys.Action) bool {
	switch a := r.Approval; action {
	case keys.Yes, keys.No, keys.Reason:
		return true
	case keys.Always, keys.AlwaysSave:
		return len(a.Always) > 0
	case keys.ByHunk:
		return a.Editable && len(r.diff().Hunks) > 0
	case keys.EditFirst:
		return a.Editable
	case keys.Preview:
		return a.Previewable
	}
	return false
}

func (p *Pane) do(r *request, action keys.Action) {
	switch action {
	case keys.Reason:
		r.reason = &field.Field{}
	case keys.ByHunk:
		r.hunks = render.Hunks(r.diff())
		r.view = render.Viewport{Doc: r.hunks[0]}
	case keys.EditFirst:
		p.edit(r)
	case keys.Preview:
		r.showPreview(render.Prose(render.Dim, "Running it on a copy…"))
		p.desk.Send(event.Command{Type: event.Preview, Call: r.Call}, func(err error) {
			if err != nil {
				r.showPreview(render.Prose(render.Warn, err.Error()))
			}
		})
	default:
		save := action == keys.AlwaysSave
		p.answer(r, event.Command{Allow: action != keys.No, Always: save || action == keys.Always, Save: save})
	}
}

func (r *request) diff() event.Block {
	for _, block := range r.Approval.Blocks {
		if block.Kind == event.DiffBlock {
			return block
		}
	}
	return event.Block{}
}

func (r *request) leaveHunks() {
	r.hunks, r.picks, r.view = nil, nil, render.Viewport{Doc: r.whole}
}

func (p *Pane) pick(r *request, apply bool) {
	switch r.picks = append(r.picks, apply); {
	case len(r.picks) < len(r.hunks):
		r.view = render.Viewport{Doc: r.hunks[len(r.picks)]}
	case slices.Contains(r.picks, true):
		p.answer(r, event.Command{Allow: true, Hunks: r.picks})
	default:
		p.answer(r, event.Command{})
	}
}

// edit takes leaving the editor without a change as no answer at all.
func (p *Pane) edit(r *request) {
	p.desk.Query(event.Query{Type: event.ProposalQuery, Call: r.Call}, func(report event.Report, err error) {
		if p.desk.Report(err); err != nil || !slices.Contains(p.open, r) {
			return
		}
		text := report.Text
		if r.edited != "" {
			text = r.edited
		}
		p.desk.EditText(r.diff().Title, text, func(edited string) {
			if edited == report.Text {
				p.desk.Say("Nothing was edited, so the approval is still open.")
				return
			}
			r.edited = edited
			p.answer(r, event.Command{Allow: true, Edited: &edited})
		})
	})
}

// Paste adds text to the reason that is being typed.
func (p *Pane) Paste(text string) { p.open[p.at].reason.Paste(text) }

// Scroll moves the proposal.
func (p *Pane) Scroll(lines int) { p.open[p.at].view.Scroll(lines) }
