package data

import (
	"slices"
	"strings"
)

// statement is one statement of a script. Splitting and classing statements
// only decides what to ask for; the database enforces the answer.
type statement struct {
	text string
	// tokens are its words in lower case and its punctuation, without strings and comments.
	tokens []string
}

func split(script string, postgres bool) []statement {
	var all []statement
	var tokens []string
	start := 0
	for at := 0; at <= len(script); {
		if at == len(script) || script[at] == ';' {
			if len(tokens) > 0 {
				all = append(all, statement{script[start:at], tokens})
			}
			at++
			start, tokens = at, nil
			continue
		}
		token, size := nextToken(script[at:], postgres)
		if at += size; token != "" {
			tokens = append(tokens, token)
		}
	}
	return all
}

// nextToken reads what s starts with. A string is "'"; space and comments are "".
func nextToken(s string, postgres bool) (token string, size int) {
	through := func(from int, end string) int {
		if i := strings.Index(s[from:], end); i >= 0 {
			return from + i + len(end)
		}
		return len(s)
	}
	switch c := s[0]; {
	case c <= ' ':
		return "", 1
	case strings.HasPrefix(s, "--"):
		size = through(2, "\n")
		if i := strings.IndexByte(s[:size], '\r'); postgres && i >= 0 {
			size = i
		}
		return "", size
	case strings.HasPrefix(s, "/*") && postgres:
		return "", nestedComment(s)
	case strings.HasPrefix(s, "/*"):
		return "", through(2, "*/")
	case c == '\'':
		return "'", through(1, "'")
	case c == '"', !postgres && c == '`':
		size = through(1, s[:1])
		return `"` + strings.ToLower(strings.Trim(s[:size], s[:1])), size
	case !postgres && c == '[':
		return `"`, through(1, "]")
	case postgres && (strings.HasPrefix(s, "e'") || strings.HasPrefix(s, "E'")):
		return "'", escapedString(s)
	case postgres && c == '$':
		if tag := 1 + wordLength(s[1:], "_"); tag < len(s) && s[tag] == '$' {
			return "'", through(tag+1, s[:tag+1])
		}
	}
	size = max(1, wordLength(s, "_$"))
	return strings.ToLower(s[:size]), size
}

func wordLength(s, also string) int {
	return len(s) - len(strings.TrimLeftFunc(s, func(r rune) bool {
		return r >= 0x80 || '0' <= r && r <= '9' || 'a' <= r|0x20 && r|0x20 <= 'z' || strings.ContainsRune(also, r)
	}))
}

func nestedComment(s string) int {
	for at, depth := 0, 0; at+1 < len(s); at++ {
		switch s[at : at+2] {
		case "/*":
			at, depth = at+1, depth+1
		case "*/":
			if at, depth = at+1, depth-1; depth == 0 {
				return at + 1
			}
		}
	}
	return len(s)
}

func escapedString(s string) int {
	for at := 2; at < len(s); at++ {
		if s[at] == '\\' || strings.HasPrefix(s[at:], "''") {
			at++
		} else if s[at] == '\'' {
			return at + 1
		}
	}
	return len(s)
}

func (s statement) is(verbs ...string) bool { return slices.Contains(verbs, s.tokens[0]) }

func (s statement) has(words ...string) bool {
	return slices.ContainsFunc(s.tokens, func(token string) bool { return slices.Contains(words, token) })
}

// writes reports whether the statement looks like more than a question.
func (s statement) writes() bool {
	switch {
	case s.is("pragma"):
		return s.has("=", "optimize", "wal_checkpoint", "incremental_vacuum") || s.has("(") && !s.has(
			"table_info", "table_xinfo", "table_list", "index_info", "index_xinfo", "index_list",
			"foreign_key_list", "foreign_key_check", "integrity_check", "quick_check")
	case s.is("explain") && !s.has("analyze", "analyse"):
		return false
	}
	return !s.is("select", "with", "values", "table", "show", "explain", "(") || s.has("insert", "update", "delete", "into")
}

// reachesOut reports whether a PostgreSQL statement calls a built-in function
// that can act on the server or its files, which a read-only transaction allows.
func (s statement) reachesOut() bool {
	tokens := slices.Concat([]string{"", ""}, s.tokens, []string{""})
	for i := 2; i < len(tokens)-1; i++ {
		name, quoted := strings.CutPrefix(tokens[i], `"`)
		if quoted && tokens[i-2] == "u" && tokens[i-1] == "&" {
			return true // U&"..." can spell any name
		}
		// Both f(x) and (x).f call f.
		called := tokens[i+1] == "(" || tokens[i-1] == "." && strings.TrimPrefix(tokens[i-2], `"`) != "pg_catalog"
		if called && powerful(name) {
			return true
		}
	}
	return false
}

func powerful(function string) bool {
	starts := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(function, p) })
	}
	harmless := starts("pg_get_", "pg_size_", "pg_typeof", "pg_has_role", "pg_is_", "pg_sleep", "pg_backend_pid", "pg_blocking_pids", "pg_encoding_") ||
		strings.HasSuffix(function, "_size") || strings.HasSuffix(function, "_is_visible")
	return !harmless && starts("pg_", "lo_", "dblink", "query_to_xml", "ts_stat", "ts_rewrite", "set_config")
}
