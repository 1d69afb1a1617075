package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pincer/agent/event"
	"pincer/internal/scripted"
)

func TestContinueListAndExport(t *testing.T) {
	w := newWorld(t)
	w.play(write("a", "```\n"), say("Noted: quince."))
	w.exits(0, "run", "--mode", "auto", "My fruit is quince.")
	first := w.last()
	id, _, _ := strings.Cut(w.exits(0, "sessions").out, " ")

	w.play(say("Quince."))
	if got := w.exits(0, "run", "--resume", id[:len(id)-2], "Which fruit?"); got.out != "Quince.\n" {
		t.Errorf("a resumed run printed %q", got.out)
	}
	if first.Messages[0].Content != w.last().Messages[0].Content {
		t.Error("resuming changed the system prompt, which voids caches")
	}
	w.has(w.seen(), "My fruit is quince.", "Noted: quince.")
	w.has(w.exits(0, "export").out, "## You\n\nWhich fruit?", "````diff", "Noted: quince.")
	w.has(w.exits(2, "run", "-C", w.home, "--resume", id, "x").err, "-C "+w.dir)

	transcript, err := os.ReadFile(w.transcripts()[0])
	if info, _ := os.Stat(w.transcripts()[0]); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the transcript is %v (%v)", info.Mode(), err)
	}
	w.lacks(string(transcript), modelKey)
}

// onlySession returns the id of the one stored session.
func (w *world) onlySession() string {
	return strings.TrimSuffix(filepath.Base(w.transcripts()[0]), ".jsonl")
}

func TestResumeChoosesTheSessionOfEveryCommand(t *testing.T) {
	w := newWorld(t)
	w.auto(write("older", "1"), say("A quince."))
	older := w.onlySession()
	w.auto(write("newer", "2"), say("A medlar."))

	w.has(w.exits(0, "export", "--resume", older).out, "A quince.")
	w.exits(0, "undo", "--resume", older)
	w.lacksFile("older")
	w.holds("newer", "2")
	w.has(w.exits(2, "undo", older, "--continue").err, "give one")
}

func TestADamagedHeaderCostsOnlyItself(t *testing.T) {
	w := newWorld(t)
	w.auto(say("A quince."))
	id := w.onlySession()
	w.file(w.transcripts()[0], "damaged"+w.storedText()[20:])
	w.has(w.exits(2, "run", "-C", w.home, "--resume", id, "x").err, "its folder")

	w.play(say("Elsewhere, a medlar."))
	w.exits(0, "run", "-C", w.home, "Name a fruit.")
	w.play(scripted.Call("recall", scripted.Args{"query": "medlar"}))
	w.exits(0, "run", "--continue", "Look back.")
	w.has(w.seen(), "A quince.")
	w.lacks(w.seen(), "Elsewhere")

	// Asked for by id alone, its folder is learned from a session beside it.
	w.auto()
	client, err := w.serve("--mode", "auto").host().Open(t.Context(), event.Open{ID: id})
	w.succeeds(err)
	past, err := event.Past(t.Context(), client)
	w.succeeds(err)
	w.play(write("a", "1"))
	w.succeeds(client.Send(t.Context(), event.Command{Type: event.Prompt, Text: "Write."}))
	w.await(client, past[len(past)-1].Seq, event.TurnEnded)
	w.holds("a", "1")

	// The gateway has it open, so this forks; the fork is filed beside it.
	w.play(say("A loquat."))
	w.has(w.exits(0, "run", "--resume", id, "Name another.").err, "fork")
	w.exits(0, "run", "--continue", "And then?")
	w.has(string(w.last().Body), "A quince.", "A loquat.")
}

func TestASecondInstanceForks(t *testing.T) {
	w := newWorld(t)
	w.auto(say("First reply."))
	waiting, release := make(chan struct{}), make(chan struct{})
	w.play(scripted.Reply{Text: "Slow.", Before: func(scripted.Request) { close(waiting); <-release }})
	first := w.command("run", "--continue", "one")
	if err := first.Start(); err != nil {
		t.Fatal(err)
	}
	<-waiting
	w.has(w.exits(1, "undo").err, "open in another Pincer")
	w.has(w.exits(0, "run", "--continue", "two").err, "fork")
	w.has(string(w.last().Body), "First reply.")
	close(release)
	if err := first.Wait(); err != nil || len(w.transcripts()) != 2 {
		t.Errorf("%v, with %d transcripts", err, len(w.transcripts()))
	}
}

