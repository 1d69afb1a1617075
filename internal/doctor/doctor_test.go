package doctor

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"pincer/agent/model"
	"pincer/internal/scripted"
)

func examine(t *testing.T, endpoint model.Endpoint, stated int, failed bool, want ...string) {
	t.Helper()
	var out strings.Builder
	report := Report{Out: &out}
	report.Model(t.Context(), endpoint, stated)
	for _, fragment := range want {
		if !strings.Contains(out.String(), fragment) {
			t.Errorf("%q is missing from\n%s", fragment, &out)
		}
	}
	if report.Failed != failed || strings.Contains(out.String(), "quince") {
		t.Errorf("failed is %v after\n%s", report.Failed, &out)
	}
}

func TestTheToolCallIsReal(t *testing.T) {
	server, err := scripted.Start(scripted.Sequence(scripted.Call("get_current_time", scripted.Args{}), scripted.Say("Noon.")))
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	endpoint := model.Endpoint{BaseURL: server.URL, Key: "quince"}
	examine(t, endpoint, 32000, false, "✓ endpoint", "only one", "✓ tool call", "32000 tokens")
	if results := server.Requests()[1].Results(); len(results) != 1 {
		t.Errorf("the results sent back: %q", results)
	}

	server.Play(scripted.Sequence(scripted.Say("I cannot.")))
	endpoint.Model = "misspelt"
	examine(t, endpoint, 0, true, "! model", "✗ tool call", "I cannot.", "trained to call tools", "--context-window")
}

func TestEachFindingSaysHowToMendIt(t *testing.T) {
	pages := map[string]string{
		"/v1/models": `{"data":[{"id":"a"},{"id":"b"}]}`,
		"/props":     `{"default_generation_settings":{"n_ctx":4096},"chat_template_caps":{"supports_tools":false}}`,

		"/v1/chat/completions": `{"choices":[{"message":{"content":"{\"name\":\"get_current_time\",\"arguments\":{}}"}}]}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if key := r.Header.Get("Authorization"); key != "" {
			http.Error(w, "bad "+key, http.StatusUnauthorized)
			return
		}
		fmt.Fprint(w, pages[r.URL.Path])
	}))
	defer server.Close()
	address := server.URL + "/v1"
	examine(t, model.Endpoint{}, 0, true, "MODEL_BASE_URL")
	examine(t, model.Endpoint{BaseURL: address, Key: "quince"}, 0, true, "✗ endpoint", "MODEL_API_KEY")
	examine(t, model.Endpoint{BaseURL: address}, 0, true, "--model", "a, b")
	examine(t, model.Endpoint{BaseURL: address, Model: "a"}, 0, false, "described in the prompt", "only 4096", "OLLAMA_CONTEXT_LENGTH")
}

func TestAFailedSandboxSaysWhatFollows(t *testing.T) {
	var out strings.Builder
	report := Report{Out: &out}
	report.Sandbox(errors.New("this system does not allow user namespaces"))
	if text := out.String(); !report.Failed || !strings.Contains(text, "AppArmor") || !strings.Contains(text, "--no-sandbox") {
		t.Errorf("the report:\n%s", text)
	}
}
