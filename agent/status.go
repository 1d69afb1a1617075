package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"pincer/agent/event"
	"pincer/agent/model"
	"pincer/agent/session"
)

// assumedWindow stands in until a server tells or a refusal teaches the real one.
const assumedWindow = 200_000

// status holds the settings that can change during a session, and what has been
// learned of its models. Where a method takes a name, "" is the session's model.
type status struct {
	life    context.Context
	log     *session.Log
	guard   *Guard
	connect func(name, effort string) *model.Client
	// stated is the window from the settings, if any.
	stated int

	mu             sync.Mutex
	config, logged event.Config
	models         map[string]*knownModel
	spent          float64
	// unpriced says that a reply of unknown cost has come since the model was chosen.
	unpriced bool
}

type knownModel struct {
	client *model.Client
	// window is zero until the server tells it or refuses a request.
	window int
	// earlier is what a refusal taught an earlier run. It stands in for window.
	earlier int
	asked   bool
}

func newStatus(life context.Context, parts Parts) *status {
	s := &status{
		life: life, log: parts.Log, guard: parts.Guard, connect: parts.Connect, stated: parts.Window,
		config: event.Config{Model: parts.Model, Effort: parts.Effort, Sandboxed: parts.Sandboxed, Check: parts.Check},
		models: map[string]*knownModel{},
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	asked := map[string]string{} // the model of each agent's newest request
	for _, e := range parts.Log.Events() {
		if e.Type == event.ModelStarted {
			asked[e.Parent] = e.Target
		} else if e.Window > 0 {
			s.model(asked[e.Parent]).earlier = e.Window
		}
	}
	s.publish()
	return s
}

func (s *status) publish() {
	s.config.Mode = s.guard.Policy().Mode()
	s.config.Window = s.windowOf(s.model(""))
	if s.config != s.logged {
		s.logged = s.config
		s.log.Append(event.Event{Type: event.Configured, Config: new(s.config)})
	}
}

func (s *status) configure(c event.Command) error {
	if !slices.Contains([]event.Mode{"", event.Plan, event.Ask, event.Auto}, c.Mode) {
		return fmt.Errorf("there is no mode %q; use plan, ask or auto", c.Mode)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.Mode != "" {
		s.guard.setMode(c.Mode)
	}
	if c.Model != "" {
		s.config.Model, s.unpriced = c.Model, false
	}
	if c.Effort != "" {
		if s.config.Effort = c.Effort; c.Effort == "default" {
			s.config.Effort = ""
		}
		for name, known := range s.models {
			known.client = s.connect(name, s.config.Effort)
		}
	}
	s.publish()
	return nil
}

func (s *status) setSandboxed(problem error) {
	if s.life.Err() != nil {
		return // closing stops the canary, which proves nothing
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if problem != nil && s.config.Sandboxed {
		s.log.Append(event.Event{Type: event.Notice, Status: event.Error, Text: fmt.Sprintf("No sandbox, so commands ask first: %v", problem)})
	}
	s.config.Sandboxed = problem == nil
	s.publish()
}

func (s *status) model(name string) *knownModel {
	name = cmp.Or(name, s.config.Model)
	if s.models[name] == nil {
		s.models[name] = &knownModel{client: s.connect(name, s.config.Effort)}
	}
	return s.models[name]
}

func (s *status) name(name string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(name, s.config.Model)
}

func (s *status) client(name string) *model.Client {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.model(name).client
}

// window returns the size to plan for. It never waits for the server.
func (s *status) window(name string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	known := s.model(name)
	if !known.asked {
		s.askWindow(known)
	}
	return cmp.Or(s.windowOf(known), assumedWindow)
}

func (s *status) windowOf(known *knownModel) int {
	if s.stated > 0 && known.window > 0 {
		return min(s.stated, known.window)
	}
	return cmp.Or(s.stated, known.window, known.earlier)
}

func (s *status) askWindow(known *knownModel) {
	known.asked = true
	go func(client *model.Client) {
		window := client.Window(s.life)
		s.mu.Lock()
		defer s.mu.Unlock()
		known.window = cmp.Or(known.window, window)
		if warning := client.WindowWarning(); warning != "" {
			s.log.Append(event.Event{Type: event.Notice, Status: event.Error, Text: warning})
		}
		s.publish()
	}(known.client)
}

// overflowed learns from a refused request of this size, and returns the
// server's window as far as that shows it.
func (s *status) overflowed(name string, told, size int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	known := s.model(name)
	known.window = cmp.Or(told, min(size*9/10, cmp.Or(known.window, size)))
	s.publish()
	return known.window
}

func (s *status) replied(usage event.Usage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if usage.Cost != nil {
		s.spent += *usage.Cost
	} else if usage != (event.Usage{}) { // a call that the server refused to parse has none
		s.unpriced = true
	}
}

func (s *status) withinBudget(limit float64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case limit == 0:
	case s.unpriced:
		return errors.New("--max-cost cannot be kept, as this model's price is unknown; add it under [prices] in the settings")
	case s.spent >= limit:
		return stop{event.CostLimit, fmt.Sprintf("Stopped at $%.4f, as the limit is $%g.", s.spent, limit)}
	}
	return nil
}
