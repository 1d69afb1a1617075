// Package prose separates what a model mixes into its text: thinking between
// tags, the [DONE] marker, and tool calls written out.
package prose

import (
	"strings"

	"pincer/agent/event"
)

const (
	thinkOpen  = "<think>"
	thinkClose = "</think>"
	doneMarker = "[DONE]"
	space      = " \t\r\n"
)

// Splitter sorts a reply as it streams. It holds text back only while that
// text could still turn out not to be for people.
type Splitter struct {
	// OnText and OnThinking hear each piece once its kind is certain.
	OnText, OnThinking func(delta string)
	// OnVoid takes back all that OnText heard: a lone closing tag has shown it
	// to be thinking.
	OnVoid func()
	// Callable says which names are tools. With nil, no text is a call.
	Callable func(name string) bool
	// Prompted says that the model was told to write its calls as text.
	Prompted bool
	// Thinks says that the reply is expected to start inside its thinking.
	Thinks bool

	raw   strings.Builder
	state state
	// Offsets into raw: where the text starts, and how far it has been
	// scanned, found safe to show, and shown.
	start, pos, safe, sent int
	// held is where a call seems to begin, once holding.
	held    int
	holding bool
	// tagged says that a think tag was seen, so that a later one is only text.
	tagged   bool
	thinking string
	code     codeSpans
}

type state int

const (
	beforeReply state = iota
	inThinking
	beforeText
	inText
)

// Result is a whole reply, sorted.
type Result struct {
	Text, Thinking string
	// Replay is what the model wrote, less the calls that were recovered.
	Replay string
	Calls  []event.ToolCall
	Final  bool
	// Fault tells the model of a call that could not be taken as one.
	Fault string
}

// Write takes the next piece of the reply.
func (s *Splitter) Write(delta string) {
	s.raw.WriteString(delta)
	s.scan(false)
}

// ThinksApart says that the server sends thinking by itself, so that a lone
// closing tag is only text.
func (s *Splitter) ThinksApart() { s.tagged, s.Thinks = true, false }

// Shown returns the text that OnText has heard.
func (s *Splitter) Shown() string {
	if s.state != inText {
		return ""
	}
	return s.raw.String()[s.start:s.sent]
}

// Close ends the reply. Calls are looked for only if the server parsed none.
func (s *Splitter) Close(nativeCalls bool) Result {
	s.scan(true)
	raw := s.raw.String()
	if s.state == inThinking && !s.tagged { // it was expected to think, and did not
		s.state, s.pos, s.Thinks = beforeText, s.start, false
		s.scan(true)
	}
	result := Result{Thinking: strings.TrimSpace(s.thinking), Replay: raw}
	if s.state != inText {
		if s.state == inThinking {
			result.Thinking = strings.TrimSpace(raw[s.start:])
		}
		return result
	}
	if s.holding {
		var found written
		if !nativeCalls {
			found = s.readCalls(raw[s.held:])
		}
		if result.Calls, result.Fault = found.calls, found.fault; !found.isCall {
			s.Callable, s.holding = nil, false
			s.scan(true)
		} else if found.fault == "" {
			result.Replay, result.Final = strings.TrimRight(raw[:s.held], space), found.final
		}
	}
	result.Text = s.Shown()
	result.Final = result.Fault == "" && (result.Final || strings.Contains(raw[s.safe:s.pos], doneMarker))
	return result
}

func (s *Splitter) scan(last bool) {
	for more := true; more; {
		switch s.state {
		case beforeReply, beforeText:
			more = s.begin(last)
		case inThinking:
			more = s.think(last)
		case inText:
			more = s.text(last)
		}
	}
}

