package process

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pincer/internal/testkit"
)

func TestEnvironDropsCredentials(t *testing.T) {
	dropped := map[string]string{
		"MODEL_API_KEY": "x", "GITHUB_TOKEN": "x", "PGPASSWORD": "x", "MYSQL_PWD": "x", "SSH_AUTH_SOCK": "x",
		"npm_config__authToken": "x", "AWS_SECRET_ACCESS_KEY": "x", "BW_SESSION": "x", "API_KEY2": "x",
		"DATABASE_URL": "postgres://me:dummy@db/app", "PLAIN": "sk-dummy-dummy-dummy-dummy", "CONN": "Host=db;Password=x",
	}
	kept := map[string]string{
		"PWD": "/a", "GIT_AUTHOR_NAME": "x", "TOKENIZERS_PARALLELISM": "1", "XDG_SESSION_TYPE": "tty", "KEYBOARD": "us",
		"REMOTE": "ssh://git@host:22/a", "GIT_CONFIG_KEY_0": "a.b", "NAMED_TOKEN": "x", "MY_APP_SECRET": "x",
	}
	for _, set := range []map[string]string{dropped, kept} {
		for name, value := range set {
			t.Setenv(name, value)
		}
	}
	env := Environ([]string{"NAMED_TOKEN", "MY_APP_*"})
	for name, value := range dropped {
		if slices.Contains(env, name+"="+value) {
			t.Errorf("%s was passed on", name)
		}
	}
	for name, value := range kept {
		if !slices.Contains(env, name+"="+value) {
			t.Errorf("%s was dropped", name)
		}
	}
}

func TestEnvironFindsACredentialInsideAValue(t *testing.T) {
	const key = "dummy-dummy-dummy-dummy"
	t.Setenv("HEADERS", `{"x-api": "`+key+`"}`)
	t.Setenv("REMOTE", "https://ghp_dummydummydummydummy@example.invalid/a")
	t.Setenv("TOOLS", "/opt/lm-studio/bin")
	env := strings.Join(Environ(nil, key, "lm-studio"), "\n")
	if strings.Contains(env, "HEADERS=") || strings.Contains(env, "REMOTE=https") || !strings.Contains(env, "TOOLS=") {
		t.Error("the wrong variables were dropped")
	}
}

func TestGitRunsWithoutItsSecretSettings(t *testing.T) {
	git := testkit.Need(t, "git")
	t.Setenv("GIT_CONFIG_COUNT", "3")
	for i, setting := range [][2]string{
		{"http.extraHeader", "Authorization: Basic dummy"},
		{"url.https://me:dummy@example.invalid/.insteadOf", "https://example.invalid/"},
		{"kept.name", "value"},
	} {
		t.Setenv(fmt.Sprint("GIT_CONFIG_KEY_", i), setting[0])
		t.Setenv(fmt.Sprint("GIT_CONFIG_VALUE_", i), setting[1])
	}
	cmd := exec.Command(git, "config", "--list")
	cmd.Env = Environ(nil)
	output, err := cmd.CombinedOutput()
	if err != nil || strings.Contains(string(output), "dummy") || !strings.Contains(string(output), "kept.name=value") {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestCancellingEndsChildren(t *testing.T) {
	testkit.Need(t, "setsid")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-c", "(sleep 600 &); setsid sh -c 'echo up; sleep 600' & wait")
	Group(cmd)
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	cmd.Stdout = w
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	w.Close()
	if _, err := bufio.NewReader(r).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	cancel()
	if cmd.Wait() == nil {
		t.Error("the command ended by itself")
	}
	// The pipe closes only when the last child is gone.
	if _, err := io.ReadAll(r); err != nil {
		t.Fatal(err)
	}
}
