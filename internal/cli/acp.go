package cli

import (
	"os"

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
			return acp.Serve(cmd.Context(), a.roamingHost(settings), versionOf(), os.Stdin, os.Stdout)
		},
	}
}
