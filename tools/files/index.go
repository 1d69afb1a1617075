package files

import (
	"context"
	"strings"
	"sync"
	"time"

	"pincer/workspace/walk"
)

const (
	maxIndexed = 1_000_000
	// indexLife is how long a list of names is trusted; the user makes files too.
	indexLife = 5 * time.Second
	// A query waits this long for a list being made, and then makes do with a
	// partial one or, on a refresh, the old one.
	firstWait   = 500 * time.Millisecond
	refreshWait = 50 * time.Millisecond
)

// name is a path that can be completed. A folder's ends in a slash.
type name struct {
	path, lower string
	// letters has a bit for each byte of lower, to rule out most names at once.
	letters uint64
	base    int32
}

func newName(e walk.Entry) name {
	n := name{path: e.Rel + "/"}
	if !e.Type.IsDir() {
		n.path = strings.Clone(e.Rel) // lets go of the absolute path
	}
	n.lower = strings.ToLower(n.path)
	n.letters = lettersOf(n.lower)
	n.base = int32(strings.LastIndexByte(n.lower[:len(n.lower)-1], '/') + 1)
	return n
}

func lettersOf(s string) (letters uint64) {
	for i := range len(s) {
		letters |= 1 << (s[i] % 61) // keeps letters, digits, dot and slash mostly apart
	}
	return letters
}

// index is the workspace's names. It is made when first asked for, and costs
// nothing while nobody asks.
type index struct {
	mu sync.Mutex
	// names is the last finished list, good until expires; growing is the next.
	names, growing []name
	expires        time.Time
	// done is set while a walk runs. Queries wait for the first until patience ends.
	done     chan struct{}
	patience time.Time
	expired  bool
}

func (x *index) expire() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.expired = true
}

// names returns the freshest list that can be had without stalling, and
// whether a better one is on its way.
func (f *Files) names(ctx context.Context) (_ []name, unfinished bool) {
	x := &f.index
	x.mu.Lock()
	if x.done == nil && (x.expired || time.Now().After(x.expires)) {
		x.done, x.expired = make(chan struct{}), false
		if x.names == nil {
			x.patience = time.Now().Add(firstWait)
		}
		go f.buildIndex()
	}
	done, patience := x.done, x.patience
	x.mu.Unlock()
	if done != nil {
		select {
		case <-done:
		case <-ctx.Done():
		case <-time.After(max(time.Until(patience), refreshWait)):
		}
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.names == nil {
		return x.growing, x.done != nil
	}
	return x.names, x.done != nil
}

func (f *Files) buildIndex() {
	x, root, began := &f.index, f.ws.At(f.ws.Dir()), time.Now()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	_, _ = f.walk(ctx, root, walkTime, func(e walk.Entry) bool { // a partial list still completes names
		n := newName(e)
		x.mu.Lock()
		defer x.mu.Unlock()
		if x.growing = append(x.growing, n); len(x.growing) >= maxIndexed {
			cancel()
		}
		return true
	})
	x.mu.Lock()
	defer x.mu.Unlock()
	x.names, x.growing = x.growing, nil
	x.expires = time.Now().Add(max(indexLife, 20*time.Since(began))) // a huge tree is walked less often
	close(x.done)
	x.done = nil
}
