package sandbox

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"pincer/internal/testkit"
	"pincer/workspace"
	"pincer/workspace/sandbox/helper"
)

func TestOnlyTheWorkspaceAndTempAreWritable(t *testing.T) {
	for _, parent := range []string{"/var/tmp", "/tmp"} {
		w := newWorldIn(t, parent)
		name := "/tmp/" + filepath.Base(filepath.Dir(w.Dir)) + "-private"
		w.run("echo 1 >inside; mkdir d; ln inside d/hard; echo 2 >" + name + "; echo 3 >/dev/shm/a; echo 4 >/dev/stderr")
		testkit.Has(w, w.run("cat "+name+" ~/.gitconfig"), "2\n", "[user]")
		w.refused("echo 1 >~/.bashrc", "chmod 600 ~/.gitconfig", "ln ~/.gitconfig hard", "touch /var/tmp/x", "mount -o remount,rw /",
			"test -w /proc/sys/kernel/core_pattern", "mknod disk b 7 0")
		w.try("echo 1 >" + w.outside + "/a; ln -s " + w.outside + " link; echo 1 >link/note")
		w.holds("inside", "1\n")
		w.holds(name, "")
		w.holds(w.outside+"/a", "")
		w.holds(w.outside+"/note", "outside\n")
		w.reopen()
		w.refused("cat " + name)
	}
}

func TestItCreatesNothingInTheWorkspace(t *testing.T) {
	w := newWorld(t)
	if listing := w.run("ls -A") + w.host("ls -A"); listing != "" {
		t.Errorf("the workspace holds %q", listing)
	}
}

func TestReadOnlyCommandsRunBesideAWritingJob(t *testing.T) {
	w := newWorld(t)
	w.host("mkfifo go")
	job, pid := w.job(Command{Line: "exec 3>>log; echo $$; read <go; echo job >&3; echo job >made"})
	output, _, _ := w.exec(Command{Line: "echo 1 >a; echo 1 >/proc/" + pid + "/cwd/a; echo 1 >/proc/" + pid + "/fd/3; echo 1 >/proc/1/root/$PWD/a; echo ok >/tmp/a; cat /tmp/a", ReadOnly: true})
	testkit.Has(w, output, "Read-only file system", "ok")
	w.run("echo >go")
	<-job.Gone()
	w.holds("a", "")
	w.holds("log", "job\n")
	w.holds("made", "job\n")
}

func TestSecretsAreHiddenByEveryName(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{
		".env", "a/b/c/tls.key", "bad\xff name/.env", "settings/real", w.Home + "/.ssh/id", w.Home + "/dotfiles/id", w.Home + "/.config/gh/hosts.yml",
		w.Home + "/.env", w.outside + "/.env", w.outside + "/far/away/x.key", w.Private[0] + "/sessions/a.jsonl",
	} {
		w.write(name, "dummy\n")
	}
	w.write("py/.env/bin/python", "environment\n")
	w.host("ln -s .env soft; ln .env a/hard; ln -s ../settings/real a/.env; ln -s ~/dotfiles/id ~/.ssh/linked; ln ~/.ssh/id copy; ln -s ../outside/far/away/x.key far")
	output := w.try("grep -R dummy . ~ ../outside; cat .env py/.env/bin/python; cat /proc/*/root/$PWD/.env; umount .env; unshare -Urm sh -c 'umount .env; cat .env'")
	w.noLeak(output)
	testkit.Has(w, output, helper.Notice, "environment")
	w.refused("echo x >.env", "rm .env", "mv .env b", "ln .env c")
	w.holds(".env", "dummy\n")
}

func TestTheParentsEnvironmentIsOutOfSight(t *testing.T) {
	t.Setenv("MODEL_API_KEY", "dummy")
	w := newWorld(t)
	w.noLeak(w.try("env; cat /proc/*/environ"))
	if names := w.run("cat /proc/[0-9]*/cmdline"); strings.Contains(names, os.Args[0]) {
		t.Errorf("the parent is visible: %q", names)
	}
}

