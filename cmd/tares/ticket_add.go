package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/AlecAivazis/survey/v2"
	"github.com/spf13/cobra"

	"tares/crew"
	"tares/crew/board"
	"tares/crew/workspace"
	"tares/internal/event"
	"tares/internal/text"
)

type ticketAddOptions struct {
	board.Spec
	issue int
	yes   bool
}

func newTicketAddCommand(ui *terminal) *cobra.Command {
	var opts ticketAddOptions
	cmd := &cobra.Command{
		Use:   "add TITLE",
		Short: "Add a ticket, and print its id",
		Example: `  tares factory ticket add "Add a cart total" --body "Sum price × quantity. An empty cart is 0."
  tares factory ticket add "Apply discounts" --after T1
  tares factory ticket add --from-issue 42`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if opts.Title = cmp.Or(args...); text.Line(opts.Title) == "" && opts.issue <= 0 {
				return usageErrorf("a ticket needs a title, or --from-issue NUMBER")
			}
			return runTicketAdd(cmd.Context(), ui, opts)
		},
	}
	addSpecFlags(cmd, &opts.Spec)
	cmd.Flags().IntVar(&opts.issue, "from-issue", 0, "take the title and body from GitHub issue `NUMBER`")
	cmd.Flags().BoolVarP(&opts.yes, "yes", "y", false, "import an issue even if its author has no write access")
	return cmd
}

func addSpecFlags(cmd *cobra.Command, spec *board.Spec) {
	cmd.Flags().StringVar(&spec.Body, "body", "", "say what to build, and how to tell that it is done, in `TEXT`")
	cmd.Flags().StringSliceVar(&spec.After, "after", nil, "wait until ticket `ID` is merged (repeatable)")
	cmd.Flags().StringVar(&spec.Repo, "repo", "", "build it in the crew's repository `NAME`, not this one")
	// These fail only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc("after", completeBoard(ticketIDs))
	_ = cmd.RegisterFlagCompletionFunc("repo", completeBoard(func(view event.Board) []cobra.Completion { return view.Repos }))
}

func runTicketAdd(ctx context.Context, ui *terminal, opts ticketAddOptions) error {
	if err := refuseStations(); err != nil {
		return err
	}
	c, err := crew.Ensure(ctx, ".")
	if err != nil {
		return err
	}
	defer c.Close()
	opts.Repo = c.RepoName(cmp.Or(opts.Repo, c.Here))
	if opts.issue > 0 {
		if err := opts.importIssue(ctx, ui, c); err != nil {
			return err
		}
	}
	var t *board.Ticket
	if err := c.Update(func(b *board.Board) (err error) {
		t, err = b.Add(opts.Spec)
		return err
	}); err != nil {
		return err
	}
	ui.printf("%s", t.ID)
	if ui.interactive {
		noteIfDown(ui, c)
	}
	return nil
}

func (opts *ticketAddOptions) importIssue(ctx context.Context, ui *terminal, c *crew.Crew) error {
	repo := c.Repo(opts.Repo)
	if repo == nil {
		return usageErrorf("this crew has no repository %q", opts.Repo)
	}
	hub, err := workspace.Forge(ctx, *repo)
	if err != nil {
		return err
	}
	issue, err := hub.Issue(ctx, opts.issue)
	if err != nil {
		return err
	}
	// A builder will take the text as its instructions.
	if agreed := issue.ByWriter || opts.yes; !agreed {
		ui.notef("%s has no write access, and wrote:\n\n%s\n", text.Line(issue.Author), indented("  │ ", issue.Title+"\n\n"+issue.Body))
		if ui.interactive {
			err = ui.ask(&survey.Confirm{Message: "Give this to a builder?"}, &agreed)
		}
		if !agreed {
			return errors.Join(err, errors.New("nothing was added; once you have read it, add --yes"))
		}
	}
	opts.Title = cmp.Or(opts.Title, text.Head(issue.Title, board.MaxTitle-3))
	opts.Body = fmt.Sprintf("%s\n\n%s\n\nFrom %s", opts.Body, text.Decode([]byte(issue.Body)), issue.URL)
	return nil
}
