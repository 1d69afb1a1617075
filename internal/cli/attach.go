package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"pincer/agent/event"
	"pincer/ui"
	"pincer/ui/gateway"
)

func (a *app) attachCommand() *cobra.Command {
	var address string
	var fresh bool
	command := &cobra.Command{
		Use:   "attach [ID]",
		Short: "Open the screen on a gateway's session; quitting leaves it running",
		Long:  "Open the screen on a session that pincer serve holds: with no ID, this folder's newest there, or a new one.",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			id, err := a.named(args)
			if err != nil {
				return err
			}
			if id != "" && fresh {
				return usage(errors.New("--new and an ID each choose a session; give one of them"))
			}
			if err := refuseSessionFlags(cmd); err != nil {
				return err
			}
			return a.attach(cmd.Context(), address, id, fresh)
		},
	}
	command.Flags().StringVar(&address, "gateway", "", "the gateway's `ADDRESS`: a socket's path, or HOST:PORT with "+tokenVariable+" set")
	command.Flags().BoolVar(&fresh, "new", false, "start a new session")
	return command
}

// refuseSessionFlags stops a flag such as --deny from seeming to hold when the
// gateway never hears of it.
func refuseSessionFlags(cmd *cobra.Command) (err error) {
	cmd.InheritedFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && !slices.Contains([]string{"directory", "resume", "continue"}, flag.Name) {
			err = usage(fmt.Errorf("--%s has no effect on a gateway's session; give it to pincer serve", flag.Name))
		}
	})
	return err
}

func (a *app) attach(ctx context.Context, address, id string, fresh bool) error {
	if err := needTerminal(); err != nil {
		return err
	}
	sessions, dir, err := a.dial(address)
	if err != nil {
		return err
	}
	if id == "" && !fresh {
		list, err := sessions.Sessions(ctx, dir)
		if err != nil {
			return explainAttach(err)
		}
		if len(list) > 0 {
			id = list[0].ID
		}
	}
	client, err := sessions.Open(ctx, event.Open{Dir: dir, ID: id})
	if err != nil {
		return explainAttach(err)
	}
	return runScreen(ctx, ui.Options{Host: sessions, Client: client, Dir: dir})
}

// dial returns the gateway, and the folder to ask it for.
func (a *app) dial(address string) (event.Host, string, error) {
	dir := resolved(a.dir)
	switch {
	case address == "":
		settings, err := a.load(a.dir)
		if err != nil {
			return nil, "", err
		}
		address = gateway.Socket(gatewayDir(settings))
	case filepath.IsAbs(a.dir):
		dir = a.dir // it may be another machine's, where this one's links mean nothing
	}
	sessions, err := gateway.Dial(address, givenToken())
	if err != nil {
		return nil, "", usage(err)
	}
	return sessions, dir, nil
}

func explainAttach(err error) error {
	switch {
	case errors.Is(err, gateway.ErrUnreachable):
		return fmt.Errorf("%w; `pincer serve` starts one", err)
	case errors.Is(err, gateway.ErrToken):
		return usage(fmt.Errorf("%w; set %s", err, tokenVariable))
	case errors.Is(err, event.ErrInUse):
		return fmt.Errorf("%w; quit that one, or add --new", err)
	}
	return err
}
