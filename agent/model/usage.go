package model

import (
	"cmp"

	"github.com/sashabaranov/go-openai"

	"pincer/agent/event"
)

// bytesPerToken is a typical figure for English and code.
const bytesPerToken = 4

// Price is in US dollars for a million tokens. Without Cached, cached tokens
// cost as much as other input.
type Price struct {
	Input, Cached, Output float64
}

// chatUsage adds the names that other providers use.
type chatUsage struct {
	openai.Usage
	CacheHits int      `json:"prompt_cache_hit_tokens"`
	Cached    int      `json:"cached_tokens"`
	Cost      *float64 `json:"cost"`
}

func (u *chatUsage) counts() event.Usage {
	usage := event.Usage{Input: u.PromptTokens, Cached: cmp.Or(u.CacheHits, u.Cached), Cost: u.Cost}
	// Gemini counts thinking, which is billed as output, only in the total.
	usage.Output = max(u.CompletionTokens, u.TotalTokens-u.PromptTokens)
	if u.PromptTokensDetails != nil {
		usage.Cached = cmp.Or(u.PromptTokensDetails.CachedTokens, usage.Cached)
	}
	return usage
}

// account completes the usage that the server reported.
func (d *draft) account() event.Usage {
	usage := d.usage
	if usage.Input+usage.Output == 0 {
		written := d.written + d.thinking.Len()
		for _, call := range d.calls.list {
			written += len(call.name) + len(call.args)
		}
		usage.Input, usage.Output, usage.Estimated = tokensIn(d.plan.size()), tokensIn(written), true
	}
	usage.Cached = min(usage.Cached, usage.Input)
	if !d.first.IsZero() {
		usage.FirstToken = d.first.Sub(d.started)
	}
	if price, known := d.plan.endpoint.Prices[d.plan.endpoint.Model]; known && usage.Cost == nil {
		usage.Cost = new((float64(usage.Input-usage.Cached)*price.Input +
			float64(usage.Cached)*cmp.Or(price.Cached, price.Input) +
			float64(usage.Output)*price.Output) / 1e6)
	}
	return usage
}

func tokensIn(bytes int) int { return (bytes + bytesPerToken - 1) / bytesPerToken }
