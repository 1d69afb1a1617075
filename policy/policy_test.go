package policy_test

import (
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/shell"

	"pincer/agent/event"
	"pincer/policy"
)

const (
	dir  = "/home/ann/work"
	home = "/home/ann"

	allow, ask, deny = policy.Allow, policy.Ask, policy.Deny
)

// facts is a world with a sandbox, in which "out" and "notes" are links.
func facts() policy.Facts {
	return policy.Facts{
		Dir: dir, Home: home, Private: []string{home + "/.local/state/pincer", home + "/.config/pincer"},
		Sandboxed: func() bool { return true },
		Links:     func(string, string) ([]string, bool) { return nil, true },
		Exists: func(abs string) bool {
			return abs == dir || strings.HasPrefix(abs, dir+"/src") || abs == dir+"/Makefile"
		},
		Resolve: func(abs string) string {
			for link, target := range map[string]string{dir + "/out": "/srv/other", dir + "/notes": dir + "/.env"} {
				if rest, ok := strings.CutPrefix(abs+"/", link+"/"); ok {
					return strings.TrimSuffix(target+"/"+rest, "/")
				}
			}
			return abs
		},
	}
}

// rules reads "allow shell; deny read(x)".
func rules(t testing.TB, text string) []policy.Rule {
	t.Helper()
	var parsed []policy.Rule
	for one := range strings.SplitSeq(text, "; ") {
		if list, rule, ok := strings.Cut(one, " "); ok {
			parsed = append(parsed, parse(t, list, rule))
		}
	}
	return parsed
}

func parse(t testing.TB, list, text string) policy.Rule {
	t.Helper()
	rule, err := policy.ParseRule(list, text, "test")
	if err != nil {
		t.Fatal(err)
	}
	return rule
}

type call struct {
	tool    string
	effects []event.Effect
}

func touch(tool string, kind event.EffectKind, name string) call {
	if !strings.HasPrefix(name, "/") {
		name = dir + "/" + name
	}
	return call{tool, []event.Effect{{Kind: kind, Path: facts().Resolve(name), Named: name}}}
}

func read(name string) call  { return touch("read_file", event.Read, name) }
func write(name string) call { return touch("write_file", event.Write, name) }
func run(line string) call   { return call{"shell", []event.Effect{{Kind: event.Run, Command: line}}} }

func fetch(host string) call {
	return call{"web_fetch", []event.Effect{{Kind: event.Network, Host: host}}}
}

func opaque(tool string) call { return call{tool, []event.Effect{{Kind: event.Opaque}}} }

func (c call) mutating() call    { c.effects[0].Mutates = true; return c }
func (c call) private() call     { c.effects[0].Private = true; return c }
func (c call) unsandboxed() call { c.effects[0].Unsandboxed = true; return c }
func (c call) unsaved() call     { c.effects[0].Irreversible = true; return c }

func (c call) online() call {
	c.effects = append(c.effects, event.Effect{Kind: event.Network})
	return c
}

// decide also checks that the ways out that a decision names really work.
func decide(t testing.TB, p *policy.Policy, c call) policy.Decision {
	t.Helper()
	d := p.Decide(c.tool, c.effects)
	if d.Why == "" {
		t.Errorf("%+v has no reason", c)
	}
	if len(d.Always) > 0 {
		more := p.Rules()
		for _, text := range d.Always {
			more = append(more, parse(t, "allow", text))
		}
		if again := p.WithRules(more).Decide(c.tool, c.effects); again.Verdict != allow {
			t.Errorf("%+v: always %q leaves %+v", c, d.Always, again)
		}
	}
	if d.Flags != "" {
		if again := withFlags(t, p, d.Flags).Decide(c.tool, c.effects); again.Verdict != allow {
			t.Errorf("%+v: flags %s leave %+v", c, d.Flags, again)
		}
	}
	return d
}

