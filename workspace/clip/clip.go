// Package clip cuts text down to a number of bytes.
package clip

import "unicode/utf8"

// RuneStart moves a position into the text, and back to the start of a character.
func RuneStart[T string | []byte](text T, at int) int {
	at = min(max(at, 0), len(text))
	for back := 1; back < utf8.UTFMax && at > 0 && at < len(text) && !utf8.RuneStart(text[at]); back++ {
		at--
	}
	return at
}

// Head keeps the first limit bytes of text, and adds "…" if there were more.
func Head(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return text[:RuneStart(text, limit)] + "…"
}
