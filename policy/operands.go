package policy

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"pincer/policy/cmdline"
)

// operand applies path rules, secrets and protected paths to a file that a
// command names. Ordinary files are covered by the verdict on the command.
func (j *lineJudge) operand(file cmdline.File, c cmdline.Command) {
	spelledOut := func(rule boundRule) bool {
		return rule.kind == shellRule && strings.Contains(rule.pattern, escapeStars(file.Word)) && rule.allowsCommand(c)
	}
	a := j.guard(file, spelledOut)
	if file.Use == cmdline.Remove {
		j.restrict(func(rule boundRule) bool { return rule.kind == writeRule && rule.below(a.path) })
	}
	if file.Use == cmdline.Write || file.Use == cmdline.Remove && a.either(j.Protected) {
		j.protectFile(file, a, spelledOut)
	}
}

// guard applies the deny and ask rules to a file, and asks about a secret.
func (j *lineJudge) guard(file cmdline.File, alsoLiftedBy func(boundRule) bool) access {
	a, before := access{readRule, file.Path, file.Named}, len(j.findings)
	j.restrict(a.restrictedBy)
	if file.Use >= cmdline.Write {
		a.kind = writeRule
		j.restrict(a.restrictedBy)
	}
	// ".env*" names a secret as plainly as ".env" does.
	secret := (!file.OnlyNames || !j.inside(file.Path)) && (j.secret(a, alsoLiftedBy) ||
		file.Glob && slices.ContainsFunc(samples(file.Path), func(sample string) bool {
			return j.Secret(sample) && j.secret(access{a.kind, filepath.Clean(sample), filepath.Clean(sample)}, alsoLiftedBy)
		}))
	if j.askedSince(before) || secret && j.alone {
		j.named = append(j.named, namedFile{file, secret})
	}
	return a
}

// protectFile asks about a protected path, which an approval then unlocks.
func (j *lineJudge) protectFile(file cmdline.File, a access, alsoLiftedBy func(boundRule) bool) {
	before := len(j.findings)
	j.protect(a, alsoLiftedBy)
	if j.askedSince(before) {
		j.written = append(j.written, file)
	}
}

func (j *lineJudge) redirect(file cmdline.File) {
	a := j.guard(file, nil)
	c := concern{liftedBy: j.orTool(a.allowedBy), grant: j.ruleFor(a.kind, a.path)}
	switch {
	case file.Use != cmdline.Write:
		unproved := j.unproved(file)
		if unproved == "" {
			return
		}
		c.why, c.always = "the line "+unproved, c.grant
	case file.Unknown:
		c.why = "it writes to " + brief(file.Word) + ", which is not known until it runs"
		j.doubt(c.why, func(rule boundRule) bool { return rule.kind == writeRule })
		if j.inside(a.path) {
			c.always = everyWrite
		}
	case j.inside(a.path):
		c.why, c.always = "it writes "+j.shown(a.path), everyWrite
	case under(a.path, j.facts.Resolve(cmdline.Scratch)) && !under(a.path, j.facts.Home):
		c.why, c.always = "it writes the temporary file "+a.path, c.grant
	default:
		c.class, c.why = guarded, "it writes "+a.path+", outside the workspace"
	}
	if file.Use == cmdline.Write {
		j.protectFile(file, a, nil)
	}
	j.changes = true
	j.raiseUnconfined(c)
}

// removesHistory reports that a removal reaches under .git.
func (j *lineJudge) removesHistory(file cmdline.File) bool {
	if file.Use != cmdline.Remove {
		return false
	}
	if inGit(j.shown(file.Path)) || !file.Unknown && under(j.facts.Dir, file.Path) {
		return true
	}
	// The shell's "*" leaves out names that start with a dot; find's does not.
	pattern := j.shown(file.Path)
	if name := filepath.Base(pattern); strings.HasPrefix(name, ".") {
		pattern = name
	} else if !strings.Contains(file.Word, "**") {
		return false
	}
	return file.Glob && doublestar.MatchUnvalidated(pattern, ".git")
}
