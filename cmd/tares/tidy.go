package main

import (
	"context"

	"github.com/spf13/cobra"

	"tares/crew"
	"tares/internal/text"
)

func newTidyCommand(ui *terminal) *cobra.Command {
	return &cobra.Command{
		Use:   "tidy",
		Short: "Remove the workspaces and branches of finished tickets",
		Long: `Remove the workspaces, branches and logs of finished tickets, and end what a dead
supervisor has left running. Work that is not merged is first saved under
refs/tares/saved/, and the ref is printed.`,
		Example: "  tares factory tidy",
		RunE: steering(func(ctx context.Context, c *crew.Crew, _ []string) error {
			done := 0
			err := c.Tidy(ctx, func(what string) {
				done++
				ui.printf("%s", text.Line(what))
			})
			if err == nil && done == 0 {
				ui.notef("There is nothing to tidy.")
			}
			return err
		}),
	}
}
