package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"tares/crew"
	"tares/internal/api"
)

func newTicketCommand(ui *terminal) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ticket",
		Short: "Add, read and change the crew's tickets",
		Example: `  tares factory ticket add "Add a cart total"
  tares factory ticket add "Apply discounts" --after T1`,
	}
	cmd.AddCommand(newTicketAddCommand(ui), newTicketListCommand(ui), newTicketShowCommand(ui), newTicketEditCommand(ui),
		onTicket("retry", "Give a cancelled or blocked ticket another go", ticketOrder(ui, api.CrewRetry, "It gets another go.")),
		onTicket("cancel", "Stop work on a ticket, and keep its branch", ticketOrder(ui, api.CrewCancel, "Cancelled. Its work is kept, and `tares factory ticket retry` brings it back.")),
		onTicket("revert", "Undo a merged ticket, through the merge queue", func(ctx context.Context, c *crew.Crew, args []string) error {
			return runTicketRevert(ctx, ui, c, args[0])
		}),
	)
	return cmd
}

// onTicket makes a command that changes one ticket.
func onTicket(verb, short string, action crewAction) *cobra.Command {
	return &cobra.Command{
		Use:               verb + " ID",
		Short:             short,
		Example:           "  tares factory ticket " + verb + " T3",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: firstArgument(completeBoard(ticketIDs)),
		RunE:              steering(action),
	}
}

func ticketOrder(ui *terminal, action api.CrewAction, done string) crewAction {
	return func(_ context.Context, c *crew.Crew, args []string) error {
		return command(ui, c, api.CrewCommand{Action: action, Target: args[0]}, done)
	}
}

func runTicketRevert(ctx context.Context, ui *terminal, c *crew.Crew, id string) error {
	reverted, err := c.Revert(ctx, id)
	if err != nil {
		return err
	}
	ui.printf("%s", reverted.Ticket)
	if len(reverted.Dependants) > 0 {
		ui.notef("%s %s. They stay as they are; the tests decide whether the revert lands.", ui.errStyle.warn("These tickets depend on it:"), strings.Join(reverted.Dependants, ", "))
	}
	if reverted.Conflict {
		ui.notef("The revert conflicts with later work, so a builder will make it.")
	} else {
		ui.notef("The revert is in the merge queue.")
	}
	noteIfDown(ui, c)
	return nil
}

func newTicketListCommand(ui *terminal) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List every ticket",
		Example: "  tares factory ticket list --json",
		RunE: func(cmd *cobra.Command, _ []string) error {
			view, err := viewBoard(cmd.Context(), crew.All)
			switch {
			case err != nil:
				return err
			case asJSON:
				return ui.printJSON(view.Tickets)
			case len(view.Tickets) == 0:
				ui.notef("There are no tickets; add one with `tares factory ticket add TITLE`.")
			default:
				printTickets(ui, view.Tickets, len(view.Repos) > 1)
			}
			return nil
		},
	}
	addJSONFlag(cmd, &asJSON)
	return cmd
}
