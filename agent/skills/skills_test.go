package skills

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"pincer/agent/event"
	"pincer/workspace"
)

// files maps paths to contents; "-> x" makes a link and "|" a pipe.
type files = map[string]string

// options lays files out under one folder, with the workspace at repo/app.
func options(t testing.TB, layout files) Options {
	t.Helper()
	base := workspace.RealPath(t.TempDir())
	layout["repo/.git/HEAD"], layout["repo/app/main.go"] = "", ""
	for name, content := range layout {
		path := filepath.Join(base, name)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if target, isLink := strings.CutPrefix(content, "-> "); err == nil && isLink {
			err = os.Symlink(filepath.Join(base, target), path)
		} else if err == nil && content == "|" {
			err = syscall.Mkfifo(path, 0o644)
		} else if err == nil {
			err = os.WriteFile(path, []byte(content), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	config := filepath.Join(base, "home/.config/pincer")
	return Options{
		Dir: filepath.Join(base, "repo/app"), Home: filepath.Join(base, "home"), ConfigDir: config,
		Hidden: func(abs string) bool { return filepath.Base(abs) == ".env" || workspace.Within(abs, config) },
	}
}

func load(t *testing.T, layout files) *Library {
	t.Helper()
	return Load(options(t, layout))
}

func skillFile(description, extra, body string) string {
	return "---\ndescription: " + description + "\n" + extra + "\n---\n" + body + "\n"
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func texts(given []event.Attachment) (all []string) {
	for _, attachment := range given {
		all = append(all, attachment.Text)
	}
	return all
}

func detail(items []event.Item, name string) string {
	for _, item := range items {
		if item.Value == name {
			return item.Detail
		}
	}
	return ""
}

func warned(t *testing.T, l *Library, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.Join(l.Warnings, "\n"), part) {
			t.Errorf("no warning has %q: %q", part, l.Warnings)
		}
	}
}

func TestInstructionsGoFromTheUserDownToTheFile(t *testing.T) {
	o := options(t, files{
		"AGENTS.md": "above the repository", "home/.config/pincer/AGENTS.md": "user",
		"repo/AGENTS.md": "root", "repo/CLAUDE.md": "shadowed", "repo/app/AGENTS.md": " \n", "repo/app/CLAUDE.md": "app",
		"repo/app/a/AGENTS.md": "a", "repo/app/a/b/AGENTS.md": "-> repo/AGENTS.md", "repo/app/a/b/c/CLAUDE.md": "c",
		"repo/app/node_modules/x/AGENTS.md": "a stranger's", "repo/other/AGENTS.md": "beside",
	})
	l := Load(o)
	equal(t, texts(l.Instructions()), []string{"user", "root", "app"})
	equal(t, l.Nested(o.Dir+"/a/b/c/new.go"), []event.Attachment{{Name: "a/AGENTS.md", Text: "a"}, {Name: "a/b/c/CLAUDE.md", Text: "c"}})
	equal(t, texts(l.Nested(o.Dir+"/a")), []string{"a"})
	for _, path := range []string{"", "/main.go", "/node_modules/x/y.js", "/../other/f"} {
		equal(t, len(l.Nested(o.Dir+path)), 0)
	}
	equal(t, len(l.Warnings), 0)
}

func TestLongInstructionsAreCut(t *testing.T) {
	l := load(t, files{"repo/AGENTS.md": strings.Repeat("ééé\n", 500_000)})
	text := l.Instructions()[0].Text
	if len(text) > maxInstructions+100 || !strings.HasSuffix(text, "[Cut at line 2857. Read the file for the rest.]") {
		t.Errorf("%d bytes, ending %q", len(text), text[len(text)-80:])
	}
	warned(t, l, "AGENTS.md")
}

func TestNothingIsLoadedThatReadFileWouldRefuse(t *testing.T) {
	secret := skillFile("SECRET", "", "SECRET")
	for _, content := range []string{"-> outside/SKILL.md", "-> repo/app/.env", "-> home/.config/pincer/config.toml", "|"} {
		o := options(t, files{
			"outside/SKILL.md": secret, "repo/app/.env": secret, "home/.config/pincer/config.toml": secret,
			"repo/AGENTS.md": content, "repo/app/sub/AGENTS.md": content, "repo/.agents/skills/x/SKILL.md": content,
			"repo/.agents/commands/y.md": content, "repo/.agents/agents/z.md": content,
			"repo/.agents/skills/folder": "-> outside", "repo/.claude/commands": "-> outside", "repo/.pincer/skills": "|",
			"home/.agents/commands/mine.md": "-> repo/app/.env",
		})
		l := Load(o)
		if all := fmt.Sprint(l.Instructions(), l.Nested(o.Dir+"/sub/f"), l.Commands(), l.Roles(), l.Warnings); strings.Contains(all, "SECRET") {
			t.Errorf("with %q: %s", content, all)
		}
		warned(t, l, "repo/AGENTS.md", "x/SKILL.md", "y.md", "z.md", "skills/folder", "mine.md")
	}
}

func TestLinksThatPeopleUseAreFollowed(t *testing.T) {
	l := load(t, files{
		"repo/docs/x/SKILL.md": skillFile("shared", "", "x"), "repo/.agents/skills/x": "-> repo/docs/x",
		"repo/.claude/skills": "-> repo/.agents/skills", "repo/.agents/skills/loop": "-> repo/.agents/skills",
		"dotfiles/y/SKILL.md": skillFile("dotfile", "", "y"), "home/.claude/skills/y": "-> dotfiles/y",
		"home/.config/pincer/skills/group/z/skill.md": skillFile("settings", "", "z"),
		"home/.config/pincer/CLAUDE.md":               "user", "home/.config/pincer/AGENTS.md": "-> home/.config/pincer/CLAUDE.md",
	})
	equal(t, []string{detail(l.Listed(), "x"), detail(l.Listed(), "y"), detail(l.Listed(), "z")}, []string{"shared", "dotfile", "settings"})
	equal(t, texts(l.Instructions()), []string{"user"})
	equal(t, l.Warnings, []string(nil))
}

func TestTheNearestEligibleSkillWins(t *testing.T) {
	t.Setenv("PRESENT", "1")
	for gate, wins := range map[string]bool{
		"":                       true,
		"metadata: just a note":  true,
		"metadata: {author: me}": true,
		"metadata: {openclaw: {requires: {bins: [sh], anyBins: [no-such, sh], env: [PRESENT]}, os: [" + runtime.GOOS + "]}}": true,
		"metadata: {openclaw: {always: true, requires: {bins: [no-such]}}}":                                                  true,
		"metadata: {openclaw: {always: true, os: [plan9]}}":                                                                  false,
		"metadata:\n  openclaw:\n    requires:\n      bins: [sh, no-such]":                                                   false,
		"metadata: {pincer: {requires: {anyBins: no-such}}}":                                                                 false,
		`metadata: {"openclaw": {"requires": {"env": ["NO_SUCH_VARIABLE"]}}}`:                                                false,
	} {
		l := load(t, files{
			"repo/.claude/skills/x/SKILL.md": skillFile("d", gate, "project"),
			"home/.agents/skills/x/SKILL.md": skillFile("d", "", "user"),
		})
		if body, err := l.Body("X"); err != nil || (body == "project") != wins {
			t.Errorf("%s: %q, %v", gate, body, err)
		}
	}
}

func TestASkillReadsTheSameHoweverItWasSaved(t *testing.T) {
	const clean = "---\nname: x\ndescription: Use when: fixing #12\nargument-hint: [a] [b]\n---\nStep é\n---\nend\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, saved := range []string{
		clean, wide, "\ufeff" + clean, "\n" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), strings.Replace(clean, "---\n", "--- \n", 2),
		strings.Replace(clean, "Use when: ", ">\n  Use when:\n  ", 1), strings.Replace(clean, "Use when: fixing #12", `"Use when: fixing #12"`, 1),
		strings.Replace(clean, "when: ", "when:\n  ", 1),
	} {
		l := load(t, files{"repo/.agents/skills/folder/SKILL.md": saved})
		body, _ := l.Body("x")
		equal(t, []any{detail(l.Listed(), "x"), body, l.Warnings}, []any{"Use when: fixing #12", "Step é\n---\nend", []string(nil)})
	}
}

