package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"tares/internal/api"
	"tares/internal/event"
	"tares/internal/text"
)

func newSessionsCommand(ui *terminal) *cobra.Command {
	cmd := &cobra.Command{Use: "sessions", Short: "List and read recorded sessions", Example: "  tares sessions list\n  tares sessions show 4c28f038"}
	cmd.AddCommand(newSessionsListCommand(ui), newSessionsShowCommand(ui))
	return cmd
}

func latestSessions(ctx context.Context, c *api.Client) ([]api.Session, error) {
	page, err := c.Sessions(ctx, api.SessionQuery{})
	return page.Items, err
}

var completeRecordedSessions = completeFrom(latestSessions, func(s api.Session) (string, string) { return s.ID, s.Title })

type sessionsListOptions struct {
	query  api.SessionQuery
	asJSON bool
}

func newSessionsListCommand(ui *terminal) *cobra.Command {
	var opts sessionsListOptions
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List sessions, newest first",
		Example: "  tares sessions list --repo shop --outcome findings\n  tares sessions list --search discount",
		RunE:    func(cmd *cobra.Command, _ []string) error { return runSessionsList(cmd.Context(), ui, opts) },
	}
	cmd.Flags().StringVar(&opts.query.Repo, "repo", "", "only in the repository of this `name`")
	cmd.Flags().StringVar(&opts.query.Search, "search", "", "`words` from the first prompt, branch or commit subjects")
	cmd.Flags().StringVar((*string)(&opts.query.Outcome), "outcome", "", "only with a review that is pass, findings, waived or unreviewed")
	completeFlag(cmd, "outcome", api.Outcomes...)
	_ = cmd.RegisterFlagCompletionFunc("repo", completeFrom(latestSessions, func(s api.Session) (string, string) { return s.Repo, "" }))
	addPagingFlags(cmd, &opts.query.Paging)
	addJSONFlag(cmd, &opts.asJSON)
	return cmd
}

func runSessionsList(ctx context.Context, ui *terminal, opts sessionsListOptions) error {
	page, err := api.Find(api.Person).Sessions(ctx, opts.query)
	if err != nil {
		return asUsage(err)
	}
	return printPage(ui, page, opts.asJSON, "No sessions match. Those with the plugin are recorded: run `tares plugin install`.",
		[]string{"ID", "STARTED", "REPO", "BRANCH", "ASKED", "PLAN", "COMMITS"}, func(s api.Session) []string {
			var plan string
			var badges []string
			if s.Plan != nil {
				plan = paintBadge(ui.style, *s.Plan)
			}
			shown, hidden := s.Badges(5)
			for _, review := range shown {
				badges = append(badges, paintBadge(ui.style, review))
			}
			if hidden > 0 {
				badges = append([]string{"…"}, badges...)
			}
			id, _, _ := strings.Cut(s.ID, "-")
			if len(id) < 8 {
				id = s.ID
			}
			return []string{text.Line(id), recordTime(s.Started), text.Line(s.Repo), text.Line(s.Branch), text.Head(text.Line(s.Title), 40), plan, strings.Join(badges, " ")}
		})
}

func paintBadge(s style, review api.Review) string {
	paint := map[api.Outcome]func(string) string{api.Passed: s.good, api.Findings: s.bad, api.Waived: s.busy, api.Unreviewed: s.warn}
	return paint[review.Outcome()](review.Badge())
}

type sessionsShowOptions struct {
	query  api.TimelineQuery
	asJSON bool
}

func newSessionsShowCommand(ui *terminal) *cobra.Command {
	var opts sessionsShowOptions
	cmd := &cobra.Command{
		Use:               "show ID",
		Short:             "Read a session as one thread, with its summary",
		Example:           "  tares sessions show 4c28f038",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeRecordedSessions,
		RunE: func(cmd *cobra.Command, args []string) error {
			opts.query.Session = args[0]
			return runSessionsShow(cmd.Context(), ui, opts)
		},
	}
	addPagingFlags(cmd, &opts.query.Paging)
	addJSONFlag(cmd, &opts.asJSON)
	return cmd
}

func runSessionsShow(ctx context.Context, ui *terminal, opts sessionsShowOptions) error {
	timeline, err := api.Find(api.Person).Timeline(ctx, opts.query)
	if err != nil {
		return asUsage(err)
	}
	defer noteNextPage(ui, timeline.Next)
	if opts.asJSON {
		return ui.printJSON(timeline)
	}
	s := timeline.Session
	ui.printf("%s", ui.style.bold(text.Line(cmp.Or(s.Title, s.ID))))
	about := slices.DeleteFunc([]string{s.Repo, s.Branch, recordTime(s.Started), s.Cost()}, func(part string) bool { return part == "" })
	ui.printf("%s\n", ui.style.dim(text.Line(strings.Join(about, " · "))))
	for _, e := range timeline.Events {
		if e.Type == event.ToolResult || e.Type == event.HookMessage {
			continue
		}
		who, what := e.Describe()
		what = strings.ReplaceAll(strings.TrimSpace(text.Plain(what)), "\n", "\n                ")
		if e.Type == event.ToolCall {
			what = ui.style.dim(what)
		}
		ui.printf("%s %s %s", ui.style.dim(e.Time.Local().Format("15:04")), ui.style.bold(fmt.Sprintf("%-9s", who)), what)
	}
	if summary := timeline.Summary; summary != nil {
		ui.printf("\n%s", ui.style.bold("Summary"))
		for _, fact := range summary.Facts {
			ui.printf("%-15s %s", text.Line(fact.Name), text.Line(fact.Value))
		}
		if summary.State == api.SummaryPending {
			summary.Note = cmp.Or(summary.Note, "The rest is being written.")
		}
		ui.printf("\n%s", strings.TrimSpace(text.Plain(summary.Text+"\n\n"+summary.Note)))
	}
	return nil
}
