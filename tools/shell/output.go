package shell

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

const (
	// keep is how much of each end of the output is held. Cleaning can triple it.
	keep = 512 << 10
	// The live view gets this much of the end, this often.
	liveBytes    = 4 << 10
	liveInterval = 50 * time.Millisecond
)

// output holds the start and end of what a command has printed since it was last read.
type output struct {
	mu         sync.Mutex
	head, tail []byte
	dropped    int64
	progress   func(string)
	pending    *time.Timer
}

func newOutput(progress func(string)) *output { return &output{progress: progress} }

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	first := min(len(data), keep-len(o.head))
	o.head, o.tail = append(o.head, data[:first]...), append(o.tail, data[first:]...)
	if len(o.tail) > 4*keep {
		o.trim()
	}
	if o.progress != nil && o.pending == nil && len(data) > 0 {
		o.pending = time.AfterFunc(liveInterval, o.show)
	}
	return len(data), nil
}

func (o *output) trim() {
	if extra := len(o.tail) - keep; extra > 0 {
		o.dropped += int64(extra)
		o.tail = append(o.tail[:0], o.tail[extra:]...)
	}
}

func (o *output) show() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.pending = nil; o.progress != nil {
		end := func(data []byte) []byte { return data[max(0, len(data)-liveBytes):] }
		o.progress(clean(end(bytes.Join([][]byte{end(o.head), end(o.tail)}, nil))))
	}
}

// mute ends the live view.
func (o *output) mute() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.progress = nil
}

// take returns the output as text, and forgets it.
func (o *output) take() string {
	o.mu.Lock()
	o.trim()
	head, tail, dropped := o.head, o.tail, o.dropped
	o.head, o.tail, o.dropped = nil, nil, 0
	o.mu.Unlock()
	if dropped == 0 {
		return clean(append(head, tail...))
	}
	return fmt.Sprintf("%s\n[%d bytes left out]\n%s", clean(head), dropped, clean(tail))
}

var cursorUp = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x1b\[(\d{0,3})[AF]`) })

// redraws spells each way of starting a line afresh as two CRs, which lastState takes for a redraw.
var redraws = sync.OnceValue(func() *strings.Replacer {
	var pairs []string
	for _, sequence := range []string{"\x1b[G", "\x1b[0G", "\x1b[1G", "\r\x1b[K", "\r\x1b[0K", "\r\x1b[2K", "\x1b[2K\r"} {
		pairs = append(pairs, sequence, "\r\r")
	}
	return strings.NewReplacer(pairs...)
})

// clean returns about what a terminal would be left showing: redrawn lines in
// their last state, with no escape sequences, control characters or bad bytes.
func clean(data []byte) string {
	var shown []string
	for line := range strings.SplitSeq(strings.ToValidUTF8(string(data), "\uFFFD"), "\n") {
		if strings.Contains(line, "\x1b") {
			for _, up := range cursorUp().FindAllStringSubmatch(line, -1) {
				rows, _ := strconv.Atoi(up[1])
				shown = shown[:max(0, len(shown)-max(rows, 1))]
			}
			line = ansi.Strip(redraws().Replace(line))
		}
		shown = append(shown, printable(lastState(line)))
	}
	return strings.TrimRight(strings.Join(shown, "\n"), "\n")
}

// lastState drops what a line drew over. But one CR amid text is more often data, as
// when a command adds to a line of a CRLF file, so it is shown and hides nothing.
func lastState(line string) string {
	line = strings.TrimRight(line, "\r")
	at := strings.LastIndexByte(line, '\r')
	if at > 0 && strings.Count(line, "\r") == 1 {
		return line[:at] + "␍" + line[at+1:]
	}
	return line[at+1:]
}

func printable(line string) string {
	control := func(r rune) bool { return r != '\t' && unicode.IsControl(r) }
	if !strings.ContainsFunc(line, control) {
		return line
	}
	var kept []byte
	for _, r := range line {
		switch {
		case r == '\b':
			_, size := utf8.DecodeLastRune(kept)
			kept = kept[:len(kept)-size]
		case r == 0: // it separates names, as in find -print0
			kept = utf8.AppendRune(kept, '␀')
		case !control(r):
			kept = utf8.AppendRune(kept, r)
		}
	}
	return string(kept)
}
