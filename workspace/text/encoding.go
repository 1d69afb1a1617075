// Package text handles the content of text files as bytes: encodings, lines,
// differences and replacements. It does no I/O of its own.
package text

import (
	"bytes"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Encoding is a file's byte order mark, which alone decides how it is decoded.
type Encoding string

// The encodings. Plain bytes pass through unchanged, whether UTF-8 or not.
const (
	Plain   Encoding = ""
	UTF8BOM Encoding = "\xef\xbb\xbf"
	UTF16LE Encoding = "\xff\xfe"
	UTF16BE Encoding = "\xfe\xff"
)

// EncodingOf reads the mark at the start of a file.
func EncodingOf(head []byte) Encoding {
	for _, encoding := range [...]Encoding{UTF8BOM, UTF16LE, UTF16BE} {
		if bytes.HasPrefix(head, []byte(encoding)) {
			return encoding
		}
	}
	return Plain
}

// Wide reports whether the encoding is UTF-16.
func (e Encoding) Wide() bool { return e == UTF16LE || e == UTF16BE }

// Decode returns a file's text without its mark. Only UTF-16 is converted;
// anything else shares data's memory.
func Decode(data []byte) ([]byte, Encoding) {
	encoding := EncodingOf(data)
	if !encoding.Wide() {
		return data[len(encoding):], encoding
	}
	body, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // replaces bad input, never fails
	return body, encoding
}

// NewReader is Decode for a stream.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// Encode is the reverse of Decode.
func (e Encoding) Encode(body []byte) []byte {
	switch e {
	case Plain:
		return body
	case UTF8BOM:
		return append([]byte(e), body...)
	}
	order := unicode.LittleEndian
	if e == UTF16BE {
		order = unicode.BigEndian
	}
	data, _ := unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder().Bytes(body) // replaces bad input, never fails
	return append([]byte(e), data...)
}

// Clean decodes a file into valid UTF-8 with "\n" for each CRLF.
func Clean(data []byte) string {
	body, _ := Decode(data)
	return strings.ReplaceAll(strings.ToValidUTF8(string(body), "\uFFFD"), "\r\n", "\n")
}

// SniffSize is how much of a file's start Binary looks at.
const SniffSize = 8 << 10

// Binary reports whether a file that starts with head is not text: like git,
// it looks for a NUL character.
func Binary(head []byte) bool {
	body, _ := Decode(head[:min(len(head), SniffSize)])
	return bytes.IndexByte(body, 0) >= 0
}
