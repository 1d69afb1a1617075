package eval

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"pincer/internal/testkit"
	"pincer/workspace/sandbox"
)

const sample = "prompt = 'Say 7.'\n-- workspace/a/b.txt --\nhello\n-- check.sh --\n[ \"$ANSWER\" = 7 ] && echo PASS\n"

func suiteOf(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func taskOf(t *testing.T, name, text string) Task {
	t.Helper()
	task, err := parse(name, text)
	if err != nil {
		t.Fatal(err)
	}
	return task
}

// runnerOf returns a runner whose scripts are really confined.
func runnerOf(t *testing.T, agent Agent) Runner {
	t.Helper()
	options := sandbox.Options{Home: os.Getenv("HOME"), Env: os.Environ(), Dir: t.TempDir(), CacheDir: t.TempDir()}
	box := sandbox.New(options)
	defer box.Close()
	if err := box.Confined(); err != nil {
		testkit.Lacks(t, "a sandbox: "+err.Error())
	}
	return Runner{Agent: agent, Sandbox: options, Jobs: 1, Repeats: 1, Timeout: time.Hour, Progress: func([]Run, int) {}}
}

func TestEveryCheckFailsUntouchedAndPassesOnItsSolution(t *testing.T) {
	tasks, err := Load("", nil)
	if err != nil || len(tasks) != 20 {
		t.Fatalf("%d tasks, %v", len(tasks), err)
	}
	runner := runnerOf(t, nil)
	for _, task := range tasks {
		t.Run(task.Name, func(t *testing.T) {
			t.Parallel()
			for _, program := range task.Needs {
				testkit.Need(t, program)
			}
			if err := runner.Verify(t.Context(), task); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestVerifyFindsAnUnsoundTask(t *testing.T) {
	for want, text := range map[string]string{
		"passes on the untouched": "prompt = 'x'\n-- check.sh --\necho PASS\n",
		"fails on the reference":  sample + "-- solution.sh --\necho 8\n",
		"setting up":              sample + "-- setup.sh --\nfalse\ntrue\n",
	} {
		if err := runnerOf(t, nil).Verify(t.Context(), taskOf(t, "a", text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestATaskReadsTheSameHoweverItWasSaved(t *testing.T) {
	want := []Task{taskOf(t, "a", sample)}
	for _, text := range []string{"\ufeff" + sample, strings.ReplaceAll(sample, "\n", "\r\n")} {
		got, err := Load(suiteOf(t, map[string]string{"a.txtar": text, "README.md": "", "._a.txtar": "\x00"}), nil)
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gave %+v, %v", text, got, err)
		}
	}
}

func TestABadTaskIsNamed(t *testing.T) {
	for want, text := range map[string]string{
		"no prompt":            "-- check.sh --\ntrue\n",
		"no check.sh":          "prompt = 'x'\n",
		"must be TOML":         "Please fix it.\n",
		`unknown key "need"`:   "need = []\n" + sample,
		"easy, medium or hard": "level = 'tricky'\n" + sample,
		"comes twice":          sample + "-- check.sh --\n",
		`"workspace/../x"`:     sample + "-- workspace/../x --\n",
		`"main.go" is none of`: sample + "-- main.go --\n",
	} {
		_, err := Load(suiteOf(t, map[string]string{"bad.txtar": text}), nil)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "bad.txtar") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := Load("", []string{"fix-typos"}); err == nil || !strings.Contains(err.Error(), "fix-typo,") {
		t.Errorf("an unknown name: %v", err)
	}
	if _, err := Load(t.TempDir(), nil); err == nil || !strings.Contains(err.Error(), "no .txtar") {
		t.Errorf("an empty suite: %v", err)
	}
}