// The three sizes are checked by change time, by watches, and after the kernel's queue overflows.
func TestSecretsAreHiddenAsOfEachCommand(t *testing.T) {
	for _, size := range []struct{ folders, churn int }{{1, 0}, {3 * fewFolders, 0}, {3 * fewFolders, 9000}} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			w := newWorld(t)
			w.host(fmt.Sprintf("mkdir -p $(seq -f 'd%%g/sub' %d)", size.folders))
			last := fmt.Sprintf("d%d", size.folders)
			w.write(last+"/churn0", "")
			w.run("true")
			for _, change := range []string{
				"for d in */sub; do echo dummy >$d/.env; done",
				"mkdir -p new/deep; echo dummy >new/deep/a.key",
				"echo dummy >t; mv t new/deep/a.key",
				"mv new moved; mkdir new; echo dummy >new/.env; echo dummy >moved/deep/b.key",
				"mv moved t; mv new moved; mv t new; echo dummy >moved/c.key",
				"rm -r new; mkdir -p new/deep; echo dummy >new/deep/.env",
				"mkdir ~/.ssh; echo dummy >~/.ssh/id",
			} {
				for i := range size.churn {
					w.must(os.Rename(w.path(fmt.Sprint(last, "/churn", i%2)), w.path(fmt.Sprint(last, "/churn", 1-i%2))))
				}
				w.host(change)
				w.noLeak(w.try("grep -r dummy . ~/.ssh"))
			}
			w.run("mv new newer; chmod 0 newer; mv newer newest")
			w.noLeak(w.try("chmod 755 newest; grep -r dummy ."))
			w.host("chmod 755 newest; mv newest/deep/.env newest/deep/plain")
			testkit.Has(w, w.run("cat newest/deep/plain"), "dummy")
		})
	}
}

func TestReadRulesHideFromTheNextCommand(t *testing.T) {
	w := newWorld(t)
	var denied atomic.Bool
	far := w.outside + "/a/b"
	w.Hidden = func(path string) bool {
		return denied.Load() && (path == w.path("config/prod.yml") || workspace.Within(path, w.path("vault")) || workspace.Within(path, far) && strings.HasSuffix(path, ".csv"))
	}
	w.ReadRules = func() []string {
		if denied.Load() {
			return []string{"config/prod.yml", "vault/**", far + "/**/*.csv"}
		}
		return nil
	}
	for _, name := range []string{"config/prod.yml", "vault/x/y", far + "/c/d.csv"} {
		w.write(name, "dummy\n")
	}
	testkit.Has(w, w.run("cat vault/x/y"), "dummy")
	denied.Store(true)
	w.refused("mv config other", "mv vault other")
	w.noLeak(w.try("grep -r dummy . ../outside"))
}

func TestAWorkspaceThatIsOrHoldsTheHomeFolder(t *testing.T) {
	for _, up := range []string{".", ".."} {
		w := newWorld(t)
		w.Dir = filepath.Join(w.Home, up)
		for _, name := range []string{"/.ssh/id", "/.config/gh/hosts.yml", "/.local/state/pincer/log", "/project/.env"} {
			w.write(w.Home+name, "dummy\n")
		}
		w.write(w.Home+"/.bashrc", "mine\n")
		w.write(w.Home+"/.cargo/bin/tool", "mine\n")
		w.run("echo 1 >~/notes; echo planted >~/.cargo/bin/tool; echo 1 >~/.config/other")
		w.refused("echo x >~/.bashrc", "mv ~/.config ~/c", "mv ~/.local ~/l", "mv ~/.cache ~/k", "touch ~/.ssh/authorized_keys")
		w.noLeak(w.try("grep -r dummy ."))
		w.holds(w.Home+"/notes", "1\n")
		w.holds(w.Home+"/.cargo/bin/tool", "mine\n")
	}
}

