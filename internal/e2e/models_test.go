package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"pincer/agent/event"
	"pincer/internal/scripted"
	"pincer/internal/testkit"
)

func TestDoctorChecksEachPart(t *testing.T) {
	w := newWorld(t)
	w.play(scripted.Call("get_current_time", scripted.Args{}), scripted.Say("Noon."))
	out := w.exits(0, "doctor", "--no-sandbox").out
	for _, line := range []string{"✓ settings", "✓ endpoint", "✓ model", "✓ tool call", "! window", "! sandbox"} {
		if !strings.Contains(out, line) || strings.Contains(out, modelKey) {
			t.Errorf("want %q and no key in\n%s", line, out)
		}
	}
	w.play(scripted.Say("I cannot."))
	w.exits(1, "doctor")
	w.settings("flavour = 'x'")
	if out := w.exits(2, "doctor").out; !strings.Contains(out, "flavour") {
		t.Errorf("the bad key is not named in\n%s", out)
	}
}

func TestProxyVariablesAreHonoured(t *testing.T) {
	w := newWorld(t)
	proxy := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		fmt.Fprint(out, `{"choices":[{"message":{"content":"Relayed to `+r.URL.Host+`"}}]}`)
	}))
	defer proxy.Close()
	w.env = append(w.env, "HTTP_PROXY="+proxy.URL, "MODEL_BASE_URL=http://model.invalid/v1")
	if out := w.exits(0, "run", "Hello.").out; !strings.Contains(out, "Relayed to model.invalid") {
		t.Errorf("the answer is %q", out)
	}
}

func TestOneOfSeveralModelsIsPickedOnScreen(t *testing.T) {
	w := newWorld(t)
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(out, `{"data":[{"id":"medlar"},{"id":"quince"}]}`)
	}))
	defer server.Close()
	w.env = append(w.env, "MODEL_BASE_URL="+server.URL+"/v1", "MODEL_NAME=")
	term := testkit.StartTerminal(t, w.command(), 140, 40)
	term.Wait("Choose a model", "medlar", "quince")
	term.Type("quin\r")
	term.Wait("Trace", "quince")
}

func TestASmallOllamaWindowIsPointedOutOnce(t *testing.T) {
	for window, want := range map[int]int{8192: 1, 64000: 0} {
		t.Run(fmt.Sprint(window), func(t *testing.T) {
			w := newWorld(t)
			ollama := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) {
				fmt.Fprintf(out, `{"models":[{"name":"m","context_length":%d}],"choices":[{"message":{"content":"ok"}}]}`, window)
			}))
			t.Cleanup(ollama.Close)
			client := w.serve("--base-url", ollama.URL+"/v1", "--model", "m").prompt("Hello.")
			var seen int64
			for told := 0; told != window; {
				configured := w.await(client, seen, event.Configured)
				seen, told = configured.Seq, configured.Config.Window
			}
			if got := strings.Count(w.storedText(), "OLLAMA_CONTEXT_LENGTH"); got != want {
				t.Errorf("%d warnings about a window of %d", got, window)
			}
		})
	}
}
