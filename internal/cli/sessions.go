package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"pincer/agent"
	"pincer/agent/event"
	"pincer/agent/model"
	"pincer/agent/session"
	"pincer/internal/config"
	"pincer/ui"
	"pincer/ui/headless"
)

func (a *app) sessionsCommand() *cobra.Command {
	var all bool
	command := &cobra.Command{
		Use:   "sessions",
		Short: "List this folder's sessions with their first prompts, newest first",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			settings, err := a.load(a.dir)
			if err != nil {
				return err
			}
			return listSessions(settings, all)
		},
	}
	command.Flags().BoolVar(&all, "all", false, "list the sessions of every folder")
	return command
}

func listSessions(settings config.Settings, all bool) error {
	dir := settings.Dir
	if all {
		dir = ""
	}
	list, err := storeOf(settings).List(dir)
	if len(list) == 0 && err == nil {
		warn("there are no sessions here yet")
	}
	for _, s := range list {
		line := fmt.Sprintf("%s  %s  %.80s", s.ID, s.Updated.Format("2006-01-02T15:04"), s.Prompt)
		if all {
			line += "  (" + s.Dir + ")"
		}
		fmt.Println(event.Visible(line))
	}
	return err
}

// storedCommand is a command on the session named by its argument, or else this folder's newest.
func (a *app) storedCommand(use, short string, run func(context.Context, config.Settings, *session.Log) error) *cobra.Command {
	return &cobra.Command{
		Use:   use + " [ID]",
		Short: short,
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			settings, err := a.load(a.dir)
			if err != nil {
				return err
			}
			id, err := a.named(args)
			if err == nil && id == "" {
				id, err = newest(settings)
			}
			if err != nil {
				return err
			}
			log, err := storeOf(settings).Read(id)
			if err != nil {
				return err
			}
			if log.Damaged() > 0 {
				warn(fmt.Sprintf("skipped %s of %s", english.Plural(log.Damaged(), "damaged record", ""), log.Path()))
			}
			return run(cmd.Context(), settings, log)
		},
	}
}

func (a *app) exportCommand() *cobra.Command {
	return a.storedCommand("export", "Write a session as Markdown", func(_ context.Context, _ config.Settings, log *session.Log) error {
		return headless.Export(os.Stdout, log.Events())
	})
}

func (a *app) replayCommand() *cobra.Command {
	const short = "Step through a session on the screen, with no model and no effects"
	return a.storedCommand("replay", short, func(ctx context.Context, settings config.Settings, log *session.Log) error {
		if err := needTerminal(); err != nil {
			return err
		}
		connect := connector(settings)
		recorded := agent.Recorded{Log: log, Client: func(name string) *model.Client { return connect(name, settings.Effort) }}
		return ui.Replay(ctx, log.Events(), recorded.Query)
	})
}

func (a *app) undoCommand() *cobra.Command {
	var redo bool
	const short = "Take back the files that the last turn changed"
	command := a.storedCommand("undo", short, func(ctx context.Context, settings config.Settings, log *session.Log) error {
		client, err := NewHost(settings).Open(ctx, event.Open{ID: log.Info().ID, Unattended: true})
		if errors.Is(err, event.ErrInUse) {
			return fmt.Errorf("%w; use /undo there", err)
		} else if err != nil {
			return err
		}
		kind := event.Undo
		if redo {
			kind = event.Redo
		}
		return errors.Join(takeBack(ctx, client, kind), client.Close())
	})
	command.Flags().BoolVar(&redo, "redo", false, "reverse the last undo instead")
	return command
}

// takeBack shows what an undo or redo will do, asks if someone is there, and does it.
func takeBack(ctx context.Context, client event.Client, kind event.CommandType) error {
	plan, err := client.Query(ctx, event.Query{Type: event.QueryType(kind)})
	if err != nil {
		return err
	}
	if len(plan.Blocks) == 0 {
		return errors.New(plan.Text)
	}
	if isTerminal(os.Stdin) && isTerminal(os.Stdout) {
		fmt.Print(event.Visible(plan.Text), "\nGo ahead? [y/N] ")
		if !confirmed(ctx) {
			return exit{exitFailed, errors.New("nothing was changed")}
		}
	}
	if err := client.Send(ctx, event.Command{Type: kind}); err != nil {
		return err
	}
	past, err := event.Past(ctx, client)
	for _, e := range slices.Backward(past) {
		if e.Type == event.Restored {
			fmt.Println(event.Visible(e.Text))
			break
		}
	}
	return err
}

func confirmed(ctx context.Context) bool {
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		return answer == "y" || answer == "yes"
	case <-ctx.Done():
		return false
	}
}
