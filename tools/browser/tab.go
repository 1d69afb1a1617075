package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"pincer/agent/event"
	"pincer/tools"
	"pincer/tools/content"
	"pincer/tools/egress"
	"pincer/workspace/clip"
)

// tab is a running Chromium's one page.
type tab struct {
	ctx     context.Context
	gate    *gate
	journal *journal
	close   func()
}

// perform does a step and reports on the page once it has settled.
func (t *tab) perform(ctx context.Context, s step, grant tools.Grant) (result tools.Result, err error) {
	if s.Action == "open" {
		t.gate.forget()
	} else if s.do != nil {
		if now, err := t.journal.address(); err != nil || egress.Effect(now, true) != egress.Effect(s.page, true) {
			return result, errors.New("the page has moved to another host since this call was made; take a snapshot")
		}
	}
	v := t.newVisit(ctx, s.effects, grant.Permit)
	defer v.end()
	t.gate.attend(v)
	defer t.gate.attend(nil)
	if s.do != nil {
		err = s.do(t, v.ctx, s)
	}
	if err == nil {
		t.journal.settle(v.ctx)
		result, err = s.report(t, v.ctx, s.Offset, grant.Limit)
	}
	switch {
	case err == nil:
	case errors.Is(context.Cause(v.ctx), errStuck):
		err = errStuck
	case t.ctx.Err() != nil:
		err = errors.New("the page or the browser crashed")
	}
	return result, err
}

// responds reports whether the page can be left. One stuck in a script cannot.
func (t *tab) responds() bool {
	ctx, cancel := context.WithTimeout(t.ctx, busyTime)
	defer cancel()
	_, err := chromedp.Run(ctx, chromedp.Evaluate[bool]("true"))
	return err == nil
}

func (t *tab) open(ctx context.Context, s step) error {
	// Leaving first keeps the old page's errors out of the new log, and makes a
	// URL that differs only in its fragment load again.
	if _, err := t.journal.address(); err == nil {
		if err := chromedp.Do(ctx, chromedp.Navigate("about:blank")); err != nil {
			return err
		}
		t.journal.settle(ctx)
	}
	t.journal.wipe()
	loaded, err := chromedp.Call(ctx, page.Navigate, page.NavigateParams{URL: s.page.String()})
	switch {
	case err != nil:
		return err
	case loaded.IsDownload:
		return errors.New("that is a download, which the browser refuses; use web_fetch")
	case loaded.ErrorText == "", loaded.ErrorText == "net::ERR_HTTP_RESPONSE_CODE_FAILURE":
		return nil
	}
	advice := ""
	if egress.Loopback(s.page) && loaded.ErrorText == "net::ERR_EMPTY_RESPONSE" {
		advice = "If no server is running, start one with shell in the background."
	}
	return fmt.Errorf("cannot open %s: %s", s.page.Redacted(), strings.TrimSpace(loaded.ErrorText+"\n"+t.journal.news(maxEntry)+advice))
}

// heading names the page and its new problems, in about half of limit bytes.
func (t *tab) heading(limit int) string {
	t.journal.mu.Lock()
	heading := "Page: " + clip.Head(t.journal.location, maxName)
	if t.journal.loading {
		heading += " (still loading)"
	}
	t.journal.mu.Unlock()
	if news := t.journal.news(limit / 4); news != "" {
		return heading + "\nNew problems:\n" + news
	}
	return heading + "\nNo new console or network errors.\n"
}

func (t *tab) console(_ context.Context, offset, limit int) (tools.Result, error) {
	text, err := content.Page(t.journal.transcript(), offset, limit)
	return tools.Result{Text: cmp.Or(text, "No console messages or network errors since the page was opened.")}, err
}

func (t *tab) screenshot(ctx context.Context, _, limit int) (tools.Result, error) {
	// A tab that has tried to open another stops drawing.
	if _, err := chromedp.Call(ctx, page.BringToFront, cdp.Empty{}); err != nil {
		return tools.Result{}, err
	}
	shot, err := chromedp.Call(ctx, page.CaptureScreenshot, page.CaptureScreenshotParams{})
	if err != nil {
		return tools.Result{}, err
	}
	heading := t.heading(limit)
	return tools.Result{
		Text: fmt.Sprintf("%sThe %dx%d screenshot is attached.", heading, width, height),
		Blocks: []event.Block{
			{Kind: event.TextBlock, Text: strings.TrimSpace(heading)},
			{Kind: event.ImageBlock, Image: &event.Image{Type: "image/png", Data: shot.Data}},
		},
	}, nil
}
