package main

import (
	"context"
	"reflect"

	"github.com/spf13/cobra"

	"tares/crew"
	"tares/crew/board"
	"tares/crew/settings"
)

type crewSetupOptions struct {
	crewFlags
	forget bool
}

func newCrewSetupCommand(ui *terminal) *cobra.Command {
	var opts crewSetupOptions
	cmd := &cobra.Command{
		Use:   "setup",
		Short: "Change the crew's saved answers",
		Long: `Change the crew's saved answers, by flag or, with none, by question. A running
crew takes them up at once. The path of the settings file is printed on stdout;
what you edit in that file counts from the next start.`,
		Example: `  tares factory crew setup --builders 4 --budget 100
  tares factory crew setup --set builder.model=opus --set reviewer.effort=high
  tares factory crew setup --set stop_at=06:30`,
		RunE: func(cmd *cobra.Command, _ []string) error { return runCrewSetup(cmd.Context(), ui, &opts) },
	}
	opts.add(cmd)
	cmd.Flags().BoolVar(&opts.forget, "forget-permissions", false, "withdraw every permission that you answered with always")
	return cmd
}

func runCrewSetup(ctx context.Context, ui *terminal, opts *crewSetupOptions) error {
	c, err := opts.open(ctx)
	if err != nil {
		return err
	}
	defer c.Close()
	s, err := opts.apply(ctx, c.Settings)
	if err != nil {
		return err
	}
	switch q := (interview{ui, &opts.crewFlags, &s}); {
	case !c.Settings.Answered():
		opts.yes = opts.yes || opts.any() && !ui.interactive
		err = q.firstRun(ctx)
	case ui.interactive && !opts.yes && !opts.any() && !opts.forget:
		err = q.ask(keyHidesSubscription(ctx))
	default:
		err = q.takeAsGiven()
	}
	if err != nil {
		return err
	}
	if opts.forget {
		if err := c.Update(func(b *board.Board) error {
			b.Grants = nil
			return nil
		}); err != nil {
			return err
		}
	}
	if err := opts.adopt(ctx, ui, c, s); err != nil {
		return err
	}
	ui.printf("%s", c.SettingsFile())
	return nil
}

// adopt saves settings, and makes the same changes to a run that is under way, which keeps its other flags.
func (opts *crewSetupOptions) adopt(ctx context.Context, ui *terminal, c *crew.Crew, s settings.Settings) error {
	if c.Settings.Answered() && !opts.any() {
		return nil
	}
	run, err := c.Current()
	underWay := c.Running() || !reflect.DeepEqual(run, c.Settings)
	if err == nil && underWay {
		run, err = opts.apply(ctx, run)
	}
	if err == nil && c.Running() {
		err = proveSettings(ctx, ui, c, run)
	}
	if err == nil {
		err = c.Save(ctx, s)
	}
	if err != nil || !underWay {
		return err
	}
	return c.Configure(run)
}
