package board

import (
	"cmp"
	"maps"
	"slices"

	"tares/internal/event"
)

// judges returns the rows of the stations that judge each hand-in. They work
// side by side: any one sends the work back, and it takes all to pass it.
func judges(names ...string) (rows []role) {
	for _, name := range names {
		rows = append(rows, role{
			name: Role(name), scope: perTicket, judge: true,
			seatOf:  func(p post) *Seat { return cmp.Or(p.ticket.Judges[p.name], &Seat{}) },
			hasWork: func(p post) bool { return p.ticket.awaits(p.name) && !p.board.held(p.ticket) },
			hears:   func(p post) bool { return p.ticket.awaits(p.name) },
		})
	}
	return rows
}

// Judges reports whether the role judges hand-ins, as the reviewer does.
func (r Role) Judges() bool {
	return slices.ContainsFunc(roles, func(row role) bool { return row.name == r && row.judge })
}

func (t *Ticket) needsJudging() bool { return t.Stage == Reviewing && t.Judged != t.HandIn.Patch }

func (t *Ticket) awaits(judge Role) bool {
	return t.needsJudging() && !slices.Contains(t.HandIn.Passed, judge)
}

// seatJudges gives a seat to each judge that the hand-in awaits, and with none left calls it judged.
// It goes by today's judges, which an upgrade may have changed since the hand-in.
func (t *Ticket) seatJudges() {
	if !t.needsJudging() {
		return
	}
	unanimous := true
	for _, row := range roles {
		if row.judge && t.awaits(row.name) {
			unanimous = false
			put(&t.Judges, row.name, cmp.Or(t.Judges[row.name], &Seat{}))
		}
	}
	if unanimous {
		t.Judged = t.HandIn.Patch
	}
}

func (t *Ticket) unparkJudges() {
	for _, seat := range t.Judges {
		seat.Parked = false
	}
}

func (t *Ticket) judgesBusy() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(t.Judges)), (*Seat).busy)
}

// Verdict takes a judge's verdict.
func (b *Board) Verdict(task Task, passed bool, notes string) error {
	t := b.Ticket(task.Ticket)
	if b.Seat(task) == nil || !t.awaits(task.Role) {
		return ErrStale
	}
	b.conclude(task)
	t.Reviews = append(t.Reviews, event.Review{Judge: string(task.Role), Commit: t.HandIn.To, Passed: passed, Notes: notes})
	if !passed {
		b.Bounce(t, Bounce{Cause: Cause("the " + task.Role + " asked for changes"), Evidence: notes})
		return nil
	}
	t.HandIn.Passed = append(t.HandIn.Passed, task.Role)
	t.seatJudges()
	b.Log(Success, t.ID, "the %s passed it", task.Role)
	return nil
}
