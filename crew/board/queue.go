package board

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"tares/internal/event"
	"tares/internal/text"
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

// next chooses a move. The first trial is the base, and each later one adds a
// ticket. All are tested together first; a failure is narrowed down by halves,
// and a ticket is blamed only when it has failed twice on a base that passes.
func (q *Queue) next(trials []string) Move {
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

// NextMove chooses the queue's next move for a batch that starts with head, and
// carries it out if it is to blame somebody.
func (b *Board) NextMove(head *Ticket, trials []string) Move {
	q := b.Queue(head.Repo)
	q.Obstacle = ""
	maps.DeleteFunc(q.Red, func(trial string, _ Red) bool { return !slices.Contains(trials, trial) })
	move := q.next(trials)
	switch t := b.Pinned(head.ID, head.HandIn.To); {
	case t == nil:
	case move.Action == Blame:
		if t.LastBounce == RedTests { // something outside the tree may have broken, so the base has to pass again
			q.Green = slices.DeleteFunc(q.Green, func(trial string) bool { return trial == trials[0] })
		}
		b.Bounce(t, Bounce{Cause: RedTests, Evidence: q.Red[trials[1]].Output})
		delete(q.Red, trials[1]) // if it comes back unchanged, it is owed a new run
	case move.Action == BlameBase:
		b.raise(Item{Kind: BaseRed, Ticket: t.ID, Repo: t.Repo, Detail: q.Red[trials[0]].Output, Question: fmt.Sprintf(
			"The tests already fail on the base of %s, so they cannot judge %s. If they need a database, Docker or a browser, run `tares factory crew setup --trust-tests`.", t.Repo, t.ID)})
	}
	return move
}

// Tested records a test run on the base with some tickets.
func (b *Board) Tested(repo, trial, tickets string, passed bool, output string) {
	q, subject := b.Queue(repo), "on the base"
	if tickets != "" {
		subject = "with " + tickets
	}
	before, failed := q.Red[trial]
	switch {
	case !passed:
		put(&q.Red, trial, Red{Runs: before.Runs + 1, Output: output})
		b.Log(Trouble, "", "the tests fail %s", subject)
		return
	case failed:
		b.Log(Flaky, "", "flaky: the tests failed and then passed %s: %s", subject, cmp.Or(strings.Join(Failures(before.Output), "; "), text.Tail(before.Output, 300)))
	default:
		b.Log(Success, "", "the tests pass %s", subject)
	}
	q.Green = latest(append(q.Green, trial), 200)
	delete(q.Red, trial)
}

// failureMarks begin the lines on which common test runners name a failing test.
var failureMarks = []string{"not ok ", "--- FAIL", "FAIL ", "FAIL:", "FAILED ", "✖ ", "✗ ", "× ", "● "}

// Failures returns the first lines of a test run's output that name failing tests.
func Failures(output string) (named []string) {
	for line := range strings.Lines(output) {
		line = text.Head(strings.TrimSpace(line), 200)
		marked := slices.ContainsFunc(failureMarks, func(mark string) bool { return strings.HasPrefix(line, mark) })
		if (marked || strings.HasSuffix(line, " FAILED")) && len(named) < 10 && !slices.Contains(named, line) {
			named = append(named, line)
		}
	}
	return named
}

// BeginLanding records that a ticket's commits are about to reach its branch.
// It refuses unless the ticket is still wanted, as it was when it was stacked.
func (b *Board) BeginLanding(stacked *Ticket, commits Range) error {
	t := b.Pinned(stacked.ID, stacked.HandIn.To)
	if t == nil || t.Stage != Merging || b.held(t) || len(t.Builder.Inbox) > 0 || len(t.Waits) > 0 || b.Run.Halted {
		return ErrStale
	}
	t.Landing = &commits
	return nil
}

// EndLanding records whether they did, and if not, what the person has put in the way.
func (b *Board) EndLanding(t *Ticket, landed bool, obstacle string) {
	if q := b.Queue(t.Repo); q.Obstacle != obstacle {
		if q.Obstacle = obstacle; obstacle != "" {
			b.Log(Trouble, t.ID, "the merge waits: %s", obstacle)
		}
	}
	if landed {
		b.Merged(t, *t.Landing)
		return
	}
	t.Landing = nil
	if t.Pull != nil {
		t.Pull.Due = "" // the forge may have merged it all the same, so it is asked first
	}
}

// Audit is where a ticket's commits stand with Codex.
type Audit struct {
	Made         bool // false when the challenger is off
	Blocking     []event.Finding
	Capped       bool
	Instructions string    // for the builder, on the blocking findings
	Unreviewed   []string  // a line for each commit that has no review, with the cause
	RetryAt      time.Time // when Codex may be back, if it is down or at its limit
}

// maxOutages bounds how often Tares asks Codex again by itself: about ten hours' worth.
const maxOutages = 24

// Admit reports whether an audited ticket may land. If not, it sends the ticket on to whoever can help.
func (b *Board) Admit(t *Ticket, audit Audit) bool {
	t.RetryCodex, t.Unreviewed = false, false
	switch {
	case t.HandIn.Admitted:
		t.Unreviewed = slices.ContainsFunc(t.Carries, func(id string) bool { return b.Ticket(id).Unreviewed })
		return true
	case len(audit.Blocking) > 0 && audit.Capped:
		b.RaiseFindings(t, RoundCap, audit.Blocking, "")
	case len(audit.Blocking) > 0:
		b.Bounce(t, Bounce{Cause: Findings, Evidence: audit.Instructions})
	case len(audit.Unreviewed) > 0 && t.Excused != t.HandIn.Patch:
		item := Item{Kind: Unreviewed, Ticket: t.ID, Detail: strings.Join(audit.Unreviewed, "\n"), Until: audit.RetryAt,
			Question: fmt.Sprintf("Codex has not reviewed all of %s, so it cannot land.", t.ID)}
		if t.Outages >= maxOutages || b.overBudget() {
			item.Until = time.Time{} // a run that fails may still cost tokens
		} else if !audit.RetryAt.IsZero() {
			item.Question += " Tares tries again at " + clock(audit.RetryAt) + "."
			item.Announced = t.Outages > 0 // once is enough
			t.Outages++
		}
		b.raise(item)
	default:
		if t.Unreviewed = len(audit.Unreviewed) > 0; audit.Made && !t.Unreviewed {
			t.forgetDropped()
		}
		return true
	}
	return false
}
