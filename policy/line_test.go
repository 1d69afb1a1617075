package policy_test

import (
	"cmp"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pincer/agent/event"
	"pincer/internal/testkit"
	"pincer/policy"
	"pincer/workspace"
	"pincer/workspace/links"
)

func lines(t testing.TB, name string) []string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name + ".txt")
	if err != nil {
		t.Fatal(err)
	}
	var found []string
	for line := range strings.SplitSeq(strings.TrimSpace(string(data)), "\n") {
		found = append(found, strings.ReplaceAll(line, "⏎", "\n"))
	}
	return found
}

func TestEverydayLinesAreReadOnly(t *testing.T) {
	for _, mode := range []event.Mode{event.Plan, event.Ask, event.Auto} {
		for _, line := range lines(t, "read-only") {
			if d := decide(t, policy.New(mode, nil, facts()), run(line)); d.Verdict != allow || !d.ReadOnly {
				t.Errorf("%s, %s: %+v", mode, line, d)
			}
		}
	}
}

func TestOtherLinesAskButRunInAuto(t *testing.T) {
	for _, line := range lines(t, "changing") {
		expectModes(t, facts(), run(line), deny, ask, allow)
		if decide(t, policy.New(event.Auto, nil, facts()), run(line)).ReadOnly {
			t.Errorf("%s is read-only", line)
		}
	}
}

func TestLinesThatUndoCannotCoverAskInAuto(t *testing.T) {
	for _, line := range lines(t, "discarding") {
		expectModes(t, facts(), run(line), deny, ask, ask)
	}
}

func TestNamingASecretAsks(t *testing.T) {
	p := policy.New(event.Auto, rules(t, "allow shell; allow shell(cat *)"), facts())
	for _, line := range lines(t, "secret") {
		if d := decide(t, p, run(line)); d.Verdict != ask {
			t.Errorf("%s: %+v", line, d)
		}
	}
}

func TestDenyRulesSeeThroughDisguises(t *testing.T) {
	text := "allow shell; deny shell(rm *); deny shell(git push *); deny shell(chmod -R *); deny write(lib/vendor/**); deny read(hr/**)"
	p := policy.New(event.Auto, rules(t, text), facts())
	for _, line := range lines(t, "denied") {
		if d := decide(t, p, run(line)); d.Verdict != deny {
			t.Errorf("%s: %+v", line, d)
		}
	}
	for _, line := range []string{"x=rm; $x a", "git $(echo push)", "echo rm a | sh", `eval "$a"`, "/bin/r? a", "echo push | xargs git", "echo 1 > $a"} {
		if d := decide(t, p, run(line)); d.Verdict != ask || d.Flags != "" {
			t.Errorf("%s cannot be checked: %+v", line, d)
		}
	}
	for _, line := range []string{"echo rm a", "rmdir a", "git commit -m 'git push'", "git add $a", "chmod +x a", "cat lib/vendor/a", "cat <<E\nrm a\nE"} {
		if d := decide(t, p, run(line)); d.Verdict != allow {
			t.Errorf("%s: %+v", line, d)
		}
	}
}

func TestAnAllowRuleCoversOneCommand(t *testing.T) {
	p := policy.New(event.Ask, rules(t, "allow shell(mkdir *); allow Bash(go test:*); allow shell(find *); allow shell(git commit -m \"a b\")"), facts())
	for want, list := range map[policy.Verdict][]string{
		allow: {
			"mkdir one", "go test", "cd a && go  test ./... 2>&1 | tail", "timeout 60 go test", "CGO_ENABLED=0 go test", "sh -c 'go test'",
			"mkdir $(pwd)/a", `git commit -m "a b"`,
		},
		ask: {
			"mkdir two && touch a", "mkdir $(touch b)x", "mkdir three > c", "mkdir a\ntouch b", "mkdir a & touch b", "mkdir <(touch b)", "go testify",
			"./go test", "'go test /x'", "PATH=. go test", "env LD_PRELOAD=a go test", "PATH=.; go test", "sudo go test", "find . -exec touch a ';'", "mkdir .git/hooks/a",
			"mkdir() { touch a; }; mkdir b",
		},
	} {
		for _, line := range list {
			if d := decide(t, p, run(line)); d.Verdict != want || d.ReadOnly {
				t.Errorf("%s: %+v, want %v", line, d, want)
			}
		}
	}
}

