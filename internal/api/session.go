package api

import (
	"fmt"
	"slices"
	"time"

	"tares/internal/event"
)

// ChallengerProject holds every marked session that is not a crew's station.
const (
	ChallengerProject     = "challenger"
	ChallengerProjectName = "Challenger workflow"
)

// Session is what a session's events add up to.
type Session struct {
	ID         string       `json:"id"`
	Title      string       `json:"title"` // what was first asked
	Repo       string       `json:"repo"`
	Branch     string       `json:"branch"`
	Repository event.Repo   `json:"repository,omitzero"`
	Project    string       `json:"project,omitempty"` // ChallengerProject or a crew's id
	Station    string       `json:"station,omitempty"`
	Marked     bool         `json:"marked"`
	Sender     string       `json:"sender"`
	Started    time.Time    `json:"started"`
	Updated    time.Time    `json:"updated"`
	Ended      time.Time    `json:"ended,omitzero"`
	Prompts    int          `json:"prompts"`
	ToolCalls  int          `json:"tool_calls"`
	Tokens     event.Tokens `json:"tokens"`
	CostUSD    float64      `json:"cost_usd,omitempty"` // as Claude Code reported it, if it has
	Plan       *Review      `json:"plan,omitempty"`     // the latest critique
	Reviews    []Review     `json:"reviews"`            // of the latest commits, oldest first
	Codex      CodexTotals  `json:"codex"`
}

// CodexTotals counts all that Codex did in a session.
type CodexTotals struct {
	Critiques  int   `json:"critiques"`
	Passed     int   `json:"passed"`
	Failed     int   `json:"failed"`
	Unreviewed int   `json:"unreviewed"`
	Findings   int   `json:"findings"` // in commits
	Waived     int   `json:"waived"`
	DurationMS int64 `json:"duration_ms"`
	Tokens     int64 `json:"tokens"`
}

// Outcome is what a review means to a reader.
type Outcome string

// The outcomes. Only a completed review without a blocking finding is a pass.
const (
	Passed     Outcome = "pass"
	Findings   Outcome = "findings"
	Waived     Outcome = "waived"
	Unreviewed Outcome = "unreviewed"
)

// Outcomes lists every outcome.
var Outcomes = []Outcome{Passed, Findings, Waived, Unreviewed}

// Review is a review or critique in brief.
type Review struct {
	Event    string        `json:"event"`
	Time     time.Time     `json:"time"`
	Change   string        `json:"change,omitempty"`
	Commit   string        `json:"commit,omitempty"`
	Subject  string        `json:"subject,omitempty"`
	Round    int           `json:"round,omitempty"`
	Verdict  event.Verdict `json:"verdict"`
	Findings int           `json:"findings"`
	Blocking []string      `json:"blocking,omitempty"` // ids of findings that are not waived
	Waived   []string      `json:"waived,omitempty"`
}

// ReviewOf returns a challenge_plan or challenge_commit event in brief.
func ReviewOf(e event.Event, c event.Challenge) Review {
	r := Review{
		Event: e.ID, Time: e.Time, Change: c.Change, Commit: e.Labels[event.LabelCommit], Subject: c.Subject,
		Verdict: event.Verdict(e.Labels[event.LabelVerdict]), Findings: len(c.Findings),
	}
	_, _ = fmt.Sscan(e.Labels[event.LabelRound], &r.Round) // a plan has none
	for _, finding := range c.Findings {
		switch {
		case finding.Waived:
			r.Waived = append(r.Waived, finding.ID)
		case finding.Priority < 3:
			r.Blocking = append(r.Blocking, finding.ID)
		}
	}
	return r
}

// Waive notes that the person waived a finding, if this review holds it.
func (r *Review) Waive(id string) bool {
	at := slices.Index(r.Blocking, id)
	if at >= 0 {
		r.Blocking, r.Waived = slices.Delete(r.Blocking, at, at+1), append(r.Waived, id)
	}
	return at >= 0
}

// Outcome says what the review means.
func (r Review) Outcome() Outcome {
	switch {
	case r.Verdict == event.Pass:
		return Passed
	case r.Verdict != event.Fail:
		return Unreviewed
	case len(r.Blocking) == 0 && len(r.Waived) > 0:
		return Waived
	}
	return Findings
}

// Badge returns the outcome in a word or two.
func (r Review) Badge() string {
	switch r.Outcome() {
	case Passed:
		return "Pass"
	case Findings:
		return fmt.Sprintf("Findings (%d)", r.Findings)
	case Waived:
		return fmt.Sprintf("Waived (%d)", len(r.Waived))
	}
	return "Unreviewed"
}

// Badges returns the latest reviews, after those that earlier changes ended on
// without passing, and how many it leaves out.
func (s Session) Badges(latest int) (shown []Review, hidden int) {
	for i, r := range s.Reviews {
		isLastRound := r.Change == "" || !slices.ContainsFunc(s.Reviews[i+1:], func(later Review) bool { return later.Change == r.Change })
		if i >= len(s.Reviews)-latest || r.Outcome() != Passed && isLastRound {
			shown = append(shown, r)
		}
	}
	return shown, s.Codex.Passed + s.Codex.Failed + s.Codex.Unreviewed - len(shown)
}

// Changes groups reviews into the rounds of each change, in the order that the changes began.
func Changes(reviews []Review) (changes [][]Review) {
	place := map[string]int{}
	for _, r := range reviews {
		if at, seen := place[r.Change]; seen && r.Change != "" {
			changes[at] = append(changes[at], r)
		} else {
			place[r.Change], changes = len(changes), append(changes, []Review{r})
		}
	}
	return changes
}
