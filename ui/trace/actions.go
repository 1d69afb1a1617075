package trace

import (
	"slices"

	"pincer/agent/event"
	"pincer/ui/keys"
	"pincer/ui/sheet"
)

func rowHints() []string {
	return []string{
		keys.Copy.Key(), "copy", keys.Pin.Key(), "pin", keys.Drop.Key(), "drop",
		keys.Rewind.Key(), "rewind", keys.Fork.Key(), "fork",
	}
}

// act does something to a row, and reports whether the action was for a row.
func (p *Pane) act(action keys.Action, r *row) bool {
	switch action {
	case keys.Copy:
		p.copy(r)
	case keys.Pin:
		p.toggle(r, event.Pinned)
	case keys.Drop:
		p.toggle(r, event.Dropped)
	case keys.Rewind:
		p.offerRewind(r.root())
	case keys.Fork:
		p.fork(r.root())
	default:
		return false
	}
	return true
}

func (p *Pane) copy(r *row) {
	if r.end == nil || !r.end.Clipped {
		p.desk.Copy(r.text())
		return
	}
	p.desk.Query(event.Query{Type: event.OutputQuery, Call: r.start.Call}, func(report event.Report, err error) {
		p.desk.Copy(report.Text)
		p.desk.Report(err)
	})
}

func (p *Pane) toggle(r *row, mark event.Mark) {
	if r.end == nil || r.parent != nil {
		p.desk.Say("Only a finished row of the main conversation can be pinned or dropped.")
		return
	}
	if r.mark == mark {
		mark = ""
	}
	p.desk.Send(event.Command{Type: event.SetMark, Ref: r.end.Seq, Mark: mark}, p.desk.Report)
}

func (p *Pane) offerRewind(r *row) {
	choice := func(label, detail string, files, conversation bool) sheet.Choice {
		command := event.Command{Type: event.Rewind, Ref: r.start.Seq, Files: files, Conversation: conversation}
		return sheet.Choice{Label: label, Detail: detail, Run: func() { p.confirmRewind(r, command) }}
	}
	sheet.Pick(p.desk, "Rewind to before "+r.title(),
		choice("Both", "files and conversation", true, true),
		choice("Conversation", "files stay as they are", false, true),
		choice("Files", "the model remembers everything", true, false))
}

// confirmRewind first shows the files that would change, if any would.
func (p *Pane) confirmRewind(r *row, command event.Command) {
	rewind := func() {
		p.closeInspector()
		p.desk.Send(command, func(err error) {
			if p.desk.Report(err); err == nil && command.Conversation {
				p.offerAgain(r)
			}
		})
	}
	if !command.Files {
		rewind()
		return
	}
	pager := sheet.Await(p.desk, "Rewind these files?")
	p.desk.Query(event.Query{Type: event.RewindQuery, Ref: command.Ref}, func(report event.Report, err error) {
		if p.desk.Top() != pager {
			return
		}
		if pager.Fill(report, err, "No file has changed since then.") {
			pager.Ask(rewind)
		} else if err == nil && command.Conversation {
			rewind()
		}
	})
}

// offerAgain hands back a message that the conversation now stops short of.
func (p *Pane) offerAgain(r *row) {
	if r.start.Type == event.UserMessage && r.start.Origin != event.Automatic {
		p.desk.Draft(r.start.Text)
	}
}

// fork keeps the row's whole step, or stops just short of a message so that
// it can be put differently.
func (p *Pane) fork(r *row) {
	if len(p.calls)+len(p.models) > 0 {
		p.desk.Report(event.ErrBusy)
		return
	}
	request := event.Open{Fork: true, Before: r.start.Seq}
	if r.start.Type != event.UserMessage {
		later := p.rows[slices.Index(p.rows, r)+1:]
		request.Before = 0
		if next := slices.IndexFunc(later, func(r *row) bool { return r.parent == nil && !r.isTool() }); next >= 0 {
			request.Before = later[next].start.Seq
		}
	}
	p.closeInspector()
	p.desk.Open(request, func(err error) {
		if p.desk.Report(err); err == nil {
			p.offerAgain(r)
		}
	})
}
