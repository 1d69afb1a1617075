package model

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/sashabaranov/go-openai"

	"pincer/agent/event"
	"pincer/agent/model/sse"
	"pincer/workspace/clip"
)

// OverflowError says that the conversation does not fit the model's window. It
// is also returned where the server would silently drop part of it.
type OverflowError struct {
	// Window is in tokens; zero when the server did not say.
	Window int
	// Detail is the server's account, or what the user can do.
	Detail string
}

func (e *OverflowError) Error() string {
	if e.Window == 0 {
		return "the conversation does not fit the model's context window: " + e.Detail
	}
	return fmt.Sprintf("the conversation does not fit the model's context window of %d tokens: %s", e.Window, e.Detail)
}

var (
	errEmpty    = errors.New("the reply was empty")
	errFiltered = errors.New("its content filter stopped the reply")
	errNotModel = errors.New("it answers, but not as a model server")
)

// unreachableError is a failure to connect.
type unreachableError struct{ error }

func (e unreachableError) Unwrap() error { return e.error }

// outcome says how a stream ended: nil only if the reply is whole.
func (x *exchange) outcome(d *draft, err error) error {
	if cause := context.Cause(x.ctx); cause != nil && !errors.Is(err, io.EOF) {
		err = cause
	}
	_, refused := errors.AsType[*refusal](err)
	switch {
	case refused, errors.Is(err, errSurveyed), errors.Is(err, context.Canceled):
		return err
	case !x.connected.Load():
		return unreachableError{err}
	case x.stream == nil:
		return err
	case d.finish != "" && !errors.Is(err, errGarbled), x.stream.Done() && errors.Is(err, io.EOF):
		return nil
	case x.stream.Stray() != "" && d.first.IsZero():
		return fmt.Errorf("%w: %s", errNotModel, x.stream.Stray())
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the reply broke off")
	}
	return err
}

// judge finds the failures that come as a well-formed reply.
func (c *Client) judge(p *plan, d *draft, reply event.Reply) error {
	window := c.knownWindow()
	empty := reply.Text == "" && len(reply.Calls) == 0 && !reply.Final && reply.Fault == ""
	// Near the end of its window, a server may stop early or say nothing.
	full := window > 0 && reply.Usage.Input+reply.Usage.Output >= window-window/100
	switch {
	case d.finish == openai.FinishReasonContentFilter, d.finish == "sensitive": // GLM's word
		return errFiltered
	case d.finish == "insufficient_system_resource", d.finish == "network_error", d.finish == "abort": // DeepSeek, GLM, vLLM
		return fmt.Errorf("the reply broke off (%s)", d.finish)
	case d.finish == "model_context_window_exceeded", full && (empty || d.cutOff()):
		return &OverflowError{Window: window, Detail: "the server ran out of room for the reply"}
	case empty:
		return errEmpty
	}
	return c.auditOllama(p, d, reply.Usage)
}

type faultKind int

const (
	permanent faultKind = iota
	// adapted is a refusal that the next request avoids.
	adapted
	throttled
	transient
	blank
	unreachable
	malformedCall
)

// fault is a failed attempt, and what to do about it.
type fault struct {
	kind faultKind
	// why and advice are safe to show.
	why, advice string
	wait        time.Duration
	overflow    *OverflowError
}

func (f fault) final() error {
	if f.overflow != nil {
		return f.overflow
	}
	return errors.New(strings.TrimRight(f.why, ".") + ". " + cmp.Or(f.advice, "Try again later, or choose another model."))
}

const checkAddress = "Check the base URL (MODEL_BASE_URL); it usually ends in /v1."

