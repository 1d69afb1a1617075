package composer

import (
	"slices"
	"strings"
	"unicode"

	"github.com/sahilm/fuzzy"

	"pincer/agent/event"
	"pincer/ui/keys"
	"pincer/ui/sheet"
)

const completionRows = 8

// completion is the menu for the @file or /command before the cursor.
type completion struct {
	menu sheet.Menu
	// word is being completed; the menu was made for shown, which may lag.
	word, shown string
	asking      bool
	// unfinished says that asking for shown again will bring more.
	unfinished bool
	// moved says that the user has picked an entry with the arrow keys since last typing.
	moved bool
}

func (c *completion) close() { *c = completion{asking: c.asking} }

// Completing reports whether the menu is open.
func (p *Pane) Completing() bool { return len(p.completion.menu.Choices) > 0 }

// Back closes the menu, and reports whether it was open.
func (p *Pane) Back() bool {
	open := p.Completing()
	p.completion.close()
	return open
}

func (p *Pane) wordBefore() string {
	before := p.draft.Before()
	word := before[len(strings.TrimRightFunc(before, func(r rune) bool { return !unicode.IsSpace(r) })):]
	if strings.HasPrefix(word, "@") && !p.isShell() || strings.HasPrefix(word, "/") && word == before {
		return word
	}
	return ""
}

// complete keeps one query under way at most, for the newest word.
func (p *Pane) complete() {
	c := &p.completion
	if typed := p.wordBefore(); typed != c.word {
		c.word, c.moved = typed, false
	}
	if c.word == "" {
		c.close()
	}
	if c.asking || c.word == c.shown && !c.unfinished {
		return
	}
	word := c.word
	query := event.Query{Type: event.FilesQuery, Text: word[1:]}
	if word[0] == '/' {
		query = event.Query{Type: event.CommandsQuery}
	}
	c.asking = true
	p.desk.Query(query, func(report event.Report, _ error) {
		if c.asking = false; c.word != "" {
			p.offer(word, report)
			p.complete()
		}
	})
}

func (p *Pane) offer(word string, report event.Report) {
	items := report.Items
	if word[0] == '/' {
		items = matching(word[1:], append(p.commands.Items(), items...))
	}
	c := &p.completion
	picked := ""
	if c.moved && p.Completing() {
		picked = c.menu.Choices[c.menu.Selected].Label
	}
	c.menu, c.shown, c.moved, c.unfinished = sheet.Menu{}, word, false, report.Unfinished
	for i, item := range items {
		label := word[:1] + item.Value
		if label == picked {
			c.menu.Selected, c.moved = i, true
		}
		c.menu.Choices = append(c.menu.Choices, sheet.Choice{Label: label, Detail: item.Detail})
	}
}

func matching(typed string, items []event.Item) []event.Item {
	if typed == "" {
		return items
	}
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = item.Value
	}
	var matches []event.Item
	for _, match := range fuzzy.Find(typed, names) {
		matches = append(matches, items[match.Index])
	}
	return matches
}

// completionKey reports whether the menu took the key. Enter sends a word that
// is already whole, or one that the menu has not caught up with.
func (p *Pane) completionKey(action keys.Action) bool {
	c := &p.completion
	if !p.Completing() {
		return false
	}
	whole := slices.ContainsFunc(c.menu.Choices, func(choice sheet.Choice) bool { return choice.Label == c.word })
	switch {
	case action == keys.Up, action == keys.Down:
		c.menu.Move(action.Direction())
		c.moved = true
	case action == keys.Complete, action == keys.Send && (c.moved || !whole && c.shown == c.word):
		p.accept(c.menu.Choices[c.menu.Selected].Label)
	default:
		return false
	}
	return true
}

// accept leaves a folder's name open, so that completion goes on inside it.
func (p *Pane) accept(text string) {
	if strings.ContainsFunc(text, unicode.IsSpace) {
		text = text[:1] + `"` + text[1:] + `"`
	}
	if !strings.HasSuffix(text, "/") {
		text += " "
	}
	p.draft.Swap(len(p.completion.word), text)
	p.completion.close()
	p.complete()
}
