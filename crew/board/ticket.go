package board

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"tares/internal/event"
	"tares/internal/text"
	"tares/templates"
)

// Stage is where a ticket is on its way to the base.
type Stage string

// The stages, in order. A bounce goes back to Queued.
const (
	Draft     Stage = "draft" // in a plan that the person has not approved
	Queued    Stage = "queued"
	Building  Stage = "building"
	Reviewing Stage = "reviewing"
	Merging   Stage = "merging"
	Merged    Stage = "merged"
	Cancelled Stage = "cancelled"
)

// Ticket is one piece of work for one builder.
type Ticket struct {
	ID, Title, Body string
	Repo, Goal      string
	Onto            string   // the branch that it lands on, when that is not the base
	Carrier         string   // the ticket that takes it from there to the base
	Carries         []string // the tickets whose Carrier it is
	After           []string // the tickets that it depends on
	Waits           []string // those of them that are not merged
	Stage           Stage
	Since           time.Time // when it reached Stage

	Prepared bool   // it has a workspace
	Started  bool   // its branch holds its work
	Kept     string // the ref that holds its work, if tidy has removed its branch
	Builder  Seat
	Judges   map[Role]*Seat // of the latest hand-in
	Question string         // for the orchestrator
	Grants   []string       // permissions for one use

	HandIn  *HandIn
	Reviews []event.Review
	// Each of these names the patch that it was given for, and means nothing for another.
	Judged, Approved, Excused string
	Waivers                   []Waiver // decided, but not yet told to the challenger
	RetryCodex                bool     // the person asked to try Codex again, whatever it last said
	Unreviewed                bool     // it landed on Excused
	Outages                   int      // how often it has waited for Codex to come back

	Bounces    int
	Excuses    int // bounces that the person has let pass
	LastBounce Cause
	Evidence   []string // of the latest bounces
	Replan     bool     // it waits for the orchestrator to rethink it
	Replans    int

	Landing  *Range // saved before the base moves, and kept once it has
	LandedOn string // its repository's base at the time
	Pull     *Pull

	Changes   []Change
	Waived    bool // the person has let a finding pass
	Cost      event.Cost
	Allowance float64 // added to its cap by the person, less what the tickets that it replaces spent
	Spans     []event.Span
	Sessions  []string
}

// Range is the commits after From, up to To.
type Range struct{ From, To string }

// Branch returns the ticket's branch, in its workspace and in the person's repository.
func (t *Ticket) Branch() string { return "tares/" + t.ID }

// Number returns the n of Tn.
func (t *Ticket) Number() int {
	n, _ := strconv.Atoi(t.ID[1:])
	return n
}

// Finished reports whether the ticket is merged or cancelled.
func (t *Ticket) Finished() bool { return t.Stage == Merged || t.Stage == Cancelled }

// Settled reports whether the ticket can leave the board for the archive.
func (t *Ticket) Settled() bool {
	return t.Finished() && !t.spentWorkspace() && !t.spentPull() && !t.Builder.busy() && !t.judgesBusy()
}

// spentWorkspace reports whether the workspace holds nothing that anyone needs.
func (t *Ticket) spentWorkspace() bool {
	return t.Prepared && (t.Stage == Merged || t.Stage == Cancelled && !t.Started)
}

func (b *Board) move(t *Ticket, stage Stage) {
	if t.Stage == Merging {
		b.Worked(t.ID, string(Land), t.Since)
	}
	t.Stage, t.Since = stage, b.Now
}

// Spec is what somebody asks of a ticket.
type Spec struct {
	Title, Body, Repo string
	After             []string
	Goal              *Goal // for a new ticket
}

