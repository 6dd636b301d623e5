package main

import (
	"context"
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

// asUsage gives a query that the server could not make sense of the status of wrong usage.
func asUsage(err error) error {
	if api.HasStatus(err, http.StatusBadRequest) {
		return usageErrorf("%w", err)
	}
	return err
}

func recordTime(t time.Time) string { return t.Local().Format("Jan _2 15:04") }
