package main

import (
	"context"

	"github.com/spf13/cobra"

	"tares/internal/api"
	"tares/internal/ship"
	"tares/internal/spool"
	"tares/internal/text"
)

func newMemoryCommand(ui *terminal) *cobra.Command {
	cmd := &cobra.Command{Use: "memory", Short: "Decide what later sessions are told", Example: "  tares memory list\n  tares memory accept k4fq2m7x"}
	cmd.AddCommand(newMemoryListCommand(ui),
		newMemoryDecideCommand(ui, "accept", "Hand a memory to the repository's next sessions", api.Accepted),
		newMemoryDecideCommand(ui, "reject", "Turn a proposal down, or withdraw an accepted memory", api.Rejected))
	return cmd
}

func newMemoryListCommand(ui *terminal) *cobra.Command {
	var query api.MemoryQuery
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List proposals and memory, newest first",
		Example: "  tares memory list --state proposed",
		RunE: func(cmd *cobra.Command, _ []string) error {
			page, err := api.Find(api.Person).Memories(cmd.Context(), query)
			if err != nil {
				return asUsage(err)
			}
			return printPage(ui, page, asJSON, "Nothing yet. Proposals come with the summary, when a challenger session ends.",
				[]string{"ID", "STATE", "REPO", "MEMORY"}, func(m api.Memory) []string {
					return []string{text.Line(m.ID), text.Line(string(m.State)), text.Line(m.Repository.Name), text.Line(m.Text)}
				})
		},
	}
	cmd.Flags().StringVar((*string)(&query.State), "state", "", "only those that are proposed, accepted or rejected")
	completeFlag(cmd, "state", api.MemoryStates...)
	addPagingFlags(cmd, &query.Paging)
	addJSONFlag(cmd, &asJSON)
	return cmd
}

func newMemoryDecideCommand(ui *terminal, verb, short string, state api.MemoryState) *cobra.Command {
	decision := api.Decision{State: state}
	cmd := &cobra.Command{
		Use:     verb + " ID",
		Short:   short,
		Example: "  tares memory " + verb + " k4fq2m7x",
		Args:    cobra.ExactArgs(1),
		ValidArgsFunction: completeFrom(func(ctx context.Context, c *api.Client) ([]api.Memory, error) {
			page, err := c.Memories(ctx, api.MemoryQuery{})
			return page.Items, err
		}, func(m api.Memory) (string, string) { return m.ID, text.Head(m.Text, 60) }),
		RunE: func(cmd *cobra.Command, args []string) error {
			return runMemoryDecide(cmd.Context(), ui, args[0], decision)
		},
	}
	if state == api.Accepted {
		cmd.Flags().StringVar(&decision.Text, "text", "", "accept it in these `words` instead")
	}
	return cmd
}

func runMemoryDecide(ctx context.Context, ui *terminal, id string, decision api.Decision) error {
	client, err := personsClient("accept or reject memory")
	if err != nil {
		return err
	}
	memory, err := client.Decide(ctx, id, decision)
	if err != nil {
		return err
	}
	ui.printf("%s in %s: %s", memory.State, text.Line(memory.Repository.Name), text.Line(memory.Text))
	return ship.CopyMemory(ctx, client, spool.Current())
}
