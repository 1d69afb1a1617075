package model

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/sashabaranov/go-openai"

	"pincer/agent/event"
	"pincer/agent/model/prose"
)

const (
	roleUser      = openai.ChatMessageRoleUser
	roleAssistant = openai.ChatMessageRoleAssistant
	roleTool      = openai.ChatMessageRoleTool

	idLength = 9
)

// native is Reply.Native: what goes back to the model that made the reply, and
// to no other. Transcripts hold it, so its members keep their meaning.
type native struct {
	Origin string `json:"origin"`
	// Text is the content as it was written, if that is not Reply.Text.
	Text *string `json:"text,omitempty"`
	// Field names the member that Reply.Thinking came in, even if empty.
	Field   string          `json:"field,omitempty"`
	Details json.RawMessage `json:"details,omitempty"`
	// Extras holds each call's extra_content, by position.
	Extras map[int]json.RawMessage `json:"extras,omitempty"`
	// Items is the output of a Responses request.
	Items []json.RawMessage `json:"items,omitempty"`
}

// turn is a message in a history that every provider accepts.
type turn struct {
	role, text string
	images     []event.Image
	calls      []event.ToolCall
	// answers is the id of the call that a tool's turn answers.
	answers  string
	thinking string
	native   native
}

// history gives every call one result, directly after it, and leaves out what
// is empty. A turn depends only on the messages up to it, so requests grow
// without changing.
func (p *plan) history(origin string) []turn {
	h := historian{plan: p, origin: origin, turns: make([]turn, 0, len(p.Messages))}
	for rest := p.Messages; len(rest) > 0; {
		var reply *event.Reply
		if reply = rest[0].Reply; reply != nil {
			rest = rest[1:]
		}
		end := slices.IndexFunc(rest, func(m Message) bool { return m.Reply != nil })
		if end < 0 {
			end = len(rest)
		}
		following := rest[:end]
		if reply != nil {
			following = h.step(reply, following)
		}
		for _, m := range following {
			h.user(m.Text, m.Images)
		}
		rest = rest[end:]
	}
	return h.turns
}

type historian struct {
	*plan
	origin string
	turns  []turn
}

// step adds a reply and its results, and returns what is left for the user to
// say, which includes the results' images.
func (h *historian) step(reply *event.Reply, following []Message) []Message {
	calls := h.assistant(reply)
	following = slices.Clone(following)
	for i, call := range reply.Calls {
		text := "This call was interrupted and has no result."
		if at := slices.IndexFunc(following, func(m Message) bool {
			return m.Answers != nil && m.Answers.Call == call.Call && m.Answers.ID == call.ID
		}); at >= 0 {
			text = cmp.Or(following[at].Text, "(no output)")
			following[at] = Message{Images: following[at].Images}
		}
		if calls == nil {
			h.user(prose.Response(text), nil)
		} else {
			h.turns = append(h.turns, turn{role: roleTool, text: text, answers: calls[i].ID})
		}
	}
	return following
}

// assistant adds a reply, and returns its calls unless they went in as text.
func (h *historian) assistant(reply *event.Reply) []event.ToolCall {
	t := turn{role: roleAssistant, text: reply.Text, thinking: reply.Thinking}
	own := json.Unmarshal(reply.Native, &t.native) == nil && t.native.Origin == h.origin
	if !own {
		t.native = native{}
	}
	if t.native.Text != nil {
		t.text = *t.native.Text
	}
	for i, call := range reply.Calls {
		// Some gateways refuse calls in a request that offers no tools.
		if len(h.tools) == 0 {
			t.text, t.native.Items = join(t.text, prose.Call(call.Name, call.Args)), nil
			continue
		}
		if !own || h.quirks[shortIDs] && !isShortID(call.ID) {
			sum := sha256.Sum256(fmt.Append(nil, len(h.turns), i, call.ID))
			call.ID = hex.EncodeToString(sum[:])[:idLength]
		}
		call.Name = validName(call.Name)
		t.calls = append(t.calls, call)
	}
	if strings.TrimSpace(t.text) != "" || t.calls != nil {
		h.turns = append(h.turns, t)
	}
	return t.calls
}

func (h *historian) user(text string, images []event.Image) {
	if len(images) > 0 && h.quirks[noImages] {
		text, images = join(text, "(An image is left out here: this model cannot see images.)"), nil
	}
	if text == "" && len(images) == 0 {
		return
	}
	// A template without tools is likely to insist that roles alternate.
	if n := len(h.turns); n > 0 && (h.quirks[alternates] || h.quirks[noTools]) {
		switch last := &h.turns[n-1]; last.role {
		case roleUser:
			last.text, last.images = join(last.text, text), slices.Concat(last.images, images)
			return
		case roleTool:
			h.turns = append(h.turns, turn{role: roleAssistant, text: "Noted."})
		}
	}
	h.turns = append(h.turns, turn{role: roleUser, text: text, images: images})
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

func isShortID(id string) bool {
	return len(id) == idLength && strings.TrimFunc(id, isAlphanumeric) == ""
}

// validName keeps a name that the model garbled from failing every later request.
func validName(name string) string {
	name = strings.Map(func(r rune) rune {
		if isAlphanumeric(r) || r == '-' {
			return r
		}
		return '_'
	}, name)
	return cmp.Or(name[:min(len(name), 64)], "unnamed")
}

func dataURL(image event.Image) string {
	return "data:" + image.Type + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
}
