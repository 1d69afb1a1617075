package model

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/sashabaranov/go-openai"

	"pincer/agent/event"
	"pincer/agent/model/prose"
)

// draft is a reply as it streams in, over either wire.
type draft struct {
	plan *plan
	obs  Observer

	started, first time.Time
	text           prose.Splitter
	// written counts the bytes of text.
	written  int
	thinking strings.Builder
	calls    callSet
	details  details
	native   native
	// unreplayable says that native.Items cannot go back as they are.
	unreplayable bool
	usage        event.Usage
	finish       openai.FinishReason
	fromOllama   bool
}

func (c *Client) newDraft(p *plan, obs Observer) *draft {
	d := &draft{plan: p, obs: obs, started: time.Now(), native: native{Origin: c.origin}}
	d.text = prose.Splitter{
		OnText: obs.Text, OnThinking: obs.Thinking,
		Callable: p.callable(), Prompted: p.prompted, Thinks: p.quirks[startsThinking],
		OnVoid: func() {
			c.learn(startsThinking)
			obs.Retry("the text so far was the model's thinking", 0)
		},
	}
	return d
}

func (d *draft) began() {
	if d.first.IsZero() {
		d.first = time.Now()
	}
}

func (d *draft) addText(delta string) {
	if delta != "" {
		d.began()
		d.written += len(delta)
		d.text.Write(delta)
	}
}

func (d *draft) addThinking(delta string) {
	if delta != "" {
		d.began()
		d.thinking.WriteString(delta)
		d.text.ThinksApart()
		d.obs.Thinking(delta)
	}
}

// partial is what is kept of a reply that did not end.
func (d *draft) partial() event.Reply {
	return event.Reply{Model: d.plan.endpoint.Model, Text: d.text.Shown(), Thinking: d.thinking.String()}
}

func (d *draft) cutOff() bool {
	return d.finish == openai.FinishReasonLength || d.finish == "max_tokens" || d.finish == "model_length"
}

func (d *draft) reply() event.Reply {
	reply := event.Reply{Model: d.plan.endpoint.Model, Calls: d.nativeCalls()}
	text := d.text.Close(len(reply.Calls) > 0)
	reply.Text, reply.Final, reply.Fault = text.Text, text.Final, text.Fault
	reply.Thinking = cmp.Or(d.thinking.String(), text.Thinking)
	for _, call := range text.Calls {
		call.Repair = "recovered a call written as text"
		reply.Calls, d.unreplayable = append(reply.Calls, call), true
	}
	d.vet(&reply)
	if text.Replay != reply.Text {
		d.native.Text = &text.Replay
	}
	if d.native.Details = d.details.encode(); d.unreplayable || d.cutOff() {
		d.native.Items = nil
	}
	reply.Native, _ = json.Marshal(d.native) // its parts were all decoded from JSON
	reply.Usage = d.account()
	return reply
}

func (d *draft) nativeCalls() (calls []event.ToolCall) {
	for _, raw := range d.calls.list {
		if raw.name != "" || len(raw.args) > 0 {
			calls = append(calls, raw.check())
		}
		// A signature that comes alone belongs to the call before it.
		if raw.extra != nil {
			if d.native.Extras == nil {
				d.native.Extras = map[int]json.RawMessage{}
			}
			d.native.Extras[max(len(calls)-1, 0)] = raw.extra
		}
	}
	return calls
}

// vet gives each call an id of its own, and marks what must not be acted on.
func (d *draft) vet(reply *event.Reply) {
	// Some servers report an ordinary finish for a reply that ends within a call.
	cut := d.cutOff() || slices.ContainsFunc(reply.Calls, func(call event.ToolCall) bool { return call.Fault == cutOffCall })
	seen := map[string]bool{"": true}
	for i := range reply.Calls {
		call := &reply.Calls[i]
		if seen[call.ID] {
			call.ID, d.unreplayable = rand.Text()[:idLength], true
		}
		seen[call.ID] = true
		if cut {
			call.Fault, call.Repair = cutOffCall, ""
		}
		reply.Final = reply.Final && call.Fault == ""
	}
	switch {
	case len(reply.Calls) > 0 || reply.Final:
	case d.cutOff():
		reply.Fault = "Your reply was cut off at the output limit, and no call in it ran. Go on from there, more briefly."
	case reply.Text == "" && d.plan.Tools != nil && prose.MentionsCall(reply.Thinking):
		reply.Fault = "You wrote a tool call inside your thinking, so it did not run. Make the call again, after your thinking."
	case d.swallowedCall():
		reply.Fault = "The server could not read your tool call, so it did not run. Send it again as valid JSON. If the tool is not on offer, load it first."
	}
}
