package composer

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/dustin/go-humanize"

	"pincer/agent/event"
	"pincer/ui/desk"
	"pincer/ui/render"
)

// A paste past the first two limits is folded, and so is any text past the third.
const (
	pasteLines   = 10
	pasteBytes   = 1500
	editableSize = 16 << 10
	largestImage = 10 << 20
)

// fold is text that the draft shows as a label.
type fold struct{ label, text string }

// image is attached for as long as the pasted path stays in the draft.
type image struct {
	pasted string
	event.Attachment
}

// unixLines undoes terminals' habit of pasting line ends as carriage returns.
func unixLines(text string) string {
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
}

// Paste adds text to the draft, and never sends it.
func (p *Pane) Paste(text string) {
	p.completion.close()
	if text = unixLines(text); len(text) > pasteBytes || strings.Count(text, "\n") > pasteLines {
		text = p.fold(text)
	}
	p.draft.Insert(text)
	p.attachImage(strings.TrimSpace(text))
}

func (p *Pane) fold(text string) string {
	if at := slices.IndexFunc(p.folds, func(f fold) bool { return f.text == text }); at >= 0 {
		return p.folds[at].label
	}
	label := fmt.Sprintf("[paste %d: %s, %s]", len(p.folds)+1, render.LineCount(text), humanize.Bytes(uint64(len(text))))
	// Half a label would silently lose its text.
	p.folds, p.draft.Labels = append(p.folds, fold{label, text}), append(p.draft.Labels, label)
	return label
}

func (p *Pane) editable(text string) string {
	if len(text) > editableSize {
		return p.fold(text)
	}
	return text
}

// unfold is the draft with each label replaced by its text.
func (p *Pane) unfold() string {
	var pairs []string
	for _, f := range p.folds {
		pairs = append(pairs, f.label, f.text)
	}
	return strings.NewReplacer(pairs...).Replace(p.draft.Text())
}

// attachImage takes a pasted path to a picture, which is what a terminal makes
// of a file dropped on it, and reads the file in the background.
func (p *Pane) attachImage(pasted string) {
	path := strings.ReplaceAll(strings.Trim(pasted, `'"`), `\ `, " ")
	kinds := []string{".png", ".jpg", ".jpeg", ".gif", ".webp"}
	if !filepath.IsAbs(path) || !slices.Contains(kinds, strings.ToLower(filepath.Ext(path))) {
		return
	}
	p.desk.Do(func() tea.Msg {
		picture, err := readImage(path)
		return desk.Callback(func() {
			if p.desk.Report(err); err == nil {
				p.images = slices.DeleteFunc(p.images, func(old image) bool { return old.pasted == pasted || !p.mentions(old) })
				p.images = append(p.images, image{pasted, event.Attachment{Name: filepath.Base(path), Image: picture}})
			}
		})
	})
}

func readImage(path string) (*event.Image, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("no image attached: %w", err)
	}
	if !info.Mode().IsRegular() || info.Size() > largestImage {
		return nil, fmt.Errorf("no image attached: %s is not a file of at most %s", path, humanize.IBytes(largestImage))
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("no image attached: %w", err)
	}
	kind := http.DetectContentType(data)
	if !strings.HasPrefix(kind, "image/") {
		return nil, fmt.Errorf("no image attached: %s holds %s", path, kind)
	}
	return &event.Image{Type: kind, Data: data}, nil
}

func (p *Pane) mentions(i image) bool { return strings.Contains(p.draft.Text(), i.pasted) }

func (p *Pane) attachments() []event.Attachment {
	var attachments []event.Attachment
	for _, i := range p.images {
		if p.mentions(i) {
			attachments = append(attachments, i.Attachment)
		}
	}
	return attachments
}

func (p *Pane) imageLines(look render.Look) []string {
	var lines []string
	for _, attachment := range p.attachments() {
		lines = append(lines, look.Fit(look.Dim.Paint(" + image "+render.Line(attachment.Name))))
	}
	return lines
}
