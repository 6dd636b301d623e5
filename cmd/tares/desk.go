package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"tares/crew"
	"tares/internal/api"
	"tares/internal/config"
	"tares/internal/event"
	"tares/internal/text"
)

func newDeskCommand(ui *terminal) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "desk",
		Short: "Show and answer all that needs you",
		Long: `Show all that needs you, with what holds up most tickets first. In a terminal
it goes through the items and asks for each answer.`,
		Example: "  tares factory desk\n  tares factory desk answer D2 allow",
		RunE: func(cmd *cobra.Command, args []string) error {
			view, err := viewBoard(cmd.Context(), 0)
			switch {
			case err != nil:
				return err
			case asJSON:
				return ui.printJSON(view.Desk)
			case len(view.Desk) == 0:
				ui.notef("Nothing needs you.")
			case ui.interactive && ui.width > 0 && !config.RunByModel():
				return withCrew(func(_ context.Context, c *crew.Crew, _ []string) error { return workDesk(ui, c) })(cmd, args)
			}
			for _, item := range view.Desk {
				printDeskItem(ui, item)
				printOptions(ui, item)
			}
			return nil
		},
	}
	addJSONFlag(cmd, &asJSON)
	cmd.AddCommand(newDeskAnswerCommand(ui))
	return cmd
}

func newDeskAnswerCommand(ui *terminal) *cobra.Command {
	return &cobra.Command{
		Use:   "answer ID ANSWER",
		Short: "Answer an item on the desk",
		Long:  "Answer an item on the desk with one of its options, which a note may follow. A question takes your own words.",
		Example: `  tares factory desk answer D1 approve
  tares factory desk answer D2 waive "the caller checks for null"
  tares factory desk answer D3 "Round half up"`,
		Args:              cobra.MinimumNArgs(2),
		ValidArgsFunction: completeAnswer,
		RunE: steering(func(_ context.Context, c *crew.Crew, args []string) error {
			return answerDesk(ui, c, args[0], strings.Join(args[1:], " "))
		}),
	}
}

func completeAnswer(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return completeBoard(func(view event.Board) (choices []cobra.Completion) {
		for _, item := range view.Desk {
			if len(args) == 0 {
				choices = append(choices, cobra.CompletionWithDesc(item.ID, text.Line(item.Question)))
			} else if len(args) == 1 && strings.EqualFold(args[0], item.ID) && !item.Open {
				choices = item.Options
			}
		}
		return choices
	})(cmd, args, typed)
}

func answerDesk(ui *terminal, c *crew.Crew, id, answer string) error {
	if err := refuseModels("answer the desk"); err != nil {
		return err
	}
	return command(ui, c, api.CrewCommand{Action: api.CrewAnswer, Target: id, Text: answer}, "Answered.")
}

func printDeskItem(ui *terminal, item event.DeskItem) {
	about := strings.ReplaceAll(item.Kind, "_", " ") + unlessZero(item.Holds, ", holds up "+text.Count(item.Holds, "ticket"))
	ui.printf("\n%s  %s\n%s", ui.style.bold(item.ID), ui.style.dim(about), indented("    ", item.Question))
	if item.Detail != "" {
		ui.printf("%s", indented("    "+ui.style.dim("│ "), item.Detail))
	}
}

func printOptions(ui *terminal, item event.DeskItem) {
	var rows [][]string
	for i, option := range item.Options {
		rows = append(rows, []string{ui.style.bold(text.Line(option)), meaning(item, i)})
	}
	for _, line := range columns(rows) {
		ui.printf("    %s", line)
	}
	ui.printf("    %s", ui.style.dim("tares factory desk answer "+item.ID+" ANSWER"))
}

func meaning(item event.DeskItem, option int) string {
	if item.Options[option] == item.Recommended {
		return strings.TrimSpace(item.Meanings[option] + " (recommended)")
	}
	return item.Meanings[option]
}
