package config_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"pincer/internal/config"
)

func TestRulesSavedAtOnceAreAllKept(t *testing.T) {
	w := newWorld(t)
	var savers sync.WaitGroup
	for i := range 20 {
		s, rule := w.load(config.Flags{}), w.rule("allow", fmt.Sprintf("shell(job%d *)", i%16))
		savers.Go(func() {
			if err := s.SaveRule(rule); err != nil {
				t.Error(err)
			}
		})
	}
	savers.Wait()
	s := w.load(config.Flags{})
	w.equal(len(s.Rules), 16)
	w.must(s.DeleteRule(s.Rules[0]))
	w.equal(w.load(config.Flags{}).Rules, s.Rules[1:])

	entries, _ := os.ReadDir(s.Dir)
	other, err := config.Load(w.path("home"), config.Flags{})
	w.must(err)
	info, err := os.Stat(filepath.Join(s.ProjectDir(), "project.json"))
	w.must(err)
	w.equal([]any{len(entries), len(other.Rules), info.Mode().Perm()}, []any{0, 0, os.FileMode(0o600)})
}

func TestRulesSavedByProcessesAtOnceAreAllKept(t *testing.T) {
	const processes, each, variable = 3, 10, "PINCER_TEST_SAVER"
	if name := os.Getenv(variable); name != "" {
		w := world{t, filepath.Dir(os.Getenv("HOME"))}
		s := w.load(config.Flags{})
		fmt.Println("ready")
		_, _ = io.ReadAll(os.Stdin)
		for i := range each {
			w.must(s.SaveRule(w.rule("allow", fmt.Sprintf("shell(%s-%d *)", name, i))))
		}
		return
	}
	w := newWorld(t)
	gate, open, err := os.Pipe()
	w.must(err)
	defer gate.Close()
	var savers []*exec.Cmd
	for i := range processes {
		saver := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		saver.Env, saver.Stdin = append(os.Environ(), fmt.Sprintf("%s=job%d", variable, i)), gate
		out, err := saver.StdoutPipe()
		w.must(errors.Join(err, saver.Start()))
		_, err = fmt.Fscanln(out, new(string))
		w.must(err)
		savers = append(savers, saver)
	}
	w.must(open.Close())
	for _, saver := range savers {
		w.must(saver.Wait())
	}
	w.equal(len(w.load(config.Flags{}).Rules), processes*each)
}

func TestADamagedRecordIsNeverOverwritten(t *testing.T) {
	for _, text := range []string{`{"format": 2}`, `{"rules": `} {
		w := newWorld(t)
		s := w.load(config.Flags{})
		w.must(os.MkdirAll(s.ProjectDir(), 0o700))
		w.must(os.WriteFile(filepath.Join(s.ProjectDir(), "project.json"), []byte(text), 0o600))
		if err := s.SaveRule(w.rule("deny", "shell")); err == nil || !strings.Contains(err.Error(), "project.json") {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestARuleFromAFileIsDeletedThere(t *testing.T) {
	w := newWorld(t)
	w.write(userFile, "[permissions]\ndeny = ['shell']")
	s := w.load(config.Flags{})
	if err := s.DeleteRule(s.Rules[0]); err == nil || !strings.Contains(err.Error(), s.File()) {
		t.Errorf("got %v", err)
	}
}

func TestSaveEndpointKeepsTheRestOfTheFile(t *testing.T) {
	w := newWorld(t)
	t.Setenv("OWN_KEY", "old")
	w.write(userFile, everything)
	want := w.load(config.Flags{})
	for _, row := range [][4]string{{"http://a.test/v1", "n", "", "old"}, {"http://b.test", `o"'`, "new", "new"}, {"http://c.test", "p", "", ""}} {
		w.must(want.SaveEndpoint(row[0], row[1], row[2]))
		want.BaseURL, want.Model, want.APIKey = row[0], row[1], row[3]
		w.equal(w.load(config.Flags{}), want)
	}
	data, err := os.ReadFile(want.File())
	w.must(err)
	info, err := os.Stat(want.File())
	w.must(err)
	w.equal([]any{strings.Contains(string(data), "# Every key."), info.Mode().Perm()}, []any{true, os.FileMode(0o600)})

	w.write(userFile, "check = '''\nmodel = 1\n'''")
	if want.SaveEndpoint("http://a.test", "m", "") == nil {
		t.Error("a line of another setting was dropped")
	}
}
