package agent_test

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"testing"

	"pincer/agent/event"
	"pincer/internal/scripted"
)

func (d *driver) answer(c event.Command) event.Event {
	d.t.Helper()
	asked := d.next(event.ApprovalRequested)
	c.Type, c.Call = event.Answer, asked.Call
	d.send(c)
	return asked
}

func TestAnswers(t *testing.T) {
	d := drive(t, event.Ask, write("a", "1"), write("b", "2"), write("c", "3"), write("d", "4"), write("e", "5"))
	d.prompt("go")
	first := d.answer(event.Command{Allow: true})
	if err := d.Send(t.Context(), event.Command{Type: event.Answer, Call: first.Call}); !errors.Is(err, event.ErrNoApproval) {
		t.Errorf("a second answer gave %v", err)
	}
	d.answer(event.Command{Text: "not that name"})
	d.answer(event.Command{Allow: true, Edited: new("three")})
	d.answer(event.Command{Allow: true, Always: true})
	d.ends(event.Done)

	for name, content := range map[string]string{"a": "1", "b": "", "c": "three", "d": "4", "e": "5"} {
		d.holds(name, content)
	}
	d.sent("not that name", "three")
	var by string
	for _, e := range d.all(event.Decided) {
		by += fmt.Sprint(e.Decision.By, ":", e.Decision.Allowed, " ")
	}
	if by != "user:true user:false user:true user:true policy:true " {
		t.Errorf("the audit log says %s", by)
	}
	rule := d.query(event.Query{Type: event.RulesQuery}).Items[0]
	d.send(event.Command{Type: event.RemoveRule, List: rule.Group, Text: rule.Value})
	if rules := d.query(event.Query{Type: event.RulesQuery}).Items; len(rules) > 0 {
		t.Errorf("rules left: %v", rules)
	}
}

func TestAlwaysSettlesTheApprovalsThatItCovers(t *testing.T) {
	d := drive(t, event.Ask)
	d.model.Play(func(request scripted.Request) scripted.Reply {
		switch task := request.Messages[1].Content; {
		case len(request.Results()) > 0:
			return say("Done.")
		case task != "parent":
			return write(task, "1")
		}
		var calls []scripted.ToolCall
		for _, name := range []string{"a", "b", ".git/config"} {
			calls = append(calls, scripted.ToolCall{Name: "task", Args: scripted.Args{"prompt": name}})
		}
		return scripted.Reply{Calls: calls}
	})
	d.prompt("parent")
	calls := map[string]string{}
	for range 3 {
		asked := d.next(event.ApprovalRequested)
		calls[asked.Approval.Target] = asked.Call
	}
	d.send(event.Command{Type: event.Answer, Call: calls["a"], Allow: true, Always: true})
	d.next(event.Decided)
	d.next(event.Decided)
	d.send(event.Command{Type: event.Answer, Call: calls[".git/config"]})
	d.ends(event.Done)
	for name, content := range map[string]string{"a": "1", "b": "1", ".git/config": ""} {
		d.holds(name, content)
	}
}

func TestAFileChangedDuringItsApprovalIsSpared(t *testing.T) {
	d := drive(t, event.Ask, read("a"), write("a", "agent"))
	d.file("a", "old")
	d.prompt("go")
	asked := d.next(event.ApprovalRequested)
	d.file("a", "user")
	d.send(event.Command{Type: event.Answer, Call: asked.Call, Allow: true})
	d.ends(event.Done)
	d.holds("a", "user")
}

func TestInterruptAtAnApproval(t *testing.T) {
	d := drive(t, event.Ask, write("a", "1"), say("Still here."))
	d.prompt("go")
	d.next(event.ApprovalRequested)
	d.send(event.Command{Type: event.Cancel})
	if status := d.next(event.ToolFinished).Status; status != event.Cancelled {
		t.Errorf("the call ended as %s", status)
	}
	d.ends(event.Interrupted)
	d.turn("again")
	d.holds("a", "")
}

func TestADeniedCallLeavesTheDiskUnchanged(t *testing.T) {
	for seed, mode := range []event.Mode{event.Plan, event.Ask, event.Auto} {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		var replies []scripted.Reply
		for i := range 40 {
			path := []string{"a", "dir/b", fmt.Sprint("new/deep/", i), fmt.Sprint("fresh", i)}[random.IntN(4)]
			replies = append(replies, []scripted.Reply{
				write(path, fmt.Sprint(i)),
				scripted.Call("edit_file", scripted.Args{"path": path, "old_text": "old", "new_text": fmt.Sprint(i)}),
				shell(fmt.Sprintf("ls; echo %d > %s", i, path)),
				shell(fmt.Sprintf("echo $(rm -rf %s) %d", path, i)),
				scripted.Call("sql_query", scripted.Args{"database": path + ".db", "query": fmt.Sprintf("create table t%d(x)", i)}),
			}[random.IntN(5)], read("a"))
		}
		d := drive(t, mode, replies...).open(event.Open{Unattended: true})
		d.file("a", "old")
		d.file("dir/b", "old")
		if mode == event.Auto {
			d.send(event.Command{Type: event.AddRule, List: "deny", Text: "write(**)"})
			d.send(event.Command{Type: event.AddRule, List: "deny", Text: "shell(rm *)"})
		}
		before := tree(t, d.dir)
		d.turn("go")
		if after := tree(t, d.dir); after != before || len(d.all(event.ToolFinished)) != len(replies) {
			t.Errorf("in %s mode the tree went from\n%sto\n%s", mode, before, after)
		}
	}
}

func tree(t *testing.T, dir string) (listing string) {
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		must(t, err)
		info, err := entry.Info()
		listing += fmt.Sprintln(path, info.Mode(), info.Size(), info.ModTime())
		return err
	}))
	return listing
}
