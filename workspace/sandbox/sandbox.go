// Package sandbox runs shell commands so that they can change only the
// workspace, cannot read secrets and leave nothing running behind Pincer.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
)

// Options describes a session's sandbox. Any of its functions may be nil.
type Options struct {
	// Dir is the workspace, with links resolved. CacheDir holds the private
	// temp folder and toolchain caches.
	Dir, Home, CacheDir string
	Env                 []string
	// Off runs every command unconfined.
	Off bool
	// Private is absolute, ProtectedPaths is relative to Dir, and HomeSecrets to Home.
	Private, ProtectedPaths, HomeSecrets []string
	// Hidden and Protected are called for every file, from several goroutines.
	Hidden, Protected func(abs string) bool
	// ReadRules lists the globs of the read() rules. It tells when Hidden has
	// changed its mind, and where to look for denied paths outside Dir.
	ReadRules func() []string
	// HostPorts lists the machine's loopback ports that commands may reach.
	HostPorts func() []int

	maxLandlock int
}

// Sandbox runs one session's commands. It is safe for concurrent use.
type Sandbox struct {
	options Options
	// closing ends with Close, and takes every command with it.
	closing context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	mu      sync.Mutex // orders running.Add before Close

	warm   sync.Once
	proved chan struct{}
	// These are set before proved closes.
	failure error
	store   *store
	system  *system
	guard   *guard
}

// ErrOff is why a sandbox that was turned off confines nothing.
var ErrOff = errors.New("the sandbox is turned off")

var errClosed = errors.New("the session has ended")

// New returns a sandbox, and starts nothing yet.
func New(options Options) *Sandbox {
	never, none := func(string) bool { return false }, func() []string { return nil }
	if options.Hidden == nil {
		options.Hidden = never
	}
	if options.Protected == nil {
		options.Protected = never
	}
	if options.ReadRules == nil {
		options.ReadRules = none
	}
	if options.HostPorts == nil {
		options.HostPorts = func() []int { return nil }
	}
	s := &Sandbox{options: options, proved: make(chan struct{})}
	s.closing, s.cancel = context.WithCancel(context.Background())
	return s
}

// Warm starts the sandbox in the background, so that the first command need not wait.
func (s *Sandbox) Warm() {
	s.warm.Do(func() {
		go func() {
			defer close(s.proved)
			s.failure = s.open()
		}()
	})
}

// Confined waits for the canary. It returns nil if commands are proved to be
// confined, and otherwise the reason why they are not.
func (s *Sandbox) Confined() error {
	s.Warm()
	<-s.proved
	return s.failure
}

func (s *Sandbox) open() (err error) {
	if s.options.Off {
		return ErrOff
	}
	if s.options.Dir == "/" {
		return errors.New("the workspace is the whole file system")
	}
	if s.store, err = openStore(s.options.CacheDir, s.options.Dir); err != nil {
		return fmt.Errorf("making the sandbox's folder: %w", err)
	}
	site := newSite(s.options, s.store)
	s.guard = newGuard(s.closing, site, s.ask)
	defer func() {
		if err != nil {
			go s.guard.close() // or it would index and watch the workspace for nothing
		}
	}()
	if s.system, err = openSystem(site); err != nil {
		return err
	}
	return s.canary()
}

// TrackedSecrets lists the absolute paths that would be hidden if git did not track them.
func (s *Sandbox) TrackedSecrets() []string {
	if s.Confined() != nil {
		return nil
	}
	current, _ := s.guard.plan(s.closing)
	return current.tracked
}

// Unedited reports that a tracked secret holds just what git's index does.
func (s *Sandbox) Unedited(abs string) bool {
	if s.Confined() != nil {
		return false
	}
	current, _ := s.guard.plan(s.closing)
	return isBlob(current.blobs[abs], readStart(abs, maxCompared))
}

// Dial connects to a server on the loopback that the session's commands share.
func (s *Sandbox) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	if s.Confined() != nil {
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	return s.system.dial(ctx, network, address)
}

// Close ends every command and waits for their processes to go.
func (s *Sandbox) Close() error {
	s.mu.Lock()
	again := s.closing.Err() != nil
	s.cancel()
	s.mu.Unlock()
	if again {
		return nil
	}
	s.warm.Do(func() {
		s.failure = errClosed
		close(s.proved)
	})
	<-s.proved
	s.running.Wait()
	if s.system != nil {
		s.system.close()
	}
	if s.store == nil {
		return nil
	}
	s.guard.close()
	return s.store.close()
}
