package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pincer/internal/scripted"
	"pincer/internal/testkit"
)

// commitAll makes the workspace a repository that tracks all its files.
func (w *world) commitAll() {
	w.t.Helper()
	testkit.Need(w.t, "git")
	w.file(filepath.Join(w.home, ".gitconfig"), "[user]\nname = Test\nemail = test@example.invalid\n")
	cmd := exec.CommandContext(w.t.Context(), "sh", "-ec", "git init -q; git add -A; git commit -qm first")
	cmd.Dir, cmd.Env = w.dir, w.env
	w.finish(cmd, 0)
}

// approve runs a turn in which the user allows exactly this many calls.
func (w *world) approve(calls int) {
	w.t.Helper()
	e := w.editor()
	e.open()
	said := e.prompt("Go.")
	for range calls {
		w.has(said, `"permission"`)
		said = e.choose("allow_once")
	}
	w.has(said, `"stopReason":"end_turn"`)
}

func searchFor(pattern, path string) scripted.Reply {
	return scripted.Call("search", scripted.Args{"pattern": pattern, "path": path})
}

func TestAnAskRuleHidesFilesFromSearchAndCommands(t *testing.T) {
	w := newWorld(t)
	w.needSandbox()
	w.settings("[permissions]\nask = ['read(hr/**)']")
	w.file("hr/pay.csv", "FRUIT,dummy-quince\n")
	w.file("open.csv", "FRUIT,pear\n")
	w.file("job.sh", "cat hr/*")
	w.auto(searchFor("FRUIT", "."), shell("grep -r FRUIT ."), shell("bash job.sh"), say("ok"))
	w.has(w.seen(), "pear")
	w.lacks(w.seen(), "dummy-quince")
}

func TestALineThatCouldPrintATrackedSecretAsksInAuto(t *testing.T) {
	w := newWorld(t)
	w.needSandbox()
	w.file(".env", "FRUIT=dummy-quince\n")
	w.file("a.txt", "pear\n")
	w.commitAll()
	w.file("a.txt", "fig\n")
	ran := w.auto(shell("grep -r FRUIT ."), shell("touch b; git show"), shell("git diff"), shell("git commit -qam second"), say("ok"))
	w.has(ran.err, "--allow 'read(./.env)'")
	w.has(w.seen(), "+fig")
	w.lacks(w.seen(), "dummy-quince")

	w.file(".env", "FRUIT=dummy-medlar\n")
	w.auto(shell("git diff"), say("ok"))
	w.lacks(w.seen(), "dummy-quince", "dummy-medlar")
}

func TestAnApprovedCommandGetsTheSecretThatItNames(t *testing.T) {
	w := newWorld(t)
	w.needSandbox()
	w.file(".env", "FRUIT=dummy-quince\n")
	w.file("b/.env", "FRUIT=dummy-medlar\n")
	w.file(filepath.Join(w.home, ".ssh/config"), "Host dummy-plum\n")
	w.file(filepath.Join(w.home, ".ssh/id_rsa"), "dummy-sloe\n")
	w.file("job.sh", "grep -rh FRUIT . --exclude=job.sh; cat ~/.ssh/*")
	w.play(shell("echo MORE=1 >> .env; cat ~/.ssh/config; bash job.sh"), shell("bash job.sh | tr a-z A-Z"), say("ok"))
	w.approve(2)
	w.holds(".env", "FRUIT=dummy-quince\nMORE=1\n")
	w.has(w.seen(), "dummy-quince", "dummy-plum")
	w.lacks(w.seen(), "dummy-medlar", "dummy-sloe", "DUMMY-")
}

func TestAnApprovedCommandWritesTheProtectedPathThatItNames(t *testing.T) {
	w := newWorld(t)
	w.needSandbox()
	w.file(".mcp.json", "{}")
	w.file(".agents/old.md", "old\n")
	w.file("job.sh", "echo job > .agents/old.md; echo job > .mcp.json")
	w.play(shell("echo new > .agents/new.md; bash job.sh"), say("ok"))
	w.approve(1)
	w.holds(".agents/new.md", "new\n")
	w.holds(".agents/old.md", "old\n")
	w.holds(".mcp.json", "{}")
}

func TestAModelKeyUnderAnyNameStaysOutOfCommandsAndHooks(t *testing.T) {
	w := newWorld(t)
	w.env = slices.DeleteFunc(w.env, func(variable string) bool { return strings.HasPrefix(variable, "MODEL_API_KEY=") })
	w.env = append(w.env, "MY_LLM=dummy-quince", "MY_FRUIT=plain-pear")
	w.settings(fmt.Sprintf("base_url = %q\napi_key_env = 'MY_LLM'\n[[hooks]]\nevent = 'UserPromptSubmit'\ncommand = 'env'", w.model.URL))
	w.auto(shell("env"), say("ok"))
	w.has(w.seen(), "plain-pear")
	w.lacks(w.seen(), "dummy-quince")
}