func withFlags(t testing.TB, p *policy.Policy, flags string) *policy.Policy {
	t.Helper()
	words, err := shell.Fields(flags, func(string) string { return "" })
	if err != nil {
		t.Fatalf("%s: %v", flags, err)
	}
	more := p.Rules()
	for pair := range slices.Chunk(words, 2) {
		if pair[0] == "--mode" {
			p = p.WithMode(event.Mode(pair[1]))
		} else {
			more = append(more, parse(t, "allow", pair[1]))
		}
	}
	return p.WithRules(more)
}

func expectModes(t *testing.T, world policy.Facts, c call, want ...policy.Verdict) {
	t.Helper()
	for i, mode := range []event.Mode{event.Plan, event.Ask, event.Auto} {
		d := decide(t, policy.New(mode, nil, world), c)
		if d.Verdict != want[i] {
			t.Errorf("%s, %+v: %+v, want %v", mode, c, d, want[i])
		}
		if d.Verdict != allow && d.Flags == "" {
			t.Errorf("%s, %+v: no flags are named", mode, c)
		}
	}
}

func TestTableOfModes(t *testing.T) {
	for name, row := range map[string]struct {
		plan, ask, auto policy.Verdict
		calls           []call
	}{
		"no effects":        {allow, allow, allow, []call{{tool: "todo"}}},
		"read inside":       {allow, allow, allow, []call{read("a.go"), read(".env.example"), read(".git/config"), read(dir)}},
		"read-only command": {allow, allow, allow, []call{run("git diff | head")}},
		"write inside":      {deny, ask, allow, []call{write("a"), write(".gitignore"), write("odd [1]*.txt "), run("make"), run("echo 1 > a"), run("make > /tmp/log")}},
		"read outside":      {ask, ask, ask, []call{read("/etc/hosts"), read("out/a"), read(dir + "-other/a"), fetch("example.com:443"), fetch("[::1]:80").private(), opaque("mcp__a__get")}},
		"change outside": {deny, ask, ask, []call{
			write("/srv/a"), write("out/a"), run("echo 1 > ../a"), fetch("example.com:443").mutating(), run("npm ci").online(), run("ls").online(),
			opaque("mcp__a__put").mutating(), opaque("remember").mutating(),
		}},
		"read a secret": {ask, ask, ask, []call{
			read(".env"), read("api/.ENV.local"), read("notes"), read(home + "/.ssh/config"), read(home + "/.config/pincer/config.toml"), run("cat .env"),
		}},
		"write a secret": {deny, ask, ask, []call{write(".env"), run("cp .env.example .env")}},
		"power": {deny, ask, ask, []call{
			write(".git/hooks/pre-push"), write(".GIT/config"), write(".git"), write(".git/commondir"), write("lib/.git/hooks/x"), write(".pincer/config.toml"),
			write(".mcp.json"), write(".agents/skills/a/SKILL.md"), write(".claude/commands/a.md"), write(home + "/.bashrc"),
			run("echo x > .git/hooks/a"), run("cp a .git/hooks/"), run("cd .git && tee config"), run("sed -i s/a/b/ .mcp.json"), run("cp x/.mcp.json ."),
			run("make").unsandboxed(), run("ls").unsandboxed(),
		}},
		"no way back": {deny, ask, ask, []call{write("a").unsaved(), run("make").unsaved(), run("echo 1 > a").unsaved(), run("git reset --hard"), run("rm -rf .git"),
			run("rm -rf $(ls -A)"), run(`rm -R "$(git rev-parse --git-dir)"`),
		}},
	} {
		t.Run(name, func(t *testing.T) {
			for _, c := range row.calls {
				expectModes(t, facts(), c, row.plan, row.ask, row.auto)
			}
		})
	}
}

