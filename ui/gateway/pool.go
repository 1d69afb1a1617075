package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/singleflight"

	"pincer/agent/event"
)

// restBeforeEviction is how long a session must go unused before a full
// gateway may put it away for another.
const restBeforeEviction = time.Minute

// pool holds the open sessions. A stored session is opened when a request
// first names it, which is all that a restart needs.
type pool struct {
	host    event.Host
	terms   termsFolder
	limit   int
	rest    time.Duration
	loading singleflight.Group
	// changing counts the sessions on their way in or out, for stop to wait on.
	changing sync.WaitGroup

	mu       sync.Mutex
	sessions map[string]*session
	opening  int
	stopped  bool
}

// session is an open session. The pool's lock guards what changes in it.
type session struct {
	event.Client
	// fresh is its row in a list until it has had a turn.
	fresh    event.Summary
	users    int
	lastUsed time.Time
	// working is set during a turn, and hasJobs while background jobs are listed.
	working, hasJobs bool
}

func newPool(host event.Host, dir string, limit int) *pool {
	return &pool{host: host, terms: termsFolder(filepath.Join(dir, "terms")), limit: limit, rest: restBeforeEviction, sessions: map[string]*session{}}
}

// open returns the id of the session that request asks for, now held.
func (p *pool) open(ctx context.Context, request event.Open) (string, error) {
	if request.ID == "" || request.Fork {
		return p.add(ctx, request)
	}
	id, err, _ := p.loading.Do(request.ID, func() (any, error) {
		if p.held(request.ID) == request.ID {
			return request.ID, nil
		}
		id, err := p.add(ctx, request)
		if whole := p.held(request.ID); whole != "" && errors.Is(err, event.ErrInUse) {
			return whole, nil // the host took it for the start of an id, and found one that is ours
		}
		return id, err
	})
	return id.(string), err
}

// held returns the id of an open session that starts with start, if there is one.
func (p *pool) held(start string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.sessions[start] != nil {
		return start
	}
	for id := range p.sessions {
		if strings.HasPrefix(id, start) {
			return id
		}
	}
	return ""
}

// list adds to the stored sessions those that have had no turn yet, so that a
// second terminal finds the one that the first has just opened.
func (p *pool) list(ctx context.Context, dir string) ([]event.Summary, error) {
	stored, err := p.host.Sessions(ctx, dir)
	list := append([]event.Summary{}, stored...)
	p.mu.Lock()
	defer p.mu.Unlock()
	for id, s := range p.sessions {
		if !lists(stored, id) && (dir == "" || dir == s.fresh.Dir) {
			list = append(list, s.fresh)
		}
	}
	slices.SortStableFunc(list, func(a, b event.Summary) int { return b.Updated.Compare(a.Updated) })
	return list, err
}

// use calls work with the session named id, which is not evicted meanwhile.
func (p *pool) use(ctx context.Context, id string, work func(event.Client) error) error {
	id, err := p.open(ctx, event.Open{ID: id})
	if err != nil {
		return err
	}
	p.mu.Lock()
	s := p.sessions[id]
	if s != nil {
		s.users++
	}
	p.mu.Unlock()
	if s == nil {
		return cmp.Or(p.stopping(), errors.New("the session has just been closed; try again"))
	}
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		s.users--
		s.lastUsed = time.Now()
	}()
	if err := work(s.Client); err != nil {
		return cmp.Or(p.stopping(), err)
	}
	return nil
}

func (p *pool) add(ctx context.Context, request event.Open) (string, error) {
	evicted, err := p.reserve()
	if err != nil {
		return "", err
	}
	defer p.changing.Done()
	if evicted != nil {
		_ = evicted.Close() // it is at rest, and no concern of this request
	}
	// The session outlives the request that opens it.
	ctx = context.WithoutCancel(ctx)
	s, err := p.openSession(ctx, request)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.opening--
	if err != nil {
		return "", err
	}
	p.sessions[s.ID()] = s
	go p.watch(ctx, s)
	return s.ID(), nil
}

func (p *pool) openSession(ctx context.Context, request event.Open) (*session, error) {
	client, err := p.terms.open(ctx, p.host, request)
	if err != nil {
		return nil, err
	}
	past, err := event.Past(ctx, client)
	if err != nil {
		return nil, errors.Join(err, client.Close())
	}
	s := &session{Client: client, fresh: event.Summary{ID: client.ID()}, lastUsed: time.Now()}
	if len(past) > 0 && past[0].Session != nil { // the first record may be damaged
		s.fresh.Dir, s.fresh.Updated = past[0].Session.Dir, past[0].Time
	}
	return s, nil
}

// reserve takes a place for one more session, if need be from the one that
// has rested longest, which the caller must close.
func (p *pool) reserve() (evicted *session, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped {
		return nil, errStopping
	}
	if len(p.sessions)+p.opening >= p.limit {
		for _, s := range p.sessions {
			resting := s.users == 0 && !s.working && !s.hasJobs && time.Since(s.lastUsed) >= p.rest
			if resting && (evicted == nil || s.lastUsed.Before(evicted.lastUsed)) {
				evicted = s
			}
		}
		if evicted == nil {
			return nil, fmt.Errorf("%w: all of its %d sessions are in use; close one, or raise --max-sessions", errFull, p.limit)
		}
		delete(p.sessions, evicted.ID())
	}
	p.opening++
	p.changing.Add(1)
	return evicted, nil
}

// watch follows a session until it closes, to know when it is at rest.
func (p *pool) watch(ctx context.Context, s *session) {
	for batch, err := range s.Events(ctx, 0) {
		if err != nil {
			return
		}
		for _, e := range batch {
			p.note(s, e)
		}
	}
}

func (p *pool) note(s *session, e event.Event) {
	turn := e.Parent == "" && (e.Type == event.TurnStarted || e.Type == event.TurnEnded)
	jobs := e.Type == event.PanelChanged && e.Target == "jobs"
	if !turn && !jobs {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if turn {
		s.working = e.Type == event.TurnStarted
	} else {
		s.hasJobs = len(e.Blocks) > 0
	}
	s.lastUsed = time.Now()
}

// close ends a session, and its terms. Its transcript stays.
func (p *pool) close(ctx context.Context, id string) error {
	p.mu.Lock()
	if p.stopped {
		p.mu.Unlock()
		return errStopping
	}
	s := p.sessions[id]
	delete(p.sessions, id)
	p.changing.Add(1)
	p.mu.Unlock()
	defer p.changing.Done()
	hadTerms := p.terms.forget(id)
	if s != nil {
		return s.Close()
	}
	// Its client cannot know that it was evicted, or that the gateway has restarted.
	if stored, _ := p.host.Sessions(ctx, ""); hadTerms || lists(stored, id) {
		return nil
	}
	return fmt.Errorf("%w: none has the whole id %q", event.ErrNoSession, id)
}

func lists(summaries []event.Summary, id string) bool {
	return slices.ContainsFunc(summaries, func(s event.Summary) bool { return s.ID == id })
}

func (p *pool) stopping() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped {
		return errStopping
	}
	return nil
}

// stop closes every session and opens no more.
func (p *pool) stop() error {
	p.mu.Lock()
	p.stopped = true
	p.mu.Unlock()
	p.changing.Wait()

	p.mu.Lock()
	sessions := p.sessions
	p.sessions = nil
	p.mu.Unlock()
	var closing errgroup.Group
	for _, s := range sessions {
		closing.Go(s.Close)
	}
	return closing.Wait()
}
