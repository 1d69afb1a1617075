package chat

import (
	"slices"

	"pincer/agent/event"
	"pincer/ui/keys"
	"pincer/ui/render"
)

// A long message is cut to this many lines; the inspector has the rest.
const promptLines = 16

func prompt(e *event.Event) render.Doc {
	return render.Doc{render.NewPart("", func(l render.Look) []string {
		if e.Origin == event.Automatic {
			return []string{l.Dim.Paint("» " + render.Line(e.Text))}
		}
		bold := func(*render.Theme) render.Style { return render.Bold }
		lines, more := render.Prose(bold, e.Text).Head(l.Narrower(2), promptLines)
		if more {
			lines = append(lines, l.Dim.Paint("… "+render.LineCount(e.Text)+" in all"))
		}
		for _, attachment := range e.Attachments {
			lines = append(lines, l.Dim.Paint("+ "+render.Line(attachment.Name)))
		}
		for i, line := range render.Hang((l.Accent + render.Bold).Paint("> "), lines) {
			lines[i] = l.Shade.Behind(l.Fit(line))
		}
		return lines
	})}
}

func notice(e *event.Event) render.Doc {
	if e.Status == event.Error {
		return remark(render.Warn, "!", e.Text)
	}
	return remark(render.Dim, "·", e.Text)
}

// remark is Pincer's own word, set off by a mark.
func remark(ink render.Ink, mark, text string) render.Doc {
	doc := render.Prose(ink, text)
	for i, part := range doc {
		doc[i] = render.NewPart("", func(l render.Look) []string {
			lead := "  "
			if i == 0 {
				lead = ink(l.Theme).Paint(mark) + " "
			}
			return render.Hang(lead, slices.Clone(part.Lines(l.Narrower(2))))
		})
	}
	return doc
}

// Welcome fills the pane until something is said.
func Welcome(dir string) *render.Part {
	return render.NewPart("", func(l render.Look) []string {
		inner := l.Narrower(4)
		lines := []string{"", (l.Accent + render.Bold).Paint("Pincer") + "  " + l.Dim.Paint(render.Line(dir))}
		lines = append(lines, inner.Wrap("", "See every step, approve exactly what changes, take anything back.")...)
		tips, _ := render.Facts(
			"@path", "attach a file", "!command", "run a command yourself", "/", "list the commands",
			keys.Focus.Key(), "inspect the trace", keys.Mode.Key(), "change the mode",
		).Head(inner, 20)
		return render.Hang("  ", append(append(lines, ""), tips...))
	})
}