func TestRules(t *testing.T) {
	for _, row := range []struct {
		rules string
		call  call
		want  policy.Verdict
	}{
		{"allow write_file", write("a"), allow},
		{"allow write_file; ask write(a)", write("a"), ask},
		{"allow write(a); ask write(a); deny write_file", write("a"), deny},
		{"deny todo", call{tool: "todo"}, deny},
		{"ask TODO", call{tool: "todo"}, ask},
		{"allow mcp__a__*", opaque("mcp__a__put").mutating(), allow},
		{"allow mcp__a", opaque("mcp__a__put"), allow},
		{"allow mcp__a__*", opaque("mcp__ab__put"), ask},

		{"allow write(docs/**)", write("docs/a/b"), allow},
		{"allow write(docs/**)", write("x/docs/a"), ask},
		{"allow write(docs/)", write("docs/a"), allow},
		{"allow write(*.md)", write("a/b.md"), allow},
		{"allow write(*.md)", write("/srv/b.md"), ask},
		{"allow write(./*.md)", write("a/b.md"), ask},
		{"allow write(out/**)", write("out/a"), ask},
		{"allow write(**)", write("/srv/a"), ask},
		{"allow write(**)", write("a").unsaved(), ask},
		{"allow Edit(docs/**)", write("docs/a"), allow},
		{"allow read(~/notes/**)", read(home + "/notes/a"), allow},
		{"allow read(../lib)", read(home + "/lib/a"), allow},
		{"allow read(/srv/**)", read("out/a"), allow},
		{"deny read(out/**)", read("out/a"), deny},
		{"deny read(out/**)", read("/srv/other/a"), deny},
		{"deny write(vendor/**)", write("Vendor/x/a"), deny},
		{"deny write(vendor)", write("x/vendor/a"), deny},
		{"deny write(/vendor)", write("vendor/a"), deny},
		{"deny read(ann)", read("a"), allow},
		{"deny read(*.db)", read("/srv/a.db"), deny},
		{"deny read(private/**)", write("private/a"), deny},

		{"allow read_file; allow read(**); allow read(*); allow read(.*)", read(".env"), ask},
		{"allow read(~/**)", read(home + "/.ssh/id_rsa"), ask},
		{"allow read(~/.ssh/**)", read(home + "/.ssh/id_rsa"), allow},
		{"allow read(.env)", read("api/.env"), allow},
		{"allow read(.env*)", read(".env.local"), allow},
		{"allow read(.env)", write(".env"), ask},
		{"allow write_file; allow write(**); allow *", write(".git/hooks/a"), ask},
		{"allow write(.git/hooks/**)", write(".git/hooks/a"), allow},
		{"allow shell; allow shell(*); allow *", run("make").unsandboxed(), ask},
		{"allow shell; allow unsandboxed(docker *)", run("cd a && docker ps").unsandboxed(), allow},
		{"allow shell; allow unsandboxed(docker *)", run("docker ps; make").unsandboxed(), ask},
		{"allow shell; allow unsandboxed(docker *)", run("docker ps; grep -r KEY .").unsandboxed(), ask},
		{"deny unsandboxed", run("make").unsandboxed(), deny},

		{"allow web_fetch", fetch("example.com:443"), allow},
		{"allow net(Example.com)", fetch("example.com.:443"), allow},
		{"deny Grep", touch("search", event.Read, "src"), deny},
		{"deny MultiEdit(src/**)", write("src/a"), deny},
		{"allow WebFetch(domain:example.com)", fetch("example.com:443"), allow},
		{"allow net(example.com)", fetch("example.com.evil.test:443"), ask},
		{"allow net(*.example.com)", fetch("a.example.com:443"), allow},
		{"allow net(*.example.com)", fetch("badexample.com:443"), ask},
		{"allow net(example.com:80)", fetch("example.com:443"), ask},
		{"allow net(*); allow web_fetch; allow net(*.test)", fetch("a.test:80").private(), ask},
		{"allow net(127.0.0.1)", fetch("127.0.0.1:8080").private(), allow},
		{"allow net(localhost:3000)", fetch("[::1]:3000").private(), allow},
		{"allow web_fetch; deny net(localhost)", fetch("[::ffff:127.0.0.1]:80"), deny},
		{"allow shell", run("curl x").online(), ask},
		{"allow shell; allow net(*)", run("curl x").online(), allow},
		{"allow shell; allow networked(npm *)", run("npm ci | tail").online(), allow},
		{"allow shell; allow networked(npm *)", run("npm ci && curl x").online(), ask},
		{"allow shell; allow net(*); deny net(evil.test)", run("curl x").online(), ask},
		{"allow shell; deny net(*)", run("curl x").online(), deny},
	} {
		if d := decide(t, policy.New(event.Ask, rules(t, row.rules), facts()), row.call); d.Verdict != row.want {
			t.Errorf("%s, %+v: %+v, want %v", row.rules, row.call, d, row.want)
		}
	}
}

