package api

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"tares/internal/text"
)

// Summarized reports whether the session gets a summary of its own. A station is covered by its crew's.
func (s Session) Summarized() bool { return s.Project == ChallengerProject }

// Activity grows whenever there is more to tell of a session.
func (s Session) Activity() int {
	return s.Prompts + s.ToolCalls + s.Codex.Critiques + s.Codex.Passed + s.Codex.Failed + s.Codex.Unreviewed
}

// Cost says what Claude cost: in tokens, until Claude Code has named a price.
func (s Session) Cost() string {
	if s.CostUSD > 0 {
		return Dollars(s.CostUSD)
	}
	return TokenCount(s.Tokens.Total())
}

// Facts returns the part of a session's summary that comes from the record.
func (s Session) Facts() []Fact {
	plan := "not critiqued"
	if s.Plan != nil {
		plan = s.Plan.Badge()
	}
	claude := s.Cost()
	if s.CostUSD > 0 {
		claude += ", " + TokenCount(s.Tokens.Total())
	}
	return append([]Fact{{"Plan", plan}}, append(s.Codex.Facts(), Fact{"Claude", claude}, Fact{"Took", Duration(s.Updated.Sub(s.Started))})...)
}

// Facts tells what Codex did.
func (c CodexTotals) Facts() []Fact {
	var reviews []string
	for _, part := range []struct {
		count int
		what  string
	}{{c.Passed, "passed"}, {c.Failed, "with findings"}, {c.Unreviewed, "unreviewed"}} {
		if part.count > 0 {
			reviews = append(reviews, fmt.Sprintf("%d %s", part.count, part.what))
		}
	}
	if reviews == nil {
		reviews = []string{"none"}
	}
	return []Fact{
		{"Commit reviews", strings.Join(reviews, ", ")},
		{"Findings", fmt.Sprintf("%d raised, %d waived", c.Findings, c.Waived)},
		{"Codex", TokenCount(c.Tokens) + " in " + Duration(time.Duration(c.DurationMS)*time.Millisecond)},
	}
}

// Dollars writes a price.
func Dollars(usd float64) string {
	if usd > 0 && usd < 0.005 {
		return "<$0.01"
	}
	return "$" + humanize.FormatFloat("#,###.##", usd)
}

// TokenCount writes a number of tokens.
func TokenCount(n int64) string {
	if n < 1000 {
		return text.Count(int(n), "token")
	}
	return strings.ReplaceAll(humanize.SIWithDigits(float64(n), 1, ""), " ", "") + " tokens"
}

// Duration writes a length of time, to the precision that a person cares for.
func Duration(d time.Duration) string {
	switch {
	case d < 10*time.Second:
		return d.Round(100 * time.Millisecond).String()
	case d < 10*time.Minute:
		return d.Round(time.Second).String()
	}
	return strings.TrimSuffix(d.Round(time.Minute).String(), "0s")
}
