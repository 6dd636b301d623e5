package board

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"tares/internal/event"
	"tares/internal/git"
	"tares/internal/text"
	"tares/templates"
)

// After so many bounces the orchestrator rethinks a ticket, and then the person decides.
const (
	bouncesToReplan = 3
	bouncesToDesk   = 5
	maxReplans      = 2
)

// HandIn is work that a builder has put up for judging.
type HandIn struct {
	Range
	Patch   string // the same for the same change, wherever it is based
	Summary string
	Checked bool   // the check command passed
	Passed  []Role // the judges that have passed it
	// Admitted says that these are just the commits which the carried tickets landed on their goal's branch.
	Admitted bool
}

// ErrStale refuses a result for work that has moved on since the task began.
var ErrStale = errors.New("this work has been taken back or changed in the meantime; end your turn")

// HandIn takes a builder's work, and frees its place.
func (b *Board) HandIn(task Task, handIn HandIn) error {
	t := b.Ticket(task.Ticket)
	switch {
	case b.Seat(task) == nil || (t.Stage != Building && t.Stage != Queued):
		return ErrStale
	case t.Builder.Pending() > 0:
		return errors.New("a new message is on its way to you; read it, then hand in")
	}
	b.conclude(task)
	t.Builder.Nudges, t.Builder.Restarts, t.Question = 0, 0, ""
	b.withdraw(func(i *Item) bool { return i.Ticket == t.ID && slices.Contains(askedByBuilder, i.Kind) })
	b.submit(t, handIn)
	b.Log(Progress, t.ID, "handed in %s", git.Short(handIn.To))
	return nil
}

func (b *Board) submit(t *Ticket, handIn HandIn) {
	handIn.Checked = !b.Rules.Checks[t.Repo]
	t.HandIn, t.Judges, t.Started = &handIn, nil, true
	b.move(t, Reviewing)
}

// AddBuilt adds a ticket whose work Tares has made from work already judged,
// such as a revert. It goes to the queue, and to a builder only if it bounces.
func (b *Board) AddBuilt(spec Spec, handIn HandIn) (*Ticket, error) {
	t, err := b.Add(spec)
	if err == nil {
		b.submit(t, handIn)
		t.Judged = handIn.Patch
	}
	return t, err
}

// Pinned returns the ticket if commit is still what it has up for judging or landing.
func (b *Board) Pinned(id, commit string) *Ticket {
	if t := b.Ticket(id); t != nil && (t.Stage == Reviewing || t.Stage == Merging) && t.HandIn.To == commit {
		return t
	}
	return nil
}

// Bounce is why work goes back to its builder.
type Bounce struct {
	Cause    Cause
	Evidence string
}

// Cause names a kind of bounce in the journal and in the builder's message.
type Cause string

// The causes, other than a judge's verdict.
const (
	RedCheck Cause = "the check failed"
	RedTests Cause = "the tests failed"
	Conflict Cause = "it conflicts with the base"
	Findings Cause = "Codex has open findings"
	Feedback Cause = "the pull request has feedback"
	Refused  Cause = "the person asked for changes"
)

// Bounce sends a ticket back to its builder with the evidence.
func (b *Board) Bounce(t *Ticket, bounce Bounce) {
	bounce.Evidence = text.Tail(bounce.Evidence, 20_000)
	t.Bounces, t.LastBounce = t.Bounces+1, bounce.Cause
	t.Evidence = latest(append(t.Evidence, fmt.Sprintf("%s:\n%s", bounce.Cause, text.Tail(bounce.Evidence, 3000))), bouncesToDesk)
	b.sendBack(t, templates.Station("bounce", struct {
		Bounce
		Conflict, Pushed bool
	}{bounce, bounce.Cause == Conflict, t.Pull != nil && t.Pull.Number != 0}))
	b.Log(Trouble, t.ID, "bounced: %s", bounce.Cause)
	switch count, goal := t.Bounces-t.Excuses, b.Goal(t.Goal); {
	case count >= bouncesToDesk:
		b.raise(Item{Kind: Bounced, Ticket: t.ID, Detail: strings.Join(t.Evidence, "\n\n"),
			Question: fmt.Sprintf("%s has bounced %d times, last because %s. Keep trying?", t.ID, t.Bounces, bounce.Cause)})
	case count == bouncesToReplan && t.Replans < maxReplans && (goal == nil || goal.Replans < maxReplans):
		t.Replan = true
	}
}

// sendBack returns a ticket to the line for a builder's place, with a message if work has begun.
func (b *Board) sendBack(t *Ticket, message string) {
	if t.Stage != Building {
		b.move(t, Queued)
	}
	t.HandIn = nil
	t.unparkJudges()
	b.withdraw(func(i *Item) bool {
		return i.Ticket == t.ID && (slices.Contains(aboutHandIn, i.Kind) || i.Task.Role.Judges())
	})
	if t.Started && message != "" {
		t.Builder.post(message)
	}
}

// Ask takes a builder's question, which the orchestrator sees first.
func (b *Board) Ask(task Task, question string) error {
	t, err := b.interrupted(task)
	if err == nil {
		t.Question = question
		b.Log(Progress, t.ID, "asks: %s", text.Head(question, 200))
	}
	return err
}

// Contest puts blocking findings before the person: Disputed ones with the
// builder's evidence, or those still open at the RoundCap.
func (b *Board) Contest(task Task, kind Kind, findings []event.Finding, evidence string) error {
	t, err := b.interrupted(task)
	if err == nil {
		b.RaiseFindings(t, kind, findings, evidence)
	}
	return err
}

// RaiseFindings is Contest for findings that no builder brought.
func (b *Board) RaiseFindings(t *Ticket, kind Kind, findings []event.Finding, evidence string) {
	item := Item{Kind: kind, Ticket: t.ID, Question: fmt.Sprintf("Codex still objects to %s after its last round. Waive?", t.ID)}
	for _, f := range findings {
		item.Findings = append(item.Findings, f.ID)
		item.Detail += f.Label() + "\n" + f.Body + "\n\n"
	}
	if kind == Disputed {
		item.Question = fmt.Sprintf("The builder of %s disputes %s. Waive?", t.ID, text.Count(len(findings), "finding"))
		item.Detail += "The builder says: " + evidence
	}
	b.raise(item)
}

// interrupted ends a builder's turn because it has to wait for somebody.
func (b *Board) interrupted(task Task) (*Ticket, error) {
	t := b.Ticket(task.Ticket)
	if b.Seat(task) == nil || t.Stage != Building {
		return nil, ErrStale
	}
	b.conclude(task)
	return t, nil
}

// Waiver is the person's decision to let findings pass.
type Waiver struct {
	Findings   []string
	Reason, By string
}

// Read records how far a repository's review history has been counted.
func (b *Board) Read(repo string, offset int64) { put(&b.History, repo, offset) }

// Merged records that a ticket is on its branch, and releases those that wait for it.
func (b *Board) Merged(t *Ticket, landed Range) {
	t.Landing, t.LandedOn = &landed, b.Rules.Bases[t.Repo]
	b.finish(t, Merged)
	for _, id := range t.Carries {
		b.Ticket(id).Onto = ""
	}
	for _, other := range b.Tickets {
		other.Waits = slices.DeleteFunc(other.Waits, func(id string) bool { return id == t.ID })
	}
	// This may have been what mended the base.
	b.withdraw(func(i *Item) bool { return i.Kind == BaseRed && i.Repo == t.Repo })
	note := ""
	if t.Unreviewed {
		note = ", UNREVIEWED on the person's word"
	}
	b.Log(Success, t.ID, "merged as %s%s", git.Short(landed.To), note)
}
