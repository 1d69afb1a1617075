package mcp

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"pincer/agent/event"
)

// Prompts lists, as slash commands, the prompts of the servers that are ready.
// It starts those that have never run, and waits for none.
func (s *Servers) Prompts() []event.Item {
	var items []event.Item
	for _, l := range s.links() {
		if offer := l.offer.Load(); offer != nil {
			for i, name := range offer.commands(l.server.family) {
				prompt := offer.prompts[i]
				items = append(items, event.Item{Value: name, Group: "mcp", Detail: strings.TrimSpace(usage(prompt) + " " + prompt.Description)})
			}
		}
	}
	return items
}

// Prompt expands the slash command name, and reports whether it is a server's.
func (s *Servers) Prompt(ctx context.Context, name, args string) (string, bool, error) {
	for _, server := range s.all {
		if strings.HasPrefix(name, server.family+"__") {
			text, err := server.prompt(ctx, name, args)
			return text, true, err
		}
	}
	return "", false, nil
}

func (s *server) prompt(ctx context.Context, name, args string) (string, error) {
	offer, err := s.offered(ctx)
	if err != nil {
		return "", err
	}
	commands := offer.commands(s.family)
	i := slices.Index(commands, name)
	if i < 0 {
		return "", fmt.Errorf("there is no /%s; the MCP server %s has the prompts %v", name, s.config.Name, commands)
	}
	prompt := offer.prompts[i]
	values, rest, err := bind(prompt.Arguments, args)
	if err != nil {
		return "", fmt.Errorf("%w; write /%s %s", err, name, usage(prompt))
	}
	reply, err := ask(ctx, s, nil, func(ctx context.Context, session *sdk.ClientSession, _ string) (*sdk.GetPromptResult, error) {
		return session.GetPrompt(ctx, &sdk.GetPromptParams{Name: prompt.Name, Arguments: values})
	})
	if err != nil {
		return "", err
	}
	var out answer
	for _, message := range reply.Messages {
		if message != nil {
			out.add(message.Content)
		}
	}
	text := strings.ReplaceAll(strings.Join(append(out.parts, rest), "\n\n"), imageNote, "[image left out]")
	return strings.TrimSpace(text), nil
}

func (o *offer) commands(family string) []string {
	names := make([]string, len(o.prompts))
	for i, prompt := range o.prompts {
		names[i] = prompt.Name
	}
	return members(family, names)
}

// bind gives each argument a word or a quoted phrase, and the last one all
// that is left. Text remains only if there are no arguments.
func bind(arguments []*sdk.PromptArgument, text string) (values map[string]string, rest string, err error) {
	values, rest = map[string]string{}, strings.TrimSpace(text)
	for i, argument := range arguments {
		if argument == nil {
			continue
		}
		if rest == "" && argument.Required {
			return nil, "", fmt.Errorf("%s is missing", argument.Name)
		}
		value, after := firstWord(rest)
		if i == len(arguments)-1 && after != "" {
			value, after = rest, ""
		}
		if rest = after; value != "" {
			values[argument.Name] = value
		}
	}
	return values, rest, nil
}

func firstWord(text string) (word, rest string) {
	if strings.HasPrefix(text, `"`) || strings.HasPrefix(text, "'") {
		if word, rest, closed := strings.Cut(text[1:], text[:1]); closed {
			return word, strings.TrimSpace(rest)
		}
	}
	end := strings.IndexFunc(text+" ", unicode.IsSpace)
	return text[:end], strings.TrimSpace(text[end:])
}

func usage(prompt *sdk.Prompt) string {
	var words []string
	for _, argument := range prompt.Arguments {
		switch {
		case argument == nil:
		case argument.Required:
			words = append(words, strings.ToUpper(argument.Name))
		default:
			words = append(words, "["+strings.ToUpper(argument.Name)+"]")
		}
	}
	return strings.Join(words, " ")
}
