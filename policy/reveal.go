package policy

import (
	"path/filepath"
	"slices"
	"strings"

	"pincer/policy/cmdline"
)

// namedFile is a hidden file, folder or pattern that a line names.
type namedFile struct {
	cmdline.File
	// secret says that it was judged as a secret, and not just under an ask rule.
	secret bool
}

// revealing turns the hidden files that a line names into Decision.Reveals.
func (p *Policy) revealing(named []namedFile) func(abs string) bool {
	if len(named) == 0 {
		return nil
	}
	return func(abs string) bool {
		if p.layout().private(abs) || p.readRule(denyList, abs) {
			return false
		}
		return slices.ContainsFunc(named, func(file namedFile) bool {
			return (file.secret || !p.Secret(abs)) && p.needs(file.File, abs)
		})
	}
}

// unlocking turns the protected paths that a line writes into Decision.Unlocks.
func (p *Policy) unlocking(written []cmdline.File) func(abs string) bool {
	if len(written) == 0 {
		return nil
	}
	return func(abs string) bool {
		return slices.ContainsFunc(written, func(file cmdline.File) bool { return p.needs(file, abs) })
	}
}

// needs reports that a path is a file that a line names, or a folder on the way to one.
func (p *Policy) needs(file cmdline.File, abs string) bool {
	// What is removed goes with all below it.
	if file.Use == cmdline.Remove {
		file.Use = cmdline.PrintTree
	}
	return under(file.Path, abs) || p.reaches(file, abs)
}

// askedSince reports that one of the latest findings goes to the user. The
// whole line shares one view, so a rule for one command opens nothing to the others.
func (r *ruling) askedSince(count int) bool {
	return slices.ContainsFunc(r.findings[count:], func(f finding) bool { return f.verdict == Ask })
}

func (j *lineJudge) couldPrint(file cmdline.File, secret string) bool {
	if file.Unknown {
		// "$dir/out.txt" is no secret, whatever the folder.
		name := filepath.Base(file.Word)
		return file.Use == cmdline.PrintTree || strings.ContainsAny(name, "$`{})*?[") || strings.EqualFold(name, filepath.Base(secret))
	}
	return (file.Repository || j.reaches(file, secret)) && (!file.OnlyEdits || !j.onlyReads || !j.facts.Unedited(secret))
}

// exposure asks about each tracked secret that a line could print, since the
// sandbox cannot mask those.
func (j *lineJudge) exposure(file cmdline.File) {
	if file.Use != cmdline.Print && file.Use != cmdline.PrintTree {
		return
	}
	for _, secret := range j.tracked() {
		if j.exposed[secret] || !j.couldPrint(file, secret) {
			continue
		}
		j.exposed[secret] = true
		a := access{readRule, secret, secret}
		why := "the line could print " + j.shown(secret) + ", which git tracks and the sandbox cannot hide"
		j.doubt(why, a.restrictedBy)
		if j.Secret(secret) {
			grant := j.ruleFor(readRule, secret)
			j.raise(concern{
				class: sensitive, why: why + "; the search tool skips it, and so would narrower paths",
				grant: grant, always: grant, liftedBy: func(rule boundRule) bool { return rule.namesSecret && a.allowedBy(rule) },
			})
		}
	}
}