// diagnose classifies an error. The plan is nil outside a model request.
func (c *Client) diagnose(err error, p *plan) fault {
	if r, ok := errors.AsType[*refusal](err); ok {
		return c.diagnoseRefusal(r, p)
	}
	f := fault{kind: transient, why: c.address.Host + ": " + c.quote(err.Error())}
	var overflows bool
	if f.overflow, overflows = errors.AsType[*OverflowError](err); overflows {
		f.kind = permanent
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, unreached := errors.AsType[unreachableError](err)
	switch {
	case untrusted:
		f.kind, f.advice = permanent, "If you trust its issuer, name the issuer's certificate in SSL_CERT_FILE."
	case errors.Is(err, openai.ErrReasoningToolsRequireResponses), errors.Is(err, openai.ErrReasoningEffortUnsupported),
		errors.Is(err, openai.ErrChatCompletionInvalidModel):
		f.kind, f.why, f.advice = permanent, err.Error(), "Change the model, wire or effort in the settings."
	case unreached:
		f.kind, f.why = unreachable, "cannot reach "+c.Address()+": "+c.quote(err.Error())
		f.advice = "Check that the server is running, and the base URL (MODEL_BASE_URL) and any proxy variables."
		if p != nil && c.reached.Load() { // the address is right, so the server or the network may come back
			f.kind = transient
		}
	case errors.Is(err, errEmpty):
		f.kind = blank
	case errors.Is(err, errNotModel):
		f.kind, f.advice = permanent, checkAddress
	case errors.Is(err, errFiltered), errors.Is(err, sse.ErrTooLarge):
		f.kind, f.advice = permanent, "Reword the request, or choose another model."
	}
	return f
}

func (c *Client) diagnoseRefusal(r *refusal, p *plan) fault {
	f := fault{why: fmt.Sprintf("%s answered %d: %s", c.address.Host, r.status, c.quote(cmp.Or(r.words, http.StatusText(r.status))))}
	if r.status == http.StatusOK {
		f.why = c.address.Host + " failed: " + c.quote(r.words)
	}
	switch {
	case r.status == http.StatusUnauthorized, r.status == http.StatusForbidden, r.has("invalid_api_key", "api key not valid"):
		f.advice = "Check the API key (" + strings.Join(append([]string{"MODEL_API_KEY"}, c.preset.KeyVariables...), " or ") + ") and its access to this model."
	case r.spent():
		f.advice = "Add credit or wait for the quota to renew, or choose another provider."
	case r.overflows():
		f.overflow = &OverflowError{Window: cmp.Or(r.window(), c.knownWindow()), Detail: c.quote(r.words)}
		c.setWindow(f.overflow.Window)
	case r.throttled():
		f.kind, f.wait = throttled, r.delay()
	case r.has("tool_use_failed", "error parsing tool call", "failed to parse tool call"):
		f.kind, f.why = malformedCall, "The server could not read your tool call, so it did not run. Send it again as valid JSON. It said: "+c.quote(r.words)
	default:
		c.diagnoseRequest(&f, r, p)
	}
	return f
}

// diagnoseRequest deals with a refusal that may be about what was sent. Some
// servers answer 500 to those too.
func (c *Client) diagnoseRequest(f *fault, r *refusal, p *plan) {
	if p != nil && r.status <= http.StatusNotImplemented {
		if q, found := p.lesson(r, c.address.Path == ""); found {
			c.learn(q)
			f.kind, f.why = adapted, fmt.Sprintf("adapting (%s), as %s", q, f.why)
			return
		}
	}
	switch {
	case r.has("jinja", "invalid_request", "invalid_prompt", "requires more system memory"), r.status == http.StatusNotImplemented:
		f.advice = "Check the model's name and settings; pincer doctor tests them."
	case r.status >= http.StatusInternalServerError, r.status == http.StatusOK, r.status == http.StatusRequestTimeout, r.status == http.StatusConflict:
		f.kind, f.wait = transient, r.delay()
	case r.status < http.StatusBadRequest:
		f.advice = "If you trust that address, make it the base URL (MODEL_BASE_URL)."
	case r.has("model"):
		f.advice = "Check the model's name (MODEL_NAME); pincer doctor lists the server's models."
	case r.isMissing():
		f.advice = checkAddress
	default:
		f.advice = "Run pincer doctor to test the settings."
	}
}

// quote makes a server's words safe to show: one line, and no secret.
func (c *Client) quote(words string) string {
	password, _ := c.address.User.Password()
	for _, secret := range []string{c.endpoint.Key, password, c.address.RawQuery} {
		if len(secret) > 3 { // hiding a stand-in such as "x" would only garble the text
			words = strings.ReplaceAll(words, secret, "[hidden]")
		}
	}
	return event.Visible(clip.Head(strings.Join(strings.Fields(words), " "), 600))
}

const (
	// longestWait is the most that a server may ask for.
	longestWait = 10 * time.Minute
	// reachWithin, with the time allowed to connect, stays under ten seconds.
	reachWithin = 2 * time.Second
)

// retries counts the failures of one request, by kind.
type retries struct {
	began time.Time
	pause time.Duration
	count [malformedCall]int
}

// next says whether to try again, and after how long.
func (r *retries) next(f fault) (time.Duration, bool) {
	limits := [malformedCall]int{adapted: 12, throttled: 8, transient: 5, blank: 3, unreachable: 2}
	failures := r.count[f.kind]
	r.count[f.kind]++
	if failures >= limits[f.kind] || f.wait > longestWait {
		return 0, false
	}
	if f.kind == adapted || f.wait > 0 {
		return f.wait, true
	}
	wait := r.pause << min(failures, 6)
	wait -= rand.N(wait / 4) // so that throttled clients do not return together
	return wait, f.kind != unreachable || time.Since(r.began)+wait < reachWithin
}
