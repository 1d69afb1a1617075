// Package verbatim quotes text in Markdown so that it cannot be read as Markdown.
package verbatim

import "strings"

// Fence makes a code block of text.
func Fence(language, text string) string {
	ticks := ticksFor(text, 3)
	return ticks + language + "\n" + text + "\n" + ticks
}

// Span makes inline code of text.
func Span(text string) string {
	ticks := ticksFor(text, 1)
	if len(ticks) > 1 {
		text = " " + text + " "
	}
	return ticks + text + ticks
}

// ticksFor returns more backticks than any run in text, so that text cannot end its own fence.
func ticksFor(text string, least int) string {
	run := 0
	for i := range len(text) {
		if run++; text[i] != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}
