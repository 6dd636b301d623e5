package board

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Plan is what should be happening now.
type Plan struct {
	Tasks []Task
	Wake  time.Time // when to reconcile again though nothing has changed; zero for never
	// Working says that things will move without the person.
	Working bool
}

// Reconcile makes every change that follows from the board and the time, and
// returns the tasks that should be running. Running it again changes nothing.
func (b *Board) Reconcile() Plan {
	b.allowForClock()
	b.withdraw(func(i *Item) bool { return !i.Until.IsZero() && !i.Until.After(b.Now) })
	for _, s := range b.Stations() {
		if s.Seat.Finishing() && !s.Seat.FinishBy.After(b.Now) {
			s.Seat.FinishBy = time.Time{}
		}
	}
	b.raiseOrphans()
	for _, t := range b.Tickets {
		b.advance(t)
	}
	b.advanceGoals()
	b.assignDuty()
	line := b.line()
	b.seatBuilders(line)
	b.checkBudget()
	plan := b.plan(line)
	if !plan.Wake.IsZero() {
		b.WaitSeen = b.Now
	}
	return plan
}

// allowForClock keeps a clock that has been set back from making the waits that much longer.
func (b *Board) allowForClock() {
	back := b.WaitSeen.Sub(b.Now)
	if back <= 0 {
		return
	}
	b.WaitSeen = b.Now
	ends := []*time.Time{&b.Run.PausedUntil}
	for _, setback := range b.Setbacks {
		ends = append(ends, &setback.RetryAt)
	}
	for _, item := range b.Desk {
		ends = append(ends, &item.Until)
	}
	for _, station := range b.Stations() {
		ends = append(ends, &station.Seat.FinishBy)
	}
	for _, end := range ends {
		if !end.IsZero() {
			*end = end.Add(-back)
		}
	}
}

// AtRest reports whether nothing will move without the person. It changes the board, so give it a copy.
func (b *Board) AtRest() bool {
	items := b.Last.Item
	// What this look raises or does, the supervisor has yet to.
	return !b.Reconcile().Working && b.Last.Item == items && len(b.Journal) == 0
}

// Done reports whether nothing is left to build or decide.
func (b *Board) Done() bool {
	return len(b.Goals)+len(b.Desk) == 0 && !slices.ContainsFunc(b.Tickets, func(t *Ticket) bool { return !t.Finished() })
}

// held reports whether a ticket waits for the person or the orchestrator.
func (b *Board) held(t *Ticket) bool {
	return t.Question != "" || t.Replan || len(t.Waivers) > 0 || t.Builder.Attached.PID != 0 || b.blocked(t)
}

func (b *Board) blocked(t *Ticket) bool {
	return slices.ContainsFunc(b.Desk, func(i *Item) bool { return i.holds(t) })
}

// needsModel reports whether the ticket's next step costs money.
func (t *Ticket) needsModel() bool {
	return t.Stage == Queued || t.Stage == Building || t.needsJudging()
}

func (b *Board) advance(t *Ticket) {
	// Work does not land while its builder has a message to read or a ticket to wait for.
	if t.HandIn != nil && !t.Finished() && t.Landing == nil && (len(t.Builder.Inbox) > 0 || len(t.Waits) > 0) {
		b.sendBack(t, "")
	}
	t.seatJudges()
	limit := b.Rules.TicketBudget + t.Allowance
	if t.needsModel() && b.Rules.TicketBudget > 0 && t.Cost.Total() >= limit {
		b.raise(Item{Kind: Budget, Ticket: t.ID, Question: fmt.Sprintf("%s has reached its cap of $%.2f. Spend more on it?", t.ID, b.Rules.TicketBudget)})
	}
	switch {
	case t.Stage == Building && (b.held(t) || len(t.Waits) > 0):
		b.move(t, Queued)
	case t.Stage == Reviewing && !t.needsJudging() && t.HandIn.Checked:
		b.move(t, Merging)
	}
	if t.Stage == Merging && b.Rules.Approve && t.Approved != t.HandIn.Patch {
		b.raise(Item{Kind: Merge, Ticket: t.ID, Detail: t.HandIn.Summary,
			Question: fmt.Sprintf("Merge %s, %q? `tares factory ticket show %[1]s --diff` shows it.", t.ID, t.Title)})
	}
}

