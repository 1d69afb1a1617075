package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"pincer/internal/config"
	"pincer/ui/gateway"
	"pincer/workspace"
)

const tokenVariable = "PINCER_GATEWAY_TOKEN"

func (a *app) serveCommand() *cobra.Command {
	var options gateway.Options
	command := &cobra.Command{
		Use:   "serve",
		Short: "Hold sessions in a gateway, for pincer attach and for scripts",
		Long: "Hold sessions in a gateway that outlives its terminal. It listens on a private socket in Pincer's\n" +
			"state folder. On TCP it needs a token: " + tokenVariable + ", or one that it makes.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.serve(cmd.Context(), options) },
	}
	command.Flags().StringVar(&options.TCP, "listen", "", "also listen on TCP, at an `ADDRESS`: PORT on loopback, or HOST:PORT")
	command.Flags().IntVar(&options.MaxSessions, "max-sessions", gateway.DefaultMaxSessions, "hold at most `N` sessions open at once")
	return command
}

func (a *app) serve(ctx context.Context, options gateway.Options) error {
	a.flags.Gateway = true
	settings, err := a.load(a.dir)
	if err != nil {
		return err
	}
	options.Dir = gatewayDir(settings)
	if options.TCP != "" {
		if options.Token, err = serverToken(options.Dir); err != nil {
			return err
		}
	}
	if err := options.Check(); err != nil {
		return usage(err)
	}
	// A closed terminal must not end the gateway.
	signal.Reset(syscall.SIGHUP)
	outlive(syscall.SIGHUP)

	options.Ready = func(addresses []string) {
		for _, address := range addresses {
			warn("listening on " + address)
		}
	}
	return gateway.Serve(ctx, a.roamingHost(settings), options)
}

// gatewayDir is in the state folder because the sandbox hides that.
func gatewayDir(settings config.Settings) string { return filepath.Join(settings.StateDir, "gateway") }

func givenToken() string { return strings.TrimSpace(os.Getenv(tokenVariable)) }

// serverToken is the user's token, or else one that is made once and kept.
func serverToken(dir string) (string, error) {
	if token := givenToken(); token != "" {
		return token, nil
	}
	path := filepath.Join(dir, "token")
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		data = []byte(rand.Text() + "\n")
		err = workspace.WriteAtomic(path, data, 0o600)
	}
	if err != nil {
		return "", fmt.Errorf("the gateway's token: %w", err)
	}
	warn("the token for TCP is in " + path)
	return strings.TrimSpace(workspace.DecodeText(data)), nil
}
