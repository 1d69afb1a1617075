package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"pincer/agent/event"
	"pincer/policy"
	"pincer/tools"
)

// refusal is a denial, worded for the model.
type refusal string

func (r refusal) Error() string { return string(r) }

// authorize judges what a call would do, asking the user if policy says so,
// and puts the decision on record.
func (r *runner) authorize(ctx context.Context, c *call, what tools.Call) (tools.Grant, error) {
	ruling := r.rule(c, what)
	grant := tools.Grant{ReadOnly: ruling.ReadOnly, Reveals: ruling.Reveals, Unlocks: ruling.Unlocks}
	if c.hook.Ask && ruling.Verdict == policy.Allow {
		ruling = policy.Decision{Verdict: policy.Ask, Why: cmp.Or(c.hook.Reason, "a hook asks")}
	}
	decision := event.Decision{By: "policy", Why: ruling.Why, Rule: ruling.Rule, Effects: what.Effects}
	var refused refusal
	switch {
	case c.hook.Blocked || c.hook.Halt:
		decision = event.Decision{By: "hook", Why: c.hook.Reason}
		refused = refusal("Denied by a hook: " + c.hook.Reason)
	case ruling.Verdict == policy.Allow:
	case ruling.Verdict == policy.Deny:
		decision.Flags = ruling.Flags
		refused = refusal("Denied: " + sentence(ruling.Why) + " Do not try another way to the same end.")
	case c.typed:
		decision.By, decision.Why = "user", "typed by the user"
	case r.Unattended:
		decision.Flags = ruling.Flags
		refused = unattended(ruling) + r.pathHint(what.Effects)
	default:
		answer, err := r.askUser(ctx, c, what, ruling)
		if errors.Is(err, errSettled) {
			return r.authorize(ctx, c, what)
		} else if err != nil {
			return grant, err
		}
		grant.Hunks, grant.Edited = answer.Hunks, answer.Edited
		decision.By, decision.Why, decision.Rule = "user", answer.Text, r.remember(answer, ruling.Always)
		if !answer.Allow {
			refused = declined(answer.Text)
		}
	}
	decision.Allowed = refused == ""
	r.emit(event.Event{Type: event.Decided, Call: c.Call, Tool: c.Name, Decision: &decision})
	if refused != "" {
		return grant, refused
	}
	return grant, ctx.Err()
}

// rule is what policy says of a call in this agent's mode.
func (r *runner) rule(c *call, what tools.Call) policy.Decision {
	if !r.readOnly {
		return r.Guard.Policy().Decide(c.Name, what.Effects)
	}
	ruling := r.Guard.Policy().WithMode(event.Plan).Decide(c.Name, what.Effects)
	if ruling.Verdict == policy.Deny {
		ruling.Flags = "" // none changes a sub-agent's mode
	}
	return ruling
}

// permit judges an effect that came to light while a call ran.
func (r *runner) permit(ctx context.Context, c *call, effect event.Effect) error {
	c.asking.Lock()
	defer c.asking.Unlock()
	_, err := r.authorize(ctx, c, tools.Call{Target: cmp.Or(effect.Host, effect.Path, effect.Command), Effects: []event.Effect{effect}})
	return err
}

// authorizeIrreversible judges a call again once its checkpoint has failed.
func (r *runner) authorizeIrreversible(ctx context.Context, c *call, why error) error {
	what := tools.Call{Target: c.prepared.Target, Effects: slices.Clone(c.prepared.Effects), Preview: c.prepared.Preview}
	if !markIrreversible(what.Effects) {
		return nil
	}
	r.warn(fmt.Sprintf("Undo cannot cover this step: %v", why))
	_, err := r.authorize(ctx, c, what)
	return err
}

// remember adds the rules of an "always", and returns them as one line.
func (r *runner) remember(answer event.Command, rules []string) string {
	if !answer.Allow || !answer.Always && !answer.Save {
		return ""
	}
	if err := r.Guard.add("allow", rules, answer.Save); err != nil {
		r.warn(err.Error())
	}
	r.approvals.settle()
	return strings.Join(rules, ", ")
}

func unattended(ruling policy.Decision) refusal {
	text := "Denied: this needs approval, and nobody is here to give it: " + sentence(ruling.Why)
	if ruling.Flags != "" {
		text += " The user can allow it by running again with " + ruling.Flags
	}
	return refusal(text)
}

// pathHint is for a model that has made up an absolute path for a project's file.
func (r *runner) pathHint(effects []event.Effect) refusal {
	for _, effect := range effects {
		if path, err := r.Workspace.Resolve(effect.Path); effect.Path != "" && err == nil && !path.Inside {
			return refusal(fmt.Sprintf("\nIf you meant a file in the project, give its relative path, such as %s.", filepath.Base(path.Abs)))
		}
	}
	return ""
}

func declined(reason string) refusal {
	if strings.TrimSpace(reason) == "" {
		return "The user said no, and nothing was done. Do not try it another way; go on without it, or ask what they want."
	}
	return refusal("The user said no, and nothing was done. They said: " + reason)
}

func sentence(text string) string { return strings.TrimSuffix(text, ".") + "." }
