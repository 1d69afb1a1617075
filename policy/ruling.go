package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"pincer/agent/event"
	"pincer/policy/cmdline"
)

// class is a row of the table of modes.
type class int

const (
	// change is denied in plan, asks in ask and runs in auto.
	change class = iota
	// sensitive asks in every mode.
	sensitive
	// guarded is denied in plan and asks otherwise.
	guarded
)

// concern is one reason why a call might not simply run.
type concern struct {
	class class
	why   string
	// liftedBy says whether an allow rule settles it. With nil, none does.
	liftedBy func(boundRule) bool
	// grant is a narrow rule that lifts it, and always the one that "always"
	// adds, if that is offered.
	grant, always string
}

// finding is a concern, or a rule, with its verdict.
type finding struct {
	verdict Verdict
	why     string
	rule    *Rule
	// stuck says that no flag helps, and unplanned that it needs another mode.
	stuck, unplanned bool
	grant, always    string
}

// ruling collects the findings about one call. The strictest decides.
type ruling struct {
	*Policy
	tool     string
	findings []finding
	// changes says that a command is not provably read-only, and held that
	// one is, with a sandbox to hold it to that.
	changes, held bool
	// named are the hidden files that a command may see if the call is allowed,
	// and written the protected ones that it may change.
	named   []namedFile
	written []cmdline.File
}

// restrict applies the deny and ask rules that match.
func (r *ruling) restrict(matches func(boundRule) bool) {
	for _, rule := range r.bound() {
		if rule.List == allowList || !matches(rule) {
			continue
		}
		found := finding{verdict: Ask, why: "the rule " + rule.Text + " asks first", rule: &rule.Rule, stuck: true}
		if rule.List == denyList {
			found.verdict, found.why = Deny, "the rule "+rule.Text+" denies it"
		}
		r.findings = append(r.findings, found)
	}
}

// doubt asks when a deny or ask rule might apply, and there is no telling.
func (r *ruling) doubt(what string, might func(boundRule) bool) {
	for _, rule := range r.bound() {
		if rule.List != allowList && might(rule) {
			why := fmt.Sprintf("%s, so the rule %s cannot be checked", what, rule.Text)
			r.findings = append(r.findings, finding{verdict: Ask, why: why, rule: &rule.Rule, stuck: true})
		}
	}
}

func (r *ruling) raise(c concern) {
	found := finding{verdict: Ask, why: c.why, stuck: c.liftedBy == nil, grant: c.grant, always: c.always}
	if c.class == change && r.mode == event.Auto {
		found = finding{why: "auto mode runs it"}
	} else if c.liftedBy != nil {
		for _, rule := range r.bound() {
			if rule.List == allowList && c.liftedBy(rule) {
				found = finding{why: "the rule " + rule.Text + " allows it", rule: &rule.Rule}
				break
			}
		}
	}
	if r.mode == event.Plan && c.class != sensitive {
		found.verdict, found.why, found.rule, found.unplanned = Deny, "plan mode changes nothing, and "+c.why, nil, true
	}
	r.findings = append(r.findings, found)
}

// orTool lets a rule that names the whole tool lift a concern too.
func (r *ruling) orTool(lifts func(boundRule) bool) func(boundRule) bool {
	return func(rule boundRule) bool { return rule.namesTool(r.tool) || lifts != nil && lifts(rule) }
}

func (r *ruling) decision() Decision {
	if len(r.findings) == 0 {
		return Decision{Why: "it changes nothing"}
	}
	// Among equals, the reason that is hardest to lift says the most.
	weight := func(f finding) int {
		switch {
		case f.rule != nil:
			return 2
		case f.always == "":
			return 1
		}
		return 0
	}
	worst := slices.MaxFunc(r.findings, func(a, b finding) int {
		return cmp.Or(cmp.Compare(a.verdict, b.verdict), cmp.Compare(weight(a), weight(b)))
	})
	decision := Decision{Verdict: worst.verdict, Why: worst.why}
	if worst.rule != nil {
		decision.Rule = worst.rule.String()
	}
	if decision.Verdict != Allow {
		decision.Flags = r.flags()
	}
	if decision.Verdict == Ask {
		decision.Always = r.always()
	}
	return decision
}

func (r *ruling) always() []string {
	var rules []string
	for _, found := range r.findings {
		switch {
		case found.verdict == Allow:
		case found.always == "":
			return nil
		case !slices.Contains(rules, found.always):
			rules = append(rules, found.always)
		}
	}
	return rules
}

func (r *ruling) flags() string {
	var flags []string
	seen := map[string]bool{"": true}
	for _, found := range r.findings {
		if found.stuck {
			return ""
		}
		if found.unplanned && !seen[string(event.Ask)] {
			seen[string(event.Ask)] = true
			flags = slices.Insert(flags, 0, "--mode ask")
		}
		if !seen[found.grant] {
			seen[found.grant] = true
			quoted, err := syntax.Quote(found.grant, syntax.LangBash)
			if err != nil {
				return ""
			}
			flags = append(flags, "--allow "+quoted)
		}
	}
	return strings.Join(flags, " ")
}

func (r *ruling) opaque(effect event.Effect) {
	c := concern{class: sensitive, why: r.tool + " acts outside the workspace", liftedBy: r.orTool(nil), grant: r.tool, always: r.tool}
	if effect.Mutates {
		c.class, c.why = guarded, r.tool+" may change something that undo cannot take back"
	}
	r.raise(c)
}

// brief shortens text for a reason.
func brief(text string) string {
	const most = 60
	if runes := []rune(squeeze(text)); len(runes) > most {
		return string(runes[:most]) + "…"
	}
	return squeeze(text)
}