func TestAMalformedFileIsNamedAndSkipped(t *testing.T) {
	for content, reason := range map[string]string{
		"no front matter":                  "no description",
		"---\ndescription: d\nbody":        "no closing ---",
		skillFile("[unclosed", "", "b"):    "bad front matter",
		skillFile("d", "name: a b", "b"):   "the name",
		skillFile("d", "", "\x00"):         "not a text file",
		strings.Repeat("long\n", 60_000):   "over 256 KiB",
		skillFile("d", "name: [a, b]", ""): "line 3",
	} {
		l := load(t, files{"repo/.agents/skills/bad/SKILL.md": content, "repo/.agents/skills/good/SKILL.md": skillFile("fine", "", "b")})
		warned(t, l, "bad/SKILL.md", reason)
		equal(t, []string{detail(l.Listed(), "bad"), detail(l.Listed(), "good")}, []string{"", "fine"})
	}
}

func TestWhoMayStartASkill(t *testing.T) {
	o := options(t, files{
		"repo/app/.agents/skills/deploy/SKILL.md": skillFile("d", "disable-model-invocation: true", "run {baseDir}/go.sh"),
		"repo/app/.agents/skills/deploy/go.sh":    "",
		"repo/app/.agents/skills/lore/SKILL.md":   skillFile("l", "user-invocable: false", "b"),
	})
	l := Load(o)
	equal(t, []string{detail(l.Listed(), "deploy"), detail(l.Listed(), "lore")}, []string{"", "l"})
	equal(t, []string{detail(l.Commands(), "deploy"), detail(l.Commands(), "lore")}, []string{"d", ""})
	if _, err := l.Body("deploy"); err == nil {
		t.Error("the model may load a skill that is the user's alone")
	}
	if _, err := l.Body("nope"); err == nil || !strings.Contains(err.Error(), "lore") {
		t.Errorf("an unknown skill gave %v", err)
	}
	text, _ := l.Expand("deploy", "")
	dir := o.Dir + "/.agents/skills/deploy"
	equal(t, text, "run "+dir+"/go.sh\n\nThis skill's other files are in "+dir)
}

