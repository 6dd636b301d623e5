package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"tares/crew"
	"tares/crew/board"
	"tares/internal/config"
	"tares/internal/event"
	"tares/internal/text"
)

func factoryCommands(ui *terminal) []*cobra.Command {
	factory := &cobra.Command{
		Use:   "factory",
		Short: "Turn a goal into merged, tested commits",
		Example: `  tares factory doctor                          # will a crew work here?
  tares factory crew up "Add discount codes"    # plan, build, review and merge it
  tares factory desk                            # what needs you`,
	}
	factory.AddCommand(newDoctorCommand(ui), newSpecCommand(ui), newCrewCommand(ui), newTicketCommand(ui), newDeskCommand(ui), newTidyCommand(ui))
	return []*cobra.Command{factory, newLSPCommand()}
}

// crewAction is what a command does with the current repository's crew.
type crewAction func(ctx context.Context, c *crew.Crew, args []string) error

// withCrew opens the crew for an action that only looks.
func withCrew(action crewAction) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		c, err := crew.Open(cmd.Context(), ".")
		if err != nil {
			return err
		}
		defer c.Close()
		return action(cmd.Context(), c, args)
	}
}

// steering is withCrew for an action that changes the crew.
func steering(action crewAction) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := refuseStations(); err != nil {
			return err
		}
		return withCrew(action)(cmd, args)
	}
}

func refuseStations() error {
	if _, station := config.CurrentStation(); station {
		return errors.New("a station cannot steer its crew; use your own tools, such as `ask`")
	}
	return nil
}

// refuseModels guards what only the person may do.
func refuseModels(what string) error {
	if config.RunByModel() {
		return fmt.Errorf("only the person can %s; run this in a terminal of your own, outside Claude Code", what)
	}
	return nil
}

// viewBoard returns the current crew's board with some finished tickets. With no crew, that is an empty one.
func viewBoard(ctx context.Context, finished int) (event.Board, error) {
	return viewCrew(ctx, func(c *crew.Crew) (event.Board, error) { return c.View(finished) })
}

// viewCrew is viewBoard for any view.
func viewCrew(ctx context.Context, view func(*crew.Crew) (event.Board, error)) (event.Board, error) {
	c, err := crew.Open(ctx, ".")
	if errors.Is(err, crew.ErrNoCrew) {
		return (&board.Board{Rules: board.Rules{Repos: []string{}}}).View(), nil
	} else if err != nil {
		return event.Board{}, err
	}
	defer c.Close()
	return view(c)
}

// viewForPerson is the board, with the notices that the record has no use for. They cost some git processes.
func viewForPerson(ctx context.Context, c *crew.Crew, finished int) (event.Board, error) {
	view, err := c.View(finished)
	view.Notices = append(view.Notices, c.Notices(ctx)...)
	return view, err
}

// noteIfDown says that a change will have no effect until the crew runs.
func noteIfDown(ui *terminal, c *crew.Crew) {
	if !c.Running() {
		ui.notef("%s", ui.errStyle.dim("The crew is down; `tares factory crew up` starts it."))
	}
}

// completeBoard completes a command's first argument, or a flag, from the board.
func completeBoard(list func(event.Board) []cobra.Completion) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
		view, _ := viewBoard(cmd.Context(), crew.Recent) // a shell has nowhere to show an error
		return list(view), cobra.ShellCompDirectiveNoFileComp
	}
}

func firstArgument(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, typed)
	}
}

func ticketIDs(view event.Board) (ids []cobra.Completion) {
	for _, t := range view.Tickets {
		ids = append(ids, cobra.CompletionWithDesc(t.ID, t.State+": "+text.Line(t.Title)))
	}
	return ids
}

func stationNames(view event.Board) []cobra.Completion {
	names := []cobra.Completion{string(board.Orchestrator)}
	for _, station := range view.Stations {
		if station.Ticket != "" {
			names = append(names, station.Name)
		}
	}
	return append(names, ticketIDs(view)...)
}

// indented returns quoted words, safe for a terminal, with a prefix on each line.
func indented(prefix, words string) string {
	return prefix + strings.ReplaceAll(text.Plain(strings.TrimSpace(words)), "\n", "\n"+prefix)
}
