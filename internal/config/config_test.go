package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"pincer/agent/event"
	"pincer/agent/hooks"
	"pincer/internal/config"
	"pincer/policy"
)

const (
	userFile    = "home/.config/pincer/config.toml"
	projectFile = "work/.pincer/config.toml"
	serversFile = "work/.mcp.json"
)

// world is a home folder beside a workspace, with no XDG variables set.
type world struct {
	testing.TB
	root string
}

func newWorld(t testing.TB) world {
	w := world{t, t.TempDir()}
	t.Setenv("HOME", w.path("home"))
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_STATE_HOME", "MODEL_NAME", "MODEL_BASE_URL", "MODEL_API_KEY"} {
		t.Setenv(name, "")
	}
	w.must(os.Mkdir(w.path("work"), 0o700))
	return w
}

func (w world) path(name string) string { return filepath.Join(w.root, name) }

func (w world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w world) write(name, text string) {
	w.must(os.MkdirAll(filepath.Dir(w.path(name)), 0o700))
	w.must(os.WriteFile(w.path(name), []byte(text), 0o644))
}

func (w world) load(flags config.Flags) config.Settings {
	w.Helper()
	s, err := config.Load(w.path("work"), flags)
	w.must(err)
	return s
}

func (w world) equal(got, want any) {
	w.Helper()
	if !reflect.DeepEqual(got, want) {
		w.Errorf("got  %#v\nwant %#v", got, want)
	}
}

func (w world) rule(list, text string) policy.Rule {
	rule, err := policy.ParseRule(list, text, "session")
	w.must(err)
	return rule
}

func TestDefaultsWriteNothing(t *testing.T) {
	w := newWorld(t)
	s := w.load(config.Flags{})
	w.equal([]any{s.Mode, s.Temperature, s.MaxSteps, s.StateDir}, []any{event.Ask, 0.2, 100, w.path("home/.local/state/pincer")})
	if entries, _ := filepath.Glob(w.path("*/*")); s.Untrusted != nil || len(s.Warnings)+len(entries) > 0 {
		t.Errorf("%+v, made %q", s, entries)
	}
	t.Setenv("XDG_CONFIG_HOME", "relative")
	t.Setenv("XDG_STATE_HOME", w.path("state"))
	s = w.load(config.Flags{})
	w.equal([]string{s.ConfigDir, s.StateDir}, []string{w.path("home/.config/pincer"), w.path("state/pincer")})
}

func TestPrecedence(t *testing.T) {
	w := newWorld(t)
	w.write(userFile, "model = 'user'\ntemperature = 1\nmode = 'Plan'")
	w.equal(w.load(config.Flags{}).Model, "user")
	w.write(projectFile, "model = 'project'\ntemperature = 0")
	s := w.load(config.Flags{Trust: true})
	w.equal([]any{s.Model, s.Temperature, s.Mode}, []any{"project", 0.0, event.Plan})
	t.Setenv("MODEL_NAME", "environment\r")
	w.equal(w.load(config.Flags{Trust: true}).Model, "environment")
	s = w.load(config.Flags{Trust: true, Model: "flag", Mode: "auto", Temperature: new(0.5), Tools: []string{"a, b"}})
	w.equal([]any{s.Model, s.Temperature, s.Mode, s.Tools}, []any{"flag", 0.5, event.Auto, []string{"a", "b"}})
}

const everything = `# Every key.
model = "m"
base_url = "http://a.test/v1"
api_key_env = "OWN_KEY"
effort = "high"
wire = "chat"
mode = "auto"
temperature = 0.7
tools = ["shell"]
max_steps = 7
context_window = 8_000
max_cost = 2
check = "make check"
browser = "chromium"
pass_env = ["NPM_TOKEN"]

[permissions]
allow = ["shell(go test *)"]
ask = ["web_fetch"]
deny = ["read(hr/**)"]

[[hooks]]
event = "Stop"
command = """
a
b"""
timeout = 1.5

[prices."m-1.5"]
input = 1
output = 2.5

[search]
service = "Brave"
api_key_env = "OWN_KEY"

[databases]
shop = "postgres://ann:${OWN_KEY}@db.test/shop"
`

