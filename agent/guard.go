package agent

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"pincer/agent/event"
	"pincer/policy"
)

// sessionSource marks a rule that ends with the session.
const sessionSource = "this session"

// RuleStore keeps rules for later sessions.
type RuleStore interface {
	SaveRule(policy.Rule) error
	DeleteRule(policy.Rule) error
}

// Guard holds the policy in force, which changes as the user grants things.
type Guard struct {
	store   RuleStore
	editing sync.Mutex
	current atomic.Pointer[policy.Policy]
}

// NewGuard starts from a policy.
func NewGuard(start *policy.Policy, store RuleStore) *Guard {
	g := &Guard{store: store}
	g.current.Store(start)
	return g
}

// Policy returns the policy in force.
func (g *Guard) Policy() *policy.Policy { return g.current.Load() }

// Hidden reports whether a file's content must not reach the model unasked.
func (g *Guard) Hidden(path string) bool { return g.Policy().Hidden(path) }

func (g *Guard) setMode(mode event.Mode) {
	g.editing.Lock()
	defer g.editing.Unlock()
	g.current.Store(g.Policy().WithMode(mode))
}

func (g *Guard) add(list string, texts []string, save bool) error {
	g.editing.Lock()
	defer g.editing.Unlock()
	source := sessionSource
	if save {
		source = "saved"
	}
	for _, text := range texts {
		rule, err := policy.ParseRule(list, text, source)
		if err != nil {
			return err
		}
		g.current.Store(g.Policy().WithRules(append(g.Policy().Rules(), rule)))
		if save {
			if err := g.store.SaveRule(rule); err != nil {
				return fmt.Errorf("the rule holds for this session, but was not saved: %w", err)
			}
		}
	}
	return nil
}

func (g *Guard) remove(list, text string) error {
	g.editing.Lock()
	defer g.editing.Unlock()
	rules := g.Policy().Rules()
	at := slices.IndexFunc(rules, func(r policy.Rule) bool { return r.List == list && r.Text == text })
	if at < 0 {
		return fmt.Errorf("there is no %s rule %s", list, text)
	}
	if rules[at].Source != sessionSource {
		if err := g.store.DeleteRule(rules[at]); err != nil {
			return err
		}
	}
	g.current.Store(g.Policy().WithRules(slices.Delete(rules, at, at+1)))
	return nil
}
