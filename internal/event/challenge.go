package event

import (
	"fmt"

	"tares/internal/text"
)

// The challenger's events. Their data is a Challenge.
const (
	ChallengePlan   = "challenge_plan"
	ChallengeCommit = "challenge_commit"
	ChallengeWaived = "challenge_waived"
)

// Labels of the challenger's events.
const (
	LabelFlow         = "flow" // always FlowChallenger
	LabelVerdict      = "verdict"
	LabelFindingCount = "finding_count"
	LabelRepo         = "repo" // the name of the repository's folder
	LabelBranch       = "branch"
	LabelCommit       = "commit"
	LabelRound        = "round"

	FlowChallenger = "challenger"
)

// Verdict is how a review or a critique ended.
type Verdict string

// Only Pass and Fail come from a completed review.
const (
	Pass         Verdict = "PASS"
	Fail         Verdict = "FAIL"
	Inconclusive Verdict = "INCONCLUSIVE"
	Timeout      Verdict = "TIMEOUT"
	Error        Verdict = "ERROR"
)

// Reviewed reports whether Codex finished judging.
func (v Verdict) Reviewed() bool { return v == Pass || v == Fail }

// Challenge is the data of a review, a critique or a waiver.
type Challenge struct {
	Findings    []Finding `json:"findings"`
	Change      string    `json:"change,omitempty"`      // the same in every round of one change
	Subject     string    `json:"subject,omitempty"`     // the commit's first line
	Plan        string    `json:"plan,omitempty"`        // the text that was critiqued
	Covers      []string  `json:"covers,omitempty"`      // earlier commits that were judged together with this one
	Explanation string    `json:"explanation,omitempty"` // Codex's overall opinion
	Cause       string    `json:"cause,omitempty"`       // why there is no review
	Fix         string    `json:"fix,omitempty"`         // what to do about Cause
	Reused      bool      `json:"reused,omitempty"`      // the patch had this verdict already, so Codex did not run
	DurationMS  int64     `json:"duration_ms,omitempty"`
	Model       string    `json:"model,omitempty"`
	Tokens      Tokens    `json:"tokens,omitzero"`
	Reason      string    `json:"reason,omitempty"` // a waiver's reason
	By          string    `json:"by,omitempty"`     // who waived
}

// Finding is one thing that Codex objects to.
type Finding struct {
	ID       string `json:"id"`
	Priority int    `json:"priority"` // 0 is the gravest, 3 is advice
	Title    string `json:"title"`
	Body     string `json:"body"`
	File     string `json:"file"` // relative to the repository
	Line     int    `json:"line"`
	EndLine  int    `json:"end_line,omitempty"`
	// Excerpt holds the lines that the finding is about and a few around them, from ExcerptLine on.
	Excerpt     string `json:"excerpt,omitempty"`
	ExcerptLine int    `json:"excerpt_line,omitempty"`
	Waived      bool   `json:"waived,omitempty"`
}

// Label returns the finding on one line, safe to print.
func (f Finding) Label() string {
	label := fmt.Sprintf("[P%d] %s", f.Priority, f.Title)
	switch {
	case f.File != "" && f.Line > 0:
		label += fmt.Sprintf(" (%s:%d)", f.File, f.Line)
	case f.File != "":
		label += " (" + f.File + ")"
	}
	return text.Line(label)
}

// Tokens is what a Codex run used. Input includes Cached.
type Tokens struct {
	Input  int64 `json:"input"`
	Cached int64 `json:"cached"`
	Output int64 `json:"output"`
}

// Total counts every token once.
func (t Tokens) Total() int64 { return t.Input + t.Output }
