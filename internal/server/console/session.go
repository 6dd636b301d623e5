package console

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"tares/internal/api"
	"tares/internal/event"
	"tares/internal/server/store"
)

// threadLength is how many events a page of a session shows, however long the session is.
const threadLength = 100

type sessionPage struct {
	api.Timeline
	Thread  []*turn
	Changes [][]api.Review
	Card    *summaryCard
}

// Link returns the way to a review, which may be on another page of the thread.
func (p sessionPage) Link(review api.Review) string {
	anchor := "#e-" + url.PathEscape(review.Event)
	if slices.ContainsFunc(p.Events, func(e api.Event) bool { return e.ID == review.Event }) {
		return anchor
	}
	return "?before=" + store.Through(review.Time) + anchor
}

func (c *console) session(r *http.Request) (view, error) {
	timeline, err := c.record.Timeline(r.Context(), api.TimelineQuery{Session: r.PathValue("id"), Paging: api.Paging{Limit: threadLength, Before: r.FormValue("before")}})
	data := sessionPage{Timeline: timeline, Thread: thread(timeline.Events, timeline.Session.Reviews), Changes: api.Changes(timeline.Session.Reviews)}
	if timeline.Session.Station != "" { // it is marked from the start, and its prompts are the supervisor's
		data.Thread = slices.DeleteFunc(data.Thread, func(t *turn) bool { return t.Type == event.SessionMarked })
		for _, t := range data.Thread {
			if t.Kind == "prompt" && t.Who == "Person" {
				t.Kind, t.Who = "reply", "Crew"
			}
		}
	}
	if err == nil && timeline.Summary != nil {
		data.Card, err = c.summaryCard(r, *timeline.Summary)
	}
	return view{Page: "session", Section: "sessions", Title: cmp.Or(timeline.Session.Title, "Untitled session"), Data: data}, err
}

// turn is one block of a thread: words, a run of tool calls, a review or a note.
type turn struct {
	api.Event
	Kind      string
	Who, Text string
	Continues bool // the same speaker as the turn before
	Calls     []*call
	Review    *reviewCard
}

type call struct {
	ID string
	event.Entry
	Result event.Entry
}

// Name leaves out the server that an MCP tool comes from.
func (c call) Name() string {
	parts := strings.Split(c.Tool, "__")
	return parts[len(parts)-1]
}

// thread weaves Claude's and Codex's events together. standing has the reviews as later waivers left them.
func thread(events []api.Event, standing []api.Review) (turns []*turn) {
	calls := map[string]*call{}
	var last *turn
	add := func(e api.Event, kind, who, words string) {
		last = &turn{Event: e, Kind: kind, Who: who, Text: words, Continues: last != nil && last.Who == who && kind != "review"}
		turns = append(turns, last)
	}
	addCall := func(e api.Event, entry event.Entry) {
		who := "Claude"
		if e.Labels[event.LabelAgent] != "" {
			who = "Subagent"
		}
		if last == nil || last.Kind != "calls" || last.Who != who {
			add(e, "calls", who, "")
		}
		c := &call{ID: e.ID, Entry: entry}
		calls[entry.Call], last.Calls = c, append(last.Calls, c)
	}
	for _, e := range events {
		switch e.Type {
		case event.ToolCall:
			addCall(e, event.DataAs[event.Entry](e.Event))
		case event.ToolResult:
			result := event.DataAs[event.Entry](e.Event)
			if calls[result.Call] == nil {
				addCall(e, event.Entry{Tool: "Result", Brief: "of an earlier call", Call: result.Call})
			}
			calls[result.Call].Result = result
		case event.HookMessage:
			addCall(e, event.Entry{Tool: "Hook", Brief: "what Claude was told", Text: event.DataAs[event.Entry](e.Event).Text})
		case event.ChallengePlan, event.ChallengeCommit:
			add(e, "review", "Codex", "")
			last.Review = newReviewCard(e, standing)
		default:
			who, words := e.Describe()
			kind := cmp.Or(map[string]string{event.UserMessage: "prompt", event.AssistantMessage: "reply", event.ChallengeWaived: "waiver", event.RecordProblem: "problem"}[e.Type], "note")
			add(e, kind, who, words)
		}
	}
	return turns
}

// reviewCard is a review or critique in full.
type reviewCard struct {
	api.Review
	Detail event.Challenge
	IsPlan bool
	Cards  []findingCard
}

type findingCard struct {
	event.Finding
	Lines []codeLine
}

type codeLine struct {
	Number int
	Text   string
	Class  string
}

func newReviewCard(e api.Event, standing []api.Review) *reviewCard {
	detail := event.DataAs[event.Challenge](e.Event)
	card := &reviewCard{Review: api.ReviewOf(e.Event, detail), Detail: detail, IsPlan: e.Type == event.ChallengePlan}
	if at := slices.IndexFunc(standing, func(r api.Review) bool { return r.Event == e.ID }); at >= 0 {
		card.Review = standing[at]
	}
	for _, finding := range detail.Findings {
		finding.Waived = slices.Contains(card.Waived, finding.ID)
		shown := findingCard{Finding: finding}
		for line := range strings.Lines(finding.Excerpt) {
			code := codeLine{Number: finding.ExcerptLine + len(shown.Lines), Text: strings.TrimRight(line, "\r\n")}
			if code.Number >= finding.Line && code.Number <= max(finding.Line, finding.EndLine) {
				code.Class = "meant"
			}
			shown.Lines = append(shown.Lines, code)
		}
		card.Cards = append(card.Cards, shown)
	}
	return card
}
