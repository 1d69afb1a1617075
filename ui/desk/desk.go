// Package desk is what the panes share: the line to the agent, the sheets that
// are open, and the note to the user. Its methods return at once. Whatever can
// wait runs elsewhere and calls back on the UI's goroutine.
package desk

import (
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"pincer/ui/render"
)

// Sheet is a box that lies over the chat and takes the keys.
type Sheet interface {
	Key(tea.KeyPressMsg)
	Paste(text string)
	Scroll(lines int)
	View(look render.Look, height int) render.Frame
}

// Callback is a message that the root runs.
type Callback func()

// Note is a word to the user that stays until the next key.
type Note struct {
	Text string
	Ink  render.Ink
}

// Desk belongs to the UI's goroutine.
type Desk struct {
	*Link
	Note Note
	// Draft gives text to the composer without losing what it holds.
	Draft func(text string)

	sheets []Sheet
	cmds   []tea.Cmd
	// edited is when an editor last gave the terminal back.
	edited time.Time
}

// Do hands a command to Bubble Tea at the end of this update.
func (d *Desk) Do(cmd tea.Cmd) { d.cmds = append(d.cmds, cmd) }

// Flush returns the commands given since it was last called.
func (d *Desk) Flush() tea.Cmd {
	cmd := tea.Batch(d.cmds...)
	d.cmds = nil
	return cmd
}

// Show opens a sheet on top of the others.
func (d *Desk) Show(sheet Sheet) { d.sheets = append(d.sheets, sheet) }

// Hide closes a sheet, if it is open.
func (d *Desk) Hide(sheet Sheet) {
	d.sheets = slices.DeleteFunc(d.sheets, func(s Sheet) bool { return s == sheet })
}

// Top is the sheet in front, or nil.
func (d *Desk) Top() Sheet {
	if len(d.sheets) == 0 {
		return nil
	}
	return d.sheets[len(d.sheets)-1]
}

// Say leaves a note.
func (d *Desk) Say(text string) { d.Note = Note{text, render.Dim} }

// Report shows an error, if there is one.
func (d *Desk) Report(err error) {
	if err != nil {
		d.Note = Note{err.Error(), render.Bad}
	}
}

// Copy puts text on the terminal's clipboard, which works over SSH too.
func (d *Desk) Copy(text string) {
	if text == "" {
		d.Say("There is nothing to copy.")
		return
	}
	d.Do(tea.SetClipboard(text))
	d.Say("Sent " + render.Count(len([]rune(text)), "character") + " to the terminal's clipboard.")
}
