package agent_test

import (
	"slices"
	"testing"

	"pincer/agent/event"
	"pincer/internal/config"
	"pincer/internal/scripted"
)

func TestAStuckAgentIsAskedForAnAnswerOnlyIfItFoundSomething(t *testing.T) {
	for name, c := range map[string]struct {
		call  scripted.Reply
		asked bool
	}{
		"a file":         {read("a"), true},
		"the time":       {scripted.Call("get_current_time", nil), true},
		"a missing file": {read("b"), false},
		"a new tool":     {scripted.Call("load_tools", scripted.Args{"names": "todo"}), false},
		"an old tool":    {scripted.Call("load_tools", scripted.Args{"names": "shell"}), false},
		"its own plan":   {scripted.Call("todo", scripted.Args{"tasks": []scripted.Args{{"text": "look"}}}), false},
	} {
		t.Run(name, func(t *testing.T) {
			d := drive(t, event.Auto, append([]scripted.Reply{c.call}, slices.Repeat([]scripted.Reply{read("missing")}, 6)...)...)
			d.file("a", "1")
			d.prompt("go")
			d.ends(event.Loop)
			if asked := len(d.last().Tools) == 0; asked != c.asked {
				t.Errorf("asked for an answer: %v", asked)
			}
		})
	}
}

func driveOnABudget(t *testing.T, replies ...scripted.Reply) *driver {
	prices := map[string]config.Price{scripted.Model: {Input: 1, Output: 1}}
	return driveWith(t, config.Settings{Mode: event.Auto, MaxCost: 5, Prices: prices}, replies...)
}

func TestACallThatTheServerCannotReadLeavesTheBudgetKnown(t *testing.T) {
	d := driveOnABudget(t, scripted.Reply{Status: 400, Text: `{"error":{"code":"tool_use_failed"}}`}, say("Fine."))
	d.turn("go")
}

func TestABudgetIsKeptAgainOnAPricedModel(t *testing.T) {
	d := driveOnABudget(t, read("a"), say("Fine."))
	d.send(event.Command{Type: event.Configure, Model: "unpriced"})
	d.prompt("first")
	d.ends(event.Failed)
	d.send(event.Command{Type: event.Configure, Model: scripted.Model})
	d.turn("second")
}
