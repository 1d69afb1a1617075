package desk

import (
	"os"
	"testing"
)

func TestKeyboardNeverGivesHalfACharacter(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	defer w.Close()
	keyboard, buffer := &Keyboard{File: r}, make([]byte, 64)
	for _, step := range [][2]string{
		{"a\xe5", "a"}, {"\xb1", ""}, {"\xb1b\x1b[20", "山b"}, {"1~", "\x1b[201~"}, {"\x1b", "\x1b"}, {"\xe9x", "\xe9x"},
	} {
		if _, err := w.WriteString(step[0]); err != nil {
			t.Fatal(err)
		}
		if n, err := keyboard.Read(buffer); err != nil || string(buffer[:n]) != step[1] {
			t.Fatalf("after %q, read %q, %v", step[0], buffer[:n], err)
		}
	}
}
