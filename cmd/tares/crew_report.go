package main

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"tares/crew"
	"tares/crew/settings"
	"tares/crew/store"
	"tares/internal/api"
	"tares/internal/event"
	"tares/internal/git"
	"tares/internal/text"
)

func newCrewReportCommand(ui *terminal) *cobra.Command {
	var asJSON bool
	var period settings.Duration
	cmd := &cobra.Command{
		Use:   "report",
		Short: "Say what the crew did while you were away",
		Long: `Say what waits for you, what landed, what Codex caught and what was decided in
your place. It covers the latest run, and at least the last 24 hours. It needs
no server and no key.`,
		Example: "  tares factory crew report\n  tares factory crew report --since 168h --json",
		RunE: withCrew(func(ctx context.Context, c *crew.Crew, _ []string) error {
			report, err := c.Report(ctx, period.Duration)
			if err != nil {
				return err
			}
			if asJSON {
				return ui.printJSON(report)
			}
			printReport(ui, report)
			return nil
		}),
	}
	cmd.Flags().Func("since", "cover a `LENGTH` of time, such as 72h", func(typed string) error {
		if period.UnmarshalText([]byte(typed)) != nil {
			return errors.New("give hours or minutes, such as 72h")
		}
		return nil
	})
	addJSONFlag(cmd, &asJSON)
	return cmd
}

func printReport(ui *terminal, r crew.Report) {
	ui.printf("Since %s: %s landed, %d open. This run has cost %s.", recordTime(r.Since), text.Count(len(r.Landed), "ticket"), len(r.Open), api.Dollars(r.RunCost))
	section(ui, ui.style.warn("Decisions waiting")+" at `tares factory desk`", r.Waiting, func(i event.DeskItem) []string { return []string{i.ID, i.Question} })
	section(ui, ui.style.warn("Take note"), r.Notices, func(notice string) []string { return []string{notice} })
	section(ui, ui.style.bad("Landed UNREVIEWED")+", on your word", r.Unreviewed, func(id string) []string { return []string{id} })
	section(ui, "Landed", r.Landed, func(l crew.Landed) []string {
		return []string{l.ID, git.Short(l.Commit), text.Head(l.Title, 60), api.Dollars(l.Cost), l.Diffstat, unlessZero(len(l.OnlyOn), "only on "+l.OnlyOn+" so far")}
	})
	section(ui, "Still open", r.Open, func(t event.Ticket) []string { return []string{t.ID, t.State, text.Head(t.Title, 60), t.Note, t.Pull} })
	finding := func(f crew.Remarked) []string {
		return []string{cmp.Or(f.Ticket, "plan"), f.Label(), strings.TrimSuffix(unlessZero(len(f.By), "by "+f.By+": "+f.Reason), ": ")}
	}
	section(ui, "Codex caught", r.Caught, finding)
	section(ui, "Waived", r.Waivers, finding)
	section(ui, "Tests removed or skipped", r.TestsRemoved, func(t crew.RemovedTests) []string { return []string{t.Ticket, t.What} })
	entry := func(e store.Entry) []string { return []string{e.Ticket, text.Head(e.Text, 600)} }
	section(ui, "Decided by the orchestrator in your place", r.Answers, entry)
	section(ui, "Flaky tests", r.Flaky, entry)
	section(ui, "Saved, but not landed", r.Saved, entry)
	ui.printf("\n%s", ui.style.dim("In all, this crew has cost "+breakdown(r.Cost)+"."))
}

// section prints a titled table of quoted words, unless it is empty.
func section[T any](ui *terminal, title string, items []T, row func(T) []string) {
	if len(items) == 0 {
		return
	}
	rows := make([][]string, len(items))
	for i, item := range items {
		for _, cell := range row(item) {
			rows[i] = append(rows[i], text.Line(cell))
		}
	}
	ui.printf("\n%s\n  %s", ui.style.bold(title), strings.Join(columns(rows), "\n  "))
}