// Add puts a new ticket on the board.
func (b *Board) Add(spec Spec) (*Ticket, error) {
	if len(b.Tickets) >= MaxOpenTickets {
		return nil, fmt.Errorf("%d tickets are open, which is the limit; let the crew finish some, or run `tares factory ticket cancel`", MaxOpenTickets)
	}
	t := &Ticket{ID: "T" + strconv.Itoa(b.Last.Ticket+1)}
	goal := spec.Goal
	for _, id := range spec.After {
		// What it builds on is so far only on a goal's branch, so it has to land there too.
		if other := b.Ticket(id); goal == nil && other != nil && other.Onto != "" && other.Carrier == "" {
			goal = b.Goal(other.Goal)
		}
	}
	if goal != nil {
		if t.Goal = goal.ID; b.Rules.GoalPulls && !goal.Delivered {
			t.Onto = goal.Branch
		}
	}
	if err := b.describe(t, spec); err != nil {
		return nil, err
	}
	if goal != nil {
		goal.Tickets = append(goal.Tickets, t.ID)
	}
	b.Last.Ticket++
	b.move(t, Queued)
	b.Tickets = append(b.Tickets, t)
	return t, nil
}

// Spec returns what the ticket asks for now.
func (t *Ticket) Spec() Spec { return Spec{Title: t.Title, Body: t.Body, Repo: t.Repo, After: t.After} }

// check tidies a spec, and refuses one that no ticket could have.
func (b *Board) check(spec Spec) (Spec, error) {
	spec.Title, spec.Body = text.Line(spec.Title), strings.TrimSpace(spec.Body)
	spec.Repo = cmp.Or(spec.Repo, b.Rules.Repos[0])
	switch {
	case spec.Title == "":
		return spec, errors.New("a ticket needs a title")
	case len(spec.Title) > MaxTitle:
		return spec, fmt.Errorf("the title is over %d bytes; move the detail to the body", MaxTitle)
	case !slices.Contains(b.Rules.Repos, spec.Repo):
		return spec, fmt.Errorf("this crew has no repository %q; it has %s", spec.Repo, strings.Join(b.Rules.Repos, ", "))
	}
	return spec, checkText("body", spec.Body)
}

func (b *Board) describe(t *Ticket, spec Spec) error {
	spec, err := b.check(spec)
	if err != nil {
		return err
	}
	var after, waits []string
	for _, id := range spec.After {
		other, err := b.Find(id)
		if err == nil && other.Onto != "" && other.Carrier != "" {
			other = b.Ticket(other.Carrier)
		}
		switch {
		case err != nil:
			return err
		case other.Onto != "" && other.Onto != t.Onto:
			return fmt.Errorf("%s lands on the branch of goal %s, so a ticket outside that goal cannot come after it until the goal has its pull request", other.ID, other.Goal)
		case slices.Contains(after, other.ID):
			continue
		case other.Stage == Cancelled && !slices.Contains(t.After, other.ID):
			return fmt.Errorf("%s is cancelled; `tares factory ticket retry %[1]s` brings it back", other.ID)
		case other == t || b.dependants(t.ID)[other.ID]:
			return fmt.Errorf("%s cannot come after %s, which waits for it", t.ID, other.ID)
		case other.Stage != Merged:
			waits = append(waits, other.ID)
		}
		after = append(after, other.ID)
	}
	t.Title, t.Body, t.Repo, t.After, t.Waits = spec.Title, spec.Body, spec.Repo, after, waits
	return nil
}

// Edit changes a ticket. Work already done on it goes back to its builder with the new text.
func (b *Board) Edit(id string, spec Spec) error {
	t, err := b.Changeable(id)
	if err != nil {
		return err
	}
	old := t.Spec()
	if spec.Repo = cmp.Or(spec.Repo, old.Repo); (t.Prepared || t.Started) && spec.Repo != old.Repo {
		return fmt.Errorf("%s has a workspace in %s already; cancel it and add a new ticket", t.ID, old.Repo)
	}
	if err := b.describe(t, spec); err != nil {
		return err
	}
	if t.Started && (t.Title != old.Title || t.Body != old.Body) {
		t.Judged, t.Approved = "", ""
		b.sendBack(t, templates.Station("revised", t))
	}
	return nil
}

