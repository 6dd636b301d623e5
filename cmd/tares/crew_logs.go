package main

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"tares/crew"
	"tares/crew/board"
	"tares/internal/text"
)

type crewLogsOptions struct{ follow, asJSON bool }

func newCrewLogsCommand(ui *terminal) *cobra.Command {
	var opts crewLogsOptions
	cmd := &cobra.Command{
		Use:   "logs [STATION|TICKET]",
		Short: "Show a station's conversation",
		Long:  "Show a station's conversation: a ticket stands for its builder, and no name for the station that spoke last.",
		Example: `  tares factory crew logs T3
  tares factory crew logs reviewer-T3 --follow`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: firstArgument(completeLogs),
		RunE: withCrew(func(ctx context.Context, c *crew.Crew, args []string) error {
			station, err := c.FindLog(strings.Join(args, ""))
			if err != nil {
				return err
			}
			return runCrewLogs(ctx, ui, c, station, opts)
		}),
	}
	cmd.Flags().BoolVarP(&opts.follow, "follow", "f", false, "go on printing as the station works; with --json, one object a line")
	addJSONFlag(cmd, &opts.asJSON)
	return cmd
}

func completeLogs(cmd *cobra.Command, _ []string, _ string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	if c, err := crew.Open(cmd.Context(), "."); err == nil { // a shell has nowhere to show an error
		defer c.Close()
		for _, station := range c.Logs() {
			if ticket, builds := strings.CutPrefix(station, string(board.Builder)+"-"); builds {
				names = append(names, ticket)
			}
			names = append(names, station)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func runCrewLogs(ctx context.Context, ui *terminal, c *crew.Crew, station string, opts crewLogsOptions) error {
	show := func(r crew.Remark) { printRemark(ui, r) }
	switch {
	case opts.asJSON && opts.follow:
		show = func(r crew.Remark) { _ = json.NewEncoder(ui.out).Encode(r) } // a closed pipe ends the program
	case opts.asJSON:
		var all []crew.Remark
		if _, err := c.ReadLog(station, 0, func(r crew.Remark) { all = append(all, r) }); err != nil {
			return err
		}
		return ui.printJSON(jsonList(all))
	default:
		ui.notef("%s", ui.errStyle.bold(station))
	}
	var offset int64
	return poll(ctx, func() (done bool, err error) {
		offset, err = c.ReadLog(station, offset, show)
		return !opts.follow, err
	})
}

func printRemark(ui *terminal, r crew.Remark) {
	const margin = "          "
	heading := func(who string) { ui.printf("%s  %s", ui.style.dim(r.Time.Local().Format(time.TimeOnly)), who) }
	switch r.Speaker {
	case crew.ToolCall:
		heading(ui.style.busy(text.Line(r.Tool)) + " " + strings.TrimSpace(indented(margin, text.Head(strings.TrimPrefix(r.Text, "{}"), 1000))))
	case crew.ToolResult:
		if strings.TrimSpace(r.Text) != "" {
			ui.printf("%s", ui.style.dim(indented(margin+"│ ", text.Head(r.Text, 600))))
		}
	case crew.ToolError:
		ui.printf("%s", ui.style.bad(indented(margin+"│ ", r.Text)))
	default:
		heading(map[crew.Speaker]string{crew.FromTares: ui.style.bold("Tares"), crew.FromModel: ui.style.good("Claude"), crew.FromHook: ui.style.warn("Challenger")}[r.Speaker])
		ui.printf("%s", indented(margin, r.Text))
	}
}
