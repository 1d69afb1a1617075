package text

import (
	"bytes"
	"errors"
	"unicode/utf8"
)

// ErrNotUTF8 refuses text whose bytes in the file's encoding are unknown.
var ErrNotUTF8 = errors.New("the file is not UTF-8 or UTF-16, so non-ASCII text would corrupt it; write ASCII only, or convert the file first (iconv)")

// Overwrite returns content in the manner of the text that it replaces: with
// that text's line ends, and with its very bytes in the lines that stay.
func Overwrite(old []byte, content string) ([]byte, error) {
	if !bytes.ContainsAny(old, "\r\n") && utf8.Valid(old) {
		return []byte(content), nil
	}
	old, restore := CRToLF(old)
	body, err := conform(old, toLF([]byte(content)), LineEnd(old), !utf8.Valid(old))
	return restore(body), err
}

// CRToLF converts a text whose lines all end in a bare CR, and returns the way
// back. Any other text is returned as it is.
func CRToLF(body []byte) ([]byte, func([]byte) []byte) {
	if bytes.IndexByte(body, '\n') >= 0 || bytes.IndexByte(body, '\r') < 0 {
		return body, func(same []byte) []byte { return same }
	}
	cr, lf := []byte("\r"), []byte("\n")
	return bytes.ReplaceAll(body, cr, lf), func(b []byte) []byte { return bytes.ReplaceAll(b, lf, cr) }
}

// conform rewrites old as content, which has LF line ends. Lines that read the
// same keep their bytes, and the others end in lineEnd.
func conform(old, content []byte, lineEnd string, asciiOnly bool) ([]byte, error) {
	seen := bytes.ToValidUTF8(toLF(old), []byte("\uFFFD"))
	if bytes.Equal(fromLF(seen, lineEnd), old) && !asciiOnly {
		return fromLF(content, lineEnd), nil
	}
	var out []byte
	at, seenAt := 0, 0
	for _, hunk := range Compare(seen, content) {
		for _, change := range hunk {
			start := LinesOn(old, at, countLines(seen[seenAt:change.Start]))
			added := content[change.NewStart:change.NewEnd]
			if asciiOnly && !isASCII(added) {
				return nil, ErrNotUTF8
			}
			out = append(append(out, old[at:start]...), fromLF(added, lineEnd)...)
			at, seenAt = LinesOn(old, start, countLines(seen[change.Start:change.End])), change.End
			if change.End == len(seen) {
				at = len(old)
			}
		}
	}
	return append(out, old[at:]...), nil
}

func toLF(body []byte) []byte {
	if bytes.IndexByte(body, '\r') < 0 {
		return body
	}
	return bytes.ReplaceAll(body, []byte("\r\n"), []byte("\n"))
}

func fromLF(body []byte, lineEnd string) []byte {
	if lineEnd == "\n" {
		return body
	}
	return bytes.ReplaceAll(body, []byte("\n"), []byte(lineEnd))
}

func isASCII(body []byte) bool {
	return !bytes.ContainsFunc(body, func(r rune) bool { return r >= utf8.RuneSelf })
}
