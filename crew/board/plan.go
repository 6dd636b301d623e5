package board

import (
	"slices"
	"time"
)

// planner collects a Plan.
type planner struct {
	*Board
	Plan
}

func (b *Board) plan(line []*Ticket) Plan {
	p := planner{Board: b}
	for _, item := range b.Desk {
		p.wakeAt(item.Until)
		if !item.Announced {
			p.want(Task{Job: Announce, Key: item.ID})
		}
	}
	if b.Run.Halted {
		return p.Plan
	}
	p.wakeAt(b.Run.PausedUntil)
	p.wakeAt(b.Run.FrugalUntil)
	for station := range b.posts() {
		p.planStation(station)
	}
	for _, t := range b.Tickets {
		p.planTicket(t)
	}
	for _, g := range b.Goals {
		p.planGoal(g)
	}
	for _, repo := range b.Rules.Repos {
		if len(b.Batch(repo)) > 0 {
			p.wantQuietly(Task{Job: Land, Repo: repo}, b.Queue(repo).Obstacle != "")
		}
	}
	p.planAhead(line)
	return p.Plan
}

func (p *planner) wakeAt(when time.Time) {
	if when.After(p.Now) && (p.Wake.IsZero() || when.Before(p.Wake)) {
		p.Wake = when
	}
}

// want adds a task, unless it has failed and must wait for a retry or for the person.
func (p *planner) want(task Task) {
	if slices.ContainsFunc(p.Desk, func(i *Item) bool { return i.Kind == Stuck && i.Task.Name() == task.Name() }) {
		return
	}
	p.Working = true
	if setback := p.Setbacks[task.Name()]; setback != nil && setback.RetryAt.After(p.Now) {
		p.wakeAt(setback.RetryAt)
		return
	}
	p.Tasks = append(p.Tasks, task)
}

// wantQuietly is want for a task that may only be waiting for people, which is no work.
func (p *planner) wantQuietly(task Task, waiting bool) {
	working := p.Working
	p.want(task)
	p.Working = working || p.Working && !waiting
}

func (p *planner) planTicket(t *Ticket) {
	switch {
	case t.spentWorkspace() && !t.Builder.busy():
		p.want(Task{Job: Clear, Ticket: t.ID})
	case t.spentPull():
		p.want(Task{Job: Retract, Ticket: t.ID})
	case len(t.Waivers) > 0:
		p.want(Task{Job: Waive, Ticket: t.ID})
	case t.Stage == Building && !t.Prepared:
		p.want(Task{Job: Prepare, Ticket: t.ID})
	case t.Stage == Reviewing && !t.HandIn.Checked && !p.held(t):
		p.want(Task{Job: Check, Ticket: t.ID, Key: t.HandIn.To})
	case t.Stage == Merging && t.awaitsForge():
		p.wantQuietly(Task{Job: Watch, Ticket: t.ID, Key: t.Pull.Head}, t.Pull.Idle || p.held(t))
	}
}

func (p *planner) planStation(station post) {
	seat := station.seat()
	if seat.Attached.PID != 0 {
		p.Working = true
		p.wakeAt(p.Now.Add(time.Second)) // to notice a terminal that was closed
		return
	}
	atWork := station.atWork()
	if !p.maySpend() || !atWork && !seat.Finishing() && !seat.Parked {
		return
	}
	if p.Run.PausedUntil.After(p.Now) {
		p.Working = true
		return
	}
	task := station.open().Task
	p.wakeAt(seat.FinishBy)
	p.wantQuietly(task, !atWork && !seat.Finishing())
}

func (p *planner) planGoal(g *Goal) {
	switch {
	case g.Stage == Delivering:
		p.want(Task{Job: Deliver, Goal: g.ID})
	case g.Release != nil && g.Release.Approved:
		p.want(Task{Job: Release, Goal: g.ID})
	}
}

// planAhead prepares workspaces for the tickets that are next in line, or that
// wait only for tickets under way.
func (p *planner) planAhead(line []*Ticket) {
	if !p.maySpend() {
		return
	}
	underWay := map[string]bool{}
	for _, t := range p.Tickets {
		underWay[t.ID] = t.Started
	}
	room := p.Rules.Builders
	for _, t := range line {
		if t.Stage != Queued || slices.ContainsFunc(t.Waits, func(id string) bool { return !underWay[id] }) {
			continue
		}
		p.Working = p.Working || len(t.Waits) == 0
		if room--; room >= 0 && !t.Prepared {
			p.want(Task{Job: Prepare, Ticket: t.ID})
		}
	}
}
