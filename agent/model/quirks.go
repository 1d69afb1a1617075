package model

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// quirk is something that one model on one server demands. Besides these,
// "no MEMBER" leaves an optional member out of requests.
type quirk string

const (
	useResponses   quirk = "use Responses"
	underV1        quirk = "add /v1 to the address"
	noTools        quirk = "describe the tools in the prompt"
	noImages       quirk = "leave images out"
	noSystem       quirk = "send the system prompt as the user"
	alternates     quirk = "alternate the roles"
	shortIDs       quirk = "shorten the ids of calls"
	needsReasoning quirk = "send reasoning with every reply"
	needsSignature quirk = "send a signature with every call"
	staleItems     quirk = "leave out earlier reasoning"
	startsThinking quirk = "expect thinking without an opening tag"
)

// quirks is never changed once shared.
type quirks map[quirk]bool

// lasts reports whether a quirk is kept between runs. Most are not, because a
// local server may come back with another template or model.
func (q quirk) lasts() bool {
	return q == useResponses || q == underV1 || strings.HasPrefix(string(q), "no ")
}

// lesson finds the change to a request that answers the server's refusal.
func (p *plan) lesson(r *refusal, bareAddress bool) (quirk, bool) {
	words := strings.ToLower(r.words + " " + r.param)
	says := func(fragments ...string) bool { return containsAny(words, fragments...) }
	_, onChat := p.wire.(chatWire)
	for _, rule := range []struct {
		quirk   quirk
		applies bool
	}{
		{useResponses, onChat && p.endpoint.Wire == "" && says("v1/responses", "responses api", "not a chat model")},
		{needsReasoning, says("reasoning_content") && says("passed back", "is missing", "missing `")},
		{needsSignature, says("thought_signature") && says("missing")},
		{staleItems, !onChat && says("encrypted content", "required following item", "its required", "not persisted") && r.param != "include"},
		{p.refusedMember(words, r.param), true},
		{shortIDs, says("tool call id", "tool_call_id") && says("length of 9")},
		{alternates, says("unexpected role", "must alternate", "successive user")},
		{noSystem, says("system role not supported", "developer instruction is not enabled")},
		{noImages, says("image", "vision", "multimodal", "multi-modal") && p.HasImages()},
		{noTools, len(p.tools) > 0 && refusesTools(words)},
		{underV1, bareAddress && (r.isMissing() && !says("model") || says("unexpected endpoint"))},
	} {
		if rule.applies && rule.quirk != "" && !p.quirks[rule.quirk] {
			return rule.quirk, true
		}
	}
	return "", false
}

// refusedMember finds an optional member that the refusal names.
func (p *plan) refusedMember(words, param string) quirk {
	if q, named := p.optional[param]; named {
		return q
	}
	for word := range strings.FieldsFuncSeq(words, func(r rune) bool { return !isAlphanumeric(r) && r != '_' }) {
		switch word {
		case "include", "reasoning": // common words, unless marked as a name
			if !containsAny(words, "'"+word+"'", `"`+word+`"`, "`"+word+"`", "."+word) {
				continue
			}
		case "include_usage":
			word = "stream_options"
		case "thinking", "think": // Ollama's name for it
			word = "reasoning_effort"
		case "effort", "summary":
			word = "reasoning." + word
		}
		if q, named := p.optional[word]; named {
			return q
		}
	}
	return ""
}

func refusesTools(words string) bool {
	return containsAny(words, "--jinja", "enable-auto-tool-choice") ||
		containsAny(words, "tools", "tool use", "tool call", "tool_choice", "function call") &&
			containsAny(words, "not support", "n't support", "unsupported", "no endpoints", "not enabled",
				"unrecognized", "unknown field", "unknown parameter", "not permitted", "not allowed") &&
			// One bad schema is no reason to give up on native calls.
			!containsAny(words, "schema", ".parameters")
}

func containsAny(text string, fragments ...string) bool {
	return slices.ContainsFunc(fragments, func(f string) bool { return strings.Contains(text, f) })
}

// savedQuirks is a cache: a lost or unreadable one costs one refused request.
type savedQuirks struct {
	Format  int       `json:"format"`
	Learned time.Time `json:"learned"`
	Quirks  []quirk   `json:"quirks"`
}

// quirksExpire lets a server that has since improved be asked again.
const quirksExpire = 30 * 24 * time.Hour

func (c *Client) quirksPath() string {
	return filepath.Join(c.endpoint.StateDir, "models", c.origin+".json")
}

// known returns the quirks so far.
func (c *Client) known() quirks {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.quirks == nil {
		c.quirks = quirks{}
		for _, q := range slices.Concat(c.preset.quirks, c.loadQuirks()) {
			c.quirks[q] = true
		}
	}
	return c.quirks
}

func (c *Client) loadQuirks() []quirk {
	if c.endpoint.StateDir == "" {
		return nil
	}
	var saved savedQuirks
	data, err := os.ReadFile(c.quirksPath())
	if err != nil || json.Unmarshal(data, &saved) != nil || time.Since(saved.Learned) > quirksExpire {
		return nil
	}
	return saved.Quirks
}

func (c *Client) learn(q quirk) {
	c.known()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.quirks = maps.Clone(c.quirks)
	c.quirks[q] = true
}

// saveQuirks is called once they have led to a reply, so that a refusal that
// was misread is not remembered.
func (c *Client) saveQuirks() {
	lasting := slices.DeleteFunc(slices.Sorted(maps.Keys(c.known())), func(q quirk) bool { return !q.lasts() })
	if len(lasting) == 0 || c.endpoint.StateDir == "" {
		return
	}
	data, err := json.Marshal(savedQuirks{Format: 1, Learned: time.Now(), Quirks: lasting})
	if err == nil && os.MkdirAll(filepath.Dir(c.quirksPath()), 0o700) == nil {
		_ = os.WriteFile(c.quirksPath(), data, 0o600)
	}
}
