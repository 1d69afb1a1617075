package policy

import (
	"cmp"

	"pincer/agent/event"
)

// everyWrite is the rule for all ordinary writes in the workspace.
const everyWrite = "write(**)"

// access is a read or a write of one path.
type access struct {
	// kind is readRule or writeRule.
	kind string
	// path has its links resolved, and named is as the call gave it.
	path, named string
}

// either reports that a test holds under one of the path's names.
func (a access) either(test func(abs string) bool) bool {
	return test(a.path) || a.named != a.path && test(a.named)
}

// restrictedBy matches both names, and allowedBy only where the path leads.
func (a access) restrictedBy(rule boundRule) bool {
	return rule.kind == a.kind && a.either(rule.coversPath)
}

func (a access) allowedBy(rule boundRule) bool {
	return rule.kind == a.kind && rule.coversPath(a.path)
}

func (p *Policy) inside(abs string) bool { return under(abs, p.facts.Dir) }

func (p *Policy) shown(abs string) string {
	if rel, ok := relative(abs, p.facts.Dir); ok {
		return cmp.Or(rel, ".")
	}
	return abs
}

// ruleFor writes the rule that matches just this path.
func (r *ruling) ruleFor(kind, abs string) string {
	if rel, ok := relative(abs, r.facts.Dir); ok {
		abs = "./" + rel
	}
	return kind + "(" + escapeGlob(abs) + ")"
}

func (r *ruling) file(effect event.Effect) {
	a := access{kind: string(effect.Kind), path: effect.Path, named: cmp.Or(effect.Named, effect.Path)}
	r.restrict(a.restrictedBy)
	if a.kind == readRule {
		if !r.secret(a, nil) && !r.inside(a.path) {
			grant := r.ruleFor(readRule, a.path)
			r.raise(concern{sensitive, a.path + " is outside the workspace", r.orTool(a.allowedBy), grant, grant})
		}
		return
	}
	// An edit shows what the file holds, and whether a text is in it.
	r.restrict(func(rule boundRule) bool {
		return rule.List == denyList && access{readRule, a.path, a.named}.restrictedBy(rule)
	})
	r.secret(a, nil)
	r.protect(a, nil)
	r.write(a)
	if effect.Irreversible {
		r.raise(concern{
			class: guarded, why: "there is no checkpoint, so undo could not restore " + r.shown(a.path),
			liftedBy: r.orTool(func(rule boundRule) bool { return rule.pattern != "**" && a.allowedBy(rule) }),
			grant:    r.ruleFor(writeRule, a.path),
		})
	}
}

// write raises what every write raises, inside the workspace or not.
func (r *ruling) write(a access) {
	c := concern{change, "it writes " + r.shown(a.path), r.orTool(a.allowedBy), r.ruleFor(writeRule, a.path), everyWrite}
	if !r.inside(a.path) {
		c.class, c.why, c.always = guarded, "it writes "+a.path+", outside the workspace", ""
	}
	r.raise(c)
}

// secret asks about a secret file, and reports whether this is one.
func (r *ruling) secret(a access, alsoLiftedBy func(boundRule) bool) bool {
	places := r.layout()
	why := r.shown(a.named) + " may hold secrets"
	if a.either(places.private) {
		why = r.shown(a.named) + " is private to Pincer"
	} else if !a.either(places.secret) {
		return false
	}
	r.raiseNamed(sensitive, why, a, func(rule boundRule) bool { return rule.namesSecret }, alsoLiftedBy)
	return true
}

// protect asks about a write that would grant power. A file under .git can do
// so in many ways, and undo does not reach there.
func (r *ruling) protect(a access, alsoLiftedBy func(boundRule) bool) {
	why := r.shown(a.named) + " runs later or grants power"
	if !a.either(r.Protected) {
		if !a.either(func(abs string) bool { return inGit(r.shown(abs)) }) {
			return
		}
		why = r.shown(a.named) + " belongs to git, out of undo's reach"
	}
	r.raiseNamed(guarded, why, a, func(rule boundRule) bool { return rule.namesProtected }, alsoLiftedBy)
}

// raiseNamed raises a concern that only a rule naming the path can lift.
func (r *ruling) raiseNamed(class class, why string, a access, names, alsoLiftedBy func(boundRule) bool) {
	grant := r.ruleFor(a.kind, a.path)
	r.raise(concern{class: class, why: why, grant: grant, liftedBy: func(rule boundRule) bool {
		return rule.Text == grant || names(rule) && a.allowedBy(rule) || alsoLiftedBy != nil && alsoLiftedBy(rule)
	}})
}