func TestEveryKeyHoweverTheFileIsSaved(t *testing.T) {
	windows := strings.ReplaceAll(everything, "\n", "\r\n")
	for _, text := range []string{everything, "\uFEFF" + windows, "\xff\xfe" + strings.Join(strings.Split(windows, ""), "\x00") + "\x00"} {
		w := newWorld(t)
		t.Setenv("OWN_KEY", "k")
		w.write(userFile, text)
		s := w.load(config.Flags{})
		w.equal(fmt.Sprint(s.Rules), "[deny read(hr/**) ask web_fetch allow shell(go test *)]")
		w.equal(s, config.Settings{
			Dir: s.Dir, Home: s.Home, ConfigDir: s.ConfigDir, StateDir: s.StateDir, Rules: s.Rules,
			Model: "m", BaseURL: "http://a.test/v1", APIKey: "k", Effort: "high", Wire: "chat", Mode: event.Auto, Temperature: 0.7,
			Tools: []string{"shell"}, MaxSteps: 7, ContextWindow: 8000, MaxCost: 2, Check: "make check", Browser: "chromium",
			PassEnv:   []string{"NPM_TOKEN"},
			Hooks:     []hooks.Hook{{Event: hooks.Stop, Command: "a\nb", Timeout: 1500 * time.Millisecond}},
			Prices:    map[string]config.Price{"m-1.5": {Input: 1, Cached: 1, Output: 2.5}},
			Search:    config.Search{Service: "brave", Key: "k"},
			Databases: map[string]string{"shop": "postgres://ann:k@db.test/shop"},
		})
	}
}

func TestErrorsNameFileLineAndCause(t *testing.T) {
	for _, row := range []struct{ file, text, want string }{
		{userFile, "[permissions]\ndney = ['shell']", `config.toml:2: unknown key "permissions.dney"; the keys here are allow, ask, deny`},
		{userFile, "[permissions]\nmode = 'auto'", `:2: unknown key "permissions.mode"; it belongs above`},
		{userFile, "[model]\nname = 'a'", `config.toml:1: model must be text in quotes`},
		{userFile, "[a.b]\nc = 1", `config.toml:1: unknown key "a.b"; the keys here are model,`},
		{userFile, "[[hooks]]\nevent = 'Stop'\ncmd = 'a'", `:3: unknown key "hooks.cmd"; the keys here are event,`},
		{projectFile, "\nmood = 'a'", `.pincer/config.toml:2: unknown key "mood"`},
		{userFile, "model = gpt", "config.toml:1: "},
		{userFile, "model = 'a'\nmode = 'yolo'", `:2: mode must be plan, ask or auto, not "yolo"`},
		{userFile, "temperature = '0.2'", ":1: temperature must be a number"},
		{userFile, "wire = 'grpc'", ":1: wire must be chat or responses"},
		{userFile, "temperature = nan", ":1: temperature must be from 0 to 2"},
		{userFile, "base_url = 'localhost:11434'", ":1: base_url must be an http://"},
		{userFile, "api_key = 'k'", ":1: api_key needs a base_url"},
		{userFile, "tools = []", ":1: tools must name at least one"},
		{userFile, "[permissions]\ndeny = 'shell'", ":2: permissions.deny must be a list"},
		{userFile, "[permissions]\ndeny = [\n'shell',\n'shell(rm',\n]", `:4: bad rule "shell(rm"`},
		{userFile, "[[hooks]]\nevent = 'Stop'\ncommand = 'a'\n[[hooks]]\nevent = 'Start'", `:4: a hook's event must be`},
		{userFile, "[[hooks]]\nevent = 'Stop'\ncommand = 'a'\nmatcher = '('", `:1: bad hook matcher`},
		{userFile, "[prices.m]\ninput = 1", `:1: the price of "m" needs input and output`},
		{userFile, strings.Repeat("#", 2<<20), "config.toml is larger than 1 MiB"},
		{projectFile, "base_url = 'http://a.test'\napi_key = 'k'", "api_key_env"},
		{projectFile, "\"\\u001b[2J\" = 1", `unknown key "\x1b[2J"`},
		{serversFile, "{\n\"mcpServers\": {,}}", ".mcp.json:2: "},
		{serversFile, `{"mcpServers": {"a": {"command": ["b"]}}}`, "command cannot be a JSON array"},
	} {
		w := newWorld(t)
		w.write(row.file, row.text)
		if _, err := config.Load(w.path("work"), config.Flags{}); err == nil || !strings.Contains(err.Error(), row.want) {
			t.Errorf("%.60q: got %v, want %s", row.text, err, row.want)
		}
	}
}

