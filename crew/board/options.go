package board

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"tares/templates"
)

// option is one answer to a desk item.
type option struct {
	word, meaning string
	note          string // says what words may follow, if any
	act           func(decision) error
}

// explained returns all that the person is told of the option.
func (o option) explained() string {
	if o.note == "" {
		return o.meaning
	}
	return o.meaning + "; " + o.note
}

// options returns an item's answers. The first is the one that Tares
// recommends, so it is never the one that lowers a guard.
func (i *Item) options() []option {
	cancel := option{"cancel", "cancel the ticket and keep its branch", "", decision.cancel}
	retry := option{"retry", "try again", "", decision.retry}
	waive := option{"waive", "let the findings pass", "a reason may follow", decision.waive}
	switch i.Kind {
	case Question:
		var suggested []option
		for _, answer := range i.Suggestions {
			suggested = append(suggested, option{word: answer})
		}
		return suggested
	case Permission:
		return []option{{"deny", "refuse", "a reason may follow", decision.deny}, {"allow", "allow it once", "", decision.allow}, {"always", "allow it to this crew from now on", "", decision.allowAlways}}
	case Disputed:
		return []option{{"uphold", "the builder must fix them", "advice may follow", decision.uphold}, waive, cancel}
	case RoundCap:
		return []option{{"retry", "the builder tries once more", "advice may follow", decision.uphold}, waive, cancel}
	case Unreviewed:
		return []option{{"retry", "ask Codex again", "", decision.retryCodex}, {"land", "land it unreviewed", "", decision.landUnreviewed}, cancel}
	case Bounced:
		return []option{{"retry", "give it five more tries", "advice may follow", decision.retry}, cancel}
	case Orphaned:
		return []option{cancel, {"build", "drop the dependency and build it", "", decision.adopt}}
	case Merge:
		return []option{{"approve", "send it to the merge queue", "", decision.approveMerge}, {"changes", "send it back", "say what to change", decision.refuseMerge}, cancel}
	case Budget:
		raise := option{"raise", "allow as much again", "another amount may follow", decision.raiseBudget}
		if i.Ticket != "" {
			return []option{raise, cancel}
		}
		return []option{raise, {"stop", "halt the crew", "", decision.halt}}
	case PlanReady:
		return []option{{"approve", "start building", "", decision.approvePlan}, {"replan", "ask for a new plan", "say what to change", decision.replan}, {"cancel", "drop the goal", "", decision.dropGoal}}
	case ReleaseNext:
		return []option{{"skip", "do not release", "", decision.dropGoal}, {"release", "run the release command", "", decision.release}}
	case PullTaken:
		return []option{cancel, {"retry", "open a new pull request with the crew's work", "", decision.newPull}}
	case RedOnPull:
		return []option{{"retry", "send it back to the builder", "advice may follow", decision.insist}, cancel}
	case BaseRed:
		return []option{{"retry", "test again, now that the base is mended", "", decision.retry}, {"fix", "have this ticket's builder mend the tests", "", decision.mendBase}, cancel}
	}
	switch {
	case i.Ticket != "":
		return []option{retry, cancel}
	case i.Goal != "" || i.Task.Goal != "":
		return []option{retry, {"cancel", "drop the goal", "", decision.dropGoal}}
	}
	return []option{retry}
}

func (i *Item) words() (words []string) {
	for _, o := range i.options() {
		words = append(words, o.word)
	}
	return words
}

// decision is an answer being carried out. If that fails, the store drops every change.
type decision struct {
	*Board
	item     *Item
	ticket   *Ticket
	note, by string
}

func (d decision) cancel() error { return d.Cancel(d.item.Ticket, "by "+d.by) }

func (d decision) halt() error {
	d.Run.Halted = true
	return nil
}

func (d decision) retry() error {
	if d.item.Kind == BaseRed {
		d.Queue(d.item.Repo).Red = nil
	}
	if d.item.Kind == Bounced {
		d.ticket.Excuses = d.ticket.Bounces
	}
	if seat := d.Seat(d.item.Task); seat != nil {
		seat.post(templates.Station("retry", d.note))
	} else if d.ticket != nil && d.note != "" {
		d.ticket.Builder.post(templates.Station("tell", d.note))
	}
	return nil
}

