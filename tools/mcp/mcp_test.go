package mcp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"pincer/agent/event"
	"pincer/internal/testkit"
	"pincer/tools"
	"pincer/tools/tooltest"
)

// TestMain turns the test binary into an unruly server when asked to.
func TestMain(m *testing.M) {
	if os.Getenv("PINCER_TEST_SERVER") == "" {
		os.Exit(m.Run())
	}
	fmt.Println("Listening on stdio\n{\"level\": \"info\"}")
	fmt.Fprint(os.Stderr, strings.Repeat("chatter\n", 100_000))
	if err := unruly().Run(context.Background(), &sdk.StdioTransport{}); err != nil {
		os.Exit(1)
	}
}

func unruly() *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "unruly"}, nil)
	add := func(name string, run func(context.Context, *sdk.CallToolRequest) string) {
		server.AddTool(&sdk.Tool{Name: name, InputSchema: map[string]any{"type": "object"}}, func(ctx context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: run(ctx, r)}}}, nil
		})
	}
	add("my.pid", func(context.Context, *sdk.CallToolRequest) string { return strconv.Itoa(os.Getpid()) })
	add("echo", func(_ context.Context, r *sdk.CallToolRequest) string { return string(r.Params.Arguments) })
	add("flood", func(context.Context, *sdk.CallToolRequest) string { return strings.Repeat("x", maxMessage) })
	add("grow", func(context.Context, *sdk.CallToolRequest) string {
		add("grown", func(context.Context, *sdk.CallToolRequest) string { return "" })
		return ""
	})
	add("crash", func(context.Context, *sdk.CallToolRequest) string {
		fmt.Fprintln(os.Stderr, "out of quince")
		os.Exit(3)
		return ""
	})
	return server
}

func start(t *testing.T, config event.MCPServer) *Servers {
	t.Helper()
	config.Name = "s"
	servers := New([]event.MCPServer{config}, t.TempDir(), []string{"PATH=" + os.Getenv("PATH")})
	t.Cleanup(servers.Close)
	return servers
}

func startUnruly(t *testing.T) *Servers {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return start(t, event.MCPServer{Command: self, Env: map[string]string{"PINCER_TEST_SERVER": "1"}})
}

func find(t *testing.T, servers *Servers, name string) (tools.Tool, error) {
	t.Helper()
	family, err := servers.Sources()[0].Tools(t.Context())
	for _, tool := range family {
		if tool.Name == "mcp__s__"+name {
			return tool, nil
		}
	}
	return tools.Tool{}, errors.Join(err, errors.New("no tool "+name))
}

func prepare(t *testing.T, servers *Servers, name string, args tooltest.Args) tools.Call {
	t.Helper()
	tool, err := find(t, servers, name)
	if err != nil {
		t.Fatal(err)
	}
	call, err := tooltest.Prepare(t, tool, args)
	if err != nil {
		t.Fatal(err)
	}
	return call
}

// use calls a tool and returns its text, or its error's.
func use(t *testing.T, servers *Servers, name string, args tooltest.Args) string {
	t.Helper()
	result, err := prepare(t, servers, name, args).Run(t.Context(), tooltest.Grant())
	if err != nil {
		return "error: " + err.Error()
	}
	if result.Failed {
		return "failed: " + result.Text
	}
	return result.Text
}

func TestNoiseCrashAndRestart(t *testing.T) {
	servers := startUnruly(t)
	testkit.Has(t, use(t, servers, "echo", tooltest.Args{"id": int64(1)<<60 + 1}), `{"id":1152921504606846977}`)
	first := use(t, servers, "my_pid", nil)
	crash := use(t, servers, "crash", nil)
	testkit.Has(t, crash, "server s stopped: exit status 3", "out of quince")
	if len(crash) > 2*maxTail {
		t.Errorf("the error has %d bytes", len(crash))
	}
	testkit.Has(t, servers.Status(), "failed", "out of quince")
	testkit.Has(t, use(t, servers, "flood", nil), "more than 16 MB")
	last, err := strconv.Atoi(use(t, servers, "my_pid", nil))
	if err != nil || strconv.Itoa(last) == first {
		t.Fatalf("no new process: %d, %v", last, err)
	}
	testkit.Has(t, servers.Status(), "[s ready 5 0 no]")
	servers.Close()
	if err := syscall.Kill(last, 0); !errors.Is(err, syscall.ESRCH) {
		t.Errorf("the server outlived Close: %v", err)
	}
}

func TestFollowsAChangedList(t *testing.T) {
	servers := startUnruly(t)
	use(t, servers, "grow", nil)
	for _, err := find(t, servers, "grown"); err != nil; _, err = find(t, servers, "grown") {
		testkit.Has(t, use(t, servers, "echo", nil), "{}")
	}
}

