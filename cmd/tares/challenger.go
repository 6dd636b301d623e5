package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"tares/challenger"
	"tares/internal/event"
	"tares/internal/git"
	"tares/internal/text"
)

func challengerCommands(ui *terminal) []*cobra.Command {
	cmd := &cobra.Command{
		Use:   "challenger",
		Short: "See, run and waive Codex's reviews in this repository",
		Example: `  tares challenger status
  tares challenger review --base main`,
	}
	cmd.AddCommand(
		newChallengerStatusCommand(ui), newChallengerLogCommand(ui), newChallengerReportCommand(ui),
		newChallengerReviewCommand(ui), newChallengerWaiveCommand(ui),
	)
	return []*cobra.Command{newPluginCommand(ui), cmd}
}

func readChallengerStatus(ctx context.Context) (challenger.Status, error) {
	checkout, err := git.Open(ctx, ".")
	if err != nil {
		return challenger.Status{}, err
	}
	return challenger.ReadStatus(ctx, checkout.CommonDir)
}

// readChallengerHistory returns the repository's events, or those of the sessions whose id starts with session.
func readChallengerHistory(ctx context.Context, session string) (events []event.Event, err error) {
	checkout, err := git.Open(ctx, ".")
	if err != nil {
		return nil, err
	}
	_, err = challenger.History(checkout.CommonDir, 0, func(e event.Event) {
		if strings.HasPrefix(e.SessionID, session) {
			events = append(events, e)
		}
	})
	return events, err
}

func addHistorySessionFlag(cmd *cobra.Command, session *string) {
	cmd.Flags().StringVar(session, "session", "", "only the session with this `ID`, or the start of one")
	_ = cmd.RegisterFlagCompletionFunc("session", func(cmd *cobra.Command, _ []string, start string) (ids []string, _ cobra.ShellCompDirective) { // the flag exists
		events, _ := readChallengerHistory(cmd.Context(), start) // outside a repository there is nothing to offer
		for _, e := range events {
			if e.SessionID != "" {
				ids = append(ids, e.SessionID)
			}
		}
		slices.Sort(ids)
		return slices.Compact(ids), cobra.ShellCompDirectiveNoFileComp
	})
}

func paintVerdict(s style, verdict event.Verdict) string {
	switch verdict {
	case event.Pass:
		return s.good(string(verdict))
	case event.Fail:
		return s.bad(string(verdict))
	}
	return s.warn(text.Line(string(verdict)))
}

// printChange prints where a commit stands. Its blocking findings are numbered by their place in numbered.
func printChange(ui *terminal, c challenger.Change, numbered []event.Finding) {
	verdict := ui.style.busy("PENDING")
	if !c.Pending {
		verdict = paintVerdict(ui.style, c.Verdict)
	}
	ui.printf("%s %s %s %s", verdict, git.Short(c.Commit), text.Line(c.Subject), ui.style.dim(fmt.Sprintf("(round %d)", c.Round)))
	if c.Cause != "" {
		ui.printf("  Unreviewed: %s\n  Fix: %s", text.Line(c.Cause), text.Line(c.Fix))
	}
	for _, f := range c.Findings {
		switch at := slices.IndexFunc(numbered, func(n event.Finding) bool { return n.ID == f.ID }); {
		case f.Waived:
			ui.printf("  -  %s", ui.style.dim(f.Label()+", waived"))
			continue
		case at >= 0:
			ui.printf("  %d. %s", at+1, ui.style.bold(f.Label()))
		default:
			ui.printf("  -  %s", f.Label())
		}
		for line := range strings.Lines(strings.TrimSpace(text.Plain(f.Body))) {
			ui.printf("     %s", strings.TrimRight(line, "\n"))
		}
	}
}
