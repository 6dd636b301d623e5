package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"tares/challenger"
	"tares/internal/config"
	"tares/internal/event"
	"tares/internal/git"
	"tares/internal/text"
)

type challengerReviewOptions struct {
	rev, base string
	settings  []string
	json      bool
}

func newChallengerReviewCommand(ui *terminal) *cobra.Command {
	var opts challengerReviewOptions
	cmd := &cobra.Command{
		Use:   "review [REV]",
		Short: "Have Codex review a commit or a branch",
		Long: `Have Codex review a commit (HEAD by default) or, with --base, all that it adds to another branch.
It uses the plugin's saved options. A patch that has a verdict keeps it, at no cost.

Exit status: 0 if nothing blocks, 1 if a finding blocks, 3 if the review did not complete.`,
		Example: `  tares challenger review
  tares challenger review feature --base origin/main --set codex_effort=medium`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeBranches,
		RunE: func(cmd *cobra.Command, args []string) error {
			opts.rev = cmp.Or(append(args, "HEAD")...)
			return runChallengerReview(cmd.Context(), ui, opts)
		},
	}
	cmd.Flags().StringVar(&opts.base, "base", "", "review everything since this `REF` as one change")
	_ = cmd.RegisterFlagCompletionFunc("base", completeBranches) // the flag exists
	addSetFlag(cmd, &opts.settings)
	addJSONFlag(cmd, &opts.json)
	return cmd
}

func runChallengerReview(ctx context.Context, ui *terminal, opts challengerReviewOptions) error {
	given, err := parsePluginSettings(opts.settings)
	if err != nil {
		return err
	}
	if config.RunByModel() && len(given) > 0 { // the verdict would count in the model's session
		return errors.New("only the person can choose how Codex reviews: leave out --set, or run this in a terminal of your own")
	}
	options, err := challenger.ParseOptions(laidOver(savedPluginOptions(), given))
	if err != nil {
		return usageErrorf("%w; change it with `tares plugin install --set OPTION=VALUE`", err)
	}
	ui.notef("Codex is reviewing %s; this can take a few minutes.", text.Line(opts.rev))
	change, err := challenger.Review(ctx, ".", opts.rev, opts.base, options)
	if err != nil {
		return err
	}
	if change.Reused {
		ui.notef("This patch has been reviewed before, so Codex did not run.")
	}
	if opts.json {
		err = ui.printJSON(change)
	} else {
		printChange(ui, change, waivable(ctx, change))
	}
	switch {
	case len(change.Blocking) > 0:
		return exitError{status: exitFailed, cause: err}
	case !change.Verdict.Reviewed():
		return exitError{status: exitWaiting, cause: err}
	}
	return err
}

// waivable returns the findings in the order in which `tares challenger waive` numbers them, if change has one.
func waivable(ctx context.Context, change challenger.Change) []event.Finding {
	if len(change.Blocking) == 0 {
		return nil
	}
	status, _ := readChallengerStatus(ctx) // the verdict holds without numbers
	return status.Blocking
}

func completeBranches(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	// Outside a repository there is nothing to offer.
	names, _ := git.Repo{}.Lines(cmd.Context(), "for-each-ref", "--format=%(refname:short)", "refs/heads", "refs/remotes")
	return names, cobra.ShellCompDirectiveNoFileComp
}
