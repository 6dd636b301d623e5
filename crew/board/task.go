package board

import (
	"cmp"
	"fmt"
	"time"

	"tares/internal/text"
)

// Job is a kind of task.
type Job string

// The jobs.
const (
	Prepare  Job = "prepare"  // make a ticket's workspace
	Converse Job = "converse" // run a station
	Check    Job = "check"    // run the check command on a hand-in
	Land     Job = "queue"    // work a repository's merge queue
	Watch    Job = "watch"    // follow a pull request
	Retract  Job = "retract"  // close a cancelled ticket's pull request
	Waive    Job = "waive"    // tell the challenger of the person's waivers
	Clear    Job = "clear"    // remove a workspace that has served
	Deliver  Job = "deliver"  // turn a goal's branches into tickets for pull requests
	Release  Job = "release"  // run the release command
	Announce Job = "announce" // tell the person of a desk item
)

// Task is something that should be running. It is safe to cancel and to repeat,
// and it reports to the board before it returns.
type Task struct {
	Job                Job
	Role               Role
	Ticket, Goal, Repo string
	Key                string // a session, commit or desk item; when it changes, the task starts over
}

// Name is how people know the task, such as builder-T3.
func (t Task) Name() string {
	name := cmp.Or(string(t.Role), string(t.Job))
	if subject := cmp.Or(t.Ticket, t.Goal, t.Repo); subject != "" {
		name += "-" + subject
	}
	return name
}

// Lane names what the task needs to itself: of the tasks in a lane, one runs at a time.
func (t Task) Lane() string {
	if t.Job == Prepare || t.Job == Clear || t.Role == Builder {
		return "workspace-" + t.Ticket
	}
	return t.Name()
}

// Setback counts a task's failures in a row.
type Setback struct {
	Count   int
	RetryAt time.Time
}

const maxFailures = 4

// Failed records a task's error. The task is tried again a few times, and then goes to the desk.
func (b *Board) Failed(task Task, cause error) {
	count := 1
	if last := b.Setbacks[task.Name()]; last != nil {
		count += last.Count
	}
	b.Log(Trouble, task.Ticket, "%s failed: %s", task.Name(), text.Head(cause.Error(), 500))
	if count >= maxFailures {
		delete(b.Setbacks, task.Name())
		b.giveUp(task, fmt.Sprintf("%s failed %d times in a row (%s).", task.Name(), count, text.Head(text.Line(cause.Error()), 100)), cause.Error())
		return
	}
	put(&b.Setbacks, task.Name(), &Setback{Count: count, RetryAt: b.Now.Add(time.Duration(count*count-1) * time.Second / 2)})
}

// Succeeded forgets a task's failures.
func (b *Board) Succeeded(task Task) { delete(b.Setbacks, task.Name()) }

func (b *Board) giveUp(task Task, what, detail string) {
	item := Item{Kind: Stuck, Task: task, Question: what + " Try again?", Detail: detail}
	switch t := b.Ticket(task.Ticket); {
	case task.Role == Orchestrator && b.abandonDuty(detail):
		return
	case t != nil && !t.Finished():
		item.Ticket = t.ID
	}
	b.raise(item)
}

// SetupFailed reports that the set-up command fails on a repository's untouched base.
func (b *Board) SetupFailed(repo, output string) {
	b.raise(Item{Kind: SetupFailed, Repo: repo, Detail: output,
		Question: fmt.Sprintf("The set-up command fails on the base of %s, before any ticket has touched it. Mend it, or run `tares factory crew setup`.", repo)})
}

// Refused reports that Claude's provider will not serve this account.
func (b *Board) Refused(cause string) {
	b.raise(Item{Kind: Account, Detail: cause,
		Question: "Claude Code's requests are refused. Check the login and the credit with `claude auth status`."})
}

// Pause stops every station for a limit or an outage, at no cost in retries. A
// zero until means that nobody knows how long it will last.
func (b *Board) Pause(until time.Time, reason string) {
	if b.Run.PausedUntil.After(b.Now) && !until.After(b.Run.PausedUntil) {
		return // another station has reported it
	}
	if !until.After(b.Now) {
		until = b.Now.Add(b.Rules.Pause << min(b.Run.Pauses, 5))
	}
	b.Run.PausedUntil, b.Run.PauseReason = until, text.Head(text.Line(reason), 200)
	b.Run.Pauses++
	b.Log(Trouble, "", "paused until %s: %s", clock(until), b.Run.PauseReason)
}

// WarnWeekly holds back new tickets until a weekly limit resets.
func (b *Board) WarnWeekly(reset time.Time) {
	if !b.Run.FrugalUntil.After(b.Now) {
		b.Run.FrugalUntil = cmp.Or(reset, b.Now.Add(24*time.Hour))
		b.Log(Trouble, "", "the weekly limit is near; no new ticket starts until %s", clock(b.Run.FrugalUntil))
	}
}

func clock(t time.Time) string { return t.Local().Format("Mon 15:04:05") }