func TestAFrozenServerBlocksNothing(t *testing.T) {
	servers := startUnruly(t)
	pid, _ := strconv.Atoi(use(t, servers, "my_pid", nil))
	call := prepare(t, servers, "echo", tooltest.Args{"more than a pipe holds": strings.Repeat("x", 1<<20)})
	if pid <= 0 || syscall.Kill(pid, syscall.SIGSTOP) != nil {
		t.Fatal("cannot freeze the server")
	}
	ctx, cancel := context.WithTimeout(t.Context(), exitGrace)
	defer cancel()
	if _, err := call.Run(ctx, tooltest.Grant()); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestStartsLazilyAndWaitsForNobody(t *testing.T) {
	mark := filepath.Join(t.TempDir(), "started")
	servers := start(t, event.MCPServer{Command: "sh", Args: []string{"-c", `touch "$0"; exec sleep 600`, mark}})
	servers.Sources()
	if _, known, err := servers.Prompt(t.Context(), "review", ""); known || err != nil || servers.all[0].link != nil {
		t.Fatalf("the server started, or claimed a command: %v, %v", known, err)
	}
	if items := servers.Prompts(); len(items) > 0 {
		t.Errorf("got %v", items)
	}
	testkit.Has(t, servers.Status(), "starting")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := servers.Sources()[0].Tools(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestFailuresToStartAreNamed(t *testing.T) {
	for want, config := range map[string]event.MCPServer{
		`"no-such-server": executable file not found`: {Command: "no-such-server"},
		"TOKEN is not set":                            {Command: "sh", Args: []string{"-c", "echo TOKEN is not set >&2; exit 1"}},
	} {
		_, err := find(t, start(t, config), "any")
		testkit.Has(t, err, "MCP server s", want)
	}
}

func TestStreamableHTTP(t *testing.T) {
	for _, stateless := range []bool{false, true} {
		elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed to another host") }))
		t.Cleanup(elsewhere.Close)
		handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return unruly() }, &sdk.StreamableHTTPOptions{Stateless: stateless})
		site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.URL.Path == "/away":
				http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
			case r.URL.Path == "/mcp":
				http.Redirect(w, r, "/mcp/?"+r.URL.RawQuery, http.StatusTemporaryRedirect)
			case r.Header.Get("Authorization") != "Bearer key" || r.URL.RawQuery != "key=quince":
				w.WriteHeader(http.StatusUnauthorized)
			default:
				handler.ServeHTTP(w, r)
			}
		}))
		t.Cleanup(site.Close)
		key := map[string]string{"Authorization": "Bearer key"}
		testkit.Has(t, use(t, start(t, event.MCPServer{URL: site.URL + "/mcp?key=quince", Headers: key}), "echo", tooltest.Args{"a": 1}), `{"a":1}`)
		for path, want := range map[string]string{"/mcp?key=quince": "Unauthorized", "/away?key=quince": "another host"} {
			_, err := find(t, start(t, event.MCPServer{URL: site.URL + path}), "echo")
			if testkit.Has(t, err, want); strings.Contains(fmt.Sprint(err), "quince") {
				t.Errorf("the error gives away the key: %v", err)
			}
		}
	}
}

func TestTheOlderHTTPTransport(t *testing.T) {
	site := httptest.NewServer(sdk.NewSSEHandler(func(*http.Request) *sdk.Server { return unruly() }, nil))
	t.Cleanup(site.Close)
	testkit.Has(t, use(t, start(t, event.MCPServer{URL: site.URL + "/sse"}), "echo", tooltest.Args{"a": 1}), `{"a":1}`)
}

func TestOnlyImagesThatProvidersTakeReachTheModel(t *testing.T) {
	var page bytes.Buffer
	testkit.Check(png.Encode(&page, image.NewGray(image.Rect(0, 0, 100, 10_000))))
	var out answer
	out.add(&sdk.ImageContent{MIMEType: "image/png", Data: page.Bytes()})
	out.add(&sdk.ImageContent{MIMEType: "image/png", Data: page.Bytes()[:100]})
	result := out.result()
	if testkit.Has(t, result.Text, imageNote, "100 bytes of image/png, which cannot be shown"); len(result.Blocks) != 2 {
		t.Fatalf("got %d blocks", len(result.Blocks))
	}
	if size, _, err := image.DecodeConfig(bytes.NewReader(result.Blocks[1].Image.Data)); err != nil || size.Height != 2000 {
		t.Errorf("a long screenshot is sent as %+v: %v", size, err)
	}
}

func TestNamesAreValidAndDistinct(t *testing.T) {
	long := strings.Repeat("long", 30)
	servers := families([]string{"git", "git_", "git__hub", "my.db", "my db", "数据", long})
	all := slices.Concat(servers, members(servers[6], []string{"a.b", "a_b", "a/b", "", long + "1", long + "2"}))
	if all[0] != "mcp__git" || all[2] != "mcp__git_hub" || all[8] != servers[6]+"__a_b" {
		t.Errorf("a plain name changed: %v", all)
	}
	for i, name := range all {
		if !regexp.MustCompile(`^[\w-]{1,64}$`).MatchString(name) || slices.Index(all, name) != i {
			t.Errorf("%q is invalid or repeated", name)
		}
		if i < len(servers) && strings.Count(name+"_", "__") != 1 {
			t.Errorf("a rule for another server could cover %q", name)
		}
	}
}
