package board

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tares/internal/event"
	"tares/internal/text"
	"tares/templates"
)

// DutyKind is a job of the orchestrator's.
type DutyKind string

// The duties, each with a message of the same name among the station templates.
const (
	PlanGoal       DutyKind = "plan"
	AnswerQuestion DutyKind = "question"
	RethinkTicket  DutyKind = "rethink"
	HearPerson     DutyKind = "hear"
)

// MaxDrafts bounds how often a plan is rewritten in one duty.
const MaxDrafts = 3

// Duty is the one thing that the orchestrator is doing. The tickets that it
// drafts reach the board when it ends its turn.
type Duty struct {
	Kind         DutyKind
	Goal, Ticket string
	Draft        []Planned
	Drafts       int
	Critique     string
}

// Planned is a ticket as the orchestrator writes it.
type Planned struct {
	Key   string   `json:"key" jsonschema_description:"A short name, unique in this call, for other tickets' after"`
	Title string   `json:"title"`
	Body  string   `json:"body" jsonschema_description:"What to build and where, then acceptance criteria that a reviewer can check"`
	After []string `json:"after,omitempty" jsonschema_description:"Keys from this call, or ids of existing tickets, that must be merged first"`
	Repo  string   `json:"repo,omitempty" jsonschema_description:"The repository, when the crew has several"`
}

func (b *Board) assignDuty() {
	if b.Duty != nil || b.Orchestrator.Finishing() {
		return
	}
	// Waiting builders come first: each is work already paid for.
	for _, t := range b.Tickets {
		if b.Duty == nil && t.Question != "" {
			b.Duty = &Duty{Kind: AnswerQuestion, Goal: t.Goal, Ticket: t.ID}
		}
		if b.Duty == nil && t.Replan {
			b.Duty = &Duty{Kind: RethinkTicket, Goal: t.Goal, Ticket: t.ID}
		}
	}
	if b.Duty == nil && len(b.Orchestrator.Inbox) > 0 {
		b.Duty = &Duty{Kind: HearPerson}
		return
	}
	for _, g := range b.Goals {
		if b.Duty == nil && g.Stage == Planning && b.Orchestrator.Attached.PID == 0 {
			b.Duty = &Duty{Kind: PlanGoal, Goal: g.ID}
			if g.Feedback == "" {
				b.Orchestrator = Seat{} // a new goal deserves a clear head
			}
		}
	}
	if b.Duty != nil {
		b.Orchestrator.Briefed, b.Orchestrator.Nudges, b.Orchestrator.Restarts = false, 0, 0
	}
}

// DutyMessage returns the message that opens the orchestrator's duty.
func (b *Board) DutyMessage() string {
	open := slices.DeleteFunc(slices.Clone(b.Tickets), (*Ticket).Finished)
	return templates.Station(string(b.Duty.Kind), struct {
		Goal   *Goal
		Ticket *Ticket
		Open   []*Ticket
	}{b.Goal(b.Duty.Goal), b.Ticket(b.Duty.Ticket), latest(open, 100)})
}

// duty returns the duty that task is on.
func (b *Board) duty(task Task) (*Duty, error) {
	if b.Seat(task) == nil || b.Duty == nil {
		return nil, ErrStale
	}
	return b.Duty, nil
}

// CheckPlan refuses a plan with a cycle, an unknown key or a ticket that could
// not be added. It returns the plan with each ticket after those that it waits for.
func (b *Board) CheckPlan(plan []Planned) (sorted []Planned, err error) {
	if room := MaxOpenTickets - len(b.Tickets); len(plan) == 0 || len(plan) > room {
		return nil, fmt.Errorf("a plan needs between 1 and %d tickets", room)
	}
	byKey := map[string]Planned{}
	for _, p := range plan {
		if _, twice := byKey[p.Key]; twice || p.Key == "" {
			return nil, fmt.Errorf("the key %q is empty or used twice", p.Key)
		}
		if _, err := b.check(Spec{Title: p.Title, Body: p.Body, Repo: p.Repo}); err != nil {
			return nil, fmt.Errorf("ticket %q: %w", p.Key, err)
		}
		byKey[p.Key] = p
	}
	replaced := map[string]bool{}
	if b.Duty != nil && b.Duty.Kind == RethinkTicket {
		replaced = b.dependants(b.Duty.Ticket)
		replaced[b.Duty.Ticket] = true
	}
	placed := map[string]bool{}
	var place func(key string, path []string) error
	place = func(key string, path []string) error {
		p, planned := byKey[key]
		switch {
		case placed[key]:
			return nil
		case slices.Contains(path, key):
			return fmt.Errorf("these tickets wait for each other in a cycle: %s", strings.Join(append(path[slices.Index(path, key):], key), " → "))
		case !planned:
			if t := b.Ticket(key); t == nil || t.Stage == Cancelled || replaced[t.ID] {
				return fmt.Errorf("ticket %q comes after the unknown key %q; use a key from this call, or the id of a ticket that does not wait for it", path[len(path)-1], key)
			}
			return nil
		}
		for _, before := range p.After {
			if err := place(before, append(path, key)); err != nil {
				return err
			}
		}
		placed[key], sorted = true, append(sorted, p)
		return nil
	}
	for _, p := range plan {
		if err := place(p.Key, nil); err != nil {
			return nil, err
		}
	}
	return sorted, nil
}

// Draft takes a plan in place of the duty's last one, with Codex's critique of it.
func (b *Board) Draft(task Task, plan []Planned, critique string) error {
	duty, err := b.duty(task)
	if err == nil {
		duty.Draft, duty.Critique = plan, critique
		duty.Drafts++
	}
	return err
}

