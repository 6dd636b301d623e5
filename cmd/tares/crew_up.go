package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"reflect"
	"slices"

	"github.com/spf13/cobra"

	"tares/crew"
	"tares/crew/board"
	"tares/crew/settings"
	"tares/doctor"
	"tares/internal/proc"
	"tares/internal/text"
	"tares/lsp"
)

type crewUpOptions struct {
	crewFlags
	goal, spec string
	untilDone  bool
}

func newCrewUpCommand(ui *terminal) *cobra.Command {
	var opts crewUpOptions
	cmd := &cobra.Command{
		Use:   "up [GOAL]",
		Short: "Start the crew, or give a running one a goal",
		Long: `Start the crew, which builds the tickets on its board until you run "crew down".
With a goal, the orchestrator first writes the tickets, and you approve them.

The first run asks a few questions and saves the answers. After that, flags hold
for one run; "crew setup" changes what is saved.`,
		Example: `  tares factory crew up "Add discount codes to the cart"
  tares factory crew up --spec spec.md --builders 4
  tares factory crew up --yes --test "npm test" --until-done   # in a script`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if opts.goal, err = readGoal(args, opts.spec); err != nil {
				return usageErrorf("%w", err)
			}
			return runCrewUp(cmd.Context(), ui, &opts)
		},
	}
	cmd.Flags().StringVar(&opts.spec, "spec", "", "read the goal from `FILE`")
	opts.add(cmd)
	cmd.Flags().BoolVar(&opts.untilDone, "until-done", false, "stay in the foreground; exit 0 when all is merged, 3 when it needs you")
	return cmd
}

func readGoal(args []string, spec string) (string, error) {
	if spec == "" {
		if len(args) == 0 {
			return "", nil
		}
		return board.CheckGoal(args[0])
	}
	if len(args) > 0 {
		return "", errors.New("give a goal or --spec, not both")
	}
	file, err := os.Open(spec)
	if err != nil {
		return "", fmt.Errorf("%w; `tares factory spec` writes one", err)
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, 4*board.MaxText))
	if err != nil {
		return "", err
	}
	goal, err := board.CheckGoal(text.Decode(content))
	if err != nil {
		return "", fmt.Errorf("%s: %w", spec, err)
	}
	return goal, nil
}

func runCrewUp(ctx context.Context, ui *terminal, opts *crewUpOptions) error {
	c, err := opts.open(ctx)
	if err != nil {
		return err
	}
	defer c.Close()
	journal, err := followJournal(c, 0)
	if err != nil {
		return err
	}
	running := c.Running()
	if !running || opts.any() {
		if err := opts.configure(ctx, ui, c); err != nil {
			return err
		}
	}
	var goal string
	if opts.goal != "" {
		if err := c.Update(func(b *board.Board) error {
			g, err := b.AddGoal(opts.goal, opts.yes)
			if err == nil {
				goal = g.ID
			}
			return err
		}); err != nil {
			return err
		}
	}
	supervisor, err := c.Up(ctx)
	if err != nil {
		return err
	}
	ui.notef("The crew is %s (supervisor %d).", either(running, "already up", "up"), supervisor.PID)
	ensureLocalServer(ctx, ui)
	asks := ui.interactive && !opts.yes
	switch {
	case opts.untilDone:
		// However this process ends, as when its terminal closes, the crew ends too.
		release, err := proc.Tether(supervisor)
		if err != nil {
			return err
		}
		defer release()
		return seeThrough(ctx, ui, c, journal, asks)
	case goal != "" && asks:
		if err := seePlanned(ctx, ui, c, journal, goal); err != nil {
			return err
		}
	case goal != "" && !opts.yes:
		ui.notef("The plan for %s will wait for your approval at `tares factory desk`.", goal)
	}
	return noteNextSteps(ui, c)
}

// configure settles and proves the settings of this run.
func (opts *crewUpOptions) configure(ctx context.Context, ui *terminal, c *crew.Crew) error {
	s, err := c.Current()
	if err == nil && !c.Running() && !reflect.DeepEqual(s, c.Settings) {
		ui.notef("The last run was cut short, so its flags still hold; `tares factory crew down` drops them.")
	}
	if err == nil {
		s, err = opts.apply(ctx, s)
	}
	if err != nil {
		return err
	}
	first, joined := !c.Settings.Answered(), slices.ContainsFunc(c.Settings.Repos, func(r settings.Repo) bool { return !r.Answered() })
	switch q := (interview{ui, &opts.crewFlags, &s}); {
	case first:
		err = q.firstRun(ctx)
	case joined && ui.interactive && !opts.yes:
		err = q.confirm()
	case joined:
		err = q.takeAsGiven()
	case s.Looser(c.Settings) || !maps.Equal(s.Rules().Bases, c.Settings.Rules().Bases):
		q.summarize()
	}
	if err == nil {
		err = proveSettings(ctx, ui, c, s)
	}
	switch {
	case err != nil:
	case first:
		err = c.Save(ctx, s)
	case joined:
		saved := c.Settings
		saved.Repos = slices.Clone(saved.Repos)
		for i, repo := range saved.Repos {
			if !repo.Answered() {
				saved.Repos[i] = *s.Repo(repo.Name)
			}
		}
		err = c.Save(ctx, saved)
	}
	if err != nil {
		return err
	}
	return c.Configure(s)
}

// proveSettings runs the doctor's checks, and gives the stations the language servers that work.
func proveSettings(ctx context.Context, ui *terminal, c *crew.Crew, s settings.Settings) error {
	if err := crew.CheckRepos(ctx, s); err != nil {
		return err
	}
	input := doctorInput(s)
	input.Omit = []string{"plugin", "server"} // stations bring their own plugin, and the server is about to be started
	if !s.Challenger {
		input.Omit = append(input.Omit, "codex")
	}
	report, err := runChecks(ctx, ui, input)
	if err != nil {
		return err
	}
	commentary := &terminal{out: ui.err, style: ui.errStyle, width: ui.width}
	printChecks(commentary, slices.DeleteFunc(slices.Clone(report.Checks), func(check doctor.Check) bool { return check.Status == doctor.OK }))
	if report.Failed() {
		return errors.New("a crew cannot work like this; run the fix above, and then this command again")
	}
	if err := c.Fits(ctx, s); err != nil {
		return err
	}
	return lsp.WritePlugin(c.LanguageServers(), report.Servers)
}

func noteNextSteps(ui *terminal, c *crew.Crew) error {
	view, err := c.View(0)
	if len(view.Tickets)+len(view.Goals) == 0 {
		ui.notef("It has nothing to do yet, and spends nothing. Add work with `tares factory ticket add TITLE`.")
	} else {
		ui.notef("Follow it with `tares factory crew watch`, and stop it with `tares factory crew down`.")
	}
	return err
}
