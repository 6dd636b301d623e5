package board

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"tares/internal/event"
)

// MaxBatch is how many tickets are tested together.
const MaxBatch = 16

// Queue is what a repository's merge queue has learnt. A trial names a tree
// together with the commands that test it.
type Queue struct {
	Green    []string
	Red      map[string]Red
	Obstacle string // why a tested merge cannot be made
}

// Red is a trial that has failed.
type Red struct {
	Runs   int
	Output string
}

// Queue returns a repository's queue.
func (b *Board) Queue(repo string) *Queue {
	if b.Queues[repo] == nil {
		put(&b.Queues, repo, &Queue{})
	}
	return b.Queues[repo]
}

// Batch returns the tickets to test together next, longest waiting first. They
// land on one branch, and a pull request goes alone.
func (b *Board) Batch(repo string) (batch []*Ticket) {
	for _, t := range b.Tickets {
		if t.Repo == repo && t.Stage == Merging && (t.Landing != nil || !b.held(t) && !t.awaitsForge()) {
			batch = append(batch, t)
		}
	}
	if len(batch) == 0 {
		return nil
	}
	slices.SortStableFunc(batch, func(x, y *Ticket) int { return x.Since.Compare(y.Since) })
	onto, size := batch[0].Onto, MaxBatch
	if b.Rules.Pulls && onto == "" {
		size = 1
	}
	batch = slices.DeleteFunc(batch, func(t *Ticket) bool { return t.Onto != onto })
	return batch[:min(len(batch), size)]
}

// Action is what the queue does next.
type Action int

// The actions.
const (
	Test      Action = iota // the trial at Index
	LandUpTo                // the ticket at Index
	Blame                   // the first ticket
	BlameBase               // for the first ticket's failure
)

// Move is an action on a list of trials.
type Move struct {
	Action Action
	Index  int
}

// Next chooses a move. The first trial is the base, and each later one adds a
// ticket. All are tested together first; a failure is narrowed down by halves,
// and a ticket is blamed only when it has failed twice on a base that passes.
func (q *Queue) Next(trials []string) Move {
	for i := len(trials) - 1; i > 0; i-- {
		if slices.Contains(q.Green, trials[i]) {
			return Move{LandUpTo, i}
		}
	}
	switch red := 1 + slices.IndexFunc(trials[1:], func(trial string) bool { return q.Red[trial].Runs > 0 }); {
	case red == 0:
		return Move{Test, len(trials) - 1}
	case red > 1:
		return Move{Test, red / 2}
	case q.Red[trials[1]].Runs < 2:
		return Move{Test, 1}
	case slices.Contains(q.Green, trials[0]):
		return Move{Action: Blame}
	case q.Red[trials[0]].Runs < 2:
		return Move{Test, 0}
	}
	return Move{Action: BlameBase}
}

// Tested records a test run. If the trial has failed before and now passes, it
// returns the output of that flaky failure.
func (q *Queue) Tested(trial string, passed bool, output string) (flaky string, wasFlaky bool) {
	before, failed := q.Red[trial]
	if passed {
		q.Green = latest(append(q.Green, trial), 200)
		delete(q.Red, trial)
		return before.Output, failed
	}
	put(&q.Red, trial, Red{Runs: before.Runs + 1, Output: output})
	return "", false
}

// Forget drops the failures of all trials but these.
func (q *Queue) Forget(keep []string) {
	for trial := range q.Red {
		if !slices.Contains(keep, trial) {
			delete(q.Red, trial)
		}
	}
}

// BaseIsRed holds a ticket whose tests fail on a base where they failed already.
func (b *Board) BaseIsRed(t *Ticket, output string) {
	b.raise(Item{Kind: BaseRed, Ticket: t.ID, Repo: t.Repo, Detail: output,
		Question: fmt.Sprintf("The tests already fail on the base of %s, so %s cannot be judged by them. If they need a database, Docker or a browser, run `tares factory crew setup --trust-tests`.", t.Repo, t.ID)})
}

// Audit is where a ticket's commits stand with Codex.
type Audit struct {
	Blocking     []event.Finding
	Capped       bool
	Instructions string    // for the builder, on the blocking findings
	Unreviewed   []string  // a line for each commit that has no review, with the cause
	RetryAt      time.Time // when Codex may be back, if it is down or at its limit
}

// Admit reports whether an audited ticket may land. If not, it sends the ticket on to whoever can help.
func (b *Board) Admit(t *Ticket, audit Audit) bool {
	t.RetryCodex, t.Unreviewed = false, false
	switch {
	case len(audit.Blocking) > 0 && audit.Capped:
		b.RaiseFindings(t, RoundCap, audit.Blocking, "")
	case len(audit.Blocking) > 0:
		b.Bounce(t, Bounce{Cause: Findings, Evidence: audit.Instructions})
	case len(audit.Unreviewed) > 0 && t.Excused != t.HandIn.Patch:
		item := Item{Kind: Unreviewed, Ticket: t.ID, Detail: strings.Join(audit.Unreviewed, "\n"), Until: audit.RetryAt,
			Question: fmt.Sprintf("Codex has not reviewed all of %s, so it cannot land.", t.ID)}
		if !audit.RetryAt.IsZero() {
			item.Question += " Tares tries again at " + clock(audit.RetryAt) + "."
			item.Announced = t.Outages > 0 // once is enough
			t.Outages++
		}
		b.raise(item)
	default:
		t.Unreviewed = len(audit.Unreviewed) > 0
		return true
	}
	return false
}

// Pull is a ticket's pull request.
type Pull struct {
	Number     int
	URL        string
	Generation int    // counts the closed ones before it, whose branches cannot be used again
	Head       string // the commit that Tares last pushed
	Pinned     string // the hand-in that Head stands for
	Due        Due
	Seen       []string // comments and failed checks that the builder has been given
	Note       string   // what it waits for
	Closed     bool
}

// Due is what the queue owes a pull request whose Head is up to date.
type Due string

// What can be due.
const (
	DueMerge  Due = "merge"
	DueUpdate Due = "update" // the branch must hold the latest base
)

// awaitsForge reports whether the next move is up to checks or people.
func (t *Ticket) awaitsForge() bool {
	return t.Pull != nil && t.HandIn != nil && t.Pull.Pinned == t.HandIn.To && t.Pull.Due == ""
}
