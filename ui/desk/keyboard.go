package desk

import (
	"bytes"
	"os"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// Keyboard is a terminal's input, read in whole characters. Bubble Tea drops
// half a character, or half the end of a paste, if the rest takes over 50 ms to
// come, as it can in a large paste or over a slow line.
type Keyboard struct {
	*os.File
	held []byte
}

func (k *Keyboard) Read(buffer []byte) (int, error) {
	start := copy(buffer, k.held)
	n, err := k.File.Read(buffer[start:])
	read := buffer[:start+n]
	whole := len(read) - unfinished(read)
	k.held = append(k.held[:0], read[whole:]...)
	return whole, err
}

// unfinished counts the bytes at the end that more must follow.
func unfinished(read []byte) int {
	for size := 1; size <= min(len(read), len(ansi.BracketedPasteEnd)-1); size++ {
		tail := read[len(read)-size:]
		// A shorter start of the marker could be Esc, or Alt and a key.
		marker := size > 2 && bytes.HasPrefix([]byte(ansi.BracketedPasteEnd), tail)
		if marker || !utf8.FullRune(tail) {
			return size
		}
	}
	return 0
}
