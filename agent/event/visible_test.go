package event

import "testing"

func TestVisible(t *testing.T) {
	for text, want := range map[string]string{
		"Vec<T>\t山\n👩‍👩‍👧":  "Vec<T>\t山\n👩‍👩‍👧",
		"\x1b[2J\r\x00\x7f": "␛[2J␍␀␡",
		"a\u009bb\u202ec":   "a<U+009B>b<U+202E>c",
		"\x9b":              "\ufffd",
	} {
		if got := Visible(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}
