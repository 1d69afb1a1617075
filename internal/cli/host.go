package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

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
	list, err := h.store.List(resolved(dir))
	if len(list) > 0 {
		return list, nil // a transcript that cannot be read costs only itself
	}
	return nil, err
}

func (h *host) Open(ctx context.Context, request event.Open) (event.Client, error) {
	request.Dir = cmp.Or(resolved(request.Dir), h.home.Dir)
	log, err := h.log(request)
	if err != nil {
		return nil, err
	}
	parts, err := h.partsFor(ctx, request, log)
	if err != nil {
		return nil, errors.Join(err, log.Close())
	}
	client, err := parts.start()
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

func (h *host) partsFor(ctx context.Context, request event.Open, log *session.Log) (*assembly, error) {
	dir := log.Info().Dir
	if dir == "" {
		dir = h.filedUnder(log.Info().ID, request.Dir)
	}
	if dir == "" {
		return nil, usage(fmt.Errorf("the first record of %s is damaged; open that session from its folder", log.Path()))
	}
	settings, err := h.settingsFor(ctx, dir)
	if err != nil {
		return nil, err
	}
	return assemble(settings, request, log)
}

// filedUnder finds the folder of a session that no longer names it: the one
// asked for, or another session's. It returns "" if it is neither.
func (h *host) filedUnder(id, asked string) string {
	all, _ := h.store.List("")
	tried := map[string]bool{"": true}
	for _, other := range append([]event.Summary{{Dir: asked}}, all...) {
		if tried[other.Dir] {
			continue
		}
		tried[other.Dir] = true
		if list, _ := h.store.List(other.Dir); slices.ContainsFunc(list, func(s event.Summary) bool { return s.ID == id }) {
			return other.Dir
		}
	}
	return ""
}

func (h *host) log(request event.Open) (*session.Log, error) {
	switch {
	case request.ID == "":
		return h.store.Create(request.Dir), nil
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

// named returns the id that an argument or --resume gives, if either does.
func (a *app) named(args []string) (string, error) {
	id := cmp.Or(append(args, a.resume)...)
	if id != "" && a.latest || a.resume != "" && id != a.resume {
		return "", usage(errors.New("an ID, --resume and --continue each choose a session; give one of them"))
	}
	return id, nil
}

// open starts the session that the flags ask for. One that another instance
// has open is continued in a fork.
func (a *app) open(ctx context.Context, sessions event.Host, settings config.Settings, unattended bool) (event.Client, error) {
	id, err := a.named(nil)
	if err == nil && a.latest {
		id, err = newest(settings)
	}
	if err != nil {
		return nil, err
	}
	request := event.Open{Dir: settings.Dir, ID: id, Unattended: unattended}
	client, err := sessions.Open(ctx, request)
	if errors.Is(err, event.ErrInUse) {
		warn(err.Error() + ", so this one goes on in a fork")
		request.Fork = true
		return sessions.Open(ctx, request)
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
