package board

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"tares/internal/api"
	"tares/internal/event"
	"tares/internal/proc"
)

// These tests name each task that runs, so they keep to the reviewer, whatever judges have been added.
func TestMain(m *testing.M) {
	roles = slices.DeleteFunc(roles, func(r role) bool { return r.judge && r.name != Reviewer })
	m.Run()
}

// table is a board in a test, with a clock that moves only when told.
type table struct {
	*Board
	t *testing.T
}

// newTable takes a ticket for each entry, which lists the tickets that it comes after.
func newTable(t *testing.T, builders int, after ...string) table {
	b := table{&Board{Now: time.Unix(1e9, 0), Archive: func(string) *Ticket { return nil }}, t}
	b.Start(proc.ID{PID: 1})
	b.Configure(Rules{Repos: []string{"app"}, Builders: builders, TicketBudget: 10, Pause: time.Minute}, time.Time{})
	for _, ids := range after {
		ticket, err := b.Add(Spec{Title: "Work", After: strings.Fields(ids)})
		b.must(err)
		ticket.Prepared = true
	}
	return b
}

func (b table) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// runs checks which tasks the board wants, announcements aside.
func (b table) runs(want string) Plan {
	b.t.Helper()
	plan := b.Reconcile()
	var names []string
	for _, task := range plan.Tasks {
		if task.Job != Announce {
			names = append(names, task.Name())
		}
	}
	if got := strings.Join(names, " "); got != want {
		b.t.Fatalf("the board wants %q, not %q", got, want)
	}
	return plan
}

func (b table) task(name string) Task {
	b.t.Helper()
	b.Reconcile()
	station, err := b.Station(name)
	b.must(err)
	var ids []string
	for _, m := range station.Seat.Inbox {
		ids = append(ids, m.ID)
	}
	b.Took(station.Task, ids)
	return station.Task
}

func (b table) handIn(id string) {
	b.t.Helper()
	builder := b.task(id)
	b.must(b.HandIn(builder, HandIn{Range: Range{To: "c"}, Patch: fmt.Sprint(len(b.Journal))}))
	b.TurnEnded(builder, "")
}

func (b table) bounce(id string) {
	b.t.Helper()
	b.handIn(id)
	reviewer := b.task("reviewer-" + id)
	b.must(b.Verdict(reviewer, false, "No."))
	b.TurnEnded(reviewer, "")
}

func TestTheLongestPathStartsFirst(t *testing.T) {
	b := newTable(t, 1, "", "", "T2", "T3", "T1")
	b.runs("builder-T2")
}

func TestAHandInFreesThePlaceForAWorkspaceThatIsReady(t *testing.T) {
	b := newTable(t, 1, "", "", "")
	b.Ticket("T2").Prepared, b.Ticket("T3").Prepared = false, false
	b.runs("builder-T1 prepare-T2")
	b.Ticket("T2").Prepared = true
	b.handIn("T1")
	b.runs("reviewer-T1 builder-T2 prepare-T3")
}

func TestBouncesGoToTheOrchestratorAtThreeAndTheDeskAtFive(t *testing.T) {
	b := newTable(t, 1, "", "T1")
	b.Spent(Builder, "T1", 9, 0)
	for range 3 {
		b.bounce("T1")
	}
	b.runs("orchestrator")
	orchestrator := b.task("orchestrator")
	b.must(b.Draft(orchestrator, []Planned{{Key: "smaller", Title: "Smaller"}}, ""))
	b.TurnEnded(orchestrator, "")
	if waits := b.Ticket("T2").Waits; b.Ticket("T1").Stage != Cancelled || !slices.Equal(waits, []string{"T3"}) {
		t.Fatalf("T3 should replace T1, but T2 waits for %v", waits)
	}

	// The replacement has the bounces and the spending of the ticket before it.
	b.Ticket("T3").Prepared = true
	b.bounce("T3")
	b.Spent(Builder, "T3", 1, 0)
	b.runs("")
	b.must(b.Answer(b.Desk[0].ID, "RAISE $4", ""))
	b.bounce("T3")
	if b.runs(""); len(b.Desk) != 1 || b.Desk[0].Kind != Bounced {
		t.Fatalf("the desk is %+v", b.View().Desk)
	}
}

