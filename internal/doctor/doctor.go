// Package doctor tests what a session depends on, and says how to mend what fails.
package doctor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"pincer/agent/event"
	"pincer/agent/model"
)

// replyWithin allows for loading a large model from disk.
const replyWithin = 5 * time.Minute

// Report prints each finding as it is made.
type Report struct {
	Out io.Writer
	// Failed says that at least one check failed.
	Failed bool
}

// OK reports a check that passed.
func (r *Report) OK(check, text string) { r.line("✓", check, text) }

// Warn reports something that works less well than it could.
func (r *Report) Warn(check, text string) { r.line("!", check, text) }

// Fail reports a check that failed. The text says how to mend it.
func (r *Report) Fail(check, text string) {
	r.Failed = true
	r.line("✗", check, text)
}

func (r *Report) line(mark, check, text string) {
	text = strings.ReplaceAll(event.Visible(text), "\n", "\n"+strings.Repeat(" ", 13))
	fmt.Fprintf(r.Out, "%s %-10s %s\n", mark, check, text)
}

// Model checks the server, a real tool call and the window. A window that the
// settings state is zero if they state none.
func (r *Report) Model(ctx context.Context, endpoint model.Endpoint, statedWindow int) {
	var found bool
	if endpoint.Model, found = r.endpoint(ctx, endpoint); !found {
		return
	}
	client := model.New(endpoint)
	window := client.Window(ctx)
	if r.toolCall(ctx, client); ctx.Err() == nil {
		r.window(max(window, client.Window(ctx)), statedWindow)
	}
}

// endpoint returns the model to test, if there is one.
func (r *Report) endpoint(ctx context.Context, e model.Endpoint) (string, bool) {
	client := model.New(e)
	names, err := client.Models(ctx)
	if err != nil && !errors.Is(err, model.ErrNoList) {
		r.Fail("endpoint", err.Error())
		return "", false
	}
	key := "without a key"
	if e.Key != "" {
		key = "with a key"
	}
	r.OK("endpoint", fmt.Sprintf("%s answers %s, and lists %s", client.Address(), key, english.Plural(len(names), "model", "")))
	listed := fmt.Sprintf("%.400s", strings.Join(names, ", "))
	switch {
	case e.Model == "" && len(names) == 1:
		r.OK("model", names[0]+", the server's only one")
		return names[0], true
	case e.Model == "" && len(names) == 0:
		r.Fail("model", "none is set, and the server lists none. Load one there, or name it with --model or MODEL_NAME.")
	case e.Model == "":
		r.Fail("model", "none is set. Name one with --model or MODEL_NAME: "+listed)
	case len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool {
		return strings.TrimPrefix(name, "models/") == e.Model || name == e.Model || name == e.Model+":latest"
	}):
		r.Warn("model", fmt.Sprintf("%s is not among those listed: %s", e.Model, listed))
	default:
		r.OK("model", e.Model)
	}
	return e.Model, e.Model != ""
}

// toolCall has the model call a tool, and the server accept its result.
func (r *Report) toolCall(ctx context.Context, client *model.Client) {
	const check, tool = "tool call", "get_current_time"
	ctx, cancel := context.WithTimeout(ctx, replyWithin)
	defer cancel()
	request := model.Request{
		Messages: []model.Message{{Text: "Call the " + tool + " tool, then tell me the time."}},
		Tools:    []event.ToolSpec{{Name: tool, Description: "Gives the date and time.", Schema: json.RawMessage(`{"type":"object","properties":{}}`)}},
	}
	observer := model.Observer{Retry: func(why string, _ time.Duration) { r.Warn(check, "trying again: "+why) }}
	began := time.Now()
	reply, err := client.Stream(ctx, request, observer)
	took := time.Since(began).Round(time.Millisecond)
	called := slices.IndexFunc(reply.Calls, func(call event.ToolCall) bool { return call.Name == tool && call.Fault == "" })
	if called >= 0 {
		request.Messages = append(request.Messages, model.Message{Reply: &reply})
		for i := range reply.Calls {
			request.Messages = append(request.Messages, model.Message{Answers: &reply.Calls[i], Text: began.Format(time.RFC3339)})
		}
		_, err = client.Stream(ctx, request, observer)
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		r.Fail(check, fmt.Sprintf("no whole reply in %v. Choose a smaller model, or see the server's log.", replyWithin))
	case err != nil:
		r.Fail(check, err.Error())
	case called < 0:
		r.Fail(check, fmt.Sprintf("the model made no usable call, and said %.200q.\nChoose a model that is trained to call tools.", reply.Text))
	case client.Prompted():
		r.Warn(check, fmt.Sprintf("works in %v, with the tools described in the prompt, as the server offers none for this model.\n"+
			"Native calls are more reliable: on llama.cpp use --jinja and a template with tools; on vLLM, --enable-auto-tool-choice.", took))
	case reply.Calls[called].Repair != "":
		r.Warn(check, fmt.Sprintf("works in %v, after a repair: %s", took, reply.Calls[called].Repair))
	default:
		r.OK(check, fmt.Sprintf("native, in %v, and its result was accepted", took))
	}
}

func (r *Report) window(served, stated int) {
	switch {
	case served == 0 && stated == 0:
		r.Warn("window", "the server does not say, so it is learned from the first overflow. To state it, set context_window or --context-window.")
	case served == 0:
		r.OK("window", fmt.Sprintf("%d tokens, by the settings", stated))
	case served < model.SmallWindow:
		r.Warn("window", fmt.Sprintf("only %d tokens, so a session will often be compacted.\nOn llama.cpp, raise -c; on Ollama, %s.", served, model.OllamaAdvice))
	case stated > served:
		r.Warn("window", fmt.Sprintf("%d tokens, which is less than the %d in the settings. The server's figure is used.", served, stated))
	default:
		r.OK("window", fmt.Sprintf("%d tokens", served))
	}
}

// Sandbox reports the outcome of the sandbox's proof.
func (r *Report) Sandbox(problem error) {
	if problem == nil {
		r.OK("sandbox", "confines commands, as its canary proved")
		return
	}
	advice := "In a container that is itself the boundary, pass --no-sandbox."
	if strings.Contains(problem.Error(), "namespace") || errors.Is(problem, fs.ErrPermission) {
		advice = "Allow unprivileged user namespaces (on Ubuntu, through an AppArmor profile for pincer).\n" + advice
	}
	r.Fail("sandbox", fmt.Sprintf("%v.\nUntil it works, every command that no allow rule covers asks.\n%s", problem, advice))
}
