package tools

import (
	"fmt"
	"strings"

	"pincer/workspace/clip"
)

// Clip shortens text to about limit bytes by cutting out its middle, on line
// ends where it can. The gap says how much is missing, followed by the hint.
func Clip(text string, limit int, hint string) string {
	if len(text) <= limit {
		return text
	}
	half := max(limit-len(hint)-40, 0) / 2
	end, start := half, len(text)-half
	if at := strings.LastIndexByte(text[:end], '\n'); at > half/2 {
		end = at
	}
	if at := strings.IndexByte(text[start:], '\n'); at >= 0 && at < half/2 {
		start += at + 1
	}
	end, start = clip.RuneStart(text, end), clip.RuneStart(text, start)
	return fmt.Sprintf("%s\n[%d bytes left out%s]\n%s", text[:end], start-end, hint, text[start:])
}