// begin skips leading space and decides how the reply or its text opens.
func (s *Splitter) begin(last bool) bool {
	raw := s.raw.String()
	rest := strings.TrimLeft(raw[s.pos:], space)
	s.pos = len(raw) - len(rest)
	opening := startsAsCall(rest)
	if rest == "" || !last && (opening == maybe || starts(rest, thinkOpen) == maybe) {
		return false
	}
	switch {
	case s.state == beforeReply && starts(rest, thinkOpen) == yes:
		s.state, s.tagged = inThinking, true
		s.pos += len(thinkOpen)
	case s.state == beforeReply && s.Thinks:
		s.state = inThinking
	default:
		s.state, s.code = inText, codeSpans{}
		s.held, s.holding = s.pos, opening == yes && s.Callable != nil
	}
	s.start, s.safe, s.sent = s.pos, s.pos, s.pos
	return true
}

func (s *Splitter) think(last bool) bool {
	raw := s.raw.String()
	end := s.pos
	for end < len(raw) {
		if m := starts(raw[end:], thinkClose); m == yes || m == maybe && !last {
			break
		}
		end++
	}
	if end > s.pos {
		s.OnThinking(raw[s.pos:end])
	}
	s.pos = end
	if starts(raw[end:], thinkClose) != yes {
		return false
	}
	s.endThinking()
	return true
}

func (s *Splitter) endThinking() {
	s.thinking = s.raw.String()[s.start:s.pos]
	s.state, s.tagged = beforeText, true
	s.pos += len(thinkClose)
}

func (s *Splitter) text(last bool) bool {
	raw := s.raw.String()
	for s.pos < len(raw) && !s.holding {
		b := raw[s.pos]
		if (b == '<' || b == '[') && !s.code.inside() {
			marker, m := s.marker(raw)
			if m == maybe && !last {
				break
			}
			if m == yes && marker == thinkClose {
				s.OnVoid()
				s.OnThinking(raw[s.start:s.pos])
				s.endThinking()
				return true
			}
			if m == yes && marker == doneMarker {
				s.pos += len(doneMarker)
				continue
			}
			if m == yes {
				s.held, s.holding = s.pos, true
				break
			}
		}
		s.tagged = s.tagged || b == '>' && strings.HasSuffix(raw[:s.pos+1], thinkOpen)
		s.code.add(b)
		s.pos++
		if b > ' ' {
			s.safe = s.pos
		}
	}
	if s.safe > s.sent {
		s.OnText(raw[s.sent:s.safe])
		s.sent = s.safe
	}
	return false
}

// marker says what begins at the position being scanned.
func (s *Splitter) marker(raw string) (string, match) {
	rest := raw[s.pos:]
	if m := starts(rest, doneMarker); m != no {
		return doneMarker, m
	}
	if m := s.closesThinking(raw); m != no {
		return thinkClose, m
	}
	if s.Callable == nil {
		return "", no
	}
	return callOpen, startsAsTaggedCall(rest)
}

// closesThinking tells a lone closing tag from one that is being talked about,
// which is quoted or stands as a word within a sentence.
func (s *Splitter) closesThinking(raw string) match {
	before, m := raw[:s.pos], starts(raw[s.pos:], thinkClose)
	if m == no || s.tagged || endsInAny(before, `"'(`) {
		return no
	}
	if m == maybe || !strings.HasSuffix(before, " ") {
		return m
	}
	after := raw[s.pos+len(thinkClose):]
	switch {
	case strings.TrimLeft(after, space) == "":
		return maybe
	case endsInAny(strings.TrimRight(before, " "), ".!?\n"), !strings.ContainsAny(after[:1], ` .,;:!?)"'`):
		return yes
	}
	return no
}

func endsInAny(text, chars string) bool {
	return text != "" && strings.IndexByte(chars, text[len(text)-1]) >= 0
}

// match is how text that is still arriving compares with a pattern.
type match int

const (
	no match = iota
	maybe
	yes
)

func starts(text, prefix string) match {
	switch {
	case strings.HasPrefix(text, prefix):
		return yes
	case strings.HasPrefix(prefix, text):
		return maybe
	}
	return no
}
