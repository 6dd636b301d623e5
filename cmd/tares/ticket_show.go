package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"tares/crew"
	"tares/crew/store"
	"tares/internal/event"
	"tares/internal/git"
	"tares/internal/text"
)

type ticketShowOptions struct{ diff, asJSON bool }

func newTicketShowCommand(ui *terminal) *cobra.Command {
	var opts ticketShowOptions
	cmd := &cobra.Command{
		Use:               "show ID",
		Short:             "Show a ticket with its reviews, cost and history",
		Example:           "  tares factory ticket show T3\n  tares factory ticket show T3 --diff",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: firstArgument(completeBoard(ticketIDs)),
		RunE: withCrew(func(ctx context.Context, c *crew.Crew, args []string) error {
			return runTicketShow(ctx, ui, c, args[0], opts)
		}),
	}
	cmd.Flags().BoolVar(&opts.diff, "diff", false, "also show its change")
	addJSONFlag(cmd, &opts.asJSON)
	return cmd
}

func runTicketShow(ctx context.Context, ui *terminal, c *crew.Crew, id string, opts ticketShowOptions) error {
	b, err := c.Load()
	if err != nil {
		return err
	}
	t, err := b.Find(id)
	if err != nil {
		return err
	}
	record := b.Record(t)
	story, err := c.Store.Story(t.ID)
	if err == nil && opts.diff {
		record.Diff, err = c.Diff(ctx, t)
	}
	if err != nil {
		return err
	}
	if opts.asJSON {
		return ui.printJSON(struct {
			event.TicketRecord
			Journal []store.Entry `json:"journal"`
		}{record, jsonList(story)})
	}
	printTicket(ui, record, story)
	return nil
}

func printTicket(ui *terminal, t event.TicketRecord, story []store.Entry) {
	ui.printf("%s  %s", ui.style.bold(t.ID+": "+text.Line(t.Title)), paintState(ui.style, t.State))
	var facts [][]string
	for _, fact := range [][]string{
		{"Note", t.Note}, {"Repository", t.Repo}, {"Goal", t.Goal}, {"After", strings.Join(t.After, ", ")}, {"Branch", t.Branch},
		{"Commit", git.Short(t.Commit)}, {"Landed on", t.LandedOn}, {"Pull request", t.Pull}, {"Codex", t.Verdict}, {"Cost", breakdown(t.Breakdown)},
	} {
		if fact[1] != "" {
			facts = append(facts, []string{ui.style.dim(fact[0]), text.Line(fact[1])})
		}
	}
	ui.printf("%s", strings.Join(columns(facts), "\n"))
	passage := func(title, words string) {
		if words != "" {
			ui.printf("\n%s\n%s", ui.style.bold(title), indented("  ", words))
		}
	}
	passage("Body", t.Body)
	passage("The builder's summary", t.Summary)
	for _, review := range t.Reviews {
		passage("The "+review.Judge+either(review.Passed, " passed ", " sent back ")+git.Short(review.Commit), review.Notes)
	}
	if len(story) > 0 {
		ui.printf("")
	}
	for _, e := range story {
		e.Ticket = ""
		ui.printf("%s", entryLine(ui.style, e))
	}
	if t.Diff != "" {
		ui.printf("\n%s", text.Plain(t.Diff))
	}
}
