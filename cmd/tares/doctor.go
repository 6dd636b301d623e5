package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/AlecAivazis/survey/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"

	"tares/doctor"
	"tares/internal/text"
)

type doctorOptions struct {
	repos                   []string
	fix, yes, trial, asJSON bool
}

func newDoctorCommand(ui *terminal) *cobra.Command {
	var opts doctorOptions
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Find out whether a crew will work here",
		Long: `Find out whether a crew will work here, by trying git, Claude Code, its sandbox,
Codex and a language server for each language. Only --trial spends tokens. Each check
that is not ok gives the command that fixes it, and only a failure exits with 1.`,
		Example: `  tares factory doctor
  tares factory doctor --fix                        # install the missing language servers
  tares factory doctor --trial                      # spends one Codex review
  tares factory doctor --repo ../api --repo ../web`,
		RunE: func(cmd *cobra.Command, _ []string) error { return runDoctor(cmd.Context(), ui, opts) },
	}
	cmd.Flags().StringArrayVar(&opts.repos, "repo", nil, "check the repository at `DIR`, not this one (repeatable)")
	cmd.Flags().BoolVar(&opts.fix, "fix", false, "install language servers, for stations and your own sessions")
	cmd.Flags().BoolVarP(&opts.yes, "yes", "y", false, "with --fix, do not ask first")
	cmd.Flags().BoolVar(&opts.trial, "trial", false, "also do what a station would: set up, commit, get one real review, and test")
	addJSONFlag(cmd, &opts.asJSON)
	_ = cmd.MarkFlagDirname("repo") // the flag exists
	return cmd
}

func runDoctor(ctx context.Context, ui *terminal, opts doctorOptions) error {
	input, err := opts.input(ctx)
	if err != nil {
		return err
	}
	report, err := runChecks(ctx, ui, input)
	if err != nil {
		return err
	}
	var repairErr error
	if repairs := report.Repairs(); opts.fix && len(repairs) > 0 {
		agreed, err := confirmRepairs(ui, repairs, opts.yes)
		if err != nil {
			return err
		}
		if agreed {
			repairErr = runRepairs(ctx, ui, repairs)
			if report, err = runChecks(ctx, ui, input); err != nil {
				return err
			}
		}
	} else if opts.fix {
		ui.notef("There is nothing that --fix can install.")
	}
	if opts.asJSON {
		err = ui.printJSON(report)
	} else {
		printChecks(ui, report.Checks)
		ui.notef("\n%s", doctorVerdict(report, opts.fix))
	}
	if err = errors.Join(err, repairErr); err == nil && report.Failed() {
		return exitError{status: exitFailed}
	}
	return err
}

// runChecks runs the doctor, and shows a person at a terminal what it is waiting for.
func runChecks(ctx context.Context, ui *terminal, input doctor.Input) (doctor.Report, error) {
	if ui.interactive {
		input.Progress = func(running []string) {
			fmt.Fprint(ui.err, wipeLine+ui.errStyle.dim(ansi.Truncate("Checking "+strings.Join(running, ", "), max(ui.width-1, 40), "…")))
		}
		defer fmt.Fprint(ui.err, wipeLine)
	}
	report := doctor.Run(ctx, input)
	if ctx.Err() != nil {
		return doctor.Report{}, errors.New("interrupted before the checks were done")
	}
	return report, nil
}

// printChecks prints each check with its fix beneath it. It names repositories only when there are several.
func printChecks(ui *terminal, checks []doctor.Check) {
	marks := map[doctor.Status]string{doctor.OK: ui.style.good("ok  "), doctor.Warn: ui.style.warn("warn"), doctor.Fail: ui.style.bad("fail")}
	idWidth, repos := 0, map[string]bool{}
	for _, check := range checks {
		idWidth = max(idWidth, len(check.ID))
		if check.Repo != "" {
			repos[check.Repo] = true
		}
	}
	indent, heading := strings.Repeat(" ", len("warn")+idWidth+4), ""
	for _, check := range checks {
		if len(repos) > 1 && check.Repo != heading {
			heading = check.Repo
			ui.printf("\n%s", ui.style.bold(text.Line(heading)))
		}
		detail := text.Plain(check.Detail)
		if room := ui.width - len(indent); room >= 30 {
			detail = ansi.Wrap(detail, room, "")
		}
		ui.printf("%s  %-*s  %s", marks[check.Status], idWidth, check.ID, strings.ReplaceAll(detail, "\n", "\n"+indent))
		if check.Fix != "" { // never wrapped, so that it can be copied
			ui.printf("%s%s %s", indent, ui.style.dim("fix:"), ui.style.bold(text.Plain(check.Fix)))
		}
	}
}

func doctorVerdict(report doctor.Report, afterFix bool) string {
	if report.Failed() {
		return "A crew cannot work here yet: " + text.Count(report.Count(doctor.Fail), "check") + " failed."
	}
	verdict := "A crew can work here."
	if warnings := report.Count(doctor.Warn); warnings > 0 {
		verdict = "A crew can work here, with " + text.Count(warnings, "warning") + "."
	}
	if len(report.Repairs()) > 0 && !afterFix {
		verdict += "\n`tares factory doctor --fix` sets up language servers, for your own sessions too."
	}
	return verdict
}

func confirmRepairs(ui *terminal, repairs []doctor.Repair, yes bool) (agreed bool, err error) {
	for _, repair := range repairs {
		ui.notef("%s:", repair.Summary)
		for _, line := range repair.Script() {
			ui.notef("  %s", ui.errStyle.dim(text.Plain(line)))
		}
	}
	ui.notef("")
	if yes {
		return true, nil
	}
	if !ui.interactive {
		return false, usageErrorf("there is no terminal to ask on, so nothing was changed; add --yes")
	}
	err = ui.ask(&survey.Confirm{Message: "Go ahead?", Default: true}, &agreed)
	return agreed, err
}

// runRepairs goes on after a failure, since each repair is of use by itself.
func runRepairs(ctx context.Context, ui *terminal, repairs []doctor.Repair) (failures error) {
	for _, repair := range repairs {
		ui.notef("%s…", repair.Summary)
		if err := repair.Run(ctx); ctx.Err() != nil {
			return err
		} else if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w\nRun `tares factory doctor --fix` to try again", repair.Summary, err))
		}
	}
	ui.notef("")
	return failures
}
