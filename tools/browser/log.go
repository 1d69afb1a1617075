package browser

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chromedp/chromedp"

	"pincer/workspace/clip"
)

const (
	maxEntries = 500
	maxEntry   = 1000
)

// entry is one line of the page's log.
type entry struct {
	text  string
	count int
	// problem is true of all but ordinary logging; told, once it was reported.
	problem, told bool
}

func (e entry) String() string {
	if e.count > 1 {
		return fmt.Sprintf("%s (%d times)", e.text, e.count)
	}
	return e.text
}

func (j *journal) log(message chromedp.ConsoleMessage) {
	text := clip.Head(message.String(), maxEntry)
	switch {
	case message.Source == "network" && strings.HasSuffix(message.URL, "/favicon.ico"):
		return // the browser asked for it, not the page
	case message.Source == "network":
		text += fmt.Sprintf(" (%.200s)", message.URL)
	case message.URL != "":
		text += fmt.Sprintf(" (%.200s:%d)", message.URL, message.Line+1)
	}
	j.add(text, slices.Contains([]chromedp.ConsoleType{chromedp.ConsoleError, chromedp.ConsoleException, chromedp.ConsoleWarning, "assert"}, message.Type))
}

// unreachable records why the gate did not connect the page to a host.
func (j *journal) unreachable(host string, err error) {
	j.change(func() { j.add(fmt.Sprintf("not reached: %s: %v", host, err), true) })
}

// add appends to the log. When that is full, ordinary logging goes first.
func (j *journal) add(text string, problem bool) {
	text = clip.Head(text, 2*maxEntry)
	if i := slices.IndexFunc(j.entries, func(e entry) bool { return e.text == text }); i >= 0 && (problem || i == len(j.entries)-1) {
		j.entries[i].count++
		j.entries[i].told = false
		return
	}
	j.entries = append(j.entries, entry{text: text, count: 1, problem: problem})
	if len(j.entries) > maxEntries {
		oldest := max(0, slices.IndexFunc(j.entries, func(e entry) bool { return !e.problem }))
		j.entries = slices.Delete(j.entries, oldest, oldest+1)
		j.dropped++
	}
}

func (j *journal) wipe() {
	j.change(func() { j.entries, j.dropped = nil, 0 })
}

// news reports, within about limit bytes, the problems not yet reported.
func (j *journal) news(limit int) string {
	j.mu.Lock()
	defer j.mu.Unlock()
	var out strings.Builder
	more := 0
	for i, e := range j.entries {
		switch {
		case !e.problem || e.told:
		case out.Len() < limit:
			fmt.Fprintf(&out, "- %s\n", clip.Head(e.String(), limit))
		default:
			more++
		}
		j.entries[i].told = true
	}
	if more > 0 {
		fmt.Fprintf(&out, "- and %d more; see the action console\n", more)
	}
	return out.String()
}

// transcript is the whole log since the page was opened.
func (j *journal) transcript() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	var out strings.Builder
	if j.dropped > 0 {
		fmt.Fprintf(&out, "[%d messages dropped]\n", j.dropped)
	}
	for i, e := range j.entries {
		fmt.Fprintln(&out, e)
		j.entries[i].told = true
	}
	return out.String()
}
