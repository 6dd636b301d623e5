package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"tares/internal/event"
	"tares/internal/git"
	"tares/internal/text"
)

type challengerLogOptions struct {
	session string
	limit   uint
	json    bool
}

func newChallengerLogCommand(ui *terminal) *cobra.Command {
	var opts challengerLogOptions
	cmd := &cobra.Command{
		Use:   "log",
		Short: "List this repository's reviews, plan critiques and waivers, oldest first",
		Example: `  tares challenger log -n 10
  tares challenger log --json`,
		RunE: func(cmd *cobra.Command, _ []string) error { return runChallengerLog(cmd.Context(), ui, opts) },
	}
	cmd.Flags().UintVarP(&opts.limit, "limit", "n", 0, "only the last `N`")
	addHistorySessionFlag(cmd, &opts.session)
	addJSONFlag(cmd, &opts.json)
	return cmd
}

func runChallengerLog(ctx context.Context, ui *terminal, opts challengerLogOptions) error {
	events, err := readChallengerHistory(ctx, opts.session)
	if err != nil {
		return err
	}
	if opts.limit > 0 && opts.limit < uint(len(events)) {
		events = events[uint(len(events))-opts.limit:]
	}
	if opts.json {
		return ui.printJSON(jsonList(events))
	}
	if len(events) == 0 {
		ui.notef("Nothing has been reviewed here yet. Type /tares:challenger in Claude Code, or run `tares challenger review`.")
	}
	for _, e := range events {
		printLogEntry(ui, e)
	}
	return nil
}

func printLogEntry(ui *terminal, e event.Event) {
	data := event.DataAs[event.Challenge](e)
	what := paintVerdict(ui.style, event.Verdict(e.Labels[event.LabelVerdict]))
	about := git.Short(e.Labels[event.LabelCommit]) + " " + data.Subject
	note := "round " + e.Labels[event.LabelRound]
	switch {
	case e.Type == event.ChallengePlan:
		heading, _, _ := strings.Cut(strings.TrimLeft(data.Plan, "# \r\n"), "\n")
		about, note = text.Head(heading, 80), "plan"
	case e.Type == event.ChallengeWaived:
		what, note = ui.style.busy("WAIVED"), strings.TrimSuffix("by "+data.By+": "+data.Reason, ": ")
	case data.Reused:
		note += ", patch unchanged"
	}
	ui.printf("%s  %s %s %s", ui.style.dim(recordTime(e.Time)), what, text.Line(about), ui.style.dim("("+text.Line(note)+")"))
	const indent = "                "
	if data.Cause != "" {
		ui.printf(indent+"unreviewed: %s", text.Line(data.Cause))
	}
	for _, f := range data.Findings {
		line := f.Label()
		if f.Waived && e.Type != event.ChallengeWaived {
			line += ", waived"
		}
		ui.printf(indent+"%s", line)
	}
}