func TestErrorsNameTheFlag(t *testing.T) {
	w := newWorld(t)
	for want, flags := range map[string]config.Flags{
		"--mode: must be": {Mode: "yolo"}, "--deny: bad rule": {Deny: []string{"rm *"}}, "--max-steps: ": {MaxSteps: -1}, "--base-url: ": {BaseURL: "a"},
	} {
		if _, err := config.Load(w.path("work"), flags); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAProjectIsInertUntilItsExactContentIsTrusted(t *testing.T) {
	w := newWorld(t)
	plain := w.load(config.Flags{})
	w.write(projectFile, everything)
	w.write(serversFile, `{"mcpServers": {"a": {"command": "run", "args": ["x y"], "env": {"K": "${OWN_KEY}\u001b"}}}}`)
	t.Setenv("OWN_KEY", "dummy-key")
	s := w.load(config.Flags{})
	w.equal(fmt.Sprint(s.Rules), "[deny read(hr/**) ask web_fetch]")
	plain.Rules, plain.Untrusted = s.Rules, s.Untrusted
	w.equal(s, plain)
	w.equal(len(s.Untrusted.Lines), 20)
	for _, line := range []string{`hook on Stop, outside the sandbox: a\nb`, `MCP server a: K=${OWN_KEY}␛ run "x y"`, "allow shell(go test *)"} {
		if !slices.Contains(s.Untrusted.Lines, line) {
			t.Errorf("%q lacks %s", s.Untrusted.Lines, line)
		}
	}

	w.equal(w.load(config.Flags{Trust: true}).Mode, event.Auto)
	w.equal(w.load(config.Flags{}).Mode, event.Ask)

	// What is trusted is what was shown, not what the file has become since.
	w.write(projectFile, everything+"# changed")
	w.must(s.Trust())
	w.equal(w.load(config.Flags{}).Mode, event.Ask)
	w.write(projectFile, everything)
	w.equal(w.load(config.Flags{}).Mode, event.Auto)
	w.write(serversFile, "{}")
	w.equal(w.load(config.Flags{}).Mode, event.Ask)
}

func TestRestrictionsNeedNoTrust(t *testing.T) {
	w := newWorld(t)
	w.write(projectFile, "[permissions]\ndeny = ['shell']")
	if s := w.load(config.Flags{}); s.Untrusted != nil || len(s.Rules) != 1 {
		t.Errorf("%+v", s)
	}
}

func TestProjectFilesObeyTheRulesOnLinks(t *testing.T) {
	for target, applies := range map[string]bool{"home/other.toml": false, "work/.env": false, "pipe": false, "work/shared.toml": true} {
		w := newWorld(t)
		w.must(os.Mkdir(w.path("work/.pincer"), 0o700))
		if target == "pipe" {
			w.must(syscall.Mkfifo(w.path(projectFile), 0o600))
		} else {
			w.write(target, "model = 'linked'")
			w.must(os.Symlink(w.path(target), w.path(projectFile)))
		}
		if s := w.load(config.Flags{Trust: true}); (s.Model == "linked") != applies || (len(s.Warnings) == 0) != applies {
			t.Errorf("%s: model %q, warnings %q", target, s.Model, s.Warnings)
		}
	}
}

func TestAKeyGoesOnlyToItsServer(t *testing.T) {
	w := newWorld(t)
	w.write(userFile, "base_url = 'https://a.test/v1'\napi_key = 'saved'")
	for address, want := range map[string]string{
		"": "saved", "https://A.test/v1/": "saved", "http://a.test/v1": "", "https://a.test:8/v1": "", "https://a.test/other/v1": "", "https://b.test/v1": "",
	} {
		w.equal(w.load(config.Flags{BaseURL: address}).APIKey, want)
	}
	w.write(projectFile, "base_url = 'https://b.test'")
	w.equal(w.load(config.Flags{Trust: true}).APIKey, "")
	t.Setenv("MODEL_API_KEY", "given")
	w.equal(w.load(config.Flags{BaseURL: "https://c.test"}).APIKey, "given")
	t.Setenv("MODEL_BASE_URL", "https://d.test")
	s := w.load(config.Flags{BaseURL: "https://c.test"})
	w.equal([]any{s.APIKey, len(s.Warnings)}, []any{"", 1})
}

func TestServersAsOtherAssistantsWriteThem(t *testing.T) {
	w := newWorld(t)
	t.Setenv("TOKEN", "t")
	w.write("home/.config/pincer/mcp.json", `{"servers": {"own": {"command": "a", "env": {"PORT": 80}}, "web": {"command": "replaced"}}}`)
	w.write(serversFile, "\uFEFF"+`{"mcpServers": {
		"web": {"type": "http", "url": "${NO_SUCH_BASE:-http://a.test}/mcp", "headers": {"A": "Bearer ${TOKEN} $TOKEN ${NO_SUCH}"}, "oauth": {}},
		"off": {"command": "a", "disabled": true}, "socket": {"type": "ws", "url": "ws://a.test"}, "empty": {}}}`)
	s := w.load(config.Flags{Trust: true})
	w.equal(s.Servers, []event.MCPServer{
		{Name: "own", Command: "a", Env: map[string]string{"PORT": "80"}, Headers: map[string]string{}},
		{Name: "web", URL: "http://a.test/mcp", Env: map[string]string{}, Headers: map[string]string{"A": "Bearer t $TOKEN ${NO_SUCH}"}},
	})
	w.equal(len(s.Warnings), 3)
}

func BenchmarkLoad(b *testing.B) {
	w := newWorld(b)
	w.write(userFile, everything)
	w.write(projectFile, everything)
	w.write(serversFile, `{"mcpServers": {"a": {"command": "run"}}}`)
	for b.Loop() {
		w.load(config.Flags{})
	}
}
