package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"pincer/agent/model"
	"pincer/internal/config"
)

var errNoServer = errors.New("no model is set up. Set MODEL_BASE_URL (and MODEL_NAME and MODEL_API_KEY if the server needs them) " +
	"to an OpenAI-compatible server, or a provider's key such as OPENAI_API_KEY. `pincer demo` needs no model")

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
	if err != nil {
		return settings, err
	}
	if len(names) != 1 {
		return settings, usage(fmt.Errorf("choose a model with --model; the server has %d: %.400s", len(names), strings.Join(names, ", ")))
	}
	settings.Model = names[0]
	return settings, nil
}
