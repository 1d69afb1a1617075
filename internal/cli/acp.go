package cli

import (
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"pincer/ui/acp"
)

func (a *app) acpCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "acp",
		Short: "Work inside an editor, through the Agent Client Protocol on stdin and stdout",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := a.load(a.dir)
			if err != nil {
				return err
			}
			outlive(syscall.SIGPIPE) // sessions must be closed also when the editor dies in mid-reply
			return acp.Serve(cmd.Context(), a.roamingHost(settings), versionOf(), os.Stdin, os.Stdout)
		},
	}
}
