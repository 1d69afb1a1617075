package sandbox

import (
	"slices"
	"strings"
	"testing"

	"pincer/internal/testkit"
)

func TestGitWorksBesideSecrets(t *testing.T) {
	w := newWorld(t)
	w.write("fixtures/test.key", "fixture\n")
	w.write(w.Home+"/.config/git/ignore", "*.swp")
	w.host("git init -q; git add .; git commit -qm first")
	for _, name := range []string{".env", "odd [name]/a*.key", ".ssh/id"} {
		w.write(name, "dummy\n")
	}
	if status := w.run("echo 1 >a; touch a.swp; git status --short"); status != "?? a\n" {
		t.Errorf("status is %q", status)
	}
	w.run("git stash -uq; git stash pop -q; git add -A; git commit -qam second; git clean -fdq")
	if files := w.host("git ls-files; git show HEAD:fixtures/test.key"); files != "a\nfixtures/test.key\nfixture\n" {
		t.Errorf("the commit holds %q", files)
	}
	w.holds(".env", "dummy\n")
	w.refused("touch .git/hooks/pre-push", "git config core.fsmonitor x", "mv .git old", "mv .git/hooks .git/old")
	if got := w.box.TrackedSecrets(); !slices.Equal(got, []string{w.path("fixtures/test.key")}) {
		t.Errorf("tracked secrets are %q", got)
	}

	w.host("git add .env; echo more >>.env")
	testkit.Has(w, w.run("cat .env"), "dummy")
}

func TestAFirstCommitLeavesSecretsOut(t *testing.T) {
	w := newWorld(t)
	w.host("git --version; echo dummy >.env; echo 1 >a")
	if files := w.run("git init -q; git add -A; git commit -qm first; git ls-files"); files != "a\n" {
		t.Errorf("the commit holds %q", files)
	}
}

func TestACommandCannotUnhideASecretByTrackingIt(t *testing.T) {
	for _, add := range []string{"git add -fN .env", "git update-index --add --cacheinfo 100644,$(echo x | git hash-object -w --stdin),.env", "git add -f .env"} {
		w := newWorld(t)
		w.host("git init -q; echo dummy >.env")
		w.run(add)
		w.noLeak(w.run("cat .env") + w.run("git diff; cat .env"))
		if add == "git add -f .env" {
			w.reopen()
			w.noLeak(w.run("cat .env"))
		}
	}
}

func TestCommittingFromElsewhereInARepository(t *testing.T) {
	for dir, setUp := range map[string]string{
		"../linked": "git worktree add -q ../linked",
		"sub":       "mkdir sub",
		"module":    "git clone -q . ../origin; git -c protocol.file.allow=always submodule -q add ../origin module",
	} {
		w := newWorld(t)
		w.host("git init -q; echo fixture >a.key; git add .; git commit -qm first; " + setUp)
		w.Dir = w.path(dir)
		w.run("echo 1 >b; git add b; git commit -qam second")
		testkit.Has(w, w.host("git log --oneline; git show HEAD:a.key"), "second", "fixture")
		w.refused("touch $(git rev-parse --git-path hooks)/pre-push", "git config a.b c", "touch ../x")
		if dir == "../linked" {
			w.refused("echo x >.git", "echo x >$(git rev-parse --git-dir)/commondir")
		}
	}
}

func TestAGitFileCannotOpenAnotherRepository(t *testing.T) {
	w := newWorld(t)
	w.host("git init -q ../outside; echo 'gitdir: ../outside/.git' >.git")
	w.refused("touch ../outside/.git/x")
}

func TestARepositorysSettingsNeverRun(t *testing.T) {
	w := newWorld(t)
	w.write(w.Home+"/.ssh/id", "dummy\n")
	w.host("git init -q; touch a.key .env; git add a.key; git config core.excludesFile ~/.ssh/id; git config core.fsmonitor 'touch " + w.outside + "/ran /tmp/ran'")
	if got := w.open().TrackedSecrets(); len(got) != 1 {
		t.Errorf("tracked secrets are %q", got)
	}
	w.holds(w.outside+"/ran", "")
	if output := w.run("ls /tmp; cat " + notesPath(nil) + "/*.ignore"); strings.Contains(output, "ran\n") || strings.Contains(output, "dummy") {
		t.Errorf("got %q", output)
	}
}

func TestAPlantedGitIsNotAskedWhatIsTracked(t *testing.T) {
	w := newWorld(t)
	w.Env = setenv(w.Env, "PATH="+w.path("bin")+":"+getenv(w.Env, "PATH"))
	w.host(`mkdir bin; echo dummy >.env; echo 'printf "100644 abc 0\t.env\0"' >bin/git; chmod +x bin/*`)
	w.noLeak(w.run("cat .env"))
}
