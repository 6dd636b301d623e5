package board

import (
	"fmt"
	"slices"
	"strings"
)

// Pull is a ticket's pull request.
type Pull struct {
	Number     int
	URL        string
	Generation int    // counts those before it, whose branches cannot be used again
	Pushing    string // a commit that is about to be pushed, or was when Tares was cut short
	Head       string // the commit that Tares last pushed
	Pinned     string // the hand-in that Head stands for
	Due        Due
	Seen       []string // comments and failed checks that the builder has been given
	Note       string   // what it waits for
	Idle       bool     // and only people can bring that about
	Refusals   int      // of a merge that looked ready
	Closed     bool
}

// Due is what the queue owes a pull request whose Head is up to date.
type Due string

// What can be due.
const (
	DueMerge  Due = "merge"
	DueUpdate Due = "update" // the branch must hold the latest base
)

// Next returns the pull request that will take this one's place.
func (p *Pull) Next() *Pull { return &Pull{Generation: p.Generation + 1} }

// awaitsForge reports whether the next move is up to checks or people.
func (t *Ticket) awaitsForge() bool {
	return t.Pull != nil && t.HandIn != nil && t.Pull.Pinned == t.HandIn.To && t.Pull.Due == ""
}

// HasOpenPull reports whether the ticket has a pull request that is not known to be merged or closed.
func (t *Ticket) HasOpenPull() bool {
	return t.Stage != Merged && t.Pull != nil && t.Pull.Number != 0 && !t.Pull.Closed
}

// spentPull reports whether a pull request is open for work that is no longer wanted.
func (t *Ticket) spentPull() bool {
	return t.Stage == Cancelled && t.HasOpenPull()
}

// StillRed asks the person about checks that the builder has had and not mended. With none, it withdraws the question.
func (b *Board) StillRed(t *Ticket, checks string) {
	if checks == "" {
		b.withdraw(func(i *Item) bool { return i.Kind == RedOnPull && i.Ticket == t.ID })
		return
	}
	b.raise(Item{Kind: RedOnPull, Ticket: t.ID, Detail: checks,
		Question: fmt.Sprintf("The builder of %s has changed nothing, and a check is still red on %s. Run it again there, or send it back?", t.ID, t.Pull.URL)})
}

// MergeRefused counts the forge's refusals of a pull request that looked ready, and brings the third to the person.
func (b *Board) MergeRefused(t *Ticket, cause error) {
	b.Log(Trouble, t.ID, "the merge was refused: %s", cause)
	if t.Pull.Refusals++; t.Pull.Refusals%3 == 0 {
		b.raise(Item{Kind: Stuck, Ticket: t.ID, Detail: cause.Error(), Question: fmt.Sprintf("GitHub keeps refusing to merge %s. Try again?", t.Pull.URL)})
	}
}

// PullTaken reports that somebody else has closed a ticket's pull request, or changed what it holds.
func (b *Board) PullTaken(t *Ticket, closed bool) {
	what := "Somebody else has pushed to %s's pull request, or it is no longer for the crew's base, so Tares will not merge it, but will notice if you do."
	if closed {
		what = "%s's pull request was closed without a merge."
	}
	if closed != t.Pull.Closed {
		b.PullRegained(t) // the question is another now
	}
	t.Pull.Closed, t.Pull.Pinned = closed, t.HandIn.To
	b.raise(Item{Kind: PullTaken, Ticket: t.ID, Question: fmt.Sprintf(what, t.ID) + " Drop the ticket?", Detail: t.Pull.URL})
}

// PullRegained undoes PullTaken, for a pull request that is open again with the crew's work.
func (b *Board) PullRegained(t *Ticket) {
	t.Pull.Closed = false
	b.withdraw(func(i *Item) bool { return i.Kind == PullTaken && i.Ticket == t.ID })
}

// Comment is a person's remark on a pull request, or a check's failure.
type Comment struct{ ID, Text string }

// Relay sends a ticket back with the comments that its builder has not had, and reports whether there were any.
func (b *Board) Relay(t *Ticket, comments []Comment) bool {
	var news []string
	for _, c := range comments {
		if !slices.Contains(t.Pull.Seen, c.ID) {
			t.Pull.Seen, news = append(t.Pull.Seen, c.ID), append(news, c.Text)
		}
	}
	if len(news) > 0 {
		b.Bounce(t, Bounce{Cause: Feedback, Evidence: strings.Join(news, "\n\n")})
	}
	return len(news) > 0
}
