package todo

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"pincer/agent/event"
	"pincer/tools"
	"pincer/tools/tooltest"
)

type task = map[string]string

func run(t *testing.T, tasks ...task) (tools.Result, error) {
	t.Helper()
	return tooltest.Run(t, New(), tooltest.Args{"tasks": append([]task{}, tasks...)})
}

func TestShowsThePlan(t *testing.T) {
	got, err := run(t, task{"text": "Read", "status": "Done"}, task{"text": "Fix\nit", "status": "in-progress"}, task{"text": "Test"})
	want := tools.Result{
		Text:  "Plan, 1 of 3 done:\n- [completed] Read\n- [in_progress] Fix it\n- [pending] Test",
		Panel: "plan",
		Blocks: []event.Block{{Kind: event.PlanBlock, Tasks: []event.Task{
			{Text: "Read", Status: "completed"}, {Text: "Fix it", Status: "in_progress"}, {Text: "Test", Status: "pending"},
		}}},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAnEmptyListClearsThePanel(t *testing.T) {
	if got, err := run(t); err != nil || got.Panel != "plan" || len(got.Blocks) != 0 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestNamesWhatIsWrong(t *testing.T) {
	for want, tasks := range map[string][]task{
		"task 2 needs a text": {{"text": "a"}, {"text": " "}},
		`status "maybe"`:      {{"text": "a", "status": "maybe"}},
		"at most 100":         slices.Repeat([]task{{"text": "a"}}, 101),
	} {
		if _, err := run(t, tasks...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