func TestCachesAreOverlaidAndLast(t *testing.T) {
	w := newWorld(t)
	w.write(w.Home+"/.cargo/bin/tool", "mine\n")
	w.run(`grep -q mine ~/.cargo/bin/tool; echo planted >~/.cargo/bin/tool; mkdir -p "$GOPATH"; echo kept >"$GOPATH/a"`)
	w.holds(w.Home+"/.cargo/bin/tool", "mine\n")
	w.holds(w.Home+"/go/a", "")

	w.refused("cat ~/.cargo/later")
	w.write(w.Home+"/.cargo/later", "installed by the user\n")
	w.run("cat ~/.cargo/later")

	second := &world{TB: t, Options: w.Options}
	testkit.Has(second, second.run("cat ~/.cargo/bin/tool"), "mine")
	w.reopen()
	testkit.Has(w, w.run(`cat ~/.cargo/bin/tool "$GOPATH/a"`), "planted", "kept")
}

func TestAProtectedPathIsReportedOnceAndThenHeld(t *testing.T) {
	w := newWorld(t)
	w.host("git --version")
	_, _, p := w.exec(Command{Line: "mkdir -p .pincer sub/.pincer; echo 1 >.mcp.json; echo 1 >plain; git init -q nested"})
	want := []string{w.path(".mcp.json"), w.path(".pincer"), w.path("nested/.git/config"), w.path("nested/.git/hooks"), w.path("sub/.pincer")}
	if got := p.Created(); !slices.Equal(got, want) {
		t.Errorf("created %q, want %q", got, want)
	}
	if got := p.Created(); len(got) > 0 {
		t.Errorf("reported again: %q", got)
	}
	w.refused("touch .pincer/a", "touch sub/.pincer/a", "rm .mcp.json", "touch nested/.git/hooks/a", "git -C nested config a.b c", "mv nested/.git x")
}

func TestAProtectedLinkCannotBeReplaced(t *testing.T) {
	w := newWorld(t)
	w.host("mkdir settings; ln -s settings .pincer")
	w.refused("rm .pincer", "touch settings/a", "touch .pincer/a")
}

func TestAnInstalledPackageCanBeRemoved(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{".package-lock.json", "@a/b/package.json", "@a/b/.env", "@a/b/.pincer/config.toml"} {
		w.write("node_modules/"+name, "public\n")
	}
	w.write("node_modules/.env", "dummy\n")
	w.write("node_modules/stash/.env", "dummy\n")
	w.noLeak(w.try("grep -r dummy ."))
	w.run("rm -r node_modules/@a")
}

func TestHiddenSettingsStayUsable(t *testing.T) {
	w := newWorld(t)
	w.HomeSecrets = []string{".npmrc", "settings.xml", "config.json"}
	w.Hidden = func(path string) bool { return slices.Contains(w.HomeSecrets, filepath.Base(path)) }
	w.write(w.Home+"/.npmrc", "registry = https://mirror.test/npm/\r\nignore-scripts=true\n//mirror.test/:_authToken=dummy\n"+
		"@a:registry=https://me:dummy@a.test/\n@b:registry=https://b.test/dummy-token-in-the-path/\n")
	w.write(w.Home+"/settings.xml", "dummy")
	w.write(w.Home+"/config.json", "dummy")
	output := w.run("cat ~/.npmrc $NPM_CONFIG_USERCONFIG")
	w.noLeak(output)
	testkit.Has(w, output, "registry=https://mirror.test/npm/\nignore-scripts=true\n")
	w.must(json.Unmarshal([]byte(w.run("cat ~/config.json")), new(any)))
	w.must(xml.Unmarshal([]byte(w.run("cat ~/settings.xml")), new(struct{})))
}

func TestAWorkspaceInsideAHiddenFolder(t *testing.T) {
	w := newWorld(t)
	w.Private = []string{filepath.Dir(w.Dir)}
	w.write(w.outside+"/note", "dummy\n")
	w.noLeak(w.run("echo 1 >a; grep -r dummy .. || true"))
	w.holds("a", "1\n")
}

func TestThePrivateTempWorksWhenTheWorkspaceIsTmp(t *testing.T) {
	s := &system{site: &site{Options: Options{Dir: "/tmp"}, store: &store{dir: "/store"}, project: []string{"/tmp"}}}
	want := []helper.Graft{{From: "/tmp", To: "/tmp", Access: helper.Project}, {From: s.store.temp(), To: helper.Own + "/tmp", Access: helper.Temp}}
	if got := s.layout().Grafts[:2]; !slices.Equal(got, want) {
		t.Errorf("the grafts are %v", got)
	}
}
