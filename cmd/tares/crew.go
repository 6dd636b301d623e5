package main

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"tares/crew"
	"tares/crew/supervisor"
	"tares/internal/api"
	"tares/internal/git"
)

func newCrewCommand(ui *terminal) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "crew",
		Short:   "Start, watch and steer this repository's crew",
		Example: "  tares factory crew up\n  tares factory crew watch",
	}
	cmd.AddCommand(
		newCrewUpCommand(ui), newCrewStatusCommand(ui), newCrewWatchCommand(ui), newCrewLogsCommand(ui), newCrewReportCommand(ui),
		newCrewTellCommand(ui), newCrewAttachCommand(ui), newCrewSetupCommand(ui), newCrewDownCommand(ui), newSuperviseCommand(),
		newOrderCommand(ui, api.CrewHalt, "Pause everything, and keep the supervisor", "Halted; `tares factory crew resume` carries on."),
		newOrderCommand(ui, api.CrewResume, "Carry on after a halt, or cut short the wait for a usage limit", "Resumed."),
	)
	return cmd
}

func newOrderCommand(ui *terminal, action api.CrewAction, short, done string) *cobra.Command {
	return &cobra.Command{
		Use:     string(action),
		Short:   short,
		Example: "  tares factory crew " + string(action),
		RunE: steering(func(_ context.Context, c *crew.Crew, _ []string) error {
			return command(ui, c, api.CrewCommand{Action: action}, done)
		}),
	}
}

// command gives the crew a command, and says that it is done.
func command(ui *terminal, c *crew.Crew, command api.CrewCommand, done string) error {
	command.By, _ = git.Repo{Dir: "."}.Config(context.Background(), "user.name") // without one it is "the person"
	if err := c.Command(command); err != nil {
		return err
	}
	wakeShipper()
	ui.notef("%s", done)
	noteIfDown(ui, c)
	return nil
}

func newCrewTellCommand(ui *terminal) *cobra.Command {
	return &cobra.Command{
		Use:   "tell STATION|TICKET MESSAGE",
		Short: "Send a message to a station, or to a ticket's builder",
		Long: `Send a message to a station, or to a ticket's builder. It is stored first, and
shows as pending until the session takes it. A ticket does not land while its
builder has a message to read.`,
		Example: `  tares factory crew tell T3 "Reuse formatPrice from src/money.ts"
  tares factory crew tell orchestrator "Drop the admin page from the plan"`,
		Args:              cobra.MinimumNArgs(2),
		ValidArgsFunction: firstArgument(completeBoard(stationNames)),
		RunE: steering(func(_ context.Context, c *crew.Crew, args []string) error {
			tell := api.CrewCommand{Action: api.CrewTell, Target: args[0], Text: strings.Join(args[1:], " ")}
			return command(ui, c, tell, "Stored. It is pending until the session takes it.")
		}),
	}
}

func newCrewAttachCommand(ui *terminal) *cobra.Command {
	return &cobra.Command{
		Use:   "attach STATION|TICKET",
		Short: "Take over a station's conversation in interactive Claude Code",
		Long: `Take over a station's conversation in interactive Claude Code, with the
challenger still on. The crew takes it back when you leave with /exit.`,
		Example:           "  tares factory crew attach T3",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: firstArgument(completeBoard(stationNames)),
		RunE: steering(func(ctx context.Context, c *crew.Crew, args []string) error {
			if !ui.interactive {
				return usageErrorf("attaching needs a terminal; `tares factory crew tell` works without one")
			}
			if err := supervisor.Attach(ctx, c, args[0]); err != nil {
				return err
			}
			ui.notef("The crew has the conversation back.")
			noteIfDown(ui, c)
			return nil
		}),
	}
}

func newCrewDownCommand(ui *terminal) *cobra.Command {
	down := steering(func(_ context.Context, c *crew.Crew, _ []string) error {
		ended, err := c.Down()
		switch {
		case err != nil:
		case ended:
			ui.notef("The crew is down, and its work is kept. `tares factory crew up` carries on.")
		default:
			ui.notef("The crew was not running.")
		}
		return err
	})
	return &cobra.Command{
		Use:     "down",
		Short:   "End every process of the crew, and keep all its work",
		Example: "  tares factory crew down",
		RunE: func(cmd *cobra.Command, args []string) error {
			err := down(cmd, args)
			if errors.Is(err, crew.ErrNoCrew) {
				ui.notef("This repository has no crew.")
				return nil
			}
			return err
		},
	}
}

func newSuperviseCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "supervise",
		Short:   "Be the crew's supervisor; `crew up` starts this by itself",
		Example: "  tares factory crew supervise",
		Hidden:  true,
		RunE: steering(func(ctx context.Context, c *crew.Crew, _ []string) error {
			if err := supervisor.Run(ctx, c, wakeShipper); !errors.Is(err, supervisor.ErrRunning) {
				return err
			}
			return nil // of two, one has won
		}),
	}
}
