package content

import (
	"fmt"
	"strings"

	"pincer/workspace/clip"
)

// Page returns at most limit bytes of text from offset on. Unless that is the
// end, its last line gives the offset of the next part.
func Page(text string, offset, limit int) (string, error) {
	if offset < 0 || offset > len(text) {
		return "", fmt.Errorf("offset %d is outside the text, which has %d bytes", offset, len(text))
	}
	offset = clip.RuneStart(text, offset)
	if len(text)-offset <= limit {
		return text[offset:], nil
	}
	const noteRoom = 80
	room := min(max(limit-noteRoom, noteRoom), len(text)-offset)
	end := clip.RuneStart(text, offset+room)
	if line := strings.LastIndexByte(text[offset:end], '\n'); line > room/2 {
		end = offset + line + 1
	}
	return fmt.Sprintf("%s\n[%d more bytes; go on with offset=%d]", text[offset:end], len(text)-end, end), nil
}
