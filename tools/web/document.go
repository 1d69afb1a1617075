package web

import (
	"cmp"
	"fmt"
	"mime"
	"net/http"
	"strings"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"pincer/agent/event"
	"pincer/tools"
	"pincer/tools/content"
)

// document is a reply made readable.
type document struct {
	// key identifies the request.
	key    string
	status string
	text   string
	image  *event.Image
	failed bool
}

func read(answer reply, raw bool) (*document, error) {
	doc := &document{
		status: fmt.Sprintf("%s %.300s", answer.Status, answer.Request.URL.Redacted()),
		failed: answer.StatusCode >= http.StatusBadRequest,
	}
	if answer.cut {
		doc.status += fmt.Sprintf(" (only the first %d MB were read)", maxBody>>20)
	}
	declared := answer.Header.Get("Content-Type")
	sniffed := http.DetectContentType(answer.body)
	kind, params, _ := mime.ParseMediaType(cmp.Or(declared, sniffed))
	var err error
	switch {
	case len(answer.body) == 0:
	case content.IsImage(answer.body):
		doc.image, doc.text, err = content.Image(answer.body)
		doc.text += ", attached."
	case kind == "text/html" || kind == "application/xhtml+xml":
		doc.text, err = decode(answer.body, htmlEncoding(answer.body, declared))
		if err == nil && !raw {
			doc.text, err = markdown(doc.text, answer.Request.URL)
		}
	case strings.HasPrefix(kind, "text/") || strings.HasPrefix(sniffed, "text/"):
		named, _ := charset.Lookup(params["charset"])
		doc.text, err = decode(answer.body, named)
	default:
		doc.text = fmt.Sprintf("The body is %d bytes of %s, which is not text. To save it, use curl in shell with network.", len(answer.body), kind)
	}
	if err != nil {
		return nil, fmt.Errorf("%s, but its %s cannot be read: %w", doc.status, kind, err)
	}
	if raw || len(answer.body) == 0 {
		var headers strings.Builder
		_ = answer.Header.Write(&headers) // a Builder cannot fail
		doc.text = strings.ReplaceAll(headers.String(), "\r\n", "\n") + "\n" + doc.text
	}
	return doc, nil
}

// htmlEncoding returns the encoding that a page declares, or nil.
func htmlEncoding(body []byte, contentType string) encoding.Encoding {
	found, _, _ := charset.DetermineEncoding(body, contentType)
	if found == charmap.Windows1252 { // the library's default; a declared one comes wrapped
		return nil
	}
	return found
}

// decode goes by a byte order mark, else the declared encoding, else UTF-8.
func decode(body []byte, declared encoding.Encoding) (string, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(cmp.Or(declared, unicode.UTF8).NewDecoder()), body)
	return string(text), err
}

// part returns the text from offset on, within limit bytes.
func (d *document) part(offset, limit int) (tools.Result, error) {
	text, err := content.Page(d.text, offset, limit-len(d.status)-2)
	if err != nil {
		return tools.Result{}, err
	}
	result := tools.Result{Text: strings.TrimSpace(d.status + "\n\n" + text), Failed: d.failed}
	if d.image != nil {
		result.Blocks = []event.Block{{Kind: event.ImageBlock, Image: d.image}}
	}
	return result, nil
}
