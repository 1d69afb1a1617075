package eval

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

func answering(text string) Agent {
	return func(context.Context, *Site, string) (Attempt, error) { return Attempt{Answer: text}, nil }
}

func onlyRun(t *testing.T, runner Runner, text string) Run {
	t.Helper()
	result, err := runner.Run(t.Context(), []Task{taskOf(t, "a", text)})
	if err != nil || len(result.Runs) != 1 {
		t.Fatalf("%+v, %v", result, err)
	}
	return result.Runs[0]
}

func TestRunsGoSideBySideInFreshWorkspaces(t *testing.T) {
	var together sync.WaitGroup
	var dirs sync.Map
	together.Add(3)
	runner := runnerOf(t, func(_ context.Context, site *Site, _ string) (Attempt, error) {
		dirs.Store(site.Dir, true)
		together.Done()
		together.Wait()
		return Attempt{Answer: "7"}, errors.Join(os.Remove(filepath.Join(site.Dir, "a/b.txt")), os.Chmod(site.Dir, 0o500))
	})
	var log strings.Builder
	runner.Jobs, runner.Repeats, runner.Progress = 3, 3, Lines(&log)
	result, err := runner.Run(t.Context(), []Task{taskOf(t, "a", sample), taskOf(t, "b", "needs = ['no-such-program']\n"+sample)})
	if err != nil || result.Summary.Passed != 3 || result.Skipped["b"] != "no-such-program" || !strings.HasSuffix(log.String(), "[3/3] pass a\n") {
		t.Errorf("%+v, %v\n%s", result, err, &log)
	}
	for dir := range dirs.Range {
		if _, err := os.Stat(dir.(string)); err == nil {
			t.Errorf("%s is left behind", dir)
		}
	}
}

func TestACheckMustSayPass(t *testing.T) {
	for _, check := range []string{"exit 0; echo PASS", "echo PASS; exit 1", "echo no PASS"} {
		if run := onlyRun(t, runnerOf(t, answering("")), "prompt = 'x'\n-- check.sh --\n"+check); run.Passed {
			t.Errorf("%q passed", check)
		}
	}
}

func TestAnAnswerIsNeverRun(t *testing.T) {
	const check = "prompt = 'x'\n-- check.sh --\n[ ! -e ran ] && [ \"$ANSWER\" = '$(touch ran)\"' ] && echo PASS"
	if run := onlyRun(t, runnerOf(t, answering("$(touch ran)\x00\"")), check); !run.Passed {
		t.Errorf("%+v", run)
	}
}

func TestChecksAndOtherAgentsAreConfined(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "outside")
	onlyRun(t, runnerOf(t, Command("touch "+outside+"; echo")), "prompt = 'x'\n-- check.sh --\ntouch "+outside)
	if _, err := os.Stat(outside); err == nil {
		t.Error("a file was written outside the workspace")
	}
}

func TestAnotherAgentGetsThePromptAndAnswersOnStdout(t *testing.T) {
	const task = "prompt = '''it's $HOME'''\n-- check.sh --\n[ \"$ANSWER\" = \"it's \\$HOME\" ] && echo PASS"
	for _, line := range []string{"echo noise >&2; echo", `echo "$PROMPT" | cat # a remark`} {
		if run := onlyRun(t, runnerOf(t, Command(line)), task); !run.Passed || run.Work != nil {
			t.Errorf("%s: %+v", line, run)
		}
	}
	if run := onlyRun(t, runnerOf(t, Command("echo no key >&2; exit 3;")), task); run.Stopped != "exit status 3: no key" {
		t.Errorf("%+v", run)
	}
	for _, line := range []string{"no-such-agent", "echo )"} {
		if _, err := runnerOf(t, Command(line)).Run(t.Context(), []Task{taskOf(t, "a", task)}); err == nil || !strings.Contains(err.Error(), "cannot run") {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestAnAgentOutOfTimeIsStoppedAndJudged(t *testing.T) {
	runner := runnerOf(t, Command("sleep 1000; echo"))
	runner.Timeout = time.Millisecond
	if run := onlyRun(t, runner, sample); run.Passed || !strings.HasPrefix(run.Stopped, "out of time") {
		t.Errorf("%+v", run)
	}
}

func TestAStoppedSuiteKeepsItsFinishedRuns(t *testing.T) {
	for want, second := range map[string]func(interrupt func()) (Attempt, error){
		"the server is down": func(func()) (Attempt, error) { return Attempt{}, errors.New("the server is down") },
		"interrupted":        func(interrupt func()) (Attempt, error) { interrupt(); return Attempt{}, nil },
		"--max-cost":         func(func()) (Attempt, error) { return Attempt{Work: &Work{Steps: 1, Cost: new(2.0)}}, nil },
	} {
		ctx, interrupt := context.WithCancel(t.Context())
		calls := 0
		runner := runnerOf(t, func(context.Context, *Site, string) (Attempt, error) {
			if calls++; calls == 1 {
				return Attempt{Answer: "7"}, nil
			}
			return second(interrupt)
		})
		runner.Repeats, runner.MaxCost = 5, 1
		result, err := runner.Run(ctx, []Task{taskOf(t, "a", sample)})
		if err == nil || !strings.Contains(result.Unfinished, want) || calls != 2 || result.Summary.Passed != 1 {
			t.Errorf("%s: %d calls, %+v", want, calls, result)
		}
		interrupt()
	}
}

func TestOneUnansweredRunFailsAndAnOutageStops(t *testing.T) {
	steps := []int{0, 0, 1, 0, 0, 0}
	runner := runnerOf(t, func(context.Context, *Site, string) (Attempt, error) {
		defer func() { steps = steps[1:] }()
		return Attempt{Work: &Work{Steps: steps[0]}}, nil
	})
	runner.Repeats = 9
	if result, err := runner.Run(t.Context(), []Task{taskOf(t, "a", sample)}); err == nil || len(result.Runs) != 3 {
		t.Errorf("%+v, %v", result, err)
	}
}
