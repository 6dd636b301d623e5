package main

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"

	"tares/crew"
	"tares/internal/api"
	"tares/internal/event"
	"tares/internal/text"
)

// shownFinished is how many finished tickets a status shows to people.
const shownFinished = 12

func newCrewStatusCommand(ui *terminal) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show tickets, stations, verdicts and cost",
		Long: fmt.Sprintf(`Show the open tickets and the latest finished ones (%d, or %d as JSON), the
stations, the desk and the cost. "ticket list" shows every ticket.`, shownFinished, crew.Recent),
		Example: "  tares factory crew status\n  tares factory crew status --json",
		RunE: func(cmd *cobra.Command, _ []string) error {
			view, err := viewCrew(cmd.Context(), func(c *crew.Crew) (event.Board, error) {
				return viewForPerson(cmd.Context(), c, either(asJSON, crew.Recent, shownFinished))
			})
			switch {
			case err != nil:
				return err
			case asJSON:
				return ui.printJSON(view)
			case view.Crew == "":
				ui.notef("%s.", crew.ErrNoCrew)
			default:
				printBoard(ui, view)
			}
			return nil
		},
	}
	addJSONFlag(cmd, &asJSON)
	return cmd
}

func printBoard(ui *terminal, view event.Board) {
	state := ui.style.dim("down")
	if view.SupervisorPID != 0 {
		state = ui.style.good("up")
	}
	limit := ""
	if view.Budget > 0 {
		limit = " of " + api.Dollars(view.Budget)
	}
	ui.printf("%s is %s · %s%s this run · %s", ui.style.bold(strings.Join(view.Repos, ", ")), state, api.Dollars(view.RunCost), limit, tally(view.Counts))
	for _, notice := range view.Notices {
		ui.printf("%s", ui.style.warn(text.Line(notice)))
	}
	for _, g := range view.Goals {
		ui.printf("%s %s: %s", ui.style.bold(g.ID), g.State, text.Line(g.Title))
	}
	if len(view.Tickets) > 0 {
		ui.printf("")
		printTickets(ui, view.Tickets, len(view.Repos) > 1)
	}
	var stations [][]string
	for _, s := range view.Stations {
		stations = append(stations, []string{s.Name, strconv.Itoa(s.PID), unlessZero(s.Pending, text.Count(s.Pending, "message")+" pending")})
	}
	if len(stations) > 0 {
		ui.printf("")
		ui.printTable([]string{"STATION", "PID", ""}, stations)
	}
	if len(view.Desk) > 0 {
		ui.printf("\n%s `tares factory desk`", ui.style.warn("Waiting for you at"))
	}
	for _, item := range view.Desk {
		ui.printf("%s  %s", ui.style.bold(item.ID), text.Head(text.Line(item.Question), 200))
	}
	if view.Cost.Total() > 0 {
		ui.printf("\n%s", ui.style.dim("In all "+breakdown(view.Cost)))
	}
}

func printTickets(ui *terminal, tickets []event.Ticket, withRepos bool) {
	var rows [][]string
	for _, t := range tickets {
		verdict := paintVerdict(ui.style, event.Verdict(t.Verdict)) + unlessZero(max(t.Round-1, 0), fmt.Sprintf(" in round %d", t.Round))
		title := ansi.Truncate(text.Line(t.Title), 48, "…")
		if withRepos {
			title = ui.style.dim(t.Repo+": ") + title
		}
		note := strings.Trim(text.Head(text.Line(t.Note), 70)+unlessZero(t.Bounces, ", "+text.Count(t.Bounces, "bounce")), ", ")
		rows = append(rows, []string{t.ID, paintState(ui.style, t.State), title, verdict, api.Dollars(t.Cost), ui.style.dim(note)})
	}
	ui.printTable([]string{"ID", "STATE", "TITLE", "CODEX", "COST", ""}, rows)
}

func either[T any](holds bool, yes, no T) T {
	if holds {
		return yes
	}
	return no
}

func unlessZero(n int, words string) string {
	if n == 0 {
		return ""
	}
	return words
}

func paintState(s style, state string) string {
	switch state {
	case "merged":
		return s.good(state)
	case "blocked":
		return s.warn(state)
	case "building", "reviewing", "merging":
		return s.busy(state)
	}
	return s.dim(state)
}

func tally(counts map[string]int) string {
	var parts []string
	for _, state := range strings.Fields("merged merging reviewing building ready waiting blocked cancelled") {
		if counts[state] > 0 {
			parts = append(parts, fmt.Sprint(counts[state], " ", state))
		}
	}
	if len(parts) == 0 {
		return "no tickets"
	}
	return strings.Join(parts, ", ")
}

// breakdown returns a total and each role's part of it.
func breakdown(cost event.Cost) string {
	var parts []string
	for _, role := range slices.Sorted(maps.Keys(cost.Dollars)) {
		part := role + " " + api.Dollars(cost.Dollars[role])
		if role == "codex" {
			part = fmt.Sprintf("codex about %s for %d tokens", api.Dollars(cost.Dollars[role]), cost.CodexTokens)
		}
		parts = append(parts, part)
	}
	return api.Dollars(cost.Total()) + unlessZero(len(parts), " ("+strings.Join(parts, ", ")+")")
}
