package challenger

import (
	"strconv"

	"tares/internal/event"
)

// Report sums up events of a history.
type Report struct {
	Reviews        map[event.Verdict]int `json:"reviews"`   // of commits, not counting reused verdicts
	Critiques      map[event.Verdict]int `json:"critiques"` // of plans
	Reused         int                   `json:"reused"`
	Changes        int                   `json:"changes"`          // that had a completed review
	FirstRoundPass int                   `json:"first_round_pass"` // changes
	Rounds         int                   `json:"rounds"`
	MostRounds     int                   `json:"most_rounds"` // of one change
	Findings       [4]int                `json:"findings"`    // on commits, by priority
	Waived         int                   `json:"waived"`
	DurationMS     int64                 `json:"duration_ms"`
	Tokens         event.Tokens          `json:"tokens"`
}

// Summarize returns the report of events.
func Summarize(events []event.Event) Report {
	r := Report{Reviews: map[event.Verdict]int{}, Critiques: map[event.Verdict]int{}}
	rounds := map[string]int{}
	for _, e := range events {
		data := event.DataAs[event.Challenge](e)
		r.DurationMS += data.DurationMS
		r.Tokens.Input += data.Tokens.Input
		r.Tokens.Cached += data.Tokens.Cached
		r.Tokens.Output += data.Tokens.Output

		switch verdict := event.Verdict(e.Labels[event.LabelVerdict]); {
		case e.Type == event.ChallengeWaived:
			r.Waived += len(data.Findings)
		case e.Type == event.ChallengePlan:
			r.Critiques[verdict]++
		case e.Type != event.ChallengeCommit:
		case data.Reused:
			r.Reused++
		case !verdict.Reviewed():
			r.Reviews[verdict]++
		default:
			r.Reviews[verdict]++
			round, _ := strconv.Atoi(e.Labels[event.LabelRound]) // Tares wrote it
			if round == 1 && verdict == event.Pass && rounds[data.Change] == 0 {
				r.FirstRoundPass++
			}
			rounds[data.Change] = max(rounds[data.Change], round)
			for _, f := range data.Findings {
				r.Findings[min(max(f.Priority, 0), len(r.Findings)-1)]++
			}
		}
	}
	for _, n := range rounds {
		r.Changes, r.Rounds, r.MostRounds = r.Changes+1, r.Rounds+n, max(r.MostRounds, n)
	}
	return r
}
