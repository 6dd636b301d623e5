package board

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"tares/internal/text"
)

// Kind is a reason to ask the person. The answers to each are in options.
type Kind string

// The kinds.
const (
	Question    Kind = "question"
	Permission  Kind = "permission"
	Disputed    Kind = "dispute"
	RoundCap    Kind = "round_cap"
	Unreviewed  Kind = "unreviewed"
	Bounced     Kind = "bounced"
	Orphaned    Kind = "dependant"
	Merge       Kind = "merge"
	Budget      Kind = "budget"
	PlanReady   Kind = "plan"
	ReleaseNext Kind = "release"
	SetupFailed Kind = "setup"
	BaseRed     Kind = "base_red"
	Account     Kind = "account"
	PullTaken   Kind = "pull_request"
	RedOnPull   Kind = "red_check"
	Stuck       Kind = "stuck"
)

var (
	askedByBuilder = []Kind{Question, Permission, Disputed, RoundCap}
	aboutHandIn    = []Kind{Merge, Unreviewed, BaseRed, PullTaken, RedOnPull}
)

// Item is one thing on the desk.
type Item struct {
	ID                 string
	Kind               Kind
	Ticket, Goal, Repo string
	Task               Task // that is stuck, or asks for permission
	Question, Detail   string
	Suggestions        []string // the orchestrator's answers to a Question
	Recommended        string   // when it is not the first option
	Findings           []string
	Grant              string
	Since              time.Time
	Until              time.Time // when it withdraws itself, so that Tares tries again
	Announced          bool
}

// holds reports whether t has to wait for the answer.
func (i *Item) holds(t *Ticket) bool {
	switch {
	case i.Ticket != "":
		return i.Ticket == t.ID
	case i.Kind == SetupFailed:
		return i.Repo == t.Repo && !t.Finished() && (t.HandIn != nil || !t.Prepared || !t.Started)
	}
	return i.Kind == PlanReady && t.Goal == i.Goal && t.Stage == Draft
}

// raise puts an item on the desk, unless it is there already.
func (b *Board) raise(item Item) {
	if slices.ContainsFunc(b.Desk, func(i *Item) bool {
		return i.Kind == item.Kind && i.Ticket == item.Ticket && i.Goal == item.Goal && i.Repo == item.Repo &&
			i.Grant == item.Grant && i.Task.Name() == item.Task.Name()
	}) {
		return
	}
	b.Last.Item++
	item.ID, item.Since = "D"+strconv.Itoa(b.Last.Item), b.Now
	item.Detail = text.Tail(strings.TrimSpace(item.Detail), 20_000)
	b.Desk = append(b.Desk, &item)
	b.Log(Trouble, item.Ticket, "on the desk as %s: %s", item.ID, text.Head(item.Question, 300))
}

func (b *Board) withdraw(match func(*Item) bool) { b.Desk = slices.DeleteFunc(b.Desk, match) }

// Item finds a desk item, or returns nil.
func (b *Board) Item(id string) *Item {
	if i := slices.IndexFunc(b.Desk, func(i *Item) bool { return strings.EqualFold(i.ID, id) }); i >= 0 {
		return b.Desk[i]
	}
	return nil
}

// Answer carries out the person's answer: an option, which a note may follow,
// or their own words where the item is a question.
func (b *Board) Answer(id, answer, by string) error {
	item := b.Item(strings.TrimSpace(id))
	if item == nil {
		return fmt.Errorf("nothing on the desk is called %q; `tares factory desk` lists what is", id)
	}
	if err := checkText("answer", answer); err != nil {
		return err
	}
	answer = strings.TrimSpace(answer)
	word := strings.TrimRight(append(strings.Fields(answer), "")[0], ":,.")
	options := item.options()
	d := decision{Board: b, item: item, ticket: b.Ticket(item.Ticket), by: cmp.Or(by, "the person")}
	var act func(decision) error
	switch i := slices.IndexFunc(options, func(o option) bool { return strings.EqualFold(o.word, word) }); {
	case item.Kind == Question && answer != "":
		act, d.note = decision.reply, answer
	case i >= 0:
		act, d.note = options[i].act, strings.TrimLeft(answer[len(word):], ":,. \t\n")
	default:
		return fmt.Errorf("%q does not answer %s; run `tares factory desk answer %[2]s %s`", text.Head(answer, 40), item.ID, cmp.Or(strings.Join(item.words(), "|"), "TEXT"))
	}
	b.withdraw(func(i *Item) bool { return i == item })
	b.Log(Decided, item.Ticket, "%s answered %s: %s", d.by, item.ID, text.Head(answer, 300))
	return act(d)
}

// Deliberating reports whether a station must go on waiting for a permission:
// for the person's answer, and then for a builder's place.
func (b *Board) Deliberating(task Task, item string) bool {
	seat := b.Seat(task)
	return b.Item(item) != nil || (seat != nil && seat.Parked && !b.AtWork(task))
}

// Unpark records that a station has given up waiting for a permission.
func (b *Board) Unpark(task Task) {
	if seat := b.Seat(task); seat != nil {
		seat.Parked = false
	}
}

// Permit decides a station's request from what the person has granted, or else
// puts it on the desk and returns the item. Call it again with that item when
// Deliberating is over.
func (b *Board) Permit(task Task, grant, item string) (allowed bool, waitsFor string) {
	seat, t := b.Seat(task), b.Ticket(task.Ticket)
	if seat == nil || t == nil || t.Finished() || seat.Finishing() {
		return false, ""
	}
	seat.Parked = false
	if i := slices.Index(t.Grants, grant); i >= 0 {
		t.Grants = slices.Delete(t.Grants, i, i+1)
		return true, ""
	}
	if allowed = slices.Contains(b.Grants, grant); allowed || item != "" {
		return allowed, ""
	}
	seat.Parked = true
	b.raise(Item{Kind: Permission, Ticket: t.ID, Task: task, Grant: grant, Detail: grant,
		Question: fmt.Sprintf("%s asks for %s. Allow it?", task.Name(), text.Head(text.Line(grant), 200))})
	asked := slices.IndexFunc(b.Desk, func(i *Item) bool { return i.Grant == grant && i.Task.Name() == task.Name() })
	return false, b.Desk[asked].ID
}
