package agent_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"pincer/agent/event"
	"pincer/internal/scripted"
)

func TestSteeringQueueingAndWithdrawing(t *testing.T) {
	slow, reached, release := held(say("First."))
	d := drive(t, event.Auto, slow, say("Steered."), say("Later."))
	d.prompt("go")
	<-reached
	d.send(event.Command{Type: event.Prompt, Text: "afterwards", Later: true})
	d.prompt("oops")
	d.prompt("turn left")
	queued := d.all(event.Queued)
	d.send(event.Command{Type: event.Withdraw, Ref: queued[len(queued)-1].Queue[1].ID})
	if err := d.Send(t.Context(), event.Command{Type: event.Undo}); !errors.Is(err, event.ErrBusy) {
		t.Errorf("undo during a turn gave %v", err)
	}
	release()
	d.ends(event.Done)
	d.ends(event.Done)

	if steered := string(d.model.Requests()[1].Body); !strings.Contains(steered, "turn left") || strings.Contains(steered, "afterwards") {
		t.Errorf("the second request is %s", steered)
	}
	d.sent("afterwards", "!oops")
}

func TestInterruptDropsTheQueue(t *testing.T) {
	slow, reached, _ := held(say("Never."))
	d := drive(t, event.Auto, slow)
	d.prompt("go")
	<-reached
	d.send(event.Command{Type: event.Prompt, Text: "afterwards", Later: true})
	d.send(event.Command{Type: event.Cancel})
	d.ends(event.Interrupted)
	d.turn("again")
	d.sent("again", "!afterwards")
}

func TestAnUndoThatRestoresNothingSaysWhatYesDoes(t *testing.T) {
	d := drive(t, event.Auto, write("a", "1"), say("One."), write("b", "2"), say("Two."))
	d.turn("first")
	d.turn("second")
	d.file("b", "mine")
	for _, idle := range []bool{true, false} {
		if plan := d.query(event.Query{Type: event.UndoQuery}); strings.Contains(plan.Text, "passes over this turn") != idle {
			t.Errorf("the question is %q", plan.Text)
		}
		d.send(event.Command{Type: event.Undo})
	}
	d.holds("a", "")
	d.holds("b", "mine")
}

func TestRewindAndFork(t *testing.T) {
	d := drive(t, event.Auto, write("a", "1"), say("One."), shell("echo 2 > b"), say("Two."))
	d.turn("first")
	d.turn("second")
	second := d.all(event.UserMessage)[1].Seq

	fork := d.open(event.Open{ID: d.ID(), Fork: true, Before: second})
	fork.next(event.TurnEnded)
	fork.ends(event.Interrupted)
	fork.turn("forked")
	fork.sent("One.", "forked", "!second")

	if plan := d.query(event.Query{Type: event.RewindQuery, Ref: second}); len(plan.Blocks) != 1 {
		t.Errorf("a rewind would restore %v", plan)
	}
	d.send(event.Command{Type: event.Rewind, Ref: second, Files: true, Conversation: true})
	if text := d.next(event.Rewound).Text; text != "second" {
		t.Errorf("the rewound message is %q", text)
	}
	d.holds("a", "1")
	d.holds("b", "")
	d.turn("third")
	d.sent("One.", "third", "!second", "!Two.", "!undid")
	if diff := d.query(event.Query{Type: event.DiffQuery}).Blocks; len(diff) != 1 || diff[0].Title != "a" {
		t.Errorf("the session's diff is %v", diff)
	}
}

func TestMarksOutrankCompaction(t *testing.T) {
	d := drive(t, event.Auto, read("a"), read("b"), read("c"), say("Read."))
	for _, name := range []string{"a", "b", "c"} {
		d.file(name, "inside-"+name)
	}
	d.turn("first")
	d.send(event.Command{Type: event.SetMark, Ref: d.all(event.ToolStarted)[0].Seq, Mark: event.Pinned})
	d.send(event.Command{Type: event.SetMark, Ref: d.all(event.ToolFinished)[1].Seq, Mark: event.Dropped})
	d.turn("second")
	d.sent("inside-a", "!inside-b", "inside-c")

	d.send(event.Command{Type: event.Compact, Text: "the quinces"})
	d.ends(event.Done)
	d.sent("the quinces", "!inside-b", "inside-c")
	d.turn("third")
	d.sent("first", "second", "inside-a", scripted.Summary, "!inside-c")
}

