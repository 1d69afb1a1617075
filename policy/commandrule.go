package policy

import (
	"slices"
	"strings"

	"pincer/policy/cmdline"
)

func exactRule(kind string, c cmdline.Command) string { return kind + "(" + escapeStars(c.Text) + ")" }

func escapeStars(text string) string { return strings.ReplaceAll(squeeze(text), "*", `\*`) }

// matchesCommand lets "ls *" match a bare "ls" too.
func matchesCommand(pattern, text string) bool {
	text = squeeze(text)
	return wildcard(pattern, text) || strings.HasSuffix(pattern, " *") && wildcard(pattern, text+" ")
}

func (r Rule) allowsCommand(c cmdline.Command) bool {
	return slices.ContainsFunc(c.Spellings, func(text string) bool { return matchesCommand(r.pattern, text) })
}

// restrictsCommand sees through a program's folder and letter case, and finds
// the pattern's flags wherever they stand.
func (r Rule) restrictsCommand(c cmdline.Command) bool {
	return r.allowsCommand(c) || matchesCommand(r.pattern, c.Plain) || hasFlagsAnywhere(r.pattern, c.Plain)
}

// hasFlagsAnywhere matches "git push --force *" with "git push origin --force",
// and "rm -rf *" with "rm -f -r x".
func hasFlagsAnywhere(pattern, text string) bool {
	pattern, open := strings.CutSuffix(pattern, " *")
	verb, flags, flagged := strings.Cut(pattern, " -")
	if !open || !flagged || !matchesCommand(verb+" *", text) {
		return false
	}
	given := splitFlags(text)
	return !slices.ContainsFunc(splitFlags("-"+flags), func(flag string) bool { return !slices.Contains(given, flag) })
}

func splitFlags(text string) []string {
	var words []string
	for word := range strings.FieldsSeq(text) {
		if len(word) < 3 || word[0] != '-' || word[1] == '-' {
			words = append(words, word)
			continue
		}
		for _, letter := range word[1:] {
			words = append(words, "-"+string(letter))
		}
	}
	return words
}

// mightRestrict reports that the known start of a command leads into the pattern.
func (r Rule) mightRestrict(c cmdline.Command) bool {
	return strings.HasPrefix(splitStars(r.pattern)[0], c.Known)
}
