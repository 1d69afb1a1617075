package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"pincer/agent/event"
	"pincer/internal/config"
	"pincer/internal/demo"
	"pincer/internal/setup"
	"pincer/ui"
)

// screen runs the full-screen UI in the chosen folder.
func (a *app) screen(ctx context.Context, args []string) error {
	settings, err := a.load(a.dir)
	if err != nil {
		return err
	}
	if err := needTerminal(); err != nil {
		return err
	}
	options, err := opening(ctx, strings.Join(args, " "))
	if err != nil {
		return err
	}
	if settings, err = a.askTrust(ctx, settings); err != nil {
		return err
	}
	if settings, err = askModel(ctx, settings); errors.Is(err, setup.ErrDemo) {
		return a.demo(ctx)
	} else if err != nil {
		return err
	}
	return a.show(ctx, settings, options)
}

// opening attaches piped input to the prompt, or with no prompt makes it the draft.
func opening(ctx context.Context, prompt string) (ui.Options, error) {
	piped, err := readPipe(ctx, true)
	if prompt == "" || piped == "" {
		return ui.Options{Prompt: prompt, Draft: piped}, err
	}
	return ui.Options{Prompt: prompt, Attachments: []event.Attachment{{Name: "stdin", Text: piped}}}, err
}

// runScreen leaves SIGINT to the screen, which ignores it while an editor has
// the terminal: Ctrl+C there is meant for the editor alone.
func runScreen(ctx context.Context, options ui.Options) error {
	life, stop := signal.NotifyContext(context.WithoutCancel(ctx), syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if err := ctx.Err(); err != nil {
		return errors.Join(err, options.Client.Close())
	}
	return ui.Run(life, options)
}

func (a *app) show(ctx context.Context, settings config.Settings, options ui.Options) (err error) {
	options.Host, options.Dir = NewHost(settings), settings.Dir
	if options.Client, err = a.open(ctx, options.Host, settings, false); err != nil {
		return err
	}
	return runScreen(ctx, options)
}

func needTerminal() error {
	if !isTerminal(os.Stdout) {
		return usage(errors.New("the screen needs a terminal; in a script, use `pincer run`"))
	}
	return nil
}

// askTrust lists what a project's own settings would turn on, and lets the user accept them.
func (a *app) askTrust(ctx context.Context, settings config.Settings) (config.Settings, error) {
	if settings.Untrusted == nil {
		return settings, nil
	}
	const trust = "Trust them"
	text := "They can run programs and lift approvals. Trusting them turns on:\n\n" + strings.Join(settings.Untrusted.Lines, "\n")
	choice, err := ui.Choose(ctx, "This project has its own settings", text, []event.Item{
		{Value: "Leave them off", Detail: "its deny and ask rules still apply"},
		{Value: trust, Detail: "until they change"},
	})
	if errors.Is(err, ui.ErrDismissed) {
		return settings, exit{status: exitInterrupted}
	}
	if err != nil || choice != trust {
		return settings, err
	}
	if err := settings.Trust(); err != nil {
		return settings, err
	}
	return a.load(settings.Dir)
}

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Try the real screen and tools on a throw-away project, with a scripted model",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return a.demo(cmd.Context()) },
	}
}

// demo takes nothing from the user's settings and leaves nothing behind.
func (a *app) demo(ctx context.Context) error {
	if err := needTerminal(); err != nil {
		return err
	}
	stage, err := demo.Start()
	if err != nil {
		return err
	}
	defer stage.Close()
	settings := stage.Settings
	settings.NoSandbox = a.flags.NoSandbox
	return new(app).show(ctx, settings, ui.Options{Banner: demo.Banner, Draft: demo.Prompt})
}
