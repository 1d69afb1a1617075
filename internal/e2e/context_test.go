package e2e

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"pincer/internal/scripted"
)

const longTask = "Read every part, then report on quinces."

// longReads scripts a task of many steps, each with a long result and some words.
func (w *world) longReads(steps int) []scripted.Reply {
	replies := []scripted.Reply{scripted.Call("todo", scripted.Args{"tasks": []scripted.Args{{"text": "count the medlars", "status": "pending"}}})}
	for i := range steps {
		name := fmt.Sprintf("part%d.txt", i)
		w.file(name, fmt.Sprintf("part-%d-begins\n", i)+strings.Repeat("some ordinary words on a line\n", 120))
		reply := read(name)
		reply.Text = "Nothing on quinces so far, so on to the next part."
		replies = append(replies, reply)
	}
	return replies
}

// within refuses requests over a window as llama.cpp does, and counts them.
func within(tokens int, refused *atomic.Int32, script scripted.Script) scripted.Script {
	return func(request scripted.Request) scripted.Reply {
		if len(request.Body)/4 <= tokens {
			return script(request)
		}
		refused.Add(1)
		return scripted.Reply{Status: 400, Text: fmt.Sprintf(
			`{"error":{"type":"exceed_context_size_error","message":"the request exceeds the available context size","n_ctx":%d}}`, tokens)}
	}
}

func TestTwoHundredStepsFitASmallWindow(t *testing.T) {
	for name, c := range map[string]struct {
		flags    []string
		refusals int32
	}{"stated": {[]string{"--context-window", "8000"}, 0}, "learned": {nil, 1}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			var refused atomic.Int32
			w.model.Play(within(8000, &refused, scripted.Sequence(w.longReads(200)...)))
			w.exits(0, append([]string{"run", "--max-steps", "300", longTask}, c.flags...)...)

			w.has(string(w.last().Body), longTask, "part-199-begins", scripted.Summary, "count the medlars")
			if refused.Load() != c.refusals {
				t.Errorf("%d requests overflowed", refused.Load())
			}
			requests := w.model.Requests()
			summaries := 0
			for _, request := range requests {
				if len(request.Tools) == 0 {
					summaries++
				} else if request.Messages[1].Content != longTask {
					t.Fatalf("the task became %q", request.Messages[1].Content)
				}
			}
			if summaries > 15 {
				t.Errorf("%d summaries in 200 steps", summaries)
			}
		})
	}
}

func TestAFailedSummaryLosesNothing(t *testing.T) {
	w := newWorld(t)
	steps := scripted.Sequence(w.longReads(200)...)
	w.model.Play(func(request scripted.Request) scripted.Reply {
		if len(request.Tools) == 0 {
			return scripted.Reply{Status: 403, Text: `{"error":{"message":"no summaries today"}}`}
		}
		return steps(request)
	})
	w.has(w.exits(1, "run", "--context-window", "8000", longTask).err, "could not be summarised", "no summaries today")
	w.play()
	w.exits(0, "run", "--continue", "Go on.")
	w.has(w.seen(), longTask, "part0.txt")
}

func TestAHopelessWindowSaysSo(t *testing.T) {
	w := newWorld(t)
	w.has(w.exits(1, "run", "--context-window", "2000", strings.Repeat("long request ", 1000)).err, "window (2000 tokens) is too small")
	if len(w.model.Requests()) > 0 {
		t.Error("a request that cannot fit was sent")
	}
}

func TestInstructionsSkillsCommandsAndMemory(t *testing.T) {
	w := newWorld(t)
	w.file("AGENTS.md", "Mention medlars.")
	w.file("web/AGENTS.md", "Prefer loquats.")
	w.file("web/a.js", "1")
	w.file("web/b.js", "2")
	w.file(".claude/commands/greet.md", "Say hello to $ARGUMENTS.")
	w.play(together(read("web/a.js"), read("web/b.js")), scripted.Call("remember", scripted.Args{"text": "Deploy on Thursdays."}))
	w.exits(0, "run", "--allow", "remember", "/greet the quince")

	first := string(w.model.Requests()[0].Body)
	w.has(first, "Mention medlars.", "Say hello to the quince.")
	w.lacks(first, "loquats")
	if got := strings.Count(string(w.last().Body), "Prefer loquats."); got != 1 {
		t.Errorf("nested instructions were given %d times", got)
	}
	w.auto(scripted.Call("recall", scripted.Args{"query": "quince"}))
	w.has(w.last().Messages[0].Content, "Deploy on Thursdays.")
	w.has(w.last().Results()[0], "/greet the quince")
	w.has(w.exits(1, "run", "/gret").err, "no command /gret")
}
