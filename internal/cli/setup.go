package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"pincer/agent/model"
	"pincer/internal/config"
	"pincer/internal/setup"
	"pincer/ui"
)

var errNoServer = errors.New("no model is set up. Run `pincer` to find and choose one, or set MODEL_BASE_URL to an OpenAI-compatible " +
	"server (with MODEL_NAME and MODEL_API_KEY if it needs them), or a provider's key such as OPENAI_API_KEY. `pincer demo` needs no model")

// endpointOf is the server and model that the settings and the environment name.
func endpointOf(s config.Settings) model.Endpoint {
	prices := make(map[string]model.Price, len(s.Prices))
	for name, price := range s.Prices {
		prices[name] = model.Price(price)
	}
	return model.FromEnvironment(model.Endpoint{
		BaseURL: s.BaseURL, Key: s.APIKey, Model: s.Model, Effort: s.Effort, Wire: s.Wire,
		Temperature: s.Temperature, Prices: prices, StateDir: s.StateDir,
	}, os.Getenv)
}

func connector(s config.Settings) func(name, effort string) *model.Client {
	return func(name, effort string) *model.Client {
		endpoint := endpointOf(s)
		endpoint.Model, endpoint.Effort = name, effort
		return model.New(endpoint)
	}
}

// withModel fills in the model when the settings name a server that has only one.
func withModel(ctx context.Context, settings config.Settings) (config.Settings, error) {
	endpoint := endpointOf(settings)
	if endpoint.BaseURL == "" {
		return settings, usage(errNoServer)
	}
	if settings.Model = endpoint.Model; settings.Model != "" {
		return settings, nil
	}
	names, err := model.New(endpoint).Models(ctx)
	if errors.Is(err, model.ErrNoList) {
		return settings, usage(err)
	} else if err != nil {
		return settings, err
	}
	if len(names) != 1 {
		return settings, usage(fmt.Errorf("choose a model with --model; the server has %d: %.400s", len(names), strings.Join(names, ", ")))
	}
	settings.Model = names[0]
	return settings, nil
}

// askModel has the user settle whatever the settings leave open. Only a first
// run's choice is saved: one for a server named by a flag is for that run.
func askModel(ctx context.Context, settings config.Settings) (_ config.Settings, err error) {
	endpoint := endpointOf(settings)
	guide := setup.Guide{
		Choose: ui.Choose, Ask: ui.Ask, Dismissed: ui.ErrDismissed,
		Getenv: os.Getenv, Servers: setup.UsualServers(), Patience: setup.UsualPatience, File: settings.File(),
	}
	switch {
	case endpoint.BaseURL != "" && endpoint.Model != "":
	case settings.BaseURL != "":
		settings.Model, err = guide.Pick(ctx, model.New(endpoint))
	default:
		var choice setup.Choice
		if choice, err = guide.Run(ctx); err == nil {
			settings = withChoice(settings, choice)
		}
	}
	if errors.Is(err, ui.ErrDismissed) {
		err = exit{status: exitInterrupted}
	}
	return settings, err
}

func withChoice(settings config.Settings, choice setup.Choice) config.Settings {
	if err := settings.SaveEndpoint(choice.BaseURL, choice.Model, choice.Key); err != nil {
		settings.Warnings = append(settings.Warnings, fmt.Sprintf("The model is set for this run only: %v", err))
	}
	settings.BaseURL, settings.Model, settings.APIKey = choice.BaseURL, choice.Model, cmp.Or(choice.Key, settings.APIKey)
	return settings
}
