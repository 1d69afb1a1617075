package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"pincer/internal/testkit"
)

func TestTheWindowIsAskedOfEachKindOfServer(t *testing.T) {
	for name, c := range map[string]struct{ path, page string }{
		"llama.cpp":     {"/props", `{"default_generation_settings":{"n_ctx":7000}}`},
		"Ollama":        {"/api/ps", `{"models":[{"name":"x:latest","context_length":1},{"name":"m:latest","context_length":7000}]}`},
		"LM Studio":     {"/api/v1/models", `{"models":[{"max_context_length":9999,"loaded_instances":[{"id":"m","config":{"context_length":7000}}]}]}`},
		"LM Studio 0.3": {"/api/v0/models", `{"data":[{"id":"m","max_context_length":9999,"loaded_context_length":7000}]}`},
		"vLLM":          {"/v1/models", `{"data":[{"id":"x","max_model_len":1},{"id":"m","max_model_len":7000}]}`},
		"OpenRouter":    {"/v1/models", `{"data":[{"id":"m","context_length":7000}]}`},
		"Groq":          {"/v1/models", `{"data":[{"id":"m","context_window":7000}]}`},
		"Mistral":       {"/v1/models", `{"data":[{"id":"m","max_context_length":7000}]}`},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t)
			equal(t, s.client().Window(t.Context()), 0)
			s.page(c.path, raw(c.page))
			client := s.client()
			equal(t, client.Window(t.Context()), 7000)
			s.page(c.path, func(http.ResponseWriter, *http.Request) { t.Error("asked twice") })
			equal(t, client.Window(t.Context()), 7000)
		})
	}
}

func TestALoadingServerIsAskedAgain(t *testing.T) {
	s := serve(t)
	s.page("/props", refuse(503, "Loading model"))
	c := s.client()
	equal(t, c.Window(t.Context()), 0)
	s.page("/props", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("model") == "m" {
			fmt.Fprint(w, `{"default_generation_settings":{"n_ctx":7000}}`)
		} else {
			fmt.Fprint(w, `{"role":"router"}`)
		}
	})
	equal(t, c.Window(t.Context()), 7000)
}

func TestATemplateThatIgnoresToolsIsNoticed(t *testing.T) {
	// The survey's answer comes only once the first request is under way.
	asked := make(chan struct{})
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		close(asked)
		hang(words("I have no tools."))(w, r)
	}, say(`<tool_call>[{"name":"ls","arguments":{}}]</tool_call>`))
	s.page("/props", func(w http.ResponseWriter, _ *http.Request) {
		<-asked
		fmt.Fprint(w, `{"chat_template_caps":{"supports_tools":false}}`)
	})
	equal(t, runnable(mustStream(t, s.client(), task())), "ls{}")
	lacks(t, s.last(), `"tools"`)
}

func TestModelsLeavesOutThoseThatCannotChat(t *testing.T) {
	s := serve(t)
	s.page("/v1/models", raw(`{"data":[{"id":"b"},{"id":"nomic-embed-text"},{"id":"a"}]}`))
	for _, address := range []string{s.URL, s.URL + "/v1"} {
		names, err := New(Endpoint{BaseURL: address}).Models(t.Context())
		equal(t, fmt.Sprint(names, err), "[a b] <nil>")
	}
	s.page("/v1/models", refuse(401, "bad "+testKey))
	_, err := s.client().Models(t.Context())
	testkit.Has(t, err.Error(), "bad [hidden]", "MODEL_API_KEY")
}

// serveOllama drops messages as Ollama does, counting one token for each digit
// and for each four other bytes. It fails the test if the model loses the task.
func serveOllama(t *testing.T, window int, renders bool) *server {
	var loaded atomic.Bool
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		var req struct {
			Messages []struct{ Content string }
			Render   bool `json:"_debug_render_only"`
		}
		_ = json.NewDecoder(r.Body).Decode(&req)
		prompt := ""
		for i := len(req.Messages) - 1; i > 0; i-- {
			longer := req.Messages[i].Content + prompt
			if digits := strings.Count(longer, "7"); digits+(len(longer)-digits)/4 > window {
				break
			}
			prompt = longer
		}
		switch {
		case req.Render && renders:
			fmt.Fprintf(w, `{"_debug_info":{"rendered_template":%q}}`, "system"+prompt)
		case !req.Render && !strings.Contains(prompt, "Do it."):
			t.Error("the task was lost")
		default:
			say("ok")(w, r)
		}
	})
	s.page("/api/generate", func(w http.ResponseWriter, _ *http.Request) {
		loaded.Store(true)
		fmt.Fprint(w, `{"done":true,"done_reason":"load"}`)
	})
	s.page("/api/ps", func(w http.ResponseWriter, _ *http.Request) {
		if loaded.Load() {
			fmt.Fprintf(w, `{"models":[{"name":"m:latest","context_length":%d}]}`, window)
		} else {
			fmt.Fprint(w, `{"models":[]}`)
		}
	})
	return s
}

func TestOllamaIsNeverSentWhatItWouldCut(t *testing.T) {
	for name, c := range map[string]struct {
		text          string
		renders, fits bool
	}{
		"short":                 {"Hello.", true, true},
		"nearly full":           {strings.Repeat("word", 3700), true, true},
		"too long":              {strings.Repeat("word", 4200), true, false},
		"few bytes, all tokens": {strings.Repeat("7", 4200), true, false},
		"old version, fits":     {strings.Repeat("word", 2000), false, true},
		"old version, too long": {strings.Repeat("word", 4200), false, false},
	} {
		t.Run(name, func(t *testing.T) {
			client := serveOllama(t, 4096, c.renders).client()
			equal(t, client.Window(t.Context()), 4096)
			_, err := client.Stream(t.Context(), task(Message{Text: c.text}), Observer{})
			if c.fits {
				equal(t, err, nil)
			} else if overflow, ok := errors.AsType[*OverflowError](err); !ok || overflow.Window != 4096 {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestAReplyFromBeforeOllamaWasRecognisedIsVoid(t *testing.T) {
	s := serve(t, say("What task?"))
	s.page("/api/ps", raw(`{"models":[{"name":"m","context_length":4096}]}`))
	testkit.Has(t, mustFail(t, s.client(), task(Message{Text: strings.Repeat("word", 9000)})).Error(), "OLLAMA_CONTEXT_LENGTH")
}

func TestOllamasCountsRevealALoss(t *testing.T) {
	counted := func(input, output int) http.HandlerFunc {
		return raw(words("ok") + finish("stop") +
			data(fmt.Sprintf(`{"system_fingerprint":"fp_ollama","usage":{"prompt_tokens":%d,"completion_tokens":%d}}`, input, output)))
	}
	behindProxy := serve(t, counted(4000, 1), counted(3900, 1)).client()
	mustStream(t, behindProxy, task())
	testkit.Has(t, mustFail(t, behindProxy, task(Message{Text: strings.Repeat("word", 200)})).Error(), "4000 tokens")

	shifted := serve(t, counted(4000, 500)).client()
	shifted.setWindow(4096)
	expectOverflow(t, shifted, 4096)
}
