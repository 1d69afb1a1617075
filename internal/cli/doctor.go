package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"pincer/internal/config"
	"pincer/internal/doctor"
	"pincer/workspace"
)

func (a *app) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check the settings, the server, a real tool call, the window and the sandbox",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return a.doctor(cmd.Context()) },
	}
}

func (a *app) doctor(ctx context.Context) error {
	report := &doctor.Report{Out: os.Stdout}
	settings, err := a.load(a.dir)
	if err != nil {
		report.Fail("settings", err.Error())
		return exit{status: exitUsage}
	}
	report.OK("settings", fmt.Sprintf("valid, with mode %s and %s; yours go in %s", settings.Mode, english.Plural(len(settings.Rules), "rule", ""), settings.File()))
	for _, warning := range settings.Warnings {
		report.Warn("settings", warning)
	}
	if settings.Untrusted != nil {
		report.Warn("settings", "this project's own are off. Run pincer here to review them, or pass --trust.")
	}
	report.Model(ctx, endpointOf(settings), settings.ContextWindow)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if settings.NoSandbox {
		report.Warn("sandbox", "turned off, so commands run unconfined")
	} else {
		report.Sandbox(proveSandbox(settings))
	}
	if report.Failed {
		return exit{status: exitFailed}
	}
	return nil
}

// proveSandbox runs the canary in the sandbox that a session here would get.
func proveSandbox(settings config.Settings) (err error) {
	a := &assembly{settings: settings, env: settings.Environ()}
	if a.Workspace, err = workspace.Open(settings.Dir); err != nil {
		return err
	}
	a.confine()
	defer a.release()
	return a.box.Confined()
}
