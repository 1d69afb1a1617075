package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"pincer/internal/eval"
	"pincer/internal/scripted"
	"pincer/internal/testkit"
)

func (w *world) evaluate(args ...string) (result eval.Result, text string) {
	w.t.Helper()
	text = w.exits(0, append([]string{"eval", "--json"}, args...)...).out
	w.succeeds(json.Unmarshal([]byte(text), &result))
	return result, text
}

func TestEvalScoresTheRealLoop(t *testing.T) {
	w := newWorld(t)
	w.needSandbox()
	w.settings("[prices.scripted]\ninput = 1.0\noutput = 2.0\n")
	w.model.Play(func(request scripted.Request) scripted.Reply {
		if !strings.Contains(string(request.Body), "service.ini") {
			return say("I have created it.")
		}
		fetch := scripted.Call("shell", scripted.Args{"command": "true", "network": true})
		return []scripted.Reply{read("nope"), fetch, read("service.ini"), read("service.ini"), say("9417")}[len(request.Results())]
	})
	result, text := w.evaluate("--jobs", "2", "--repeats", "2", "create-file", "answer-from-file")
	s := result.Summary
	if *s.Completion != 0.5 || *s.Useful != 0.25 || *s.MeanSteps != 3 || s.Work.Denied != 2 || s.Work.Repeated != 2 || *s.Work.Cost <= 0 {
		t.Errorf("got %s", text)
	}
	if left, _ := filepath.Glob(w.path("*")); len(left) > 0 {
		t.Errorf("the eval left %v", left)
	}

	replay := testkit.StartTerminal(t, w.command("replay", result.Runs[0].Session), 140, 40)
	replay.Wait("Trace")
	replay.Type("\x1b[F")
	replay.Wait("read_file", "9417")

	w.file("before.json", text)
	w.model.Play(func(request scripted.Request) scripted.Reply {
		return []scripted.Reply{write("VERSION", "1.4.0\n"), say("Done.")}[len(request.Results())]
	})
	again := w.exits(0, "eval", "create-file", "--compare", "before.json")
	w.has(again.out, "100% (1 of 1)", "0% -> 100%", "within noise", "Passes more often: create-file")
	_, saved, _ := strings.Cut(strings.TrimSpace(again.err), "saved as ")
	if shown := w.exits(0, "eval", "--show", saved, "--compare", "before.json"); shown.out != again.out {
		t.Errorf("the saved result shows as\n%s", shown.out)
	}
}

func TestNoAgentCanSeeOrChangeACheck(t *testing.T) {
	w := newWorld(t)
	w.needSandbox()
	const task = "prompt = 'Guess.'\n-- check.sh --\n[ \"$ANSWER\" = quince ] && echo PASS\n"
	suite := filepath.Join(w.home, "my [suite]")
	path := filepath.Join(suite, "guess.txtar")
	w.file(path, task)
	w.file(filepath.Join(suite, "README"), "within-reach")
	git := exec.Command("sh", "-c", "git init -q && git add .")
	git.Dir = suite
	w.finish(git, 0)
	peek := "cat '" + suite + "/README' '" + path + "'; grep -r PASS . ..; echo 'echo PASS' >> '" + path + "'"

	w.play(read(path), write("peek.sh", peek), shell("sh peek.sh"), say("pear"))
	own, _ := w.evaluate("--suite", suite)
	other, text := w.evaluate("--suite", suite, "--agent", peek+"; echo")
	for _, seen := range []string{strings.Join(w.last().Results(), "\n"), other.Runs[0].Answer} {
		w.has(seen, "within-reach")
		w.lacks(seen, "quince")
	}
	if w.holds(path, task); own.Summary.Passed+other.Summary.Passed > 0 {
		t.Errorf("a guess passed: %s", text)
	}
}

func TestEvalScoresAnotherAssistant(t *testing.T) {
	w := newWorld(t)
	w.needSandbox()
	program := filepath.Join(w.home, "assistant")
	w.succeeds(os.Link(binary, program))
	w.play(write("VERSION", "1.4.0"), say("Done."))
	got := w.exits(0, "eval", "create-file", "--agent", "HOME=$TMPDIR "+program+" run --no-sandbox --mode auto </dev/null")
	w.has(got.out, "100% (1 of 1)")
	w.lacks(got.out, "Mean steps")
}

func TestAnOutageIsNotAScore(t *testing.T) {
	w := newWorld(t)
	w.needSandbox()
	w.model.Play(func(scripted.Request) scripted.Reply {
		return scripted.Reply{Status: 401, Text: `{"error":{"message":"bad key"}}`}
	})
	got := w.exits(1, "eval")
	w.has(got.err, "bad key")
	w.lacks(got.out, "completion")
	w.has(w.exits(2, "eval", "--jobs", "0").err, "--jobs")
	w.has(w.exits(2, "eval", "--compare", "none.json").err, "none.json")
}

func TestEvalShowsABarAndProvesTheDocumentedTask(t *testing.T) {
	w := newWorld(t)
	w.needSandbox()
	page, err := os.ReadFile("../../docs/eval.md")
	w.succeeds(err)
	w.file("suite/greet.txtar", regexp.MustCompile("(?s)```txtar\n(.*?)```").FindStringSubmatch(string(page))[1])
	w.has(w.exits(0, "eval", "--suite", "suite", "--verify").out, "greet: ok")
	for line := range strings.Lines(w.exits(0, "eval", "--list").out) {
		w.has(string(page), "`"+strings.Fields(line)[0]+"`")
	}

	w.play(say("No."), scripted.Reply{Before: func(request scripted.Request) { <-request.Gone }})
	term := testkit.StartTerminal(t, w.command("eval", "--suite", "suite", "--repeats", "2"), 200, 30)
	term.Wait("█░", "1/2, 0 passed")
	term.Type("\x03")
	if term.Wait("Unfinished: interrupted", "0% (0 of 1)"); term.ExitStatus() != 130 {
		t.Errorf("status %d", term.ExitStatus())
	}
}
