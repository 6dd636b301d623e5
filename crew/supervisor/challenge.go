package supervisor

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"time"

	"tares/challenger"
	"tares/crew/board"
	"tares/internal/event"
	"tares/internal/git"
)

// audit finds out where commits in the person's repository stand with Codex, and has the missing reviews made.
func (s *shift) audit(ctx context.Context, t *board.Ticket, commits board.Range) (board.Audit, error) {
	if !s.Settings.Challenger || commits.From == commits.To || t.HandIn != nil && t.HandIn.Admitted {
		return board.Audit{}, nil
	}
	if t.RetryCodex {
		if err := challenger.ClearOutage(); err != nil {
			return board.Audit{}, err
		}
	}
	a := s.Assignment(t, "")
	standing, err := challenger.Audit(ctx, a, t.Builder.Session, a.Repo, commits.From, commits.To)
	s.followHistory()
	audit := board.Audit{Made: true, Blocking: standing.Blocking, Capped: standing.Capped, Instructions: standing.Instructions}
	outage := true
	for _, u := range standing.Unreviewed {
		audit.Unreviewed = append(audit.Unreviewed, fmt.Sprintf("%s: %s: %s\nFix: %s", git.Short(u.Commit), u.Verdict, u.Cause, u.Fix))
		if outage = outage && u.Verdict == event.Error; u.RetryAt.After(audit.RetryAt) {
			audit.RetryAt = u.RetryAt
		}
	}
	// Asking an endpoint that is down costs nothing. A timeout or a useless reply would be paid for again.
	if !outage {
		audit.RetryAt = time.Time{}
	} else if len(audit.Unreviewed) > 0 && !audit.RetryAt.After(time.Now()) {
		audit.RetryAt = time.Now().Add(s.Settings.Timing.Pause.Duration << min(t.Outages, 5))
	}
	return audit, err
}

// waive tells the challenger of the person's waivers.
func (s *shift) waive(ctx context.Context, task board.Task) error {
	t, _, err := s.ticket(task.Ticket)
	if err != nil || len(t.Waivers) == 0 {
		return err
	}
	waiver := t.Waivers[0]
	if err := challenger.Waive(ctx, s.Assignment(t, ""), t.Builder.Session, waiver.Findings, waiver.Reason, waiver.By); err != nil {
		return err
	}
	s.record(func(b *board.Board) {
		if t := b.Ticket(t.ID); len(t.Waivers) > 0 {
			t.Waivers = t.Waivers[1:]
		}
	})
	return nil
}

// followHistory brings Codex's new verdicts and tokens onto the board.
func (s *shift) followHistory() {
	for name, yard := range s.yards {
		var offset int64
		s.look(func(b *board.Board) { offset = b.History[name] })
		history, err := os.Stat(challenger.HistoryPath(yard.Source.CommonDir))
		if err != nil || history.Size() == offset {
			continue
		}
		_ = s.update(func(b *board.Board) error { // an unreadable history is tried again after the next tool call
			if b.History[name] == offset && offset > history.Size() {
				b.Read(name, 0) // the person has cleared it
			}
			next, err := s.ReadHistory(yard.Source, b.History[name], func(e event.Event, data event.Challenge) { s.count(b, e, data) })
			b.Read(name, next)
			return err
		})
	}
}

func (s *shift) count(b *board.Board, e event.Event, data event.Challenge) {
	ticket, verdict := e.Labels[event.LabelTicket], event.Verdict(e.Labels[event.LabelVerdict])
	if used, price := data.Tokens, s.Settings.Codex; used.Total() > 0 && !data.Reused {
		perMillion := float64(used.Input-used.Cached)*price.InputPrice + float64(used.Cached)*price.CachedPrice + float64(used.Output)*price.OutputPrice
		b.Spent(board.Codex, ticket, perMillion/1e6, used.Total())
	}
	switch t := b.Ticket(ticket); {
	case e.Type == event.ChallengePlan:
		b.Challenged(nil, "the plan", 0, verdict, data)
	case e.Type == event.ChallengeWaived && t != nil:
		t.Waived = true
	case e.Type == event.ChallengeCommit && t != nil:
		round, _ := strconv.Atoi(e.Labels[event.LabelRound])
		b.Challenged(t, fmt.Sprintf("%s, round %d", git.Short(e.Labels[event.LabelCommit]), round), round, verdict, data)
	}
}