// raiseOrphans asks about the tickets that wait for a cancelled one.
func (b *Board) raiseOrphans() {
	open := map[string]bool{}
	for _, t := range b.Tickets {
		open[t.ID] = !t.Finished()
	}
	orphaned := map[string]bool{}
	for _, t := range b.Tickets {
		for _, id := range t.Waits {
			if open[t.ID] && !open[id] && (b.Duty == nil || b.Duty.Ticket != id) {
				orphaned[t.ID] = true
				b.raise(Item{Kind: Orphaned, Ticket: t.ID, Question: fmt.Sprintf("%s depends on %s, which is cancelled. Build it anyway?", t.ID, id)})
			}
		}
	}
	b.withdraw(func(i *Item) bool { return i.Kind == Orphaned && !orphaned[i.Ticket] })
}

// line returns the queued tickets in the order that they should get a builder:
// those that can start, of which work already begun comes first, and otherwise
// the ones with the longest chain of tickets waiting behind them.
func (b *Board) line() (line []*Ticket) {
	waiters, chains := b.waiters(), map[string]int{}
	var chain func(t *Ticket) int
	chain = func(t *Ticket) int {
		if chains[t.ID] == 0 {
			chains[t.ID] = 1
			for _, waiter := range waiters[t.ID] {
				chains[t.ID] = max(chains[t.ID], 1+chain(waiter))
			}
		}
		return chains[t.ID]
	}
	for _, t := range b.Tickets {
		if t.Stage == Queued && !b.held(t) && (t.Started || b.mayStart()) {
			line = append(line, t)
		}
	}
	slices.SortFunc(line, func(x, y *Ticket) int {
		return cmp.Or(first(len(x.Waits) == 0, len(y.Waits) == 0), first(x.Started, y.Started),
			chain(y)-chain(x), len(waiters[y.ID])-len(waiters[x.ID]), x.Number()-y.Number())
	})
	return line
}

// first orders what holds before what does not.
func first(x, y bool) int {
	switch {
	case x == y:
		return 0
	case x:
		return -1
	}
	return 1
}

// mayStart reports whether new tickets may be begun.
func (b *Board) mayStart() bool {
	return !b.Run.FrugalUntil.After(b.Now) && (b.Run.StopAt.IsZero() || b.Run.StopAt.After(b.Now))
}

// maySpend reports whether stations may run, now or when a pause is over.
func (b *Board) maySpend() bool {
	return !b.Run.Halted && !b.overBudget() && !slices.ContainsFunc(b.Desk, func(i *Item) bool { return i.Kind == Account })
}

func (b *Board) overBudget() bool {
	return b.Rules.Budget > 0 && b.Run.Spent >= b.Rules.Budget+b.Run.Allowance
}

func (b *Board) seatBuilders(line []*Ticket) {
	if !b.maySpend() || b.Run.PausedUntil.After(b.Now) {
		return
	}
	free := b.Rules.Builders
	for _, t := range b.Tickets {
		if t.Stage == Building {
			free--
		}
	}
	for _, t := range line {
		if free <= 0 || len(t.Waits) > 0 {
			return
		}
		free--
		b.move(t, Building)
	}
}

func (b *Board) checkBudget() {
	wanted := b.Duty != nil || slices.ContainsFunc(b.Goals, (*Goal).needsReleaser) || slices.ContainsFunc(b.Tickets, (*Ticket).needsModel)
	if !wanted || !b.overBudget() {
		b.withdraw(func(i *Item) bool { return i.Kind == Budget && i.Ticket == "" })
	} else if !b.Run.Halted {
		b.raise(Item{Kind: Budget, Question: fmt.Sprintf("This run has spent $%.2f of its $%.2f. Spend more?", b.Run.Spent, b.Rules.Budget+b.Run.Allowance)})
	}
}