func TestAGoalIsReplannedAtMostTwice(t *testing.T) {
	b := newTable(t, 3, "", "", "")
	g, err := b.AddGoal("A goal", true)
	b.must(err)
	g.Stage = Underway
	for i, ticket := range b.Tickets {
		ticket.Goal = g.ID
		for range 3 {
			b.bounce(ticket.ID)
		}
		if ticket.Replan != (i < 2) {
			t.Fatalf("the replanning of %s is %v", ticket.ID, ticket.Replan)
		} else if ticket.Replan {
			b.TurnEnded(b.task("orchestrator"), "")
		}
	}
}

func TestAPauseEndsByItself(t *testing.T) {
	b := newTable(t, 1, "")
	until := b.Now.Add(3 * time.Hour)
	b.Pause(until, "the limit")
	if plan := b.runs(""); !plan.Working || !plan.Wake.Equal(until) {
		t.Errorf("the plan is %+v", plan)
	}
	b.Now = until
	b.runs("builder-T1")
}

func TestWorkBegunGoesOnWhenNoTicketMayStart(t *testing.T) {
	for name, restrain := range map[string]func(table){
		"weekly warning": func(b table) { b.WarnWeekly(b.Now.Add(time.Hour)) },
		"stop time":      func(b table) { b.Run.StopAt = b.Now },
	} {
		t.Run(name, func(t *testing.T) {
			b := newTable(t, 1, "", "")
			b.runs("builder-T1")
			restrain(b)
			b.bounce("T1")
			b.runs("builder-T1")
			b.must(b.Cancel("T1", ""))
			if plan := b.runs(""); plan.Working || len(b.View().Notices) != 1 {
				t.Errorf("the crew should rest and say why: %v", b.View().Notices)
			}
		})
	}
}

func TestTheDeskPutsBlockersFirstAndObeysACommandOnce(t *testing.T) {
	b := newTable(t, 2, "", "", "T2")
	b.Spent(Builder, "T1", 10, 0)
	b.Spent(Builder, "T2", 10, 0)
	b.runs("")
	if desk := b.View().Desk; desk[0].Ticket != "T2" || desk[0].Holds != 2 {
		t.Errorf("the desk is %+v", desk)
	}
	for range 2 {
		b.must(b.Apply(api.CrewCommand{ID: "once", Action: api.CrewTell, Target: "T1", Text: "Hello"}))
	}
	if pending := b.Ticket("T1").Builder.Pending(); pending != 1 {
		t.Errorf("%d messages are pending", pending)
	}
}