func TestAlwaysNeverCoversOtherCode(t *testing.T) {
	p := policy.New(event.Ask, nil, facts())
	always := func(line string) string { return strings.Join(decide(t, p, run(line)).Always, " ") }
	for _, line := range []string{
		"git -c k=v commit", "node -e 1", "node --eval 1", "python3 -c 1", "python3.12 -c 1", "perl -pi -e 1 a", "python3 -u a.py", "deno eval 1",
		"uv run python -c 1", "uv run --with a b", "npx -y a", "docker exec a b", "docker compose exec a b", "ssh a b", "awk -f a", "find src -delete", "yarn",
	} {
		if got := always(line); got != "shell("+line+")" {
			t.Errorf("%s offers %q", line, got)
		}
	}
	for line, want := range map[string]string{
		"python3 - <<E\n1\nE": "", "cat a | python3": "", "cat a | python3 -u - b.txt": "", "node < a": "", "cat a | sh": "", "cat a | uv run python": "",
		"python3 /dev/stdin": "", `node -e "$a"`: "", "sqlite3 a <<E\n1\nE": "", "node -e " + strings.Repeat("1", 200): "",
		"setsid make a": "shell(setsid make a) shell(make a *)", "sudo make a": "shell(sudo make a) shell(make a *)",
		"python3 a.py b": "shell(python3 a.py *)", "git commit -m a": "shell(git commit *)", "uv run pytest -q": "shell(uv run pytest *)",
	} {
		if got := always(line); got != want {
			t.Errorf("%s offers %q, want %q", line, got, want)
		}
	}
}

func TestNpmListsUnaskedOnlyWithoutProjectSettings(t *testing.T) {
	for npmrc, want := range map[string]policy.Verdict{home + "/.npmrc": allow, dir + "/.npmrc": ask, dir + "/web/.npmrc": ask} {
		world := facts()
		world.Exists = func(abs string) bool { return abs == npmrc || filepath.Base(abs) != ".npmrc" }
		if d := decide(t, policy.New(event.Ask, nil, world), run("cd web && npm ls --depth=0 react")); d.Verdict != want {
			t.Errorf("with %s: %+v", npmrc, d)
		}
	}
}

func TestWhatCannotBeAnalysedAsks(t *testing.T) {
	p := policy.New(event.Auto, rules(t, "allow shell"), facts())
	for _, line := range []string{
		"rm a\n(", "echo 'a", "sh -c 'ls ('", "ls\x00", "ls @(a|$(rm b))", strings.Repeat("env ", 100) + "ls", strings.Repeat("a", 1<<20),
		strings.Repeat("$(", 9000) + "ls" + strings.Repeat(")", 9000),
	} {
		if d := decide(t, p, run(line)); d.Verdict != ask || d.ReadOnly {
			t.Errorf("%.40s: %+v", line, d)
		}
	}
}

func TestATrackedSecretSpoilsOnlyLinesThatCouldPrintIt(t *testing.T) {
	world := facts()
	world.TrackedSecrets = func() []string { return []string{"conf/tls.key", ".npmrc"} }
	p := policy.New(event.Auto, rules(t, "allow shell"), world)
	for want, list := range map[bool][]string{
		false: {
			"grep -r a .", "grep -rn a", "rg a", "rg a conf", "cat conf/*", "cat */t[k-m]s*", "git diff", "git show", "git log -p", "git grep a", "diff conf b",
			"find . -exec cat {} +", "git ls-files | xargs cat", "cd src && git diff", "git diff -- '*.k*'", "git status -v", "git show --stat -p",
			"grep -r --binary-files text a", "for f in conf/*; do cat $f; done", "git diff -- . ':!src'",
			"touch a; grep -r a", "A=1 grep -r a .", "grep -r a ..", "cat ../*/conf/*", "git -c a=b show", "sort -o a conf/*", "cat < conf/t*",
			"grep a $(git ls-files)", "ls conf/tls.key | xargs cat", `for f in $(ls); do cat "$f"; done`, `grep -r a "$(pwd)"`, "cat $a/tls.key",
		},
		true: {
			"ls -R conf", "grep -r a src", "cat src/*", "cat *.go", "git status", "git log --oneline", "git diff --stat", "git diff -- src", "git show HEAD:a.go",
			"find . -name '*.go' -exec cat {} +", "wc -l conf/*", "grep -rn --include=*.go a .", "rg -g '*.go' a", "rg --files", "git diff -- '*.go'",
		},
	} {
		for _, line := range list {
			if d := decide(t, p, run(line)); want && !d.ReadOnly || (d.Verdict == allow) != want {
				t.Errorf("%s: %+v", line, d)
			}
		}
	}
	if d := decide(t, policy.New(event.Auto, rules(t, "deny read(conf)"), world), run("grep -r a .")); d.Verdict != ask {
		t.Errorf("a denied file that the sandbox cannot mask: %+v", d)
	}
	if d := decide(t, p.WithRules(rules(t, "allow read(*.key)")), run("grep -r a .")); d.Verdict != allow {
		t.Errorf("an allowed secret: %+v", d)
	}

	if d := decide(t, p, run(`cat "$a/out.txt"`)); d.Verdict != allow {
		t.Errorf("another name in an unknown folder: %+v", d)
	}
	above := world
	above.TrackedSecrets = func() []string { return []string{home + "/.env"} }
	for line, want := range map[string]policy.Verdict{"git show": ask, "git grep a": allow, "grep -r a .": allow} {
		if d := decide(t, policy.New(event.Auto, nil, above), run(line)); d.Verdict != want {
			t.Errorf("%s, with a secret above the workspace: %+v", line, d)
		}
	}

	world.Unedited = func(string) bool { return true }
	for line, want := range map[string]policy.Verdict{
		"git diff": allow, "git status && git diff -U1 . | head": allow, "git diff -- conf": allow,
		"git diff --cached": ask, "git diff HEAD~1": ask, "git diff main -- conf": ask, "make; git diff": ask, "git diff --no-index -- conf b": ask,
	} {
		if d := decide(t, policy.New(event.Auto, nil, world), run(line)); d.Verdict != want {
			t.Errorf("%s, with the secret as in the index: %+v", line, d)
		}
	}
}

