package model

import (
	"cmp"
	"net/http"
	"testing"

	"pincer/internal/testkit"
)

func TestAKeyGoesOnlyToItsOwnProvider(t *testing.T) {
	type env = map[string]string
	both := env{"OPENAI_API_KEY": "o", "GROQ_API_KEY": "g", "ANTHROPIC_API_KEY": "a"}
	azure := env{"AZURE_OPENAI_API_KEY": "z", "AZURE_OPENAI_ENDPOINT": "https://mine.openai.azure.com/"}
	gateway := env{"OPENAI_API_KEY": "o", "OPENAI_BASE_URL": "https://gateway.example/v1"}
	for name, c := range map[string]struct {
		given    Endpoint
		env      env
		url, key string
	}{
		"nothing":            {},
		"first key":          {env: both, url: "https://api.openai.com/v1", key: "o"},
		"by model":           {given: Endpoint{Model: "claude-x"}, env: both, url: "https://api.anthropic.com/v1", key: "a"},
		"by address":         {given: Endpoint{BaseURL: "https://api.groq.com/openai/v1"}, env: both, key: "g"},
		"local server":       {given: Endpoint{BaseURL: "http://localhost:8080/v1"}, env: both},
		"look-alike":         {given: Endpoint{BaseURL: "https://api.openai.com.example/v1"}, env: both},
		"user name":          {given: Endpoint{BaseURL: "https://api.openai.com@example.com/v1"}, env: both},
		"not encrypted":      {given: Endpoint{BaseURL: "http://api.openai.com/v1"}, env: both},
		"key of no provider": {given: Endpoint{Key: "mine"}, env: both, key: "mine"},
		"gateway":            {env: gateway, url: "https://gateway.example/v1", key: "o"},
		"the gateway's key":  {given: Endpoint{BaseURL: "https://api.openai.com/v1"}, env: gateway},
		"Azure":              {env: azure, url: "https://mine.openai.azure.com/", key: "z"},
		"another's Azure":    {given: Endpoint{BaseURL: "https://theirs.openai.azure.com"}, env: azure},
	} {
		t.Run(name, func(t *testing.T) {
			got := FromEnvironment(c.given, func(name string) string { return c.env[name] })
			equal(t, [2]string{got.BaseURL, got.Key}, [2]string{cmp.Or(c.url, c.given.BaseURL), c.key})
		})
	}
}

func TestEveryPresetKnowsItsOwnAddress(t *testing.T) {
	for _, preset := range Presets() {
		equal(t, New(Endpoint{BaseURL: cmp.Or(preset.BaseURL, "x.openai.azure.com")}).preset.Name, preset.Name)
	}
}

func TestAddressesAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]string{
		" localhost:11434/v1/ ":                 "http://localhost:11434/v1",
		"192.168.1.5:8080":                      "http://192.168.1.5:8080",
		"llm.example/v1/chat/completions":       "https://llm.example/v1",
		"https://x.openai.azure.com/?version=1": "https://x.openai.azure.com/openai/v1",
		"ftp://llm.example":                     "",
		"not an address":                        "",
	} {
		equal(t, New(Endpoint{BaseURL: typed}).Address(), want)
	}
	testkit.Has(t, mustFail(t, New(Endpoint{}), task()).Error(), "MODEL_BASE_URL")
	lacks(t, mustFail(t, New(Endpoint{BaseURL: "localhost", Key: "quince\nx"}), task()).Error(), "quince")

	s := serve(t, func(w http.ResponseWriter, r *http.Request) { say(r.URL.RequestURI())(w, r) })
	s.page("/v1/models", raw(`{"data":[{"id":"m"}]}`))
	equal(t, mustStream(t, New(Endpoint{BaseURL: s.URL + "?api-version=1"}), task()).Text, "/v1/chat/completions?api-version=1")
}
