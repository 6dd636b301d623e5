package board

import (
	"slices"
	"strings"

	"tares/internal/event"
)

// Challenged records what Codex made of a ticket's commit, or of a plan, which has no ticket.
func (b *Board) Challenged(t *Ticket, subject string, round int, verdict event.Verdict, review event.Challenge) {
	ticket := ""
	if t != nil {
		ticket = t.ID
		t.Changes = append(slices.DeleteFunc(t.Changes, func(c Change) bool { return c.ID == review.Change }), Change{review.Change, verdict, round})
	}
	if review.Reused {
		return
	}
	kind, detail := Success, ""
	if verdict != event.Pass {
		kind, detail = Trouble, review.Cause
	}
	for _, f := range review.Findings {
		detail += "; " + f.Label()
	}
	if detail = strings.TrimPrefix(detail, "; "); detail != "" {
		detail = ": " + detail
	}
	b.Log(kind, ticket, "Codex on %s: %s%s", subject, verdict, detail)
}

// Change is Codex's latest word on a commit, followed through its amends and fixes.
type Change struct {
	ID      string
	Verdict event.Verdict
	Round   int
}

// Standing returns the ticket's worst change, so that a later pass hides nothing. Of equals it is the latest.
func (t *Ticket) Standing() (worst Change) {
	gravity := func(c Change) int { return slices.Index([]event.Verdict{event.Fail, event.Pass, ""}, c.Verdict) }
	for _, c := range t.Changes {
		if gravity(c) <= gravity(worst) { // an unreviewed one has -1
			worst = c
		}
	}
	return worst
}

// forgetDropped forgets the changes that a clean audit shows to be no part of the ticket any more.
func (t *Ticket) forgetDropped() {
	t.Changes = slices.DeleteFunc(t.Changes, func(c Change) bool { return c.Verdict != event.Pass && (c.Verdict != event.Fail || !t.Waived) })
}