func TestCommandsTakeArguments(t *testing.T) {
	for _, c := range []struct{ shelf, body, args, want string }{
		{".agents", "Fix $ARGUMENTS, all of $@", " a  $1 ", "Fix a  $1, all of a  $1"},
		{".agents", "$2 then $1", `"a b" c`, "c then a b"},
		{".claude", "$1 then $0 or $ARGUMENTS[0]", "a b", "b then a or a"},
		{".agents", "Plain", "a b", "Plain\n\nArguments: a b"},
		{".agents", "Only $1", "a b", "Only a\n\nArguments: a b"},
		{".agents", "awk '{print $3}' costs $1.50, !`ls`", "", "awk '{print $3}' costs $1.50, !`ls`"},
	} {
		text, ok := load(t, files{"repo/" + c.shelf + "/commands/git/Fix.md": c.body}).Expand("git:fix", c.args)
		equal(t, []any{text, ok}, []any{c.want, true})
	}
}

func TestBuiltInSkillsAreSmallAndGiveWay(t *testing.T) {
	l := load(t, files{})
	equal(t, l.Warnings, []string(nil))
	var listing string
	for _, item := range l.Listed() {
		listing += "- " + item.Value + ": " + item.Detail + "\n"
	}
	if !strings.Contains(listing, "summarize") || len(listing) >= 300 {
		t.Errorf("the listing is %q", listing)
	}
	if text, _ := l.Expand("init", ""); !strings.Contains(text, "AGENTS.md") {
		t.Errorf("/init is %q", text)
	}
	text, _ := load(t, files{"home/.claude/commands/review.md": "mine"}).Expand("review", "")
	equal(t, text, "mine")
}

func TestManySkillsShareTheListing(t *testing.T) {
	layout := files{}
	for i := range 100 {
		layout[fmt.Sprintf("repo/.agents/skills/s%d/SKILL.md", i)] = skillFile(strings.Repeat("word ", 200), "", "b")
	}
	if items := load(t, layout).Listed(); len(items) < 100 || len(fmt.Sprint(items)) > listingBytes+1000 {
		t.Errorf("%d skills take %d bytes", len(items), len(fmt.Sprint(items)))
	}
}

func TestRoles(t *testing.T) {
	l := load(t, files{
		"repo/.claude/agents/a.md":   skillFile("Reviews", "name: critic\nmodel: sonnet\ntools: Read, Grep Bash, Edit, mcp__x__y\ndisallowedTools: [Edit]", "Be hard."),
		"home/.agents/agents/b.md":   skillFile("The user's", "name: critic", "Be kind."),
		"repo/.pincer/agents/all.md": "---\nmodel: small\ntools:\n---\nAnything.", "repo/.pincer/agents/README.md": "Not a role.",
		"repo/.agents/agents/git.md": skillFile("d", "tools: Bash(git diff:*)", "Look."), "repo/.agents/agents/empty.md": "",
	})
	for _, want := range []Role{
		{"critic", "Reviews", "Be hard.", "", []string{"read_file", "search", "shell", "job", "mcp__x__y"}, []string{"edit_file"}},
		{Name: "all", Prompt: "Anything.", Model: "small"},
		{Name: "git", Description: "d", Prompt: "Look.", Tools: []string{}},
	} {
		got, _ := l.Role(want.Name)
		equal(t, got, want)
	}
	equal(t, len(l.Roles()), 3)
	warned(t, l, "empty.md", "Bash(git diff:*)")
}

func FuzzDocument(f *testing.F) {
	f.Add(skillFile("a: b", "tools: Bash(a b), Read\nmetadata: {openclaw: {os: linux}}", "$1 $ARGUMENTS[2]"), `"a b" '`)
	f.Fuzz(func(t *testing.T, text, args string) {
		doc, err := parse(text)
		if err != nil {
			return
		}
		doc.eligible()
		if filled := (prompt{body: doc.body}).fill(args); !strings.Contains(text, doc.body) || !strings.Contains(doc.body, "$") && !strings.HasPrefix(filled, doc.body) {
			t.Errorf("the body became %q, then %q", doc.body, filled)
		}
	})
}

func BenchmarkLoad(b *testing.B) {
	o := options(b, files{"repo/AGENTS.md": strings.Repeat("A line of advice.\n", 100), "home/.config/pincer/config.toml": ""})
	for b.Loop() {
		Load(o)
	}
}