func TestNoRuleLiftsPlanMode(t *testing.T) {
	p := policy.New(event.Plan, rules(t, "allow *; allow write(a); allow shell(make)"), facts())
	for _, c := range []call{write("a"), run("make")} {
		if d := decide(t, p, c); d.Verdict != deny || d.Flags != "--mode ask" {
			t.Errorf("%+v: %+v", c, d)
		}
	}
}

func TestADecisionExplainsItself(t *testing.T) {
	p := policy.New(event.Ask, rules(t, "deny shell(rm *); allow shell(make *); ask shell(git push *)"), facts())
	for _, row := range []struct {
		call                call
		rule, flags, always string
	}{
		{run("make && rm a"), "deny shell(rm *)", "", ""},
		{run("ls; make all"), "allow shell(make *)", "", ""},
		{run("git push"), "ask shell(git push *)", "", ""},
		{write("a/b"), "", "--allow 'write(./a/b)'", "write(**)"},
		{run("go test ./... && npm run lint"), "", "--allow 'shell(go test ./...)' --allow 'shell(npm run lint)'", "shell(go test *),shell(npm run lint *)"},
		{run("python3 -m pytest -q"), "", "--allow 'shell(python3 -m pytest -q)'", "shell(python3 -m pytest *)"},
		{run("git reset --hard"), "", "--allow 'shell(git reset --hard)'", ""},
		{read(".env"), "", "--allow 'read(./.env)'", ""},
		{fetch("example.com:443"), "", "--allow 'net(example.com)'", "net(example.com)"},
	} {
		if d := decide(t, p, row.call); d.Rule != row.rule || d.Flags != row.flags || strings.Join(d.Always, ",") != row.always {
			t.Errorf("%+v: %+v", row.call, d)
		}
	}
}

func TestWithoutASandbox(t *testing.T) {
	world := facts()
	world.Sandboxed = func() bool { return false }
	expectModes(t, world, run("ls"), ask, ask, ask)
	expectModes(t, world, run("make"), deny, ask, ask)
	expectModes(t, world, run("> a"), deny, ask, ask)
	if d := decide(t, policy.New(event.Ask, rules(t, "allow shell(ls *)"), world), run("ls")); d.Verdict != allow || d.ReadOnly {
		t.Errorf("an allowed ls: %+v", d)
	}
	world.Waived = true
	expectModes(t, world, run("ls"), allow, allow, allow)
	expectModes(t, world, run("make"), deny, ask, allow)
	if d := decide(t, policy.New(event.Ask, nil, world), run("ls")); d.ReadOnly {
		t.Error("no kernel backs ReadOnly")
	}
}

func TestSlowFactsAreAskedOnlyWhenNeeded(t *testing.T) {
	world := facts()
	world.TrackedSecrets = func() []string { t.Error("asked for tracked secrets"); return nil }
	for _, line := range []string{"echo hi", "ls -R", "git status", "make"} {
		decide(t, policy.New(event.Auto, nil, world), run(line))
	}
	world.Sandboxed = func() bool { t.Error("asked about the sandbox"); return true }
	decide(t, policy.New(event.Auto, nil, world), write("a"))
}

