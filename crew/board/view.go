package board

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tares/internal/event"
)

// state returns a ticket's state as people see it.
func (b *Board) state(t *Ticket) string {
	switch {
	case t.Finished():
		return string(t.Stage)
	case b.blocked(t):
		return "blocked"
	case t.Stage == Queued && len(t.Waits) == 0 && !b.held(t):
		return "ready"
	case t.Stage == Queued || t.Stage == Draft:
		return "waiting"
	}
	return string(t.Stage)
}

// note says what a ticket waits for.
func (b *Board) note(t *Ticket) string {
	switch i := slices.IndexFunc(b.Desk, func(i *Item) bool { return i.holds(t) }); {
	case t.Stage == Merged && t.Unreviewed:
		return "landed unreviewed"
	case t.Stage == Merged && t.Onto != "":
		return "on " + t.Onto + ", not yet on the base"
	case t.Stage == Merged && t.Waived:
		return "findings waived"
	case t.Finished():
		return ""
	case i >= 0:
		return fmt.Sprintf("desk %s: %s", b.Desk[i].ID, b.Desk[i].Kind)
	case t.Builder.Attached.PID != 0:
		return "attached"
	case t.Question != "" || t.Replan:
		return "with the orchestrator"
	case len(t.Waits) > 0:
		return "after " + strings.Join(t.Waits, ", ")
	case t.Stage == Building && !t.Prepared:
		return "setting up"
	case t.Builder.Pending() > 0:
		return "message pending"
	case t.Stage == Merging && t.awaitsForge():
		return fmt.Sprintf("#%d: %s", t.Pull.Number, t.Pull.Note)
	case t.Stage == Merging && b.Queues[t.Repo] != nil:
		return b.Queues[t.Repo].Obstacle
	}
	return ""
}

// Line returns a ticket as the board shows it.
func (b *Board) Line(t *Ticket) event.Ticket {
	standing := t.Standing()
	line := event.Ticket{
		ID: t.ID, Title: t.Title, State: b.state(t), Branch: t.Branch(), Repo: t.Repo, Goal: t.Goal, After: t.After,
		Note: b.note(t), Verdict: string(standing.Verdict), Round: standing.Round, Bounces: t.Bounces, Cost: t.Cost.Total(),
	}
	if t.Pull != nil {
		line.Pull = t.Pull.URL
	}
	if !t.Finished() {
		line.Spans = t.Spans
	}
	return line
}

// Record returns all that the board knows of a ticket.
func (b *Board) Record(t *Ticket) event.TicketRecord {
	record := event.TicketRecord{
		Ticket: b.Line(t), Body: t.Body, Reviews: t.Reviews, Breakdown: t.Cost, Sessions: t.Sessions,
		Unreviewed: t.Stage == Merged && t.Unreviewed,
	}
	record.Spans = t.Spans
	if t.HandIn != nil {
		record.Summary, record.Commit = t.HandIn.Summary, t.Work().To
	}
	if t.Onto == "" {
		record.LandedOn = t.LandedOn
	}
	return record
}

// Work returns the commits that a ticket has landed, or else handed in.
func (t *Ticket) Work() Range {
	switch {
	case t.Stage == Merged:
		return *t.Landing
	case t.HandIn != nil:
		return t.HandIn.Range
	}
	return Range{}
}

// View returns the board as people see it, without the archive.
func (b *Board) View() event.Board {
	view := event.Board{
		Repos: b.Rules.Repos, SupervisorPID: b.Run.Supervisor.PID, Halted: b.Run.Halted, Notices: b.notices(),
		Goals: []event.Goal{}, Tickets: []event.Ticket{}, Stations: []event.Station{}, Desk: b.deskView(),
		Counts: map[string]int{}, Cost: b.Cost, RunCost: b.Run.Spent,
	}
	if b.Rules.Budget > 0 {
		view.Budget = b.Rules.Budget + b.Run.Allowance
	}
	if b.Run.PausedUntil.After(b.Now) {
		view.PausedUntil = b.Run.PausedUntil
	}
	for stage, count := range b.Finished {
		view.Counts[string(stage)] = count
	}
	for _, t := range b.Tickets {
		line := b.Line(t)
		view.Tickets = append(view.Tickets, line)
		if !t.Finished() {
			view.Counts[line.State]++
		}
	}
	for _, g := range b.Goals {
		view.Goals = append(view.Goals, event.Goal{ID: g.ID, Title: g.Title(), State: string(g.Stage)})
	}
	for _, s := range b.Stations() {
		if s.Seat.Process.PID != 0 {
			view.Stations = append(view.Stations, event.Station{
				Name: s.Task.Name(), Role: string(s.Task.Role), PID: s.Seat.Process.PID,
				Ticket: s.Task.Ticket, Session: s.Seat.Session, Pending: s.Seat.Pending(),
			})
		}
	}
	return view
}

func (b *Board) notices() []string {
	notices := []string{}
	if b.Run.Halted {
		notices = append(notices, "Halted; `tares factory crew resume` carries on.")
	}
	if b.Run.PausedUntil.After(b.Now) {
		notices = append(notices, fmt.Sprintf("Paused until %s: %s", clock(b.Run.PausedUntil), b.Run.PauseReason))
	}
	if b.Run.FrugalUntil.After(b.Now) {
		notices = append(notices, fmt.Sprintf("The weekly limit is near, so no new ticket starts until %s; `tares factory crew resume` overrides that.", clock(b.Run.FrugalUntil)))
	} else if !b.mayStart() {
		notices = append(notices, "The stop time has passed, so no new ticket starts in this run.")
	}
	for _, repo := range slices.Sorted(maps.Keys(b.Queues)) {
		if obstacle := b.Queues[repo].Obstacle; obstacle != "" && len(b.Batch(repo)) > 0 {
			notices = append(notices, "The merge waits: "+obstacle)
		}
	}
	return notices
}

// deskView lists the desk, with the items that hold up most tickets first.
func (b *Board) deskView() []event.DeskItem {
	desk := []event.DeskItem{}
	for _, item := range b.Desk {
		view := event.DeskItem{
			ID: item.ID, Kind: string(item.Kind), Ticket: item.Ticket, Question: item.Question, Detail: item.Detail,
			Options: []string{}, Meanings: []string{}, Open: item.Kind == Question, Since: item.Since,
		}
		for _, o := range item.options() {
			view.Options, view.Meanings = append(view.Options, o.word), append(view.Meanings, o.explained())
			if o.note != "" {
				view.TakeNotes = append(view.TakeNotes, o.word)
			}
		}
		view.Recommended = cmp.Or(append([]string{item.Recommended}, view.Options...)...)
		behind := b.dependants(item.Ticket)
		stopsAll := item.Kind == Account || (item.Kind == Budget && item.Ticket == "")
		for _, t := range b.Tickets {
			if !t.Finished() && (stopsAll || item.holds(t) || behind[t.ID]) {
				view.Holds++
			}
		}
		desk = append(desk, view)
	}
	slices.SortStableFunc(desk, func(x, y event.DeskItem) int { return y.Holds - x.Holds })
	return desk
}
