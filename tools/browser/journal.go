package browser

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/inspector"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"pincer/tools/egress"
)

const (
	// A page has settled once it has loaded and no request has been open for
	// quietTime. One that keeps making requests gets busyTime.
	quietTime = 150 * time.Millisecond
	busyTime  = 3 * time.Second
	loadTime  = 20 * time.Second
)

// journal is what the tab has reported: its address, its activity and its log.
type journal struct {
	// stirred signals a change in activity.
	stirred chan struct{}

	mu       sync.Mutex
	frame    cdp.FrameID
	location string
	loading  bool
	requests map[network.RequestID]bool
	// holds counts open questions, and unread the messages not yet in entries.
	holds, unread int
	entries       []entry
	dropped       int
	refs          refs
}

func newJournal() *journal {
	j := &journal{stirred: make(chan struct{}, 1), requests: map[network.RequestID]bool{}}
	j.refs.clear()
	return j
}

// follow records a tab's events until it ends, and calls end if it crashes.
func (j *journal) follow(tab context.Context, end func()) error {
	j.frame = cdp.FrameID(chromedp.FromContext(tab).Target.TargetID)
	messages := chromedp.Console(tab)
	go func() {
		defer end()
		for message, err := range messages {
			if err != nil {
				return
			}
			j.change(func() { j.unread--; j.log(message) })
		}
	}()
	return chromedp.Listen(tab, func(ev any) {
		switch ev := ev.(type) {
		case *inspector.EventTargetCrashed:
			end()
		case *page.EventJavascriptDialogOpening:
			j.change(func() { j.add(fmt.Sprintf("dialog: accepted the %s %q", ev.Type, ev.Message), true) })
			go chromedp.Call(tab, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true, PromptText: ev.DefaultPrompt}) //nolint:errcheck // it may have closed
		default:
			j.observe(ev)
		}
	})
}

func (j *journal) observe(ev any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch ev := ev.(type) {
	case *runtime.EventConsoleAPICalled, *runtime.EventExceptionThrown, *log.EventEntryAdded:
		j.unread++
	case *page.EventFrameStartedLoading:
		j.loading = j.loading || ev.FrameID == j.frame
	case *page.EventFrameStoppedLoading:
		j.loading = j.loading && ev.FrameID != j.frame
	case *page.EventFrameNavigated:
		if ev.Frame.ID == j.frame {
			j.location = cmp.Or(ev.Frame.UnreachableURL, ev.Frame.URL+ev.Frame.URLFragment)
			j.refs.clear()
			clear(j.requests)
		}
	case *page.EventNavigatedWithinDocument:
		if ev.FrameID == j.frame {
			j.location = ev.URL
		}
	case *page.EventWindowOpen:
		j.add("blocked: a new tab for "+ev.URL+"; use open to go there", true)
	case *network.EventRequestWillBeSent:
		// Documents count through loading; the ends of the others may never come.
		if !slices.Contains([]network.ResourceType{network.ResourceTypeDocument, network.ResourceTypeEventSource, network.ResourceTypeMedia}, ev.Type) {
			j.requests[ev.RequestID] = true
		}
	case *network.EventLoadingFinished:
		delete(j.requests, ev.RequestID)
	case *network.EventLoadingFailed:
		delete(j.requests, ev.RequestID)
	case *network.EventWebSocketCreated:
		j.requests[ev.RequestID] = true
	case *network.EventWebSocketHandshakeResponseReceived:
		delete(j.requests, ev.RequestID)
	case *network.EventWebSocketClosed:
		delete(j.requests, ev.RequestID)
	default:
		return
	}
	j.stir()
}

func (j *journal) change(edit func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	edit()
	j.stir()
}

func (j *journal) stir() {
	select {
	case j.stirred <- struct{}{}:
	default:
	}
}

// hold keeps the page from settling until the result is called.
func (j *journal) hold() func() {
	j.change(func() { j.holds++ })
	return func() { j.change(func() { j.holds-- }) }
}

// settle waits until the page is quiet, or has had its time.
func (j *journal) settle(ctx context.Context) {
	since, loaded := time.Now(), false
	wasLoading := false
	for {
		j.mu.Lock()
		held, loading, busy := j.holds > 0, j.loading, len(j.requests) > 0 || j.unread > 0
		j.mu.Unlock()
		if wasLoading && !loading && !loaded {
			since, loaded = time.Now(), true
		}
		wasLoading = loading
		wait := busyTime - time.Since(since)
		switch {
		case loading:
			wait = loadTime - time.Since(since)
		case !busy:
			wait = min(wait, quietTime)
		}
		var over <-chan time.Time
		if !held {
			if wait <= 0 {
				return
			}
			over = time.After(wait)
		}
		select {
		case <-j.stirred:
		case <-over:
			return
		case <-ctx.Done():
			return
		}
		if held {
			since = time.Now()
		}
	}
}

// address returns the current page's URL.
func (j *journal) address() (*url.URL, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	u, err := url.Parse(j.location)
	if err != nil || egress.Normalize(u) != nil {
		return nil, errNoPage
	}
	return u, nil
}
