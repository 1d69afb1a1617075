package clip

import (
	"slices"
	"sync"
)

// Tail keeps the last Limit bytes that are written to it, from any goroutine.
// They may start in the middle of a character.
type Tail struct {
	Limit int

	mu   sync.Mutex
	kept []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, p[max(0, len(p)-t.Limit):]...)
	t.kept = slices.Delete(t.kept, 0, max(0, len(t.kept)-t.Limit))
	return len(p), nil
}

func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.kept)
}
