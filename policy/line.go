package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"pincer/agent/event"
	"pincer/policy/cmdline"
)

func (r *ruling) parse(command string) (cmdline.Line, error) {
	return cmdline.Parse(command, cmdline.Place{Dir: r.facts.Dir, Home: r.facts.Home, Resolve: r.facts.Resolve, Exists: r.facts.Exists})
}

// line judges each command and redirection of a line by itself.
func (r *ruling) line(effect event.Effect) {
	line, err := r.parse(effect.Command)
	if err != nil {
		r.changes = true
		r.raise(concern{class: guarded, why: "the line cannot be analysed: " + err.Error()})
		return
	}
	j := lineJudge{
		ruling: r, confined: r.facts.Waived || r.facts.Sandboxed(), alone: len(line.Commands) == 1, onlyReads: onlyReads(line),
		tracked: sync.OnceValue(r.trackedSecrets), exposed: map[string]bool{},
	}
	for _, command := range line.Commands {
		j.command(command)
	}
	for _, file := range line.Redirects {
		j.redirect(file)
	}
	if effect.Unsandboxed {
		r.changes = true
		r.privilege(unsandboxedRule, "the command asks to leave the sandbox", effect.Command, nil)
	}
	if effect.Irreversible && r.changes {
		j.withoutCheckpoint(line)
	}
	r.held = j.confined && !r.facts.Waived
}

func onlyReads(line cmdline.Line) bool {
	return !slices.ContainsFunc(line.Commands, func(c cmdline.Command) bool { return !c.ReadOnly }) &&
		!slices.ContainsFunc(line.Redirects, func(file cmdline.File) bool { return file.Use == cmdline.Write })
}

type lineJudge struct {
	*ruling
	// confined says that there is a sandbox, or that the user waived it.
	confined bool
	// alone says that the line has one command, and onlyReads that none changes a file.
	alone, onlyReads bool
	// tracked gives the secrets that the sandbox cannot mask, and exposed holds
	// those that have been asked about.
	tracked func() []string
	exposed map[string]bool
}

func (j *lineJudge) command(c cmdline.Command) {
	j.restrict(func(rule boundRule) bool { return rule.kind == shellRule && rule.restrictsCommand(c) })
	if c.Open {
		j.doubt(quote(c.Text)+" is not fully known until it runs", func(rule boundRule) bool {
			return rule.kind == shellRule && rule.mightRestrict(c) && !rule.restrictsCommand(c)
		})
	}
	discards, unproved := c.Discards, ""
	for _, file := range c.Files {
		j.operand(file, c)
		discards = discards || j.removesHistory(file)
		unproved = cmp.Or(unproved, j.unproved(file))
	}
	found := j.about(c, shellRule)
	switch {
	case c.Wrapper:
		return
	case discards:
		found.class, found.why = guarded, quote(c.Text)+" discards work or history that undo cannot restore"
		found.grant, found.always = exactRule(shellRule, c), ""
	case !c.ReadOnly:
		found.why = quote(c.Text) + " may change something"
	case unproved != "":
		found.why = quote(c.Text) + " " + unproved
	case j.confined:
		return
	default:
		found.class, found.why = sensitive, "there is no working sandbox to hold "+quote(c.Text)
	}
	j.changes = true
	j.raiseUnconfined(found)
}

// about starts a concern that a rule of this kind for the command lifts.
func (r *ruling) about(c cmdline.Command, kind string) concern {
	found := concern{grant: exactRule(kind, c), liftedBy: func(rule boundRule) bool {
		return rule.kind == kind && rule.allowsCommand(c)
	}}
	if kind == shellRule {
		found.liftedBy = r.orTool(found.liftedBy)
	}
	long := len(found.grant) > 100 // too long to be read at an approval
	switch {
	case c.Prefix != "" && !strings.HasSuffix(c.Prefix, `\`):
		if found.always = kind + "(" + escapeStars(c.Prefix) + " *)"; long {
			found.grant = found.always
		}
	case !c.Unwritten && !long:
		found.always = found.grant
	}
	return found
}

// raiseUnconfined raises a concern that auto mode settles only in a sandbox.
func (j *lineJudge) raiseUnconfined(c concern) {
	if c.class == change && !j.confined {
		c.class, c.why = guarded, c.why+", with no working sandbox"
	}
	j.raise(c)
}

func (j *lineJudge) withoutCheckpoint(line cmdline.Line) {
	const why = "there is no checkpoint, so undo could not take it back"
	for _, c := range line.Commands {
		if !c.ReadOnly {
			found := j.about(c, shellRule)
			found.class, found.why, found.always = guarded, why, ""
			j.raise(found)
		}
	}
	for _, file := range line.Redirects {
		if file.Use == cmdline.Write && j.inside(file.Path) {
			j.file(event.Effect{Kind: event.Write, Path: file.Path, Named: file.Named, Irreversible: true})
		}
	}
}

// privilege judges a line that asks for more than the sandbox gives. Every
// command that could use it needs a rule of that kind.
func (r *ruling) privilege(kind, why, command string, alsoLiftedBy func(boundRule) bool) {
	line, _ := r.parse(command)
	for _, c := range line.Commands {
		r.restrict(func(rule boundRule) bool {
			return rule.kind == kind && (rule.restrictsCommand(c) || c.Open && rule.mightRestrict(c))
		})
	}
	commands := slices.DeleteFunc(slices.Clone(line.Commands), func(c cmdline.Command) bool {
		// Outside the sandbox nothing hides secrets from a command that prints.
		return c.ReadOnly && (kind == networkedRule || !slices.ContainsFunc(c.Files, func(f cmdline.File) bool { return f.Use != cmdline.Look }))
	})
	if len(commands) == 0 {
		commands = []cmdline.Command{cmdline.Verbatim(command)}
	}
	for _, c := range commands {
		found := r.about(c, kind)
		byCommand := found.liftedBy
		found.class, found.why = guarded, why
		found.liftedBy = func(rule boundRule) bool { return byCommand(rule) || alsoLiftedBy != nil && alsoLiftedBy(rule) }
		if kind == unsandboxedRule {
			found.always = ""
		}
		r.raise(found)
	}
}

func quote(command string) string { return fmt.Sprintf("`%s`", brief(command)) }
