package model

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
)

// Preset is a hosted provider.
type Preset struct {
	Name    string
	BaseURL string
	// KeyVariables hold its key, and URLVariable may hold another address.
	KeyVariables []string
	URLVariable  string

	// domains are where it is served, so where its key may go.
	domains []string
	// models are the prefixes of its models' names.
	models []string
	quirks []quirk
	// listsWindow says that its list of models gives their context sizes.
	listsWindow bool
	// takesCacheKey says that it accepts prompt_cache_key.
	takesCacheKey bool
}

// Presets lists the hosted providers, in the order in which keys are tried.
func Presets() []Preset {
	words := strings.Fields
	return []Preset{
		{Name: "OpenAI", BaseURL: "https://api.openai.com/v1", KeyVariables: words("OPENAI_API_KEY"), URLVariable: "OPENAI_BASE_URL",
			domains: words("api.openai.com"), models: words("gpt- o1 o3 o4 codex"), quirks: []quirk{useResponses}, takesCacheKey: true},
		{Name: "Azure", KeyVariables: words("AZURE_OPENAI_API_KEY"), URLVariable: "AZURE_OPENAI_ENDPOINT",
			domains: words("openai.azure.com cognitiveservices.azure.com services.ai.azure.com"), takesCacheKey: true},
		{Name: "Anthropic", BaseURL: "https://api.anthropic.com/v1", KeyVariables: words("ANTHROPIC_API_KEY"),
			domains: words("api.anthropic.com"), models: words("claude"), listsWindow: true},
		{Name: "Gemini", BaseURL: "https://generativelanguage.googleapis.com/v1beta/openai", KeyVariables: words("GEMINI_API_KEY GOOGLE_API_KEY"),
			domains: words("generativelanguage.googleapis.com"), models: words("gemini models/gemini"), quirks: []quirk{needsSignature}},
		{Name: "OpenRouter", BaseURL: "https://openrouter.ai/api/v1", KeyVariables: words("OPENROUTER_API_KEY"),
			domains: words("openrouter.ai"), models: words("anthropic/ openai/ google/"), listsWindow: true},
		{Name: "DeepSeek", BaseURL: "https://api.deepseek.com/v1", KeyVariables: words("DEEPSEEK_API_KEY"),
			domains: words("api.deepseek.com"), models: words("deepseek")},
		{Name: "Qwen", BaseURL: "https://dashscope-intl.aliyuncs.com/compatible-mode/v1", KeyVariables: words("DASHSCOPE_API_KEY"),
			domains: words("dashscope-intl.aliyuncs.com dashscope.aliyuncs.com dashscope-us.aliyuncs.com"), models: words("qwen qwq")},
		{Name: "Kimi", BaseURL: "https://api.moonshot.ai/v1", KeyVariables: words("MOONSHOT_API_KEY"),
			domains: words("api.moonshot.ai api.moonshot.cn"), models: words("kimi moonshot"), listsWindow: true, takesCacheKey: true},
		{Name: "GLM", BaseURL: "https://api.z.ai/api/paas/v4", KeyVariables: words("ZAI_API_KEY ZHIPUAI_API_KEY"),
			domains: words("api.z.ai open.bigmodel.cn"), models: words("glm")},
		{Name: "Mistral", BaseURL: "https://api.mistral.ai/v1", KeyVariables: words("MISTRAL_API_KEY"),
			domains: words("api.mistral.ai"), models: words("mistral devstral codestral magistral ministral"),
			quirks: []quirk{alternates, shortIDs}, listsWindow: true},
		{Name: "Groq", BaseURL: "https://api.groq.com/openai/v1", KeyVariables: words("GROQ_API_KEY"),
			domains: words("api.groq.com"), listsWindow: true},
	}
}

// presetAt returns the provider at an address, or the zero Preset.
func presetAt(address *url.URL) Preset {
	host := "." + strings.ToLower(address.Hostname())
	for _, preset := range Presets() {
		for _, domain := range preset.domains {
			if address.Scheme == "https" && strings.HasSuffix(host, "."+domain) {
				return preset
			}
		}
	}
	return Preset{}
}

// InEnvironment returns the provider's address and key, and whether the
// environment sets enough of them to call it.
func (p Preset) InEnvironment(getenv func(string) string) (e Endpoint, usable bool) {
	e.BaseURL = p.BaseURL
	if p.URLVariable != "" {
		e.BaseURL = cmp.Or(strings.TrimSpace(getenv(p.URLVariable)), p.BaseURL)
	}
	for _, name := range p.KeyVariables {
		e.Key = cmp.Or(e.Key, strings.TrimSpace(getenv(name)))
	}
	return e, e.BaseURL != "" && (e.Key != "" || e.BaseURL != p.BaseURL)
}

// FromEnvironment fills a missing address and key from the providers' usual
// variables. A key is only ever paired with its own provider's address.
func FromEnvironment(e Endpoint, getenv func(string) string) Endpoint {
	// A key without an address could be anyone's, so no address is guessed for it.
	if e.Key != "" {
		return e
	}
	if e.BaseURL != "" {
		e.Key = keyFor(e.BaseURL, getenv)
		return e
	}
	var chosen Endpoint
	for _, preset := range Presets() {
		found, usable := preset.InEnvironment(getenv)
		if !usable {
			continue
		}
		if slices.ContainsFunc(preset.models, func(prefix string) bool { return strings.HasPrefix(e.Model, prefix) }) {
			chosen = found
			break
		}
		if chosen.BaseURL == "" {
			chosen = found
		}
	}
	e.BaseURL, e.Key = chosen.BaseURL, chosen.Key
	return e
}

func keyFor(baseURL string, getenv func(string) string) string {
	address, err := parseAddress(baseURL)
	if err != nil {
		return ""
	}
	for _, preset := range Presets() {
		found, _ := preset.InEnvironment(getenv)
		if own, err := parseAddress(found.BaseURL); err == nil && sameOrigin(own, address) {
			return found.Key
		}
		// A variable that names another address says whose key it is, and each
		// Azure resource belongs to somebody else.
		if preset.BaseURL != "" && found.BaseURL == preset.BaseURL && presetAt(address).Name == preset.Name {
			return found.Key
		}
	}
	return ""
}
