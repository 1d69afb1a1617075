// Package setup is the first run: it finds a provider's key or a local server,
// or guides the user to one, and lets them pick a model.
package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"pincer/agent/event"
	"pincer/agent/model"
)

// ErrDemo says that the user would rather try the demo.
var ErrDemo = errors.New("the demo was chosen")

// Choice is the model that the user picked.
type Choice struct {
	BaseURL, Model string
	// Key is set only if it was typed. One from a variable stays there.
	Key string
}

// Guide asks the questions.
type Guide struct {
	// Choose and Ask show a dialog, and return Dismissed if it is closed.
	Choose    func(ctx context.Context, title, text string, items []event.Item) (string, error)
	Ask       func(ctx context.Context, title, text string, secret bool) (string, error)
	Dismissed error

	Getenv func(string) string
	// Servers are the only addresses that are tried unasked, for as long as Patience.
	Servers  []Server
	Patience time.Duration
	// File is where the caller will save the choice.
	File string
}

// option is a line of a menu, and what choosing it leads to.
type option struct {
	event.Item
	take func(context.Context) (Choice, error)
}

// Run leads to a choice. A step that is closed or fails returns to the start.
func (g Guide) Run(ctx context.Context) (Choice, error) {
	problem := ""
	for {
		options := slices.Concat(g.localModels(ctx), g.providersWithKeys())
		text := "Choose a model to work with."
		if len(options) == 0 {
			text = "No provider's key is in the environment, and no local model server is running."
		}
		options = append(options,
			option{event.Item{Value: "Enter a server's address", Detail: "any OpenAI-compatible server"}, g.enterServer},
			option{event.Item{Value: "Enter a provider's key", Detail: "OpenAI, Anthropic, Gemini, OpenRouter and others"}, g.enterProvider},
			option{event.Item{Value: "Try the demo", Detail: "needs no model"}, func(context.Context) (Choice, error) { return Choice{}, ErrDemo }},
		)
		chosen, err := g.menu(ctx, "Welcome to Pincer", problem+text+" Your choice is saved in "+g.File+".", options)
		if err != nil {
			return Choice{}, err
		}
		choice, err := chosen.take(ctx)
		if err == nil || errors.Is(err, ErrDemo) || ctx.Err() != nil {
			return choice, err
		}
		if problem = ""; !errors.Is(err, g.Dismissed) {
			problem = "That did not work: " + err.Error() + "\n\n"
		}
	}
}

func (g Guide) menu(ctx context.Context, title, text string, options []option) (option, error) {
	items := make([]event.Item, len(options))
	byValue := map[string]option{}
	for i, o := range options {
		if _, taken := byValue[o.Value]; taken {
			o.Value += " (" + o.Group + ")"
		}
		items[i], byValue[o.Value] = o.Item, o
	}
	value, err := g.Choose(ctx, title, text, items)
	return byValue[value], err
}

func (g Guide) localModels(ctx context.Context) (options []option) {
	for _, server := range discover(ctx, g.Servers, g.Patience) {
		for _, name := range server.models {
			options = append(options, option{
				event.Item{Value: event.Visible(name), Group: server.Name, Detail: server.BaseURL},
				func(context.Context) (Choice, error) { return Choice{BaseURL: server.BaseURL, Model: name}, nil },
			})
		}
	}
	return options
}

// providersWithKeys contacts none of them until one is chosen.
func (g Guide) providersWithKeys() (options []option) {
	for _, preset := range model.Presets() {
		if endpoint, found := preset.InEnvironment(g.Getenv); found {
			options = append(options, option{
				event.Item{Value: preset.Name, Group: "set up in the environment", Detail: model.New(endpoint).Address()},
				func(ctx context.Context) (Choice, error) { return g.connect(ctx, endpoint.BaseURL, "") },
			})
		}
	}
	return options
}

func (g Guide) enterServer(ctx context.Context) (Choice, error) {
	return g.enter(ctx, "Its base URL, such as http://localhost:11434/v1")
}

func (g Guide) enter(ctx context.Context, hint string) (Choice, error) {
	address, err := g.Ask(ctx, "The server's address", hint, false)
	if err != nil {
		return Choice{}, err
	}
	if address = strings.TrimSpace(address); address == "" {
		return Choice{}, errors.New("no address was entered")
	}
	if err := model.New(model.Endpoint{BaseURL: address}).Err(); err != nil {
		return Choice{}, err
	}
	return g.enterKey(ctx, address, "Leave it empty if the server needs none.")
}

func (g Guide) enterProvider(ctx context.Context) (Choice, error) {
	var options []option
	for _, preset := range model.Presets() {
		options = append(options, option{event.Item{Value: preset.Name, Detail: preset.BaseURL}, func(ctx context.Context) (Choice, error) {
			if preset.BaseURL == "" {
				return g.enter(ctx, "Your resource's endpoint, such as https://NAME.openai.azure.com")
			}
			return g.enterKey(ctx, preset.BaseURL, "To keep it out of any file, quit and set "+preset.KeyVariables[0]+" instead.")
		}})
	}
	chosen, err := g.menu(ctx, "Choose a provider", "", options)
	if err != nil {
		return Choice{}, err
	}
	return chosen.take(ctx)
}

func (g Guide) enterKey(ctx context.Context, address, hint string) (Choice, error) {
	shown := model.New(model.Endpoint{BaseURL: address}).Address()
	key, err := g.Ask(ctx, "The API key", fmt.Sprintf("It goes only to %s, and is saved where only you can read it. %s", shown, hint), true)
	if err != nil {
		return Choice{}, err
	}
	return g.connect(ctx, address, strings.TrimSpace(key))
}

// connect tries a server with the key that it will be given, and picks a model.
func (g Guide) connect(ctx context.Context, address, typedKey string) (Choice, error) {
	key := cmp.Or(typedKey, g.Getenv("MODEL_API_KEY"))
	client := model.New(model.FromEnvironment(model.Endpoint{BaseURL: address, Key: key}, g.Getenv))
	name, err := g.Pick(ctx, client)
	if err != nil {
		return Choice{}, err
	}
	return Choice{BaseURL: client.BaseURL(), Model: name, Key: typedKey}, nil
}

// Pick returns the server's only model, or else the one that the user names.
func (g Guide) Pick(ctx context.Context, client *model.Client) (string, error) {
	const other = "Enter another name"
	names, err := client.Models(ctx)
	if err != nil && !errors.Is(err, model.ErrNoList) {
		return "", err
	}
	if len(names) == 1 {
		return names[0], nil
	}
	if len(names) > 0 {
		var items []event.Item
		for _, name := range append(names, other) {
			items = append(items, event.Item{Value: name})
		}
		if name, err := g.Choose(ctx, "Choose a model", "On "+client.Address()+". Type to narrow the list.", items); name != other {
			return name, err
		}
	}
	name, err := g.Ask(ctx, "The model's name", "As "+client.Address()+" knows it. On Azure, it is the deployment's name.", false)
	if name = strings.TrimSpace(name); name == "" {
		return "", cmp.Or(err, g.Dismissed)
	}
	return name, nil
}