// Each run is killed after a random number of events, while the agent races on.
// Whatever it had reported must be in the next run's history, and no call may run twice.
func TestKillsLoseNoFinishedStep(t *testing.T) {
	const sessions, killsEach = 10, 20
	for seed := range uint64(sessions) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := newWorld(t)
			random := rand.New(rand.NewPCG(seed, 0))
			w.auto()
			var finished []string
			for kill := range killsEach {
				var steps []scripted.Reply
				for step := range 10 {
					name := fmt.Sprintf("k%d-%d.", kill, step)
					steps = append(steps, together(write(name, "1"), shell("echo "+name+" | tee -a log")))
				}
				w.play(steps...)
				finished = append(finished, w.killAfter(random.IntN(30))...)
			}
			w.play()
			w.exits(0, "run", "--continue", "Go on.")
			w.has(strings.Join(w.last().Results(), "\n"), finished...)
			log, _ := os.ReadFile(w.path("log"))
			for name := range strings.Lines(string(log)) {
				if strings.Count(string(log), name) > 1 {
					t.Errorf("%q ran twice", name)
				}
			}
		})
	}
}

// killAfter returns the results that the run reported before it died.
func (w *world) killAfter(events int) (results []string) {
	cmd := w.command("run", "--continue", "--json", "--mode", "auto", "--allow", "shell", "Go on.")
	w.eachEvent(cmd, func(e event.Event) {
		if events--; events < 0 {
			_ = cmd.Process.Kill()
		}
		if e.Type == event.ToolFinished {
			results = append(results, e.Text)
		}
	})
	return results
}

func TestAKilledCommandIsUndone(t *testing.T) {
	w := newWorld(t)
	w.needSandbox()
	w.file("dir/precious", "1\n")
	w.file("dir/large", strings.Repeat("x", 1<<20))
	w.play(write("a", "1"), shell("rm -r dir; echo ready; sleep 600"))
	cmd := w.command("run", "--json", "--mode", "auto", "Go.")
	w.eachEvent(cmd, func(e event.Event) {
		if e.Type == event.ToolOutput && strings.Contains(e.Text, "ready") {
			_ = cmd.Process.Kill()
		}
	})
	// A limit on the size of files fails writes as a full disk does.
	w.has(w.finish(w.script(`ulimit -f 512; exec "$0" undo`), 1).err, "no room")
	w.has(w.exits(0, "undo").out, "Restored: dir/large, dir/precious")
	w.holds("dir/precious", "1\n")
	w.lacksFile("a")
}

func TestUndoFollowsSubAgentsThatChangeOneFile(t *testing.T) {
	w := newWorld(t)
	w.needSandbox()
	w.file("f", "0\n")
	w.model.Play(func(request scripted.Request) scripted.Reply {
		switch {
		case len(request.Results()) > 0:
			return say("Done.")
		case request.Messages[1].Content == "child":
			return shell("echo 1 >> f; seq 50000") // a long result takes a while to record
		}
		return scripted.Reply{Calls: slices.Repeat([]scripted.ToolCall{{Name: "task", Args: scripted.Args{"prompt": "child"}}}, 4)}
	})
	w.exits(0, "run", "--mode", "auto", "Go.")
	w.holds("f", "0\n1\n1\n1\n1\n")
	w.exits(0, "undo")
	w.holds("f", "0\n")
}

func TestAFullDiskIsNamedAndNothingRuns(t *testing.T) {
	w := newWorld(t)
	w.play(write("a", "1"))
	// A limit on the size of files fails writes as a full disk does.
	cmd := w.script(`ulimit -f 2; exec "$0" run --mode auto go`)
	w.has(w.finish(cmd, 1).err, "cannot save the session", "file too large")
	w.lacksFile("a")
	w.play()
	w.exits(0, "run", "--continue", "again")
}

func TestUndoAndRedoCoverEditsAndCommands(t *testing.T) {
	w := newWorld(t)
	w.needSandbox()
	w.file("a", "1\n")
	w.file("dir/b", "2\n")
	w.auto(edit("a", "1", "one"), shell("rm -r dir; echo 3 > made"))
	w.play(write("later", "4"))
	w.exits(0, "run", "--continue", "--mode", "auto", "More.")
	w.file("mine", "the user's")

	w.has(w.exits(0, "undo").out, "later")
	w.lacksFile("later")
	w.holds("a", "one\n")
	w.exits(0, "undo")
	w.holds("a", "1\n")
	w.holds("dir/b", "2\n")
	w.lacksFile("made")
	w.has(w.exits(1, "undo").err, "no file changes")

	w.exits(0, "undo", "--redo")
	w.holds("made", "3\n")
	w.lacksFile("later")
	w.exits(0, "undo")
	w.holds("dir/b", "2\n")
	w.holds("mine", "the user's")

	w.play()
	w.exits(0, "run", "--continue", "And now?")
	w.has(w.seen(), "The user undid")
}