func TestSecretFiles(t *testing.T) {
	p := policy.New(event.Ask, nil, facts())
	for want, names := range map[bool]string{
		true: ".env .Env a/.env.production prod.env .envrc id_rsa keys/id_ed25519_work tls.key server.pem privkey.pem cert-key.pem a.p12 " +
			".netrc .git-credentials terraform.tfstate .ssh/anything",
		false: ".env.example .env.sample example.env env.go .environment .env/bin/python go.env id_rsa.pub id_rsa.go key.go keys " +
			"certifi/cacert.pem fullchain.pem credentials.go .sshd a.ssh/b",
	} {
		for name := range strings.FieldsSeq(names) {
			if p.Secret(dir+"/"+name) != want || p.Hidden(dir+"/"+name) != want {
				t.Errorf("%s: secret should be %v", name, want)
			}
		}
	}
	for _, name := range append(policy.HomeSecrets(), "../../proc/1/environ") {
		if abs := strings.TrimPrefix(home+"/"+name, home+"/../.."); !p.Secret(abs) {
			t.Errorf("%s is not secret", abs)
		}
	}
}

func TestHiddenFollowsRules(t *testing.T) {
	p := policy.New(event.Ask, rules(t, "allow read(./.env); allow read(**); deny read(hr); ask read(*.db); deny write(a)"), facts())
	for abs, want := range map[string]bool{
		dir + "/.env": false, dir + "/b/.env": true, dir + "/HR/pay.csv": true, dir + "/a": false, dir + "/b/a.db": true,
		home + "/.local/state/pincer/x": true,
	} {
		if p.Hidden(abs) != want {
			t.Errorf("%s: hidden should be %v", abs, want)
		}
	}
	if got := p.ReadRules(); !slices.Equal(got, []string{"!./.env", "!**", "hr", "*.db"}) {
		t.Errorf("read rules: %q", got)
	}
}

func TestAWorkspaceInAProtectedFolderIsOrdinary(t *testing.T) {
	world := facts()
	world.Dir = dir + "/.claude/worktrees/a"
	expectModes(t, world, write(world.Dir+"/main.go"), deny, ask, allow)
}

func TestHostPorts(t *testing.T) {
	text := "allow net(localhost:5432); allow net(127.0.0.1:80); allow net(localhost); allow net(a.test:1); allow net(localhost:22); deny net(*:22)"
	if got := policy.New(event.Ask, rules(t, text), facts()).HostPorts(); !slices.Equal(got, []int{80, 5432}) {
		t.Errorf("got %v", got)
	}
}

func TestBadRules(t *testing.T) {
	for _, text := range []string{"", "shell(rm", "shell()", "rm *", "a,b", "read([)", "write(!a)", "net(https://a.test)", "net(a:0)", "read_file(a)"} {
		if _, err := policy.ParseRule("deny", text, ""); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
	if _, err := policy.ParseRule("permit", "shell", ""); err == nil {
		t.Error("an unknown list was accepted")
	}
	for text, want := range map[string]bool{"shel": true, "Bash": false, "sh*": false, "mcp__a__b": false, "read(a)": false} {
		if parse(t, "deny", text).Misspelt([]string{"shell"}) != want {
			t.Errorf("%s: misspelt should be %v", text, want)
		}
	}
}

func BenchmarkHidden(b *testing.B) {
	for name, text := range map[string]string{"no rules": "", "rules": "deny read(hr/**); deny read(*.db); allow shell(make *)"} {
		b.Run(name, func(b *testing.B) {
			p := policy.New(event.Ask, rules(b, text), facts())
			for b.Loop() {
				p.Hidden(dir + "/internal/server/handlers/users.go")
			}
		})
	}
}