func TestPastRequestsAreRebuiltExactly(t *testing.T) {
	d := drive(t, event.Auto, read("a"), scripted.Call("load_tools", scripted.Args{"names": "todo"}), say("One."))
	d.turn("first")
	d.send(event.Command{Type: event.Configure, Model: "other", Mode: event.Plan})
	d.turn("second")
	d.sent(`"model":"other"`, "Plan mode")
	for i, started := range d.all(event.ModelStarted) {
		if rebuilt, sent := d.query(event.Query{Type: event.RequestQuery, Ref: started.Seq}).Text, string(d.model.Requests()[i].Body); rebuilt != sent {
			t.Errorf("request %d was\n%s\nand is rebuilt as\n%s", i, sent, rebuilt)
		}
	}
}

func TestTheUsersOwnCommandReachesTheModel(t *testing.T) {
	d := drive(t, event.Ask)
	d.send(event.Command{Type: event.Shell, Text: "echo $((6*7)) | tee a"})
	d.ends(event.Done)
	d.holds("a", "42\n")
	d.turn("and?")
	d.sent("42")
}

func TestSubAgentsRunSideBySideUnderTheParentsPolicy(t *testing.T) {
	d := drive(t, event.Ask)
	var both sync.WaitGroup
	both.Add(2)
	d.model.Play(func(request scripted.Request) scripted.Reply {
		task, answered := request.Messages[1].Content, len(request.Results()) > 0
		switch {
		case task == "parent" && !answered:
			return scripted.Reply{Calls: []scripted.ToolCall{
				{Name: "task", Args: scripted.Args{"prompt": "left"}},
				{Name: "task", Args: scripted.Args{"prompt": "right", "read_only": true}},
			}}
		case answered:
			return say(task + " is done")
		}
		both.Done()
		both.Wait() // neither gets a reply until both have asked
		return write(task, "private-"+task)
	})
	d.prompt("parent")
	if asked := d.answer(event.Command{Allow: true}); asked.Parent == "" {
		t.Error("the approval does not name its sub-agent")
	}
	d.ends(event.Done)
	if got := fmt.Sprint(d.last().Results()); got != "[left is done right is done]" {
		t.Errorf("the parent got %s", got)
	}
	d.sent("!private-")
	d.holds("left", "private-left")
	d.holds("right", "")
	d.send(event.Command{Type: event.Undo})
	d.holds("left", "")
}

func TestInterruptStopsSubAgents(t *testing.T) {
	slow, reached, _ := held(say("Never."))
	d := drive(t, event.Auto, scripted.Call("task", scripted.Args{"prompt": "child"}), slow)
	d.prompt("go")
	<-reached
	d.send(event.Command{Type: event.Cancel})
	d.ends(event.Interrupted)
	d.turn("again")
	d.sent("interrupted")
}

func TestASubAgentIsToldOfPlanMode(t *testing.T) {
	d := drive(t, event.Plan, scripted.Call("task", scripted.Args{"prompt": "child"}))
	d.turn("go")
	if task := d.model.Requests()[1].Messages[1].Content; !strings.HasPrefix(task, "child") || !strings.Contains(task, "Plan mode") {
		t.Errorf("its task is %q", task)
	}
}

func TestARoleNarrowsItsSubAgent(t *testing.T) {
	for front, want := range map[string]int{"tools: Read, Grep": 2, "tools: Bash(git diff:*)": 0, "disallowedTools: Write, Edit": 5} {
		d := drive(t, event.Auto, scripted.Call("task", scripted.Args{"prompt": "child", "role": "narrow"}))
		d.file(".claude/agents/narrow.md", "---\nname: narrow\ndescription: Looks\nmodel: small\n"+front+"\n---\nOnly look.")
		d = d.open(event.Open{})
		d.turn("go")
		if child := d.model.Requests()[1]; len(child.Tools) != want || child.Model != "small" || !strings.Contains(child.Messages[0].Content, "Only look.") {
			t.Errorf("%q gave model %s and %d tools", front, child.Model, len(child.Tools))
		}
	}
}

func TestASubAgentsAnswerIsWholeAfterACutOffReply(t *testing.T) {
	const cutOff = `data: {"choices":[{"delta":{"content":"The first half"},"finish_reason":"length"}]}` + "\n\n"
	d := drive(t, event.Auto, scripted.Call("task", scripted.Args{"prompt": "child"}),
		scripted.Reply{Text: "I will look.", Calls: read("a").Calls}, scripted.Reply{Status: 200, Text: cutOff}, say("and the second."))
	d.turn("go")
	d.sent("The first half", "and the second.", "!I will look.")
}

func TestNoFlagIsOfferedForWhatAReadOnlySubAgentIsDenied(t *testing.T) {
	d := drive(t, event.Auto, scripted.Call("task", scripted.Args{"prompt": "child", "read_only": true}), write("a", "1"))
	d.turn("go")
	if decision := d.all(event.Decided)[1].Decision; decision.Allowed || decision.Flags != "" {
		t.Errorf("the decision is %+v", decision)
	}
}
