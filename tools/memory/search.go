package memory

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"pincer/agent/event"
	"pincer/workspace"
	"pincer/workspace/clip"
	"pincer/workspace/text"
)

const (
	maxKeywords = 16
	maxHits     = 200
	pageHits    = 10
	excerptSize = 400
)

// hit is an excerpt of something remembered or said.
type hit struct {
	source, text string
	score        int
}

// finder keeps the best hits; among equals, those it was offered first.
type finder struct {
	keywords []string
	hits     []hit
}

func (m *Memory) search(ctx context.Context, past Past, a recallArgs, room int) (string, error) {
	notes, err := m.read()
	if err != nil {
		return "", err
	}
	f := finder{keywords: keywords(a.Query)}
	for _, line := range slices.Backward(strings.Split(workspace.DecodeText(notes), "\n")) {
		f.offer("memory", strings.TrimPrefix(line, "- "))
	}
	for session, events := range past.Sessions(ctx) {
		label := fmt.Sprintf("session %s, %s, ", session.ID, session.Updated.Format(time.DateOnly))
		if len(f.keywords) == 0 {
			f.offer(label+"user", session.Prompt)
			continue
		}
		for speaker, text := range said(events) {
			f.offer(label+speaker, text)
		}
	}
	return f.page(a.Offset, room), ctx.Err()
}

// said yields a conversation, newest first. It leaves out what tools returned
// and what was attached: those may hold a secret that was approved only once.
func said(events []event.Event) iter.Seq2[string, string] {
	return func(yield func(speaker, text string) bool) {
		for _, e := range slices.Backward(events) {
			var speaker, text string
			switch {
			case e.Type == event.UserMessage && e.Origin != event.Automatic && e.Parent == "":
				speaker, text = "user", e.Text
			case e.Type == event.ModelFinished && e.Reply != nil:
				speaker, text = "assistant", e.Reply.Text
			case e.Type == event.ToolStarted && e.Tool != "recall" && e.Tool != "remember":
				speaker, text = e.Tool, e.Target
			}
			if text != "" && !yield(speaker, text) {
				return
			}
		}
	}
}

// keywords drops the words of a question that say nothing, unless that is all of them.
func keywords(query string) []string {
	const filler = " a an and are about did do does for from how i in is it of on or our that the this to was we were what when where which who why with you "
	all := strings.FieldsFunc(strings.ToLower(query), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) && r != '_'
	})
	var telling []string
	for _, word := range all {
		if strings.Contains(filler, " "+word+" ") {
			continue
		}
		if len(word) > 4 {
			word = strings.TrimSuffix(word, "s")
		}
		if len(telling) < maxKeywords && !slices.Contains(telling, word) {
			telling = append(telling, word)
		}
	}
	if len(telling) == 0 && query != "" {
		return []string{strings.ToLower(query)}
	}
	return telling
}

// offer scores a text by the keywords in it; a longer word tells more.
func (f *finder) offer(source, text string) {
	lower := strings.ToLower(text)
	score, best := 0, ""
	for _, word := range f.keywords {
		if strings.Contains(lower, word) {
			if score += 8 + min(len(word), 8); len(word) > len(best) {
				best = word
			}
		}
	}
	if strings.TrimSpace(text) == "" || score == 0 && len(f.keywords) > 0 {
		return
	}
	at, _ := slices.BinarySearchFunc(f.hits, score, func(h hit, score int) int { return cmp.Or(score-h.score, -1) })
	if at == maxHits {
		return
	}
	found := hit{source, excerpt(text, best), score}
	if !slices.ContainsFunc(f.hits, func(h hit) bool { return h.text == found.text }) {
		f.hits = slices.Insert(f.hits[:min(len(f.hits), maxHits-1)], at, found)
	}
}

func excerpt(whole, around string) string {
	focus := 0
	if len(whole) > excerptSize {
		focus = find(whole, around)
	}
	return strings.Join(strings.Fields(text.Excerpt([]byte(whole), focus, excerptSize)), " ")
}

// find is strings.Index without regard to case.
func find(text, part string) int {
	if pattern, err := regexp.Compile("(?i)" + regexp.QuoteMeta(part)); err == nil {
		if at := pattern.FindStringIndex(text); at != nil {
			return at[0]
		}
	}
	return -1
}

func (f *finder) page(offset, room int) string {
	if len(f.hits) == 0 {
		return "Nothing in memory or past sessions matches. Try other keywords."
	}
	if offset >= len(f.hits) {
		return fmt.Sprintf("There are only %d matches.", len(f.hits))
	}
	var out strings.Builder
	next := offset
	for ; next < min(len(f.hits), offset+pageHits); next++ {
		line := fmt.Sprintf("[%s] %s\n", f.hits[next].source, f.hits[next].text)
		if next > offset && out.Len()+len(line) > room {
			break
		}
		out.WriteString(line[:clip.RuneStart(line, room)])
	}
	if next < len(f.hits) {
		fmt.Fprintf(&out, "[%d more: recall again with offset %d]", len(f.hits)-next, next)
	}
	return strings.TrimSpace(out.String())
}
