package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"pincer/agent/event"
	"pincer/agent/session"
	"pincer/internal/config"
	"pincer/workspace"
)

// host opens sessions in this process.
type host struct {
	store session.Store
	home  config.Settings
	// settingsFor gives the settings of any other folder, with a model chosen.
	settingsFor func(ctx context.Context, dir string) (config.Settings, error)
}

// NewHost returns a host whose sessions all have these settings, and so work
// in their folder.
func NewHost(settings config.Settings) event.Host {
	return newHost(settings, func(_ context.Context, dir string) (config.Settings, error) {
		if dir != settings.Dir {
			return settings, usage(fmt.Errorf("that session belongs to another folder; add -C %s", dir))
		}
		return settings, nil
	})
}

// roamingHost returns a host that reads each session's settings from its own
// folder as it opens. The settings given name the default folder.
func (a *app) roamingHost(settings config.Settings) event.Host {
	return newHost(settings, func(ctx context.Context, dir string) (config.Settings, error) {
		settings, err := a.load(dir)
		if err != nil {
			return settings, err
		}
		return withModel(ctx, settings)
	})
}

func newHost(home config.Settings, settingsFor func(context.Context, string) (config.Settings, error)) *host {
	return &host{store: storeOf(home), home: home, settingsFor: settingsFor}
}

func storeOf(settings config.Settings) session.Store {
	return session.Store{Root: filepath.Join(settings.StateDir, "sessions")}
}

func (h *host) Sessions(_ context.Context, dir string) ([]event.Summary, error) {
	return h.store.List(resolved(dir))
}

func (h *host) Open(ctx context.Context, request event.Open) (event.Client, error) {
	dir := cmp.Or(resolved(request.Dir), h.home.Dir)
	log, err := h.log(request, dir)
	if err != nil {
		return nil, err
	}
	settings, err := h.settingsFor(ctx, cmp.Or(log.Info().Dir, dir))
	if err != nil {
		return nil, errors.Join(err, log.Close())
	}
	client, err := assemble(settings, request, log)
	if err != nil {
		return nil, errors.Join(err, log.Close())
	}
	if request.Keep {
		if err := log.Keep(); err != nil {
			_ = client.Close() // it would only say the same
			return nil, err
		}
	}
	return client, nil
}

func (h *host) log(request event.Open, dir string) (*session.Log, error) {
	switch {
	case request.ID == "":
		return h.store.Create(dir), nil
	case !request.Fork:
		return h.store.Open(request.ID)
	}
	original, err := h.store.Read(request.ID)
	if err != nil {
		return nil, err
	}
	return h.store.Fork(original, request.Before)
}

// resolved spells a folder as sessions are filed under it. One that does not
// exist is left for the settings to complain of.
func resolved(dir string) string {
	if dir == "" {
		return ""
	}
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	return workspace.RealPath(dir)
}

// open starts the session that the flags ask for. One that another instance
// has open is continued in a fork.
func (a *app) open(ctx context.Context, sessions event.Host, settings config.Settings, unattended bool) (event.Client, error) {
	request := event.Open{Dir: settings.Dir, ID: a.resume, Unattended: unattended}
	if a.latest {
		if a.resume != "" {
			return nil, usage(errors.New("--continue and --resume each choose a session; give one of them"))
		}
		var err error
		if request.ID, err = newest(settings); err != nil {
			return nil, err
		}
	}
	client, err := sessions.Open(ctx, request)
	if errors.Is(err, event.ErrInUse) {
		warn(err.Error() + ", so this one goes on in a fork")
		request.Fork = true
		return sessions.Open(ctx, request)
	}
	if errors.Is(err, event.ErrNoSession) {
		return nil, usage(err)
	}
	return client, err
}

func newest(settings config.Settings) (string, error) {
	list, err := storeOf(settings).List(settings.Dir)
	if len(list) == 0 {
		return "", cmp.Or(err, fmt.Errorf("there is no session in %s yet", settings.Dir))
	}
	return list[0].ID, nil
}
