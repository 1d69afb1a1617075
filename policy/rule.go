package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"pincer/policy/alias"
)

// The lists that a rule can be in.
const (
	allowList = "allow"
	askList   = "ask"
	denyList  = "deny"
)

// The kinds of rule, named as they are written.
const (
	toolRule        = ""
	shellRule       = "shell"
	readRule        = "read"
	writeRule       = "write"
	netRule         = "net"
	networkedRule   = "networked"
	unsandboxedRule = "unsandboxed"
)

// Rule allows, asks about or denies the calls that it matches. Make one with
// ParseRule.
type Rule struct {
	// List is "allow", "ask" or "deny". Source says where the rule came from.
	List, Text, Source string

	kind, pattern string
}

func (r Rule) String() string { return r.List + " " + r.Text }

// ParseRule reads a rule such as "shell(go test *)". It also takes Claude
// Code's spellings, such as "Bash(go test:*)".
func ParseRule(list, text, source string) (Rule, error) {
	if list != allowList && list != askList && list != denyList {
		return Rule{}, fmt.Errorf("no list of rules is named %q; use allow, ask or deny", list)
	}
	rule := Rule{List: list, Text: strings.TrimSpace(text), Source: source}
	if err := rule.parse(); err != nil {
		return Rule{}, fmt.Errorf("bad rule %q: %w", text, err)
	}
	return rule, nil
}

func (r *Rule) parse() error {
	name, pattern, opened := strings.Cut(r.Text, "(")
	name = strings.ToLower(strings.TrimSpace(name))
	if !opened {
		return r.parseBare(name)
	}
	pattern, closed := strings.CutSuffix(pattern, ")")
	if !closed {
		return errors.New(`it must end with ")"`)
	}
	if r.pattern = strings.TrimSpace(pattern); r.pattern == "" {
		return errors.New("there is nothing between the parentheses")
	}
	switch r.kind = canonical(name); r.kind {
	case shellRule, networkedRule, unsandboxedRule:
		if prefix, ok := strings.CutSuffix(r.pattern, ":*"); ok && name == "bash" {
			r.pattern = prefix + " *"
		}
		r.pattern = squeeze(r.pattern)
		return nil
	case readRule, writeRule:
		return checkGlob(r.pattern)
	case netRule:
		_, err := parseHost(r.pattern)
		return err
	}
	return errors.New("only shell, read, write, net, networked and unsandboxed take a pattern, as in shell(go test *) or write(docs/**)")
}

// canonical turns Claude Code's name for a tool into a kind of rule, or else a tool.
func canonical(name string) string {
	switch tool := alias.Tool(name); tool {
	case "":
		return name
	case "read_file":
		return readRule
	case "write_file", "edit_file":
		return writeRule
	case "web_fetch":
		return netRule
	default:
		return tool
	}
}

func (r *Rule) parseBare(name string) error {
	if name == "" || strings.ContainsFunc(name, func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("_-.*", c)
	}) {
		return errors.New("write one tool's name, or a pattern such as shell(go test *), read(GLOB), write(GLOB) or net(HOST)")
	}
	switch kind := canonical(name); kind {
	case readRule, writeRule:
		r.kind, r.pattern = kind, "**"
	case netRule, networkedRule, unsandboxedRule:
		r.kind, r.pattern = kind, "*"
	default:
		r.pattern = kind
		if server, ok := strings.CutPrefix(name, "mcp__"); ok && !strings.Contains(server, "__") && !strings.Contains(server, "*") {
			r.pattern += "__*"
		}
	}
	return nil
}

// Misspelt reports that the rule names a tool and none of these has that
// name. Rules for MCP tools pass, because servers list theirs late.
func (r Rule) Misspelt(tools []string) bool {
	return r.kind == toolRule && !strings.HasPrefix(r.pattern, "mcp__") && !slices.ContainsFunc(tools, r.namesTool)
}

func (r Rule) namesTool(tool string) bool {
	return r.kind == toolRule && wildcard(r.pattern, strings.ToLower(tool))
}

// wildcard matches text against a pattern in which "*" stands for any text
// and "\*" for a star.
func wildcard(pattern, text string) bool {
	pieces := splitStars(pattern)
	text, ok := strings.CutPrefix(text, pieces[0])
	if !ok || len(pieces) == 1 {
		return ok && text == ""
	}
	last := len(pieces) - 1
	for _, piece := range pieces[1:last] {
		if _, text, ok = strings.Cut(text, piece); !ok {
			return false
		}
	}
	return strings.HasSuffix(text, pieces[last])
}

func splitStars(pattern string) []string {
	var pieces []string
	for piece := range strings.SplitSeq(pattern, "*") {
		if last := len(pieces) - 1; last >= 0 && strings.HasSuffix(pieces[last], `\`) {
			pieces[last] = strings.TrimSuffix(pieces[last], `\`) + "*" + piece
		} else {
			pieces = append(pieces, piece)
		}
	}
	return pieces
}

// squeeze makes each run of white space one space.
func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }
