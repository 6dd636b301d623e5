package main

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"tares/internal/api"
	"tares/internal/config"
	"tares/internal/ship"
	"tares/internal/spool"
	"tares/internal/text"
)

func recordCommands(ui *terminal) []*cobra.Command {
	return []*cobra.Command{
		newUpCommand(ui), newDownCommand(ui), newOpenCommand(ui), newSessionsCommand(ui), newEventsCommand(ui), newMemoryCommand(ui),
		newKeyCommand(ui), newMCPCommand(ui), newExportCommand(ui), newImportCommand(ui), newShipCommand(),
	}
}

func newShipCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "ship",
		Short:   "Send the outbox to the server; hooks start this by themselves",
		Example: "  tares ship",
		Hidden:  true,
		RunE:    func(cmd *cobra.Command, _ []string) error { return ship.Run(cmd.Context(), spool.Given()) },
	}
}

// ensureLocalServer starts a detached local server when none runs and no other is configured.
func ensureLocalServer(ctx context.Context, ui *terminal) {
	if !config.CurrentServer().Local() || config.Locked(config.LocalServerPath()) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	switch local, err := startDetached(ctx, defaultUpOptions()); {
	case err == nil:
		ui.notef("The console is at %s; `tares open` signs you in.", local.URL)
	case ctx.Err() == nil: // otherwise it is still starting
		ui.notef("The crew runs without the console: %s", text.Line(err.Error()))
	}
}

// wakeShipper has the outbox sent, without waiting for that.
func wakeShipper() {
	_ = spool.Current().Wake() // the events stay in the outbox for the next try
}

// personsClient returns a client for what only the person may do.
func personsClient(what string) (*api.Client, error) {
	if err := refuseModels(what); err != nil {
		return nil, err
	}
	return api.Find(api.Person), nil
}

func addPagingFlags(cmd *cobra.Command, paging *api.Paging) {
	cmd.Flags().IntVar(&paging.Limit, "limit", 100, fmt.Sprintf("show at most this many, up to %d", api.MaxLimit))
	cmd.Flags().StringVar(&paging.Before, "before", "", "show the older ones that the previous page pointed to")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if paging.Limit < 1 || paging.Limit > api.MaxLimit {
			return usageErrorf("--limit takes a number from 1 to %d", api.MaxLimit)
		}
		return nil
	}
}

// printPage prints a page of a list as JSON or a table, and says how to get the next.
func printPage[T any](ui *terminal, page api.Page[T], asJSON bool, ifEmpty string, header []string, row func(T) []string) (err error) {
	switch {
	case asJSON:
		err = ui.printJSON(jsonList(page.Items))
	case len(page.Items) == 0:
		ui.notef("%s", ifEmpty)
	default:
		rows := make([][]string, len(page.Items))
		for i, item := range page.Items {
			rows[i] = row(item)
		}
		ui.printTable(header, rows)
	}
	noteNextPage(ui, page.Next)
	return err
}

func noteNextPage(ui *terminal, next string) {
	if next != "" {
		ui.notef("There are older ones; add --before %s", text.ShellWord(text.Line(next)))
	}
}

// completeFrom completes ids from the server, which may be far away or down.
func completeFrom[T any](list func(context.Context, *api.Client) ([]T, error), describe func(T) (id, about string)) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, _ string) (choices []cobra.Completion, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), 2*time.Second)
		defer cancel()
		items, _ := list(ctx, api.Find(api.Person)) // a shell has nowhere to show an error
		for _, item := range items {
			id, about := describe(item)
			choices = append(choices, cobra.CompletionWithDesc(text.Line(id), text.Line(about)))
		}
		return choices, cobra.ShellCompDirectiveNoFileComp
	}
}

// completeFlag completes a flag's value from a fixed list.
func completeFlag[T ~string](cmd *cobra.Command, flag string, values ...T) {
	choices := make([]string, len(values))
	for i, value := range values {
		choices[i] = string(value)
	}
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

// asUsage gives a query that the server could not make sense of the status of wrong usage.
func asUsage(err error) error {
	if api.HasStatus(err, http.StatusBadRequest) {
		return usageErrorf("%w", err)
	}
	return err
}

func recordTime(t time.Time) string { return t.Local().Format("Jan _2 15:04") }
