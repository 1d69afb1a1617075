// Package policy turns a call's effects, the rules and the mode into allow,
// ask or deny, with the reason. It does no I/O: the world comes in as Facts.
package policy

import (
	"slices"
	"sync"

	"pincer/agent/event"
)

// Facts is what policy knows of the world. Its functions may be slow, and are
// called only when a decision depends on them.
type Facts struct {
	// Dir is the workspace and Home the user's folder.
	Dir, Home string
	// Private are Pincer's own folders and sockets.
	Private []string
	// Sandboxed reports that the sandbox is proved to work.
	Sandboxed func() bool
	// Waived is the user's word that the machine itself is the boundary.
	Waived bool
	// TrackedSecrets lists the hidden files that git tracks, which the sandbox
	// cannot mask. They are absolute, or relative to Dir.
	TrackedSecrets func() []string
	// Unedited reports that one of those holds just what git's index does.
	Unedited func(abs string) bool
	// Resolve follows the links in an absolute path, which need not exist.
	Resolve func(abs string) string
	// Exists reports that an absolute path is there.
	Exists func(abs string) bool
	// Links lists the links that a pattern below dir goes through or ends in,
	// and says whether that is all. Without it no pattern is provably read-only.
	Links func(dir, pattern string) (links []string, complete bool)
}

// Verdict is the answer for one call. A stricter verdict is greater.
type Verdict int

// The verdicts.
const (
	Allow Verdict = iota
	Ask
	Deny
)

func (v Verdict) String() string { return [...]string{"allow", "ask", "deny"}[v] }

// Decision is a verdict with its reason.
type Decision struct {
	Verdict Verdict
	// Why is the reason, and Rule the rule that decided, if one did.
	Why, Rule string
	// ReadOnly says that the call is a command that provably changes nothing,
	// and that the sandbox must hold it to that.
	ReadOnly bool
	// Reveals, if set, accepts the hidden files that a command names and may see
	// once it is allowed, and the folders on the way to them.
	// Unlocks does the same for the protected paths that it writes.
	Reveals, Unlocks func(abs string) bool
	// Always lists the allow rules that "always" would add at an approval.
	Always []string
	// Flags would allow the call in `pincer run`, quoted for a shell. It is
	// empty when no flag would.
	Flags string
}

// Policy is a mode and a set of rules. It never changes, and is safe for
// concurrent use.
type Policy struct {
	mode  event.Mode
	rules []Rule
	facts Facts
	// layout and bound resolve links, so they wait for their first use.
	layout func() *layout
	bound  func() []boundRule
}

// New makes a policy. Facts may lack functions: there is then no sandbox, no
// tracked secret, and each path is taken as resolved and existing.
func New(mode event.Mode, rules []Rule, facts Facts) *Policy {
	if facts.Sandboxed == nil {
		facts.Sandboxed = func() bool { return false }
	}
	if facts.TrackedSecrets == nil {
		facts.TrackedSecrets = func() []string { return nil }
	}
	if facts.Unedited == nil {
		facts.Unedited = func(string) bool { return false }
	}
	if facts.Resolve == nil {
		facts.Resolve = func(abs string) string { return abs }
	}
	if facts.Exists == nil {
		facts.Exists = func(string) bool { return true }
	}
	if facts.Links == nil {
		facts.Links = func(string, string) ([]string, bool) { return nil, false }
	}
	p := Policy{mode: mode, facts: facts, layout: sync.OnceValue(func() *layout { return newLayout(facts) })}
	return p.WithRules(rules)
}

// WithMode returns the same policy in another mode.
func (p *Policy) WithMode(mode event.Mode) *Policy {
	next := *p
	next.mode = mode
	return &next
}

// WithRules returns the same policy with these rules in place of its own.
func (p *Policy) WithRules(rules []Rule) *Policy {
	next := *p
	next.rules = slices.Clone(rules)
	next.bound = sync.OnceValue(func() []boundRule { return bind(next.rules, next.facts, next.layout()) })
	return &next
}

// Mode returns the mode.
func (p *Policy) Mode() event.Mode { return p.mode }

// Rules returns a copy of the rules.
func (p *Policy) Rules() []Rule { return slices.Clone(p.rules) }

// Decide judges one call of a tool by its effects.
func (p *Policy) Decide(tool string, effects []event.Effect) Decision {
	r := ruling{Policy: p, tool: tool}
	r.restrict(func(rule boundRule) bool { return rule.namesTool(tool) })
	onlyCommands := len(effects) > 0
	for _, effect := range effects {
		switch effect.Kind {
		case event.Read, event.Write:
			r.file(effect)
		case event.Run:
			r.line(effect)
		case event.Network:
			r.network(effect, commandIn(effects))
		default:
			r.opaque(effect)
		}
		onlyCommands = onlyCommands && effect.Kind == event.Run
	}
	decision := r.decision()
	decision.ReadOnly = onlyCommands && r.held && !r.changes && decision.Verdict != Deny
	decision.Reveals, decision.Unlocks = p.revealing(r.named), p.unlocking(r.written)
	return decision
}

func commandIn(effects []event.Effect) string {
	for _, effect := range effects {
		if effect.Kind == event.Run {
			return effect.Command
		}
	}
	return ""
}

// Secret reports whether a file is one that holds credentials.
func (p *Policy) Secret(abs string) bool { return p.layout().secret(abs) }

// Protected reports whether writing a path would grant power or plant
// something that runs later.
func (p *Policy) Protected(abs string) bool { return p.layout().protected(abs) }

// Hidden reports whether a file's content must be kept from the model: it is
// Pincer's own, a read rule denies it or asks first, or it is a secret that no
// rule allows.
func (p *Policy) Hidden(abs string) bool {
	if p.layout().private(abs) || p.restrictsRead(abs) {
		return true
	}
	return p.Secret(abs) && !slices.ContainsFunc(p.bound(), func(rule boundRule) bool {
		return rule.List == allowList && rule.kind == readRule && rule.namesSecret && rule.coversPath(abs)
	})
}

// ReadRules lists the patterns that Hidden depends on, as an ignore file would:
// restricted paths as they are, and allowed ones after a "!".
func (p *Policy) ReadRules() []string {
	var patterns []string
	for _, rule := range p.rules {
		switch {
		case rule.kind != readRule:
		case rule.List == allowList:
			patterns = append(patterns, "!"+rule.pattern)
		default:
			patterns = append(patterns, rule.pattern)
		}
	}
	return patterns
}

func (p *Policy) restrictsRead(abs string) bool {
	return p.readRule(denyList, abs) || p.readRule(askList, abs)
}

// readRule reports whether a read rule in a list covers a path.
func (p *Policy) readRule(list, abs string) bool {
	rules := p.bound()
	for i := range rules {
		if rule := &rules[i]; rule.kind == readRule && rule.List == list && rule.coversPath(abs) {
			return true
		}
	}
	return false
}