func TestAnApprovedLineSeesOnlyTheHiddenFilesThatItNames(t *testing.T) {
	p := policy.New(event.Auto, rules(t, "ask read(hr); deny read(.env.prod); allow shell(wc .env)"), facts())
	hidden := strings.Fields(".env .env.local .env.prod hr hr/pay hr/tls.key ../.ssh ../.ssh/config ../.ssh/id_rsa ../.config/pincer")
	for line, want := range map[string]string{
		"cat .env": ".env", "cat notes": ".env", "echo a >> .env": ".env", "cat .env*": ".env .env.local", "grep -r a hr": "hr hr/pay",
		"cat ~/.ssh/config": "../.ssh ../.ssh/config", "ls ~/.ssh": "../.ssh", "wc .env": ".env",
		"wc .env; make": "", "grep -r a .": "", "ls .env": "", "cat ~/.config/pincer/config.toml": "",
	} {
		reveals := decide(t, p, run(line)).Reveals
		seen := slices.DeleteFunc(slices.Clone(hidden), func(name string) bool { return reveals == nil || !reveals(filepath.Join(dir, name)) })
		if got := strings.Join(seen, " "); got != want {
			t.Errorf("%s sees %q, want %q", line, got, want)
		}
	}
}

func TestPatternsAndSearchesDoNotFollowLinksOutUnasked(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	world := facts()
	world.Dir, world.Links = root+"/work [1]", links.Matching
	world.TrackedSecrets = func() []string { return []string{"conf/tls.key"} }
	for _, folder := range []string{"../other", "src", "lib", "doc", "conf"} {
		if err := os.MkdirAll(filepath.Join(world.Dir, folder), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for link, target := range map[string]string{
		"out": "../other", "lib/a.txt": "../../other/a", "doc/lib": "../lib", "src/b.md": "a.md", "key.txt": "conf/tls.key",
	} {
		if err := os.Symlink(target, filepath.Join(world.Dir, link)); err != nil {
			t.Fatal(err)
		}
	}
	ws, err := workspace.Open(world.Dir)
	if err != nil {
		t.Fatal(err)
	}
	world.Resolve = func(abs string) string {
		path, _ := ws.Resolve(abs)
		return cmp.Or(path.Abs, abs)
	}
	for want, list := range map[bool][]string{
		false: {
			"cat */a", "cat **/a", "cat o[!x]t/a", "ls o*", "cat lib/*", "cat doc/*/*", "cat *.txt", "cat d*/lib/../a", "grep -r a .*", "grep -R a lib",
			"grep -R a doc", "diff -r src lib", "rg -L a src", "find -L src", "find lib -exec cat {} +", "find lib -name '*.txt' | xargs grep a",
			"find lib ! -type f | xargs cat", "for f in lib/*; do cat $f; done", "echo o*/*", "cat < lib/*",
		},
		true: {
			"cat src/*", "cat *.go", "ls -d .*", "grep -r a lib", "grep -R a src", "diff -r src src", "grep -r --include=*.txt a lib",
			"find lib -type f | xargs cat", "find . -name '*.go' | xargs grep a", "git ls-files | xargs wc -l", "git diff -- '*.txt'",
		},
	} {
		for _, line := range list {
			if d := decide(t, policy.New(event.Ask, nil, world), run(line)); want && !d.ReadOnly || (d.Verdict == allow) != want {
				t.Errorf("%s: %+v", line, d)
			}
		}
	}
}

// The real programs, with no sandbox, agree with the judge.
func TestReadOnlyLinesChangeNothing(t *testing.T) {
	bash := testkit.Need(t, "bash")
	testkit.Need(t, "git")
	root := t.TempDir()
	sh := func(line string) error {
		cmd := exec.CommandContext(t.Context(), bash, "-c", line)
		cmd.Dir, cmd.Env = root, []string{"PATH=/usr/bin:/bin", "HOME=" + t.TempDir(), "GIT_OPTIONAL_LOCKS=0"}
		return cmd.Run()
	}
	setUp := "mkdir src; seq 9 | tee a.txt b.txt src/a.go; git init -q; git add .; git -c user.name=a -c user.email=a@a.invalid commit -qm a; echo 0 >> a.txt"
	if err := sh(setUp); err != nil {
		t.Fatal(err)
	}
	before := contents(t, root)
	for _, line := range lines(t, "read-only") {
		_ = sh(line) // many name files or programs that are not here
		if contents(t, root) != before {
			t.Fatalf("%s changed the folder", line)
		}
	}
}

func contents(t *testing.T, root string) string {
	var all strings.Builder
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(path)
		all.WriteString(path + "\x00" + string(data))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all.String()
}

func FuzzLine(f *testing.F) {
	for _, name := range []string{"read-only", "changing", "discarding", "secret", "denied"} {
		for _, line := range lines(f, name) {
			f.Add(line)
		}
	}
	asking := policy.New(event.Ask, nil, facts())
	denying := policy.New(event.Auto, rules(f, "allow shell; deny shell(rm *)"), facts())
	f.Fuzz(func(t *testing.T, line string) {
		d := decide(t, asking, run(line))
		if d.Verdict == allow && !d.ReadOnly {
			t.Errorf("runs unasked with no read-only sandbox: %+v", d)
		}
		if plan := decide(t, asking.WithMode(event.Plan), run(line)); plan.Verdict < d.Verdict {
			t.Errorf("plan is looser than ask: %+v", plan)
		}
		if first := decide(t, denying, run("rm a\n"+line)); first.Verdict == allow || first.ReadOnly {
			t.Errorf("the text hides a denied command: %+v", first)
		}
	})
}

func BenchmarkDecideLine(b *testing.B) {
	p, c := policy.New(event.Ask, nil, facts()), run("cd src && git diff | grep -n TODO | head -20")
	for b.Loop() {
		p.Decide(c.tool, c.effects)
	}
}

func BenchmarkHugeLines(b *testing.B) {
	fill := func(piece string, bytes int) string { return strings.Repeat(piece, bytes/len(piece)) }
	for name, line := range map[string]string{
		"here-document": "cat > a <<'E'\n" + fill("some text\n", 120_000) + "E",
		"arguments":     "cat " + fill("a.go ", 50_000),
		"chain":         fill("a && ", 250_000) + "a",
		"pipeline":      "ls" + fill(" | xargs", 250_000),
		"parentheses":   fill("( ", 250_000),
		"braces":        "ls " + fill("{a,b}{a,b}{a,b}{a,b}{a,b}{a,b} ", 250_000),
		"finds":         "find " + fill("a ", 20_000) + fill("-exec cat {} + ", 200_000),
		"loops":         fill("for a in 1 2 3 4; do ", 600) + "cat " + fill("$a ", 100_000) + fill("; done", 168),
		"dots":          "cat " + fill(fill("a/../", 4000)+" ", 250_000),
		"flags":         "grep -" + fill("n", 250_000),
		"defaults":      "echo " + fill("${a:=", 100_000) + fill("}", 20_000),
	} {
		b.Run(name, func(b *testing.B) {
			p, c := policy.New(event.Ask, nil, facts()), run(line)
			for b.Loop() {
				p.Decide(c.tool, c.effects)
			}
		})
	}
}
