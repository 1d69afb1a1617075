package agent

import (
	"context"
	"testing"

	"pincer/agent/event"
	"pincer/agent/session"
)

func TestQuittingIsNoVerdictOnTheSandbox(t *testing.T) {
	life, end := context.WithCancel(t.Context())
	s := &status{life: life, log: session.Store{Root: t.TempDir()}.Create("/project"), config: event.Config{Sandboxed: true}}
	end()
	s.setSandboxed(context.Canceled)
	if events := s.log.Events(); len(events) != 1 {
		t.Errorf("recorded %+v", events[1:])
	}
}
