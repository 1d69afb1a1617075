// Package slash has the commands that the UI carries out itself. Any other
// "/name" goes to the agent as a prompt.
package slash

import (
	"slices"
	"strings"
	"unicode"

	tea "charm.land/bubbletea/v2"

	"pincer/agent/event"
	"pincer/ui/desk"
	"pincer/ui/keys"
	"pincer/ui/render"
	"pincer/ui/sheet"
	"pincer/ui/status"
)

// Commands runs slash commands.
type Commands struct {
	Desk  *desk.Desk
	State *status.State
	// Messages is the source text of the conversation, oldest first.
	Messages func() []string

	nextMode event.Mode
}

// Command is one row of the table. One with no Arguments takes none.
type Command struct {
	Name, Arguments, Help string
	run                   func(c *Commands, arguments string)
}

// Usage is the command as one would type it.
func (c Command) Usage() string { return strings.TrimSpace("/" + c.Name + " " + c.Arguments) }

// Table is every command, in the order of the help.
func Table() []Command {
	return []Command{
		{"help", "", "show the keys and commands", func(c *Commands, _ string) { c.Help() }},
		{"diff", "", "show all that this session has changed", show("Changes in this session", event.DiffQuery, "This session has changed no file.")},
		{"undo", "", "take back the last turn's changes, after showing them", confirm("Undo these changes?", event.UndoQuery, event.Undo)},
		{"redo", "", "reverse the last undo, after showing what it restores", confirm("Redo these changes?", event.RedoQuery, event.Redo)},
		{"model", "[NAME [EFFORT]]", "switch the model and its reasoning effort", (*Commands).model},
		{"permissions", "[allow|ask|deny RULE]", "show, add and remove rules", (*Commands).permissions},
		{"context", "", "show what fills the model's window, and the usage so far", (*Commands).context},
		{"compact", "[FOCUS]", "summarise the history to free the window", (*Commands).compact},
		{"copy", "", "copy a message or a code block as its source text", (*Commands).copy},
		{"new", "", "start a new session", (*Commands).fresh},
		{"clear", "", "the same as /new", (*Commands).fresh},
		{"fork", "", "go on in a copy of this session", func(c *Commands, _ string) {
			c.open(event.Open{Fork: true}, "/resume has the original.")
		}},
		{"resume", "[ID]", "pick an earlier session of this folder", (*Commands).resume},
		{"memory", "", "open this project's memory in $EDITOR", (*Commands).memory},
		{"mcp", "", "show the state of the MCP servers", show("MCP servers", event.ServersQuery, "No MCP server is configured.")},
		{"quit", "", "leave Pincer", (*Commands).quit},
		{"exit", "", "the same as /quit", (*Commands).quit},
	}
}

func (c *Commands) fresh(string) { c.open(event.Open{}, "") }
func (c *Commands) quit(string)  { c.Desk.Do(tea.Quit) }

// Items lists the commands for completion.
func (c *Commands) Items() []event.Item {
	var items []event.Item
	for _, command := range Table() {
		items = append(items, event.Item{Value: command.Name, Detail: command.Help})
	}
	return items
}

// Run reports whether the line named one of the commands.
func (c *Commands) Run(line string) bool {
	name, arguments := firstWord(line)
	for _, command := range Table() {
		if !strings.EqualFold(name, "/"+command.Name) {
			continue
		}
		if arguments != "" && command.Arguments == "" {
			c.refuse(line, command.Usage()+" takes nothing after it.")
		} else {
			command.run(c, arguments)
		}
		return true
	}
	return false
}

// refuse hands a line back to be mended.
func (c *Commands) refuse(line, why string) {
	c.Desk.Draft(line)
	c.Desk.Note = desk.Note{Text: why, Ink: render.Warn}
}

func firstWord(text string) (word, rest string) {
	text = strings.TrimSpace(text)
	if at := strings.IndexFunc(text, unicode.IsSpace); at >= 0 {
		return text[:at], strings.TrimSpace(text[at:])
	}
	return text, ""
}

// Help shows the commands and the table of keys.
func (c *Commands) Help() {
	var doc render.Doc
	for _, section := range keys.Table() {
		var pairs []string
		for _, binding := range section.Bindings {
			pairs = append(pairs, strings.Join(binding.Keys[:min(len(binding.Keys), 2)], ", "), binding.Help)
		}
		doc = slices.Concat(doc, render.Doc{render.Heading(string(section.Scope))}, render.Facts(pairs...), render.Doc{render.Gap()})
	}
	var pairs []string
	for _, command := range Table() {
		pairs = append(pairs, "/"+command.Name, command.Help)
	}
	sheet.Page(c.Desk, "Help", slices.Concat(doc, render.Doc{render.Heading("Commands")}, render.Facts(pairs...)))
}

func show(title string, query event.QueryType, empty string) func(*Commands, string) {
	return func(c *Commands, _ string) {
		pager := sheet.Await(c.Desk, title)
		c.Desk.Query(event.Query{Type: query}, func(report event.Report, err error) { pager.Fill(report, err, empty) })
	}
}

func confirm(title string, query event.QueryType, command event.CommandType) func(*Commands, string) {
	return func(c *Commands, _ string) {
		if c.busy() {
			return
		}
		pager := sheet.Await(c.Desk, title)
		c.Desk.Query(event.Query{Type: query}, func(report event.Report, err error) {
			if pager.Fill(report, err, "There is nothing to "+string(command)+".") {
				pager.Ask(func() { c.Desk.Send(event.Command{Type: command}, c.Desk.Report) })
			}
		})
	}
}

func (c *Commands) busy() bool {
	if c.State.Running {
		c.Desk.Report(event.ErrBusy)
	}
	return c.State.Running
}

func (c *Commands) context(string) {
	pager := sheet.Await(c.Desk, "Context")
	c.Desk.Query(event.Query{Type: event.ContextQuery}, func(report event.Report, err error) {
		if pager.Fill(report, err, "The context is empty.") && c.State.Usage() != "" {
			pager.Doc = slices.Concat(pager.Doc, render.Doc{render.Gap()}, render.Facts("Session", render.Dots(c.State.Usage(), c.State.Cost())))
		}
	})
}

func (c *Commands) compact(focus string) {
	c.Desk.Send(event.Command{Type: event.Compact, Text: focus}, c.Desk.Report)
}

func (c *Commands) memory(string) {
	c.Desk.Query(event.Query{Type: event.MemoryQuery}, func(report event.Report, err error) {
		if c.Desk.Report(err); err == nil {
			c.Desk.EditFile(report.Text, func() { c.Desk.Say("New sessions start with " + report.Text) })
		}
	})
}

const copyableMessages = 50

func (c *Commands) copy(string) {
	var choices []sheet.Choice
	offer := func(text, kind string) {
		choices = append(choices, sheet.Choice{Label: text, Detail: render.Dots(kind, render.LineCount(text)), Run: func() { c.Desk.Copy(text) }})
	}
	messages := c.Messages()
	for _, text := range slices.Backward(messages[max(len(messages)-copyableMessages, 0):]) {
		offer(text, "message")
		for _, code := range render.CodeBlocks(text) {
			offer(code, "code")
		}
	}
	sheet.Pick(c.Desk, "Copy").Fill(choices, "Nothing has been said yet.")
}
