package store

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"tares/internal/api"
	"tares/internal/event"
	"tares/internal/text"
)

// keptReviews bounds a session's row. Its totals and its timeline have them all.
const keptReviews = 60

// Totals adds up the reviews and waivers among events.
func Totals(events []api.Event) api.Session {
	var s api.Session
	for _, e := range events {
		fold(&s, e, func(Tally, int64) {})
	}
	return s
}

// fold adds an event that is new to the record to its session, and to the tallies.
func fold(s *api.Session, e api.Event, count func(Tally, int64)) {
	if s.Started.IsZero() || e.Time.Before(s.Started) {
		s.Started = e.Time
	}
	if !e.Time.Before(s.Updated) {
		s.Updated = e.Time
		if e.Labels[event.LabelAgent] == "" { // a subagent may have a branch of its own
			s.Branch = cmp.Or(e.Labels[event.LabelBranch], s.Branch)
		}
	}
	s.Repo, s.Branch = cmp.Or(s.Repo, e.Labels[event.LabelRepo]), cmp.Or(s.Branch, e.Labels[event.LabelBranch])
	s.Sender = cmp.Or(s.Sender, e.Sender)
	if e.Type == event.SessionStarted || e.Type == event.SessionEnded {
		foldLife(s, e.Event)
	}
	s.Marked = s.Marked || e.Type == event.SessionMarked || e.Labels[event.LabelFlow] == event.FlowChallenger
	if s.Project = cmp.Or(e.Labels[event.LabelCrew], s.Project); s.Marked && s.Project == "" {
		s.Project = api.ChallengerProject
	}

	switch e.Type {
	case event.UserMessage:
		if e.Labels[event.LabelAgent] == "" {
			s.Prompts++
			if s.Title == "" {
				s.Title = title(event.DataAs[event.Entry](e.Event).Text)
			}
		}
	case event.ToolCall:
		s.ToolCalls++
	case event.ModelUsage: // one event in three, so it is read without reflection
		used := gjson.GetBytes(e.Data, "tokens")
		input, output := used.Get("input").Int(), used.Get("output").Int()
		s.Tokens = event.Tokens{Input: s.Tokens.Input + input, Cached: s.Tokens.Cached + used.Get("cached").Int(), Output: s.Tokens.Output + output}
		count(ClaudeTokens, input+output)
	case event.SessionCost:
		if total := event.DataAs[event.Entry](e.Event).CostUSD; total > s.CostUSD && total < 1e9 {
			count(MicroUSD, int64(math.Round((total-s.CostUSD)*1e6)))
			s.CostUSD = total
		}
	case event.ChallengePlan, event.ChallengeCommit:
		foldReview(s, e.Event, count)
	case event.ChallengeWaived:
		foldWaiver(s, event.DataAs[event.Challenge](e.Event), count)
	}
}

func foldLife(s *api.Session, e event.Event) {
	life := event.DataAs[event.Session](e)
	if life.Repo != (event.Repo{}) {
		s.Repository, s.Repo = life.Repo, life.Repo.Name
	}
	s.Station, s.Project, s.Marked = cmp.Or(life.Station, s.Station), cmp.Or(life.Crew, s.Project), s.Marked || life.Marked
	s.Ended = time.Time{} // a start after an end resumes it
	if e.Type == event.SessionEnded {
		s.Ended = e.Time
	}
}

// foldReview goes by the order of arrival, which is the outbox's, since a clock can go back.
func foldReview(s *api.Session, e event.Event, count func(Tally, int64)) {
	challenge := event.DataAs[event.Challenge](e)
	review := api.ReviewOf(e, challenge)
	review.Subject = text.Head(review.Subject, 200)
	s.Codex.DurationMS += challenge.DurationMS
	s.Codex.Tokens += challenge.Tokens.Total()
	count(CodexTokens, challenge.Tokens.Total())
	if e.Type == event.ChallengePlan {
		s.Codex.Critiques++
		s.Plan = &review
		return
	}
	s.Reviews = append(s.Reviews, review)
	s.Reviews = s.Reviews[max(0, len(s.Reviews)-keptReviews):]
	switch review.Verdict {
	case event.Pass:
		s.Codex.Passed++
	case event.Fail:
		s.Codex.Failed++
	default:
		s.Codex.Unreviewed++
		count(UnreviewedCommits, 1)
		return
	}
	if challenge.Reused { // the same verdict on the same patch is no news
		return
	}
	s.Codex.Findings += review.Findings
	count(Reviews, 1)
	count(ReviewMS, challenge.DurationMS)
	if review.Round <= 1 {
		count(FirstRounds, 1)
	}
	if review.Verdict == event.Pass {
		count(PassesByRound[min(max(review.Round, 1), len(PassesByRound))-1], 1)
	}
}

// foldWaiver marks the findings in the latest review that holds them.
func foldWaiver(s *api.Session, waiver event.Challenge, count func(Tally, int64)) {
	s.Codex.Waived += len(waiver.Findings)
	count(Waivers, int64(len(waiver.Findings)))
	for _, finding := range waiver.Findings {
		for i := range slices.Backward(s.Reviews) {
			if (waiver.Change == "" || waiver.Change == s.Reviews[i].Change) && s.Reviews[i].Waive(finding.ID) {
				break
			}
		}
	}
}

var commandArguments = regexp.MustCompile(`(?s)<command-name>(.*?)</command-name>.*<command-args>(.+?)</command-args>`)

// title returns a prompt's first line. Claude Code's own notes, which it wraps
// in tags, and the commands that only steer Tares make no title.
func title(prompt string) string {
	prompt = strings.TrimSpace(prompt)
	if command := commandArguments.FindStringSubmatch(prompt); command != nil {
		prompt = command[1] + " " + command[2]
	}
	for _, prefix := range []string{"<command-", "<local-command-", "<bash-", "<task-notification", "<system-reminder", "/tares:", "[Request interrupted"} {
		if strings.HasPrefix(prompt, prefix) {
			return ""
		}
	}
	first, _, _ := strings.Cut(prompt, "\n")
	return text.Head(text.Line(strings.TrimLeft(first, "# ")), 140)
}
