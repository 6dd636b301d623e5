package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"tares/challenger"
	"tares/internal/event"
	"tares/internal/text"
)

type challengerReportOptions struct {
	session string
	json    bool
}

func newChallengerReportCommand(ui *terminal) *cobra.Command {
	var opts challengerReportOptions
	cmd := &cobra.Command{
		Use:     "report",
		Short:   "Sum up verdicts, rounds, waivers, time and tokens",
		Example: "  tares challenger report",
		RunE:    func(cmd *cobra.Command, _ []string) error { return runChallengerReport(cmd.Context(), ui, opts) },
	}
	addHistorySessionFlag(cmd, &opts.session)
	addJSONFlag(cmd, &opts.json)
	return cmd
}

func runChallengerReport(ctx context.Context, ui *terminal, opts challengerReportOptions) error {
	events, err := readChallengerHistory(ctx, opts.session)
	if err != nil {
		return err
	}
	r := challenger.Summarize(events)
	if opts.json {
		return ui.printJSON(r)
	}
	for _, line := range columns([][]string{
		{"Commit reviews", tallyVerdicts(ui.style, r.Reviews)},
		{"Plan critiques", tallyVerdicts(ui.style, r.Critiques)},
		{"Changes", fmt.Sprintf("%d, of which %d passed in the first round", r.Changes, r.FirstRoundPass)},
		{"Rounds", fmt.Sprintf("%d, and at most %d for one change", r.Rounds, r.MostRounds)},
		{"Findings", fmt.Sprintf("%d P0, %d P1, %d P2, %d P3", r.Findings[0], r.Findings[1], r.Findings[2], r.Findings[3])},
		{"Waived", text.Count(r.Waived, "finding")},
		{"Reused", text.Count(r.Reused, "verdict") + ", at no cost"},
		{"Codex time", (time.Duration(r.DurationMS) * time.Millisecond).Round(100 * time.Millisecond).String()},
		{"Tokens", fmt.Sprintf("%d in (%d cached), %d out", r.Tokens.Input, r.Tokens.Cached, r.Tokens.Output)},
	}) {
		ui.printf("%s", line)
	}
	return nil
}

func tallyVerdicts(s style, counts map[event.Verdict]int) string {
	var parts []string
	for _, verdict := range []event.Verdict{event.Pass, event.Fail, event.Inconclusive, event.Timeout, event.Error} {
		if counts[verdict] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[verdict], paintVerdict(s, verdict)))
		}
	}
	if len(parts) == 0 {
		return "none"
	}
	return strings.Join(parts, ", ")
}
