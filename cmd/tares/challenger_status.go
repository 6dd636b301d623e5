package main

import (
	"context"

	"github.com/spf13/cobra"

	"tares/challenger"
	"tares/internal/text"
)

type challengerStatusOptions struct{ json bool }

func newChallengerStatusCommand(ui *terminal) *cobra.Command {
	var opts challengerStatusOptions
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Show the commits of your sessions that are blocked, unreviewed or under review",
		Example: "  tares challenger status",
		RunE:    func(cmd *cobra.Command, _ []string) error { return runChallengerStatus(cmd.Context(), ui, opts) },
	}
	addJSONFlag(cmd, &opts.json)
	return cmd
}

func runChallengerStatus(ctx context.Context, ui *terminal, opts challengerStatusOptions) error {
	status, err := readChallengerStatus(ctx)
	if err != nil {
		return err
	}
	if outage := challenger.Outage(); outage != nil {
		ui.notef("%s %s", ui.errStyle.warn("Reviews are paused until "+outage.RetryAt.Local().Format("Jan 2 15:04")+":"), text.Line(outage.Error()))
	}
	if opts.json {
		return ui.printJSON(status)
	}
	if len(status.Changes) == 0 {
		ui.printf("Nothing blocks, and no review is pending or has failed.")
	}
	for _, change := range status.Changes {
		printChange(ui, change, status.Blocking)
	}
	if len(status.Blocking) > 0 {
		ui.notef("To waive a finding: tares challenger waive N [REASON]")
	}
	return nil
}