func (d decision) reply() error {
	d.answer(d.ticket, d.item.Question, d.note, "The person")
	return nil
}

func (d decision) allow() error {
	d.ticket.Grants = append(d.ticket.Grants, d.item.Grant)
	return d.tellPermission(true)
}

func (d decision) allowAlways() error {
	d.Grants = append(d.Grants, d.item.Grant)
	return d.tellPermission(true)
}

func (d decision) deny() error { return d.tellPermission(false) }

// tellPermission writes to a station that is no longer waiting, or that is owed a reason.
func (d decision) tellPermission(allowed bool) error {
	if seat := d.Seat(d.item.Task); seat != nil && (!seat.Parked || d.note != "") {
		seat.post(templates.Station("permission", struct {
			Allowed     bool
			Grant, Note string
		}{allowed, d.item.Grant, d.note}))
	}
	return nil
}

func (d decision) waive() error {
	d.ticket.Waivers = append(d.ticket.Waivers, Waiver{Findings: d.item.Findings, Reason: d.note, By: d.by})
	if d.ticket.HandIn == nil {
		d.ticket.Builder.post(templates.Station("waived", d.note))
	}
	return nil
}

func (d decision) uphold() error {
	d.sendBack(d.ticket, templates.Station("upheld", struct{ Findings, Note string }{d.item.Detail, d.note}))
	return nil
}

func (d decision) retryCodex() error {
	d.ticket.RetryCodex = true
	return nil
}

func (d decision) landUnreviewed() error {
	d.ticket.Excused = d.ticket.HandIn.Patch
	return nil
}

func (d decision) adopt() error {
	cancelled := func(id string) bool { return d.Ticket(id).Stage == Cancelled }
	d.ticket.Waits, d.ticket.After = slices.DeleteFunc(d.ticket.Waits, cancelled), slices.DeleteFunc(d.ticket.After, cancelled)
	return nil
}

func (d decision) approveMerge() error {
	d.ticket.Approved = d.ticket.HandIn.Patch
	return nil
}

func (d decision) refuseMerge() error {
	if d.note == "" {
		return fmt.Errorf("say what to change: `tares factory desk answer %s changes \"…\"`", d.item.ID)
	}
	d.Bounce(d.ticket, Bounce{Cause: Refused, Evidence: d.note})
	return nil
}

func (d decision) insist() error {
	d.Bounce(d.ticket, Bounce{Cause: Refused, Evidence: d.item.Detail + "\n\n" + d.note})
	return nil
}

func (d decision) newPull() error {
	d.ticket.Pull = d.ticket.Pull.Next()
	return nil
}

func (d decision) mendBase() error {
	d.sendBack(d.ticket, templates.Station("mend-base", d.item.Detail))
	return nil
}

func (d decision) raiseBudget() error {
	more, allowance, over := d.Rules.Budget, &d.Run.Allowance, d.Run.Spent-d.Rules.Budget
	if t := d.ticket; t != nil {
		more, allowance, over = d.Rules.TicketBudget, &t.Allowance, t.Cost.Total()-d.Rules.TicketBudget
	}
	if d.note != "" {
		var err error
		if more, err = strconv.ParseFloat(strings.TrimPrefix(d.note, "$"), 64); err != nil || !(more > 0) || math.IsInf(more, 0) {
			return errors.New("after `raise`, give an amount in dollars, such as 20")
		}
	}
	*allowance = max(*allowance, over) + more
	return nil
}

func (d decision) approvePlan() error {
	d.begin(d.Goal(d.item.Goal))
	return nil
}

func (d decision) replan() error {
	g := d.Goal(d.item.Goal)
	g.Stage, g.Feedback = Planning, cmp.Or(d.note, "They gave no reason.")
	return d.dropDrafts(g, "for a new plan")
}

func (d decision) dropGoal() error {
	g := d.Goal(cmp.Or(d.item.Goal, d.item.Task.Goal))
	if d.Duty != nil && d.Duty.Goal == g.ID {
		d.Duty = nil
	}
	err := d.dropDrafts(g, "with its goal")
	d.endGoal(g)
	return err
}

func (d decision) release() error {
	release := d.Goal(d.item.Goal).Release
	release.Approved, release.Begun = true, false
	return nil
}
