package agent

import (
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize/english"

	"pincer/agent/compact"
	"pincer/agent/event"
	"pincer/agent/model"
)

// minSummaryWindow ends the halving of a summary's requests that a server refuses.
const minSummaryWindow = 2000

func (r *runner) window() compact.Window { return compact.Window(r.status.window(r.role.model)) }

// fit makes the history fit a window of this many tokens, giving up the least
// that it can: old results, then older turns, and last the newest results.
func (r *runner) fit(ctx context.Context, tokens int) error {
	window := compact.Window(tokens)
	size := func() int { return r.history().Tokens() }
	if size() <= window.Full() {
		return nil
	}
	// Nothing else is given up for a message that could never fit.
	if r.history().Given() > tokens {
		return tooSmall(tokens, r.history().Fixed())
	}
	if r.shorten(window.Full(), window.Full()) && size() <= window.Full() {
		return nil
	}
	r.prune(window.Target(), false)
	var failure error
	if r.shouldSummarise(window, size()) {
		failure = r.summarise(ctx, window, tokens/5, "")
		r.summaryFailed = failure != nil && ctx.Err() == nil
	}
	if size() > window.Tight() {
		r.prune(window.Full(), true)
	}
	if size() > tokens && failure == nil {
		failure = r.summarise(ctx, window, 0, "")
	}
	if size() > window.Tight() && failure == nil {
		r.shorten(window.Full(), 0)
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case size() > tokens && failure != nil:
		return fmt.Errorf("the context window is full and could not be summarised: %w", failure)
	case size() > tokens:
		return tooSmall(tokens, size())
	case failure != nil:
		r.warn(fmt.Sprintf("Could not summarise, so nothing was dropped: %v", failure))
	}
	return nil
}

func tooSmall(window, needed int) error {
	return fmt.Errorf("the context window (%d tokens) is too small: the instructions, tools, your request and pinned items "+
		"need about %d. Give the model a larger window, or shorten those", window, needed)
}

// shouldSummarise keeps a cramped window, or a model that cannot summarise,
// from spending a request on each step.
func (r *runner) shouldSummarise(window compact.Window, size int) bool {
	if size > window.Tight() || size <= window.Roomy() || r.summaryFailed {
		return size > window.Tight()
	}
	history, tokens := r.history(), 0
	for _, entry := range compact.Older(history, int(window)/5) {
		tokens += history.EntryTokens(entry)
	}
	return tokens > int(window)/8
}

func (r *runner) prune(target int, all bool) {
	if pruned := compact.Prune(r.history(), target, all); len(pruned) > 0 {
		r.compacted(&event.Compaction{Pruned: pruned}, fmt.Sprintf("Made room by cutting %s to a line.", english.Plural(len(pruned), "old result", "")))
	}
}

func (r *runner) shorten(target, least int) bool {
	shortened := compact.Shorten(r.history(), target, least)
	if len(shortened) > 0 {
		r.compacted(&event.Compaction{Shortened: shortened}, fmt.Sprintf("Left out the middle of %s.", english.Plural(len(shortened), "long earlier message", "")))
	}
	return len(shortened) > 0
}

// summarise replaces all but the newest keep tokens of the history.
func (r *runner) summarise(ctx context.Context, window compact.Window, keep int, focus string) error {
	history := r.history()
	older := compact.Older(history, keep)
	if len(older) == 0 {
		return nil
	}
	var usage event.Usage
	ask := func(ctx context.Context, request model.Request) (event.Reply, error) {
		reply, err := r.status.client(r.role.model).Stream(ctx, request, model.Observer{Retry: r.retrying})
		if err == nil {
			r.status.replied(reply.Usage)
			usage = sum(usage, reply.Usage)
		}
		return reply, err
	}
	summary, err := compact.Summarise(ctx, ask, history, window, older, focus)
	var overflow *model.OverflowError
	for errors.As(err, &overflow) && window > minSummaryWindow {
		window /= 2
		summary, err = compact.Summarise(ctx, ask, history, window, older, focus)
	}
	if err != nil {
		return err
	}
	compaction := compact.Summarised(history, window, older, summary)
	compaction.Usage = usage
	r.compacted(compaction, fmt.Sprintf("Summarised %s.", english.Plural(len(older), "earlier message", "")))
	return nil
}

func (r *runner) compacted(compaction *event.Compaction, text string) {
	r.emit(event.Event{Type: event.Compacted, Compaction: compaction, Text: text, Context: r.history().TokensAfter(compaction)})
}

// compactNow is the user's own request for a summary.
func (r *runner) compactNow(ctx context.Context, focus string) error {
	if len(compact.Older(r.history(), 0)) == 0 {
		r.emit(event.Event{Type: event.Notice, Text: "There is nothing to compact."})
		return nil
	}
	return r.summarise(ctx, r.window(), 0, focus)
}

func sum(a, b event.Usage) event.Usage {
	b.Input, b.Cached, b.Output = a.Input+b.Input, a.Cached+b.Cached, a.Output+b.Output
	if a.Cost != nil && b.Cost != nil {
		b.Cost = new(*a.Cost + *b.Cost)
	}
	return b
}
