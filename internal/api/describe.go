package api

import (
	"cmp"
	"fmt"
	"strings"

	"tares/internal/event"
	"tares/internal/text"
)

// Describe tells of an event in plain words: who acted, and what they said or did.
func (e Event) Describe() (who, what string) {
	switch e.Type {
	case event.ChallengePlan, event.ChallengeCommit, event.ChallengeWaived:
		return e.describeChallenge()
	case event.SessionStarted:
		return "Session", "started"
	case event.SessionMarked:
		return "Session", "marked for the challenger"
	case event.SessionEnded:
		if event.DataAs[event.Session](e.Event).Reason == event.Died {
			return "Session", "ended without /exit"
		}
		return "Session", "ended"
	case event.CrewTicket:
		ticket := event.DataAs[event.Ticket](e.Event)
		return "Crew", fmt.Sprintf("%s is %s: %s", ticket.ID, ticket.State, ticket.Title)
	case event.CrewDrained:
		return "Crew", "finished " + strings.Join(event.DataAs[event.Drained](e.Event).Tickets, ", ")
	}
	entry, claude, person := event.DataAs[event.Entry](e.Event), "Claude", "Person"
	if e.Labels[event.LabelAgent] != "" {
		claude, person = "Subagent", "Claude"
	}
	switch e.Type {
	case event.UserMessage:
		return person, entry.Text
	case event.AssistantMessage:
		return claude, entry.Text
	case event.ToolCall:
		return claude, entry.Tool + ": " + entry.Brief
	case event.ToolResult:
		return "Tool", entry.Text
	case event.HookMessage:
		return "Hook", entry.Text
	case event.ModelUsage:
		return claude, TokenCount(entry.Tokens.Total())
	case event.SessionCost:
		return claude, Dollars(entry.CostUSD) + " so far"
	}
	return "Tares", cmp.Or(entry.Text, e.Type)
}

func (e Event) describeChallenge() (who, what string) {
	c := event.DataAs[event.Challenge](e.Event)
	review := ReviewOf(e.Event, c)
	who, lines := "Codex", []string{"Plan: " + review.Badge()}
	switch e.Type {
	case event.ChallengeCommit:
		lines[0] = fmt.Sprintf("Commit %.7s %q, round %d: %s", review.Commit, c.Subject, review.Round, review.Badge())
	case event.ChallengeWaived:
		who, lines[0] = "Person", strings.TrimSpace(fmt.Sprintf("%s waived %s. %s", e.Sender, text.Count(len(c.Findings), "finding"), c.Reason))
	}
	if review.Verdict == event.Pass && len(c.Findings) == 0 {
		lines[0] += ", no findings"
	}
	if c.Cause != "" {
		lines = append(lines, fmt.Sprintf("%s: %s", review.Verdict, c.Cause))
	}
	for _, f := range c.Findings {
		line := f.Label()
		if f.Waived {
			line += " (waived)"
		}
		if e.Type != event.ChallengeWaived && f.Body != "" {
			line += ": " + f.Body
		}
		lines = append(lines, line)
	}
	return who, strings.Join(lines, "\n")
}

// Gist is Describe in one short line.
func (e Event) Gist() string {
	_, what := e.Describe()
	first, _, _ := strings.Cut(strings.TrimSpace(what), "\n")
	return text.Head(text.Line(text.Head(first, 400)), 120)
}
