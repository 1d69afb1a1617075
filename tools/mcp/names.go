package mcp

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

const (
	// maxName is the longest tool name that every provider accepts.
	maxName   = 64
	maxFamily = 36
)

// families names the servers' families. None has "__" inside or "_" at its
// end, or a rule for one server would cover another.
func families(servers []string) []string {
	return validNames("mcp__", servers, maxFamily, func(name string) string {
		return strings.Join(strings.FieldsFunc(name, func(r rune) bool { return r == '_' || !nameRune(r) }), "_")
	})
}

// members names the tools or prompts of a family.
func members(family string, names []string) []string {
	return validNames(family+"__", names, maxName, func(name string) string {
		return strings.Map(func(r rune) rune {
			if nameRune(r) {
				return r
			}
			return '_'
		}, name)
	})
}

// validNames makes names distinct and valid. One that is too long, or that
// cleaning makes equal to another, ends in a hash of the original, which
// unlike a counter stays the same from one session to the next.
func validNames(prefix string, names []string, limit int, clean func(string) string) []string {
	uses := map[string]int{}
	for _, name := range names {
		uses[clean(name)]++
	}
	valid := make([]string, len(names))
	for i, name := range names {
		cleaned := clean(name)
		valid[i] = prefix + cleaned
		if cleaned == "" || len(valid[i]) > limit || cleaned != name && uses[cleaned] > 1 {
			sum := sha256.Sum256([]byte(name))
			valid[i] = fmt.Sprintf("%.*s-%x", limit-7, valid[i], sum[:3])
		}
	}
	return valid
}

func nameRune(r rune) bool {
	return r == '_' || r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
}
