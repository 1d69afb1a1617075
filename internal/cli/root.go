// Package cli reads the command line and does all the wiring. It is the only
// package that knows concrete tools, providers and front ends.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"pincer/agent/event"
	"pincer/internal/config"
)

// Exit statuses, beside 0.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitStopped     = 3
	exitInterrupted = 130
)

// version is set by the release build.
var version string

// app is the flags that every command shares.
type app struct {
	flags       config.Flags
	dir         string
	temperature float64
	resume      string
	latest      bool
}

// exit ends the program with a status, and with a message unless err is nil.
type exit struct {
	status int
	err    error
}

func (e exit) Error() string { return fmt.Sprint(e.err) }
func (e exit) Unwrap() error { return e.err }

func usage(err error) error { return exit{exitUsage, err} }

// Main runs a command line and returns its exit status.
func Main(args []string) int {
	endings := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		endings = append(endings, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), endings...)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the program at once

	root, parsed := Command(), false
	root.SetArgs(args)
	prepare := root.PersistentPreRun
	root.PersistentPreRun = func(cmd *cobra.Command, args []string) {
		parsed = true
		prepare(cmd, args)
	}
	err := root.ExecuteContext(ctx)
	end := exit{exitFailed, err}
	switch {
	case err == nil:
		return 0
	case errors.As(err, &end):
	case errors.Is(err, event.ErrNoSession):
		end.status = exitUsage
	case !parsed:
		end = exit{exitUsage, fmt.Errorf("%w; see pincer --help", err)}
	case ctx.Err() != nil:
		end = exit{status: exitInterrupted}
	}
	if end.err != nil {
		warn(end.err.Error())
	}
	return end.status
}

// Command returns the whole command line, for running and for its manual.
func Command() *cobra.Command {
	a := new(app)
	root := &cobra.Command{
		Use:   "pincer [PROMPT]",
		Short: "A terminal coding assistant: see every step, approve what changes, take anything back",
		Long: "Pincer is a full-screen coding assistant for any OpenAI-compatible model.\n" +
			"Run it in a project's folder. Try `pincer demo` first: it needs no model.",
		Version:       versionOf(),
		Args:          cobra.ArbitraryArgs,
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRun: func(cmd *cobra.Command, _ []string) {
			if cmd.Flags().Changed("temperature") {
				a.flags.Temperature = &a.temperature
			}
		},
		RunE: func(cmd *cobra.Command, args []string) error { return a.screen(cmd.Context(), args) },
	}
	a.declareFlags(root)
	root.AddCommand(
		a.runCommand(),
		a.demoCommand(),
		a.sessionsCommand(),
		a.replayCommand(),
		a.exportCommand(),
		a.undoCommand(),
		a.doctorCommand(),
		a.serveCommand(),
		a.attachCommand(),
		a.acpCommand(),
		a.evalCommand(),
	)
	return root
}

func (a *app) declareFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&a.flags.Model, "model", "", "the model's `NAME`; a server's only model is chosen by itself")
	flags.StringVar(&a.flags.BaseURL, "base-url", "", "the `URL` of an OpenAI-compatible server")
	flags.StringVar(&a.flags.Effort, "effort", "", "the `LEVEL` of reasoning, for models that take one")
	flags.StringVar(&a.flags.Mode, "mode", "", "the `MODE`: plan, ask (the default) or auto")
	flags.StringArrayVar(&a.flags.Allow, "allow", nil, "a `RULE` for what runs unasked, such as 'shell(go test *)'; repeats")
	flags.StringArrayVar(&a.flags.Deny, "deny", nil, "a `RULE` for what never runs; repeats")
	flags.StringSliceVar(&a.flags.Tools, "tools", nil, "offer only the tools in this comma-separated `LIST`")
	flags.IntVar(&a.flags.MaxSteps, "max-steps", 0, "stop a turn after `N` model replies (default 100)")
	flags.Float64Var(&a.flags.MaxCost, "max-cost", 0, "stop once the run has cost this many `DOLLARS`")
	flags.IntVar(&a.flags.ContextWindow, "context-window", 0, "the model's window is `N` tokens (default: ask the server)")
	flags.Float64Var(&a.temperature, "temperature", 0, "the sampling temperature `T` (default 0.2)")
	flags.BoolVar(&a.latest, "continue", false, "go on with this folder's newest session")
	flags.StringVar(&a.resume, "resume", "", "go on with the session whose id starts with `ID`")
	flags.BoolVar(&a.flags.Trust, "trust", false, "use the project's own settings, hooks and MCP servers for this run")
	flags.BoolVar(&a.flags.NoSandbox, "no-sandbox", false, "run commands unconfined, where the machine itself is the boundary")
	flags.StringVarP(&a.dir, "directory", "C", ".", "work in the folder `DIR`")
	_ = root.MarkPersistentFlagDirname("directory") // both fail only for a flag that does not exist
	_ = root.RegisterFlagCompletionFunc("mode", cobra.FixedCompletions([]string{"plan", "ask", "auto"}, cobra.ShellCompDirectiveNoFileComp))
}

// load reads the settings for a folder under the command line's flags.
func (a *app) load(dir string) (config.Settings, error) {
	settings, err := config.Load(dir, a.flags)
	if err != nil {
		return settings, usage(err)
	}
	return settings, nil
}

// outlive catches a signal. Were it ignored instead, commands would inherit that.
func outlive(caught os.Signal) { signal.Notify(make(chan os.Signal, 1), caught) }

func warn(text string) { fmt.Fprintln(os.Stderr, "pincer: "+event.Visible(text)) }

func versionOf() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
