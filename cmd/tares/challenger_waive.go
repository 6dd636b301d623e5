package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/AlecAivazis/survey/v2"
	"github.com/spf13/cobra"

	"tares/challenger"
	"tares/internal/config"
	"tares/internal/event"
	"tares/internal/text"
)

type challengerWaiveOptions struct{ choice, reason string }

func newChallengerWaiveCommand(ui *terminal) *cobra.Command {
	return &cobra.Command{
		Use:   "waive [N|all] [REASON]",
		Short: "Waive a blocking finding that you disagree with",
		Long:  "Waive a blocking finding by its number in `tares challenger status`, or all of them.\nOnly you can: the command refuses to run inside Claude Code.",
		Example: `  tares challenger waive
  tares challenger waive 2 "the caller checks this"`,
		Args:              cobra.ArbitraryArgs,
		ValidArgsFunction: completeFindings,
		RunE: func(cmd *cobra.Command, args []string) error {
			var opts challengerWaiveOptions
			opts.choice, opts.reason = challenger.SplitChoice(strings.Join(args, " "))
			return runChallengerWaive(cmd.Context(), ui, opts)
		},
	}
}

func runChallengerWaive(ctx context.Context, ui *terminal, opts challengerWaiveOptions) error {
	if config.RunByModel() {
		return errors.New("only the person can waive a finding: type /tares:challenger-waive in the session, or run this in a terminal of your own")
	}
	status, err := readChallengerStatus(ctx)
	if err != nil {
		return err
	}
	if len(status.Blocking) == 0 {
		ui.notef("No finding blocks, so there is nothing to waive.")
		return nil
	}
	if opts.choice == "" {
		for _, change := range status.Changes {
			printChange(ui, change, status.Blocking)
		}
		if !ui.interactive {
			return usageErrorf("name the finding to waive by its number, or `all`")
		}
		if opts, err = askWaiver(ui, status.Blocking); err != nil || opts.choice == "" {
			return err
		}
	}
	ids, err := challenger.Choose(status.Blocking, opts.choice)
	if err != nil {
		return usageErrorf("%w", err)
	}
	waived, err := status.Waive(ctx, ids, opts.reason)
	for _, f := range waived {
		ui.printf("Waived %s", f.Label())
	}
	if left := len(status.Blocking) - len(waived); err == nil && left > 0 {
		ui.notef("Still blocking: %s, numbered afresh in `tares challenger status`.", text.Count(left, "finding"))
	}
	return err
}

func askWaiver(ui *terminal, findings []event.Finding) (opts challengerWaiveOptions, err error) {
	labels, choices := []string{"None"}, []string{""}
	for i, f := range findings {
		labels, choices = append(labels, fmt.Sprintf("%d. %s", i+1, f.Label())), append(choices, f.ID)
	}
	if len(findings) > 1 {
		labels, choices = append(labels, "All of them"), append(choices, "all")
	}
	var picked int
	if err := ui.ask(&survey.Select{Message: "Waive which finding?", Options: labels}, &picked); err != nil || picked == 0 {
		return opts, err
	}
	opts.choice = choices[picked]
	err = ui.ask(&survey.Input{Message: "Why? (optional)"}, &opts.reason)
	return opts, err
}

func completeFindings(cmd *cobra.Command, args []string, _ string) (choices []string, _ cobra.ShellCompDirective) {
	if status, err := readChallengerStatus(cmd.Context()); err == nil && len(args) == 0 && len(status.Blocking) > 0 {
		for i, f := range status.Blocking {
			choices = append(choices, fmt.Sprintf("%d\t%s", i+1, f.Label()))
		}
		choices = append(choices, "all")
	}
	return choices, cobra.ShellCompDirectiveNoFileComp
}
