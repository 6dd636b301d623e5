package api

import (
	"strconv"
	"testing"

	"tares/internal/event"
)

func TestLaterPassesHideNoUnreviewedCommit(t *testing.T) {
	s := Session{Codex: CodexTotals{Unreviewed: 1, Failed: 1, Passed: 10}, Reviews: []Review{
		{Event: "timeout", Change: "a", Verdict: event.Timeout},
		{Event: "fail", Change: "b", Verdict: event.Fail},
		{Event: "fix", Change: "b", Verdict: event.Pass},
	}}
	for i := range 9 {
		s.Reviews = append(s.Reviews, Review{Event: strconv.Itoa(i), Verdict: event.Pass})
	}
	if shown, hidden := s.Badges(8); len(shown) != 9 || shown[0].Event != "timeout" || hidden != 3 {
		t.Errorf("got %+v, and %d hidden", shown, hidden)
	}
}
