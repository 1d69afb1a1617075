// Package content fits what comes from outside to what a model can take.
package content

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"pincer/agent/event"
	"pincer/workspace/clip"
)

// maxImage keeps an image under the 5 MB of base64 that providers accept.
const maxImage = 3_750_000

// Image returns data as an image, if models accept its format and size. The
// bytes decide the type: a provider refuses a whole request over a wrong one.
func Image(data []byte) (*event.Image, bool) {
	if !IsImage(data) || len(data) > maxImage {
		return nil, false
	}
	return &event.Image{Type: http.DetectContentType(data), Data: data}, true
}

// IsImage reports whether data starts as an image of a format that models accept.
func IsImage(data []byte) bool {
	return slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, http.DetectContentType(data))
}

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
