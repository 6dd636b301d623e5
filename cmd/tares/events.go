package main

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"tares/internal/api"
	"tares/internal/event"
	"tares/internal/text"
)

// What Tares itself records. Anyone with a key may send more, so these only serve for hints.
var (
	eventTypes = []string{
		event.ChallengePlan, event.ChallengeCommit, event.ChallengeWaived, event.SessionStarted, event.SessionMarked, event.SessionEnded,
		event.UserMessage, event.AssistantMessage, event.ToolCall, event.ToolResult, event.HookMessage, event.ModelUsage, event.SessionCost,
		event.RecordProblem, event.CrewTicket, event.CrewDrained, event.CrewCommanded,
	}
	eventLabels = []string{
		event.LabelRepo, event.LabelBranch, event.LabelFlow, event.LabelVerdict, event.LabelFindingCount, event.LabelCommit, event.LabelRound,
		event.LabelAgent, event.LabelCrew, event.LabelTicket, event.LabelGoal,
	}
	eventVerdicts = []event.Verdict{event.Pass, event.Fail, event.Inconclusive, event.Timeout, event.Error}
)

type eventsOptions struct {
	query  api.EventQuery
	asJSON bool
}

func newEventsCommand(ui *terminal) *cobra.Command {
	var opts eventsOptions
	cmd := &cobra.Command{
		Use:     "events",
		Short:   "List the latest events, in the order they happened",
		Example: "  tares events --type challenge_commit --label verdict=FAIL\n  tares events --session 4c28f038 --json",
		RunE:    func(cmd *cobra.Command, _ []string) error { return runEvents(cmd.Context(), ui, opts) },
	}
	cmd.Flags().StringVar(&opts.query.Type, "type", "", "only of this `type`")
	cmd.Flags().StringArrayVar(&opts.query.Labels, "label", nil, "only with this `NAME=VALUE`; may be repeated")
	cmd.Flags().StringVar(&opts.query.Session, "session", "", "only of the session with this `id`")
	completeFlag(cmd, "type", eventTypes...)
	_ = cmd.RegisterFlagCompletionFunc("session", completeRecordedSessions)
	addPagingFlags(cmd, &opts.query.Paging)
	addJSONFlag(cmd, &opts.asJSON)
	return cmd
}

func runEvents(ctx context.Context, ui *terminal, opts eventsOptions) error {
	page, err := api.Find(api.Person).Events(ctx, opts.query)
	if err != nil {
		return asUsage(err)
	}
	slices.Reverse(page.Items)
	err = printPage(ui, page, opts.asJSON, "No events match.", []string{"TIME", "TYPE", "SESSION", "REPO", "WHAT"}, func(e api.Event) []string {
		return []string{recordTime(e.Time), text.Line(e.Type), text.Line(e.SessionID[:min(8, len(e.SessionID))]), text.Line(e.Labels[event.LabelRepo]), e.Gist()}
	})
	if len(page.Items) == 0 {
		noteSlips(ui, opts.query)
	}
	return err
}

// noteSlips names what was most likely meant by each word of a query that Tares does not know.
func noteSlips(ui *terminal, query api.EventQuery) {
	note := func(what, typed string, known []string, spell func(string) string) {
		if !slices.Contains(known, typed) {
			ui.notef("Tares knows no %s %q; the nearest is %q.", what, spell(text.Head(typed, 100)), spell(text.Nearest(typed, known)))
		}
	}
	if query.Type != "" {
		note("type", query.Type, eventTypes, text.Line)
	}
	var verdicts []string // in lower case, since the server takes a verdict in either
	for _, verdict := range eventVerdicts {
		verdicts = append(verdicts, strings.ToLower(string(verdict)))
	}
	for _, label := range query.Labels {
		name, value, _ := strings.Cut(label, "=")
		name = strings.TrimSpace(name)
		if note("label", name, eventLabels, text.Line); name == event.LabelVerdict {
			note("verdict", strings.ToLower(strings.TrimSpace(value)), verdicts, strings.ToUpper)
		}
	}
}
