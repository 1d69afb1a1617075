package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// refusal is an error that the server sent, with a status or inside a stream.
type refusal struct {
	status int
	header http.Header
	// body is in lower case, for matching: servers put the facts anywhere.
	body string
	// words are for people, and param is the member that they are about.
	words, param string
}

func newRefusal(status int, header http.Header, body []byte) *refusal {
	r := &refusal{status: status, header: header, body: strings.ToLower(string(body))}
	var value any
	if json.Unmarshal(body, &value) == nil {
		r.words = r.read(value)
	}
	// A failed response repeats the request, whose text must not be matched.
	if object, _ := value.(map[string]any); object["response"] != nil {
		r.body = strings.ToLower(r.words + " " + r.param)
	}
	r.words = cmp.Or(r.words, string(body))
	return r
}

func (r *refusal) Error() string { return r.words }

// read collects the message from any of the shapes that errors come in.
func (r *refusal) read(value any) string {
	var parts []string
	switch value := value.(type) {
	case string:
		return value
	case []any:
		for _, item := range value {
			parts = append(parts, r.read(item))
		}
	case map[string]any:
		if param, ok := value["param"].(string); ok {
			r.param = param
		}
		if code, ok := value["code"].(float64); ok && r.status == http.StatusOK && code >= 400 && code < 600 {
			r.status = int(code)
		}
		if path, ok := value["loc"].([]any); ok {
			parts = append(parts, strings.ReplaceAll(strings.Trim(fmt.Sprint(path), "[]"), " ", ".")+":")
		}
		for _, name := range []string{"response", "error", "message", "msg", "detail", "metadata", "raw"} {
			parts = append(parts, r.read(value[name]))
		}
		if code, ok := value["code"].(string); ok && r.status == http.StatusOK {
			parts = append(parts, "("+code+")")
		}
	}
	return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
}

func (r *refusal) has(fragments ...string) bool { return containsAny(r.body, fragments...) }

// isMissing reports whether there is nothing at the address that was asked.
func (r *refusal) isMissing() bool {
	return r.status == http.StatusNotFound || r.status == http.StatusMethodNotAllowed
}

func (r *refusal) throttled() bool {
	return r.status == http.StatusTooManyRequests || r.has("rate limit", "rate_limit", "too many requests", "throttl")
}

// spent reports whether money or a day's quota has run out.
func (r *refusal) spent() bool {
	if r.has("#token-limit") { // DashScope words its throttling as OpenAI words an empty account
		return false
	}
	return r.status == http.StatusPaymentRequired ||
		r.has("insufficient_quota", "perday", "insufficient balance", "credit balance is too low", `"1113"`, `"code":1113`)
}

// overflows reports whether the request is too long, for the model's window or
// for all that a rate limit allows in a minute.
func (r *refusal) overflows() bool {
	if r.status == http.StatusRequestEntityTooLarge || r.has("request too large for") {
		return true
	}
	return !r.throttled() && r.has(
		"context_length_exceeded", "maximum context length", "exceeds the context window", "exceed the configured limit",
		"prompt is too long", "exceed context limit", "request_too_large", "input token count", "range of input length",
		"exceeded model token limit", "prompt too long", "prompt exceeds max length", `"1261"`, "context_window_exceeded",
		"reduce the length of the messages", "maximum prompt length", "exceeds the available context size",
		"exceed_context_size_error", "greater than the context length", "context length of only",
		"context size has been exceeded", "longer than the context length", "exceeds the context length",
		"longer than the maximum model length", "context window exceeds limit")
}

var windowPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:n_ctx\\?"?: ?|(?:context|prompt|model) length (?:is|of only|of) |configured limit of |` +
		`context size \(|context length \(|(?:>|\\u003e) |tokens allowed \(?|should be \[1, ?|token limit: |\(tpm\): limit )(\d[\d,]{2,})|` +
		`(\d+) maximum context length`)
})

// window returns the limit that an overflow names, or zero.
func (r *refusal) window() int {
	found := windowPattern().FindStringSubmatch(r.body)
	if found == nil {
		return 0
	}
	size, _ := strconv.Atoi(strings.ReplaceAll(found[1]+found[2], ",", ""))
	return size
}

var delayPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:retrydelay\\?": ?\\?"|(?:try again|retry) (?:in|after) )((?:[\d.]+ ?(?:ms|h|m|s))+)`)
})

// delay returns how long the server asks to be left alone, or zero.
func (r *refusal) delay() time.Duration {
	if wait, err := time.ParseDuration(r.header.Get("Retry-After-Ms") + "ms"); err == nil {
		return wait
	}
	after := r.header.Get("Retry-After")
	if wait, err := time.ParseDuration(after + "s"); err == nil {
		return wait
	}
	if when, err := http.ParseTime(after); err == nil {
		return time.Until(when)
	}
	if found := delayPattern().FindStringSubmatch(r.body); found != nil {
		wait, _ := time.ParseDuration(strings.ReplaceAll(found[1], " ", ""))
		return wait
	}
	return 0
}
