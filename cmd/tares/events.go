package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"tares/internal/api"
	"tares/internal/event"
	"tares/internal/text"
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
	completeFlag(cmd, "type", event.ChallengePlan, event.ChallengeCommit, event.ChallengeWaived, event.UserMessage, event.AssistantMessage, event.ToolCall, event.RecordProblem)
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
	return printPage(ui, page, opts.asJSON, "No events match.", []string{"TIME", "TYPE", "SESSION", "REPO", "WHAT"}, func(e api.Event) []string {
		return []string{recordTime(e.Time), text.Line(e.Type), text.Line(e.SessionID[:min(8, len(e.SessionID))]), text.Line(e.Labels[event.LabelRepo]), e.Gist()}
	})
}