func TestBadTicketsAreRefused(t *testing.T) {
	b := newTable(t, 1, "", "T1")
	for want, spec := range map[string]Spec{
		"needs a title": {Title: " \n"}, "move the detail": {Title: strings.Repeat("x", MaxTitle+1)}, "over the limit": {Title: "A", Body: strings.Repeat("x", MaxText+1)},
		"no ticket": {Title: "A", After: []string{"T9"}}, "has a workspace": {Title: "A", Repo: "web"}, "which waits for it": {Title: "A", After: []string{"T2"}},
	} {
		if err := b.Edit("T1", spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestALaterPassHidesNoVerdict(t *testing.T) {
	b := newTable(t, 1, "")
	ticket := b.Ticket("T1")
	for _, step := range []struct {
		change        string
		verdict, want event.Verdict
	}{{"a", event.Timeout, event.Timeout}, {"b", event.Fail, event.Timeout}, {"a", event.Pass, event.Fail}, {"c", event.Pass, event.Fail}} {
		b.Challenged(ticket, "a commit", 1, step.verdict, event.Challenge{Change: step.change})
		if got := b.Line(ticket).Verdict; got != string(step.want) {
			t.Fatalf("after %v the ticket shows %s", step, got)
		}
	}
	b.handIn("T1")
	if b.Admit(ticket, Audit{}); ticket.Standing().Verdict != event.Fail {
		t.Error("turning the challenger off has made a pass")
	}
	if b.Admit(ticket, Audit{Made: true}); ticket.Standing().Verdict != event.Pass {
		t.Error("a commit that was dropped still counts")
	}
}

func TestCodexIsNotRetriedForEver(t *testing.T) {
	b := newTable(t, 1, "")
	b.handIn("T1")
	tries := 0
	for ; len(b.Desk) == 0 && tries < 100; tries++ {
		b.Admit(b.Ticket("T1"), Audit{Unreviewed: []string{"down"}, RetryAt: b.Now.Add(time.Minute)})
		b.Now = b.Now.Add(time.Minute)
		b.Reconcile()
	}
	if tries != maxOutages+1 {
		t.Errorf("Codex was asked %d times", tries)
	}
}

func TestABaseThatHasGoneRedIsFoundOut(t *testing.T) {
	b := newTable(t, 1, "")
	b.Tested("app", "base", "", true, "")
	for len(b.Desk) == 0 {
		b.handIn("T1")
		move := Move{}
		for trials := []string{"base", "with T1"}; move.Action == Test; {
			if move = b.NextMove(b.Ticket("T1"), trials); move.Action == Test {
				b.Tested("app", trials[move.Index], "", false, "the database is down")
			}
		}
	}
	if b.Desk[0].Kind != BaseRed || b.Ticket("T1").Bounces != 2 {
		t.Errorf("after %d bounces the desk has %s", b.Ticket("T1").Bounces, b.Desk[0].Kind)
	}
}

func TestANightAsleepCostsAStationNothing(t *testing.T) {
	b := newTable(t, 1, "")
	before := b.task("T1")
	b.Now = b.Now.Add(8 * time.Hour)
	if plan := b.runs("builder-T1"); plan.Tasks[0] != before || len(b.Journal) > 0 {
		t.Errorf("the builder has been disturbed: %v", b.Journal)
	}
}

func TestEveryJudgeMustPassAHandIn(t *testing.T) {
	defer func(shipped []role) { roles = shipped }(roles)
	roles = slices.Concat(roles, judges("api-checker"))
	b := newTable(t, 1, "")
	judge := func(name string, passed bool) {
		task := b.task(name)
		b.must(b.Verdict(task, passed, "Notes."))
		b.TurnEnded(task, "")
	}
	b.handIn("T1")
	b.runs("reviewer-T1 api-checker-T1")
	judge("reviewer-T1", true)
	b.runs("api-checker-T1")
	judge("api-checker-T1", false)
	b.runs("builder-T1")

	b.handIn("T1")
	judge("api-checker-T1", true)
	b.runs("reviewer-T1") // its pass was for other work
	judge("reviewer-T1", true)
	b.runs("queue-app")
}

func TestAVerdictOnATicketsOldTextIsStale(t *testing.T) {
	b := newTable(t, 1, "")
	b.handIn("T1")
	reviewer := b.task("reviewer-T1")
	b.must(b.Edit("T1", Spec{Title: "Other work"}))
	if err := b.Verdict(reviewer, true, ""); !errors.Is(err, ErrStale) {
		t.Errorf("the verdict was taken: %v", err)
	}
}

func TestAClockSetBackMakesNoWaitLonger(t *testing.T) {
	for name, wait := range map[string]func(table){
		"an outage": func(b table) { b.Pause(time.Time{}, "overloaded") },
		"a retry":   func(b table) { b.Setbacks = map[string]*Setback{"builder-T1": {RetryAt: b.Now.Add(time.Minute)}} },
		"Codex":     func(b table) { b.raise(Item{Kind: Unreviewed, Ticket: "T1", Until: b.Now.Add(time.Minute)}) },
	} {
		t.Run(name, func(t *testing.T) {
			b := newTable(t, 1, "")
			wait(b)
			b.runs("")
			b.Now = b.Now.Add(-24 * time.Hour)
			b.runs("")
			b.Now = b.Now.Add(time.Minute)
			b.runs("builder-T1")
		})
	}
}
