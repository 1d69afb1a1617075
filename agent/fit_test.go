package agent_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"pincer/agent/event"
	"pincer/internal/config"
	"pincer/internal/scripted"
)

const smallWindow = 8000

func driveSmall(t *testing.T) *driver {
	return driveWith(t, config.Settings{Mode: event.Auto, ContextWindow: smallWindow})
}

// parts makes long files, and returns a read of each.
func (d *driver) parts(count int) (reads []scripted.Reply) {
	for i := range count {
		name := fmt.Sprint("part", i)
		d.file(name, name+"-begins\n"+strings.Repeat("some ordinary words on a line\n", 1200))
		reads = append(reads, read(name))
	}
	return reads
}

// playWithin refuses what is over the small window, and counts the refusals.
func (d *driver) playWithin(replies ...scripted.Reply) *atomic.Int32 {
	script, refused := scripted.Sequence(replies...), new(atomic.Int32)
	d.model.Play(func(request scripted.Request) scripted.Reply {
		if len(request.Body)/4 <= smallWindow {
			return script(request)
		}
		refused.Add(1)
		return scripted.Reply{Status: 400, Text: fmt.Sprintf(`{"error":{"message":"maximum context length is %d tokens"}}`, smallWindow)}
	})
	return refused
}

func TestResultsAreSeenBesideALongRequest(t *testing.T) {
	d := driveSmall(t)
	d.playWithin(d.parts(5)...)
	d.turn(strings.Repeat("a long request in words ", 600))
	d.sent("part4-begins")
}

func TestLongInstructionsLeaveRoomForWork(t *testing.T) {
	for _, d := range []*driver{driveSmall(t), drive(t, event.Auto)} {
		d.file("AGENTS.md", "Mention medlars.\n"+strings.Repeat("a rule of the house\n", 1000))
		d = d.open(event.Open{})
		d.playWithin(d.parts(5)...)
		d.turn("go")
		d.sent("medlars", "part4-begins")
	}
}

func TestMentionsShareTheWindowAndGiveWay(t *testing.T) {
	d := driveSmall(t)
	d.parts(5)
	d.turn("Compare @part0 @part1 @part2 @part3 @part4")
	d.sent("part0-begins", "part4-begins")

	d = drive(t, event.Auto)
	d.parts(1)
	d.playWithin()
	d.turn("Explain @part0")
	d.sent("Explain @part0", "removed to save space")
}

func TestARequestOutlivesItsAttachment(t *testing.T) {
	d := driveSmall(t)
	reads := d.parts(5)
	d.turn("Spare the kumquats of @part0")
	d.playWithin(reads...)
	d.turn("go")
	d.send(event.Command{Type: event.Compact})
	d.ends(event.Done)
	d.turn("and?")
	d.sent("Spare the kumquats", scripted.Summary)
}

func TestALearnedWindowOutlivesAResume(t *testing.T) {
	d := drive(t, event.Auto)
	d.playWithin(d.parts(3)...)
	d.turn("go")
	d = d.resumed()
	refused := d.playWithin(d.parts(3)...)
	d.turn("again")
	if refused.Load() > 0 {
		t.Errorf("%d requests were refused after the resume", refused.Load())
	}
}

func TestAFailedSummaryIsNotTriedAtEachStep(t *testing.T) {
	d := driveSmall(t)
	steps, tries := scripted.Sequence(d.parts(45)...), new(atomic.Int32)
	d.model.Play(func(request scripted.Request) scripted.Reply {
		if len(request.Tools) > 0 {
			return steps(request)
		}
		tries.Add(1)
		return scripted.Reply{Status: 403, Text: `{"error":{"message":"no summaries today"}}`}
	})
	d.turn("go")
	if tries.Load() != 1 {
		t.Errorf("a summary was asked for %d times", tries.Load())
	}
}

func TestASummaryCarriesFolderInstructionsButNoClearedPlan(t *testing.T) {
	plan := func(tasks ...scripted.Args) scripted.Reply {
		return scripted.Call("todo", scripted.Args{"tasks": append([]scripted.Args{}, tasks...)})
	}
	d := drive(t, event.Auto, plan(scripted.Args{"text": "count the medlars"}), read("web/a"), plan(), say("One."), read("web/a"))
	d.file("web/AGENTS.md", "Prefer loquats.")
	d.file("web/a", "1")
	d.turn("first")
	d.send(event.Command{Type: event.Compact})
	d.ends(event.Done)
	d.turn("second")
	d.sent("!medlars")
	for _, request := range d.model.Requests()[5:] {
		if got := strings.Count(string(request.Body), "Prefer loquats."); got != 1 {
			t.Errorf("the instructions were given %d times", got)
		}
	}
}

func TestARequestThatCannotShrinkIsSentOnceMore(t *testing.T) {
	refusal := scripted.Reply{Status: 400, Text: `{"error":{"message":"maximum context length is 32000 tokens"}}`}
	d := drive(t, event.Auto, refusal, say("Fine."), refusal, refusal, refusal, refusal)
	d.turn("first")
	d = d.open(event.Open{})
	d.prompt("second")
	d.ends(event.Failed)
	if got := len(d.model.Requests()); got != 4 {
		t.Errorf("%d requests were sent", got)
	}
}

func TestAnOversizedMessageGivesWayAndCostsNothingElse(t *testing.T) {
	d := driveSmall(t)
	d.playWithin(say("Noted the medlars."))
	d.turn("first")
	for range 2 {
		d.prompt("It begins " + strings.Repeat("word ", 1<<20) + "and ends")
		d.ends(event.Failed)
	}
	d.turn("hello")
	d = d.resumed()
	d.turn("again")
	d.sent("Noted the medlars.", "It begins", "left out", "and ends", "hello")
}

func TestAnUnansweredMessageGivesWayToTheNext(t *testing.T) {
	d := driveSmall(t)
	d.playWithin(scripted.Reply{Status: 403, Text: `{"error":{"message":"not now"}}`})
	d.prompt(strings.Repeat("early ", 2500))
	d.ends(event.Failed)
	later := strings.Repeat("later ", 2500)
	d.turn(later)
	d.sent("early", "left out", later)
}

func TestAnOversizedAttachmentGivesWayAndCostsNothingElse(t *testing.T) {
	d := driveSmall(t)
	d.file("a", strings.Repeat("inside-a ", 100))
	d.playWithin(read("a"), say("Noted the medlars."))
	d.turn("first")
	piped := event.Attachment{Name: "stdin", Text: strings.Repeat("word ", 1<<20)}
	d.send(event.Command{Type: event.Prompt, Text: "Read this log", Attachments: []event.Attachment{piped}})
	d.ends(event.Failed)
	d.turn("hello")
	d.sent("inside-a", "Noted the medlars.", "Read this log", "left out", "hello")
}

func TestARefusedImageTeachesNoWindow(t *testing.T) {
	d := drive(t, event.Auto)
	d.model.Play(func(request scripted.Request) scripted.Reply {
		if len(request.Body) > 1<<20 {
			return scripted.Reply{Status: 413, Text: "Request Entity Too Large"}
		}
		return say("Fine.")
	})
	photo := event.Attachment{Name: "photo", Image: &event.Image{Type: "image/png", Data: make([]byte, 1<<20)}}
	d.send(event.Command{Type: event.Prompt, Text: "Look", Attachments: []event.Attachment{photo}})
	d.next(event.TurnEnded)
	d = d.resumed()
	d.turn(strings.Repeat("word ", 10_000))
}
