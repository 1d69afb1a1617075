package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"pincer/agent/event"
	"pincer/internal/doctor"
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
	var parts *assembly
	if err == nil {
		// A log is stored from its first turn, so this one never is.
		parts, err = assemble(settings, event.Open{}, storeOf(settings).Create(settings.Dir))
	}
	if err != nil {
		report.Fail("settings", err.Error())
		return exit{status: exitUsage}
	}
	defer parts.release()
	report.OK("settings", fmt.Sprintf("valid, with mode %s and %s; yours go in %s", settings.Mode, english.Plural(len(settings.Rules), "rule", ""), settings.File()))
	for _, warning := range parts.warnings() {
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
		report.Sandbox(parts.box.Confined())
	}
	if report.Failed {
		return exit{status: exitFailed}
	}
	return nil
}