// endDuty acts on the orchestrator's turn, and reports whether its duty is over.
func (b *Board) endDuty(reply string) bool {
	duty := b.Duty
	if duty == nil {
		return true
	}
	t, g := b.Ticket(duty.Ticket), b.Goal(duty.Goal)
	if (duty.Kind == PlanGoal && duty.Draft == nil) || (duty.Kind == AnswerQuestion && t.Question != "") {
		return false
	}
	if duty.Kind == RethinkTicket && t.Stage == Merged {
		duty.Draft = nil
	}
	added, err := b.addPlan(duty.Draft, g)
	if err != nil { // the board has changed since the plan was checked
		duty.Draft = nil
		b.Orchestrator.post("Your tickets could not be added: " + err.Error())
		return false
	}
	b.Duty = nil
	switch duty.Kind {
	case PlanGoal:
		for _, t := range added {
			t.Stage = Draft
		}
		b.Log(Progress, "", "the orchestrator planned %s for %s", text.Count(len(added), "ticket"), g.ID)
		b.propose(g, duty.Critique, reply)
	case RethinkTicket:
		b.replace(t, g, added)
	case HearPerson:
		b.Log(Progress, "", "the orchestrator says: %s", text.Head(reply, 1000))
	}
	return true
}

func (b *Board) addPlan(plan []Planned, g *Goal) (added []*Ticket, err error) {
	if plan == nil {
		return nil, nil
	}
	if plan, err = b.CheckPlan(plan); err != nil {
		return nil, err
	}
	ids := map[string]string{}
	for _, p := range plan {
		spec := Spec{Title: p.Title, Body: p.Body, Repo: p.Repo, Goal: g}
		for _, key := range p.After {
			spec.After = append(spec.After, cmp.Or(ids[key], key))
		}
		t, err := b.Add(spec)
		if err != nil {
			return nil, err
		}
		ids[p.Key], added = t.ID, append(added, t)
	}
	return added, nil
}

// replace ends a rethink. New tickets, if there are any, take the old one's
// place, and its bounces and spending too, so that no limit starts over.
func (b *Board) replace(old *Ticket, g *Goal, replacements []*Ticket) {
	old.Replan = false
	old.Replans++
	if g != nil {
		g.Replans++
	}
	if len(replacements) == 0 {
		return
	}
	var ids []string
	for _, t := range replacements {
		t.Bounces, t.Excuses, t.Replans = old.Bounces, old.Excuses, old.Replans
		t.Allowance = old.Allowance - old.Cost.Total()
		ids = append(ids, t.ID)
	}
	for _, t := range b.waiters()[old.ID] {
		isOld := func(id string) bool { return id == old.ID }
		t.Waits = append(slices.DeleteFunc(t.Waits, isOld), ids...)
		t.After = append(slices.DeleteFunc(t.After, isOld), ids...)
	}
	_ = b.Cancel(old.ID, "and replaced by "+strings.Join(ids, ", ")) // fails only if it is cancelled already
}

// abandonDuty passes a stuck orchestrator's duty on, and reports whether it could.
func (b *Board) abandonDuty(cause string) bool {
	duty := b.Duty
	if duty == nil {
		return true
	}
	switch t := b.Ticket(duty.Ticket); duty.Kind {
	case PlanGoal:
		b.raise(Item{Kind: Stuck, Goal: duty.Goal, Task: b.post(Task{Role: Orchestrator}).station().Task, Detail: cause,
			Question: fmt.Sprintf("The orchestrator made no plan for %s. Try again?", duty.Goal)})
		return true
	case AnswerQuestion:
		if t.Question != "" {
			b.escalate(t, t.Question, nil, "")
		}
	case RethinkTicket:
		t.Replan = false
	case HearPerson:
		return false
	}
	b.Duty = nil
	return true
}

// AnswerBuilder takes the orchestrator's answer to the question that it was given.
func (b *Board) AnswerBuilder(task Task, answer string) error {
	duty, err := b.duty(task)
	if err != nil {
		return err
	}
	t := b.Ticket(duty.Ticket)
	if t == nil || t.Question == "" {
		return errors.New("no builder is waiting for an answer")
	}
	b.Log(Answered, t.ID, "asked: %s\nThe orchestrator answered: %s", t.Question, answer)
	b.answer(t, t.Question, answer, "The orchestrator")
	return nil
}

func (b *Board) answer(t *Ticket, question, answer, who string) {
	t.Question = ""
	t.Builder.post(templates.Station("answer", struct{ Question, Answer, Who string }{question, answer, who}))
}

// Escalate passes the ticket that the orchestrator was given on to the person.
func (b *Board) Escalate(task Task, question string, suggestions []string, recommended string) error {
	duty, err := b.duty(task)
	if err != nil {
		return err
	}
	t := b.Ticket(duty.Ticket)
	if t == nil || t.Finished() {
		return errors.New("no ticket is waiting on you; state your assumptions in your reply instead, which the person reads")
	}
	b.escalate(t, question, suggestions, recommended)
	return nil
}

func (b *Board) escalate(t *Ticket, question string, suggestions []string, recommended string) {
	item := Item{Kind: Question, Ticket: t.ID, Question: cmp.Or(question, t.Question), Suggestions: suggestions, Recommended: recommended}
	if t.Question != "" && t.Question != item.Question {
		item.Detail = "The builder asked: " + t.Question
	}
	t.Question = ""
	b.raise(item)
}

// Describe renders a critique for the orchestrator and the person.
func Describe(verdict event.Verdict, critique event.Challenge) string {
	return templates.Station("critique", struct {
		Verdict event.Verdict
		event.Challenge
	}{verdict, critique})
}