// Changeable finds a ticket that it is not too late to change.
func (b *Board) Changeable(id string) (*Ticket, error) {
	t, err := b.Find(id)
	switch {
	case err != nil:
		return nil, err
	case t.Stage == Merged:
		return nil, fmt.Errorf("%s is merged; `tares factory ticket revert %[1]s` takes it out again", t.ID)
	case t.Stage == Cancelled:
		return nil, fmt.Errorf("%s is cancelled; `tares factory ticket retry %[1]s` brings it back", t.ID)
	case t.Landing != nil:
		return nil, fmt.Errorf("%s is landing at this moment; see `tares factory crew status`", t.ID)
	}
	return t, nil
}

// Cancel stops work on a ticket and keeps what was done.
func (b *Board) Cancel(id, why string) error {
	t, err := b.Changeable(id)
	if err != nil {
		return err
	}
	b.Log(Trouble, t.ID, "cancelled %s", why)
	b.finish(t, Cancelled)
	return nil
}

func (b *Board) finish(t *Ticket, stage Stage) {
	b.move(t, stage)
	t.Question, t.Replan, t.Waivers, t.Builder.Parked = "", false, nil, false
	t.unparkJudges()
	put(&b.Finished, stage, b.Finished[stage]+1)
	b.withdraw(func(i *Item) bool { return i.Ticket == t.ID })
	if t.Goal == "" {
		b.Loose = append(b.Loose, t.ID)
	}
}

// Retry gives a cancelled or blocked ticket another go.
func (b *Board) Retry(id string) error {
	t, err := b.Find(id)
	if err != nil {
		return err
	}
	if t.Stage == Cancelled {
		b.revive(t)
		return nil
	}
	for _, item := range b.Desk {
		if item.holds(t) && slices.Contains(item.words(), "retry") {
			return b.Answer(item.ID, "retry", "")
		}
	}
	return fmt.Errorf("%s is %s, with nothing to retry; `tares factory ticket show %[1]s` says more", t.ID, b.state(t))
}

func (b *Board) revive(t *Ticket) {
	b.Finished[Cancelled]--
	b.Loose = slices.DeleteFunc(b.Loose, func(id string) bool { return id == t.ID })
	if b.Goal(t.Goal) == nil {
		t.Goal, t.Onto = "", ""
	}
	if t.Pull != nil && t.Pull.Closed {
		t.Pull = t.Pull.Next()
	}
	t.Waits = slices.DeleteFunc(t.Waits, func(id string) bool { return b.Ticket(id).Stage == Merged })
	t.Excuses = t.Bounces
	b.sendBack(t, templates.Station("retry", ""))
	b.Log(Progress, t.ID, "brought back")
}

// dependants returns the open tickets that wait for id, directly or not.
func (b *Board) dependants(id string) map[string]bool {
	waiters, found := b.waiters(), map[string]bool{}
	for next := []string{id}; len(next) > 0; next = next[1:] {
		for _, t := range waiters[next[0]] {
			if !found[t.ID] {
				found[t.ID], next = true, append(next, t.ID)
			}
		}
	}
	return found
}

// waiters maps each ticket to those that wait for it directly.
func (b *Board) waiters() map[string][]*Ticket {
	waiters := map[string][]*Ticket{}
	for _, t := range b.Tickets {
		for _, id := range t.Waits {
			if !t.Finished() {
				waiters[id] = append(waiters[id], t)
			}
		}
	}
	return waiters
}

// BuiltElsewhere returns the tickets that t comes after which have landed on another base than this one.
func (b *Board) BuiltElsewhere(t *Ticket, base string) (elsewhere []*Ticket) {
	for _, id := range t.After {
		if other := b.Ticket(id); other.Stage == Merged && other.Repo == t.Repo && other.Onto == "" && other.Carrier == "" && other.LandedOn != base {
			elsewhere = append(elsewhere, other)
		}
	}
	return elsewhere
}
