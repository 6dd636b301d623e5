package queue

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"tares/crew/board"
	"tares/internal/api"
	"tares/internal/event"
	"tares/internal/proc"
)

// TestRandomHistories runs the real board and queue against simulated stations,
// git and people, with a crash possible between any two steps.
func TestRandomHistories(t *testing.T) {
	const histories, shards = 10_000, 4
	for shard := range uint64(shards) {
		t.Run(fmt.Sprint("shard", shard), func(t *testing.T) {
			t.Parallel()
			outcomes := map[string]int{}
			for seed := shard; seed < histories; seed += shards {
				h := newHistory(t, seed)
				for range 10 + h.IntN(50) {
					h.step()
				}
				h.settle()
				for _, ticket := range h.board.View().Tickets {
					outcomes[ticket.State]++
				}
				outcomes["crash"] += h.crashes
			}
			for _, outcome := range []string{"merged", "cancelled", "blocked", "crash"} {
				if outcomes[outcome] < histories/shards/10 {
					t.Errorf("the histories are too tame to prove much: %v", outcomes)
				}
			}
		})
	}
}

func TestGreenBranchesShareATestRunAndARedOneIsFoundByHalves(t *testing.T) {
	for red, mostRuns := range map[int]int{-1: 1, 0: 7, 5: 7, 7: 6} {
		h := newHistory(t, 0)
		h.calm, h.board.Rules.Approve, h.board.Rules.Checks = true, false, nil
		for i := range 8 {
			p := h.newPatch(fmt.Sprint("T", i+1))
			p.red, p.judged = i == red, true
			if _, err := h.board.AddBuilt(board.Spec{Title: p.name}, handIn(p)); err != nil {
				t.Fatal(err)
			}
		}
		for h.reconcile(); len(h.board.Batch("app")) > 0; {
			h.perform(board.Task{Job: board.Land, Repo: "app"})
		}
		if want := 8 - min(red+1, 1); len(h.landed) != want || h.testRuns > mostRuns {
			t.Errorf("with ticket %d red, %d landed in %d runs; want %d in at most %d", red, len(h.landed), h.testRuns, want, mostRuns)
		}
	}
}

// history is one life of a crew.
type history struct {
	*rand.Rand
	t     *testing.T
	seed  uint64
	board *board.Board
	plan  board.Plan
	calm  bool // nothing goes wrong any more, and the person is away

	base                     string
	patches                  map[string]*patch
	passed, recorded, landed map[string]bool
	codexDown                bool
	landing, crashed         bool
	crashes, testRuns        int
}

func newHistory(t *testing.T, seed uint64) *history {
	h := &history{
		Rand: rand.New(rand.NewPCG(seed, 1)), t: t, seed: seed, base: "root", patches: map[string]*patch{"root": {}},
		passed: map[string]bool{}, recorded: map[string]bool{}, landed: map[string]bool{},
	}
	h.board = &board.Board{Now: time.Unix(1e9, 0), Archive: func(string) *board.Ticket { return nil }}
	h.board.Start(proc.ID{PID: 1})
	h.board.Configure(board.Rules{
		Repos: []string{"app"}, Builders: 1 + h.IntN(3), Budget: float64(h.IntN(3) * 20), TicketBudget: float64(h.IntN(3) * 8),
		Approve: h.IntN(4) == 0, Checks: map[string]bool{"app": h.IntN(2) == 0}, Pause: time.Minute,
	}, time.Time{})
	return h
}

func (h *history) fail(format string, args ...any) {
	h.t.Helper()
	var story strings.Builder
	for _, e := range h.board.Journal {
		fmt.Fprintln(&story, e.Ticket, e.Text)
	}
	view, _ := json.Marshal(h.board.View())
	h.t.Fatalf("seed %d: %s\n%s%s", h.seed, fmt.Sprintf(format, args...), &story, view)
}

// mishap happens once in so many times, until all is calm.
func (h *history) mishap(in int) bool { return !h.calm && h.IntN(in) == 0 }

func pick[T any](h *history, from []T) T { return from[h.IntN(len(from))] }

func (h *history) newPatch(ticket string) *patch {
	p := &patch{name: fmt.Sprint("p", len(h.patches)), ticket: ticket, red: h.mishap(4), flawed: h.mishap(6), conflicts: h.mishap(8)}
	h.patches[p.name] = p
	return p
}

func handIn(p *patch) board.HandIn {
	return board.HandIn{Range: board.Range{To: p.name}, Patch: p.name}
}

// step lets one thing happen.
func (h *history) step() {
	switch roll := h.IntN(100); {
	case roll < 3:
		h.crashed = true
	case roll < 5:
		h.codexDown = !h.codexDown
	case roll < 7:
		p := h.newPatch("")
		p.red = h.mishap(8)
		h.base += " " + p.name // the person commits
	case roll < 10:
		h.board.Now = h.board.Now.Add(time.Duration(h.IntN(300)-60) * time.Second) // clocks jump both ways
	case roll < 30 || len(h.plan.Tasks) == 0:
		h.person()
	default:
		h.perform(pick(h, h.plan.Tasks))
	}
	if h.crashed && !h.landing {
		h.restart()
	}
	h.reconcile()
}

// meanwhile is what happens while the queue waits for git or the tests.
func (h *history) meanwhile() error {
	for !h.crashed && h.mishap(2) {
		h.step()
	}
	if h.crashed {
		return errCrash
	}
	return nil
}

// restart keeps only what the store would.
func (h *history) restart() {
	saved := &board.Board{Now: h.board.Now, Archive: h.board.Archive, Journal: h.board.Journal}
	state, stateErr := json.Marshal(h.board)
	tickets, ticketsErr := json.Marshal(h.board.Tickets)
	if err := errors.Join(stateErr, ticketsErr, json.Unmarshal(state, saved), json.Unmarshal(tickets, &saved.Tickets)); err != nil {
		h.fail("%v", err)
	}
	h.board, h.crashed, h.crashes = saved, false, h.crashes+1
	h.board.Start(proc.ID{PID: 1})
	h.board.Configure(h.board.Rules, time.Time{})
}

func (h *history) reconcile() {
	b := h.board
	h.plan = b.Reconcile()
	if entries := len(b.Journal); !slices.Equal(b.Reconcile().Tasks, h.plan.Tasks) || len(b.Journal) != entries {
		h.fail("reconciling again has changed something")
	}
	building := 0
	for _, t := range b.Tickets {
		if t.Stage == board.Building {
			building++
		}
	}
	spends := slices.ContainsFunc(h.plan.Tasks, func(t board.Task) bool { return t.Job == board.Converse })
	switch {
	case building > b.Rules.Builders:
		h.fail("%d builders are at work", building)
	case spends && (b.Run.Halted || b.Run.PausedUntil.After(b.Now) || b.Rules.Budget > 0 && b.Run.Spent >= b.Rules.Budget+b.Run.Allowance):
		h.fail("a station runs when none may")
	}
}

// update gives the queue what the store would: a change is whole or not at all, and earlier tickets stay as they were.
func (h *history) update(change func(*board.Board) error) error {
	before := h.board.Tickets
	fork := func() {
		tickets := make([]*board.Ticket, len(h.board.Tickets))
		for i, t := range h.board.Tickets {
			tickets[i] = new(*t)
			if t.HandIn != nil {
				tickets[i].HandIn = new(*t.HandIn)
			}
		}
		h.board.Tickets = tickets
	}
	fork()
	err := change(h.board)
	if err != nil {
		h.board.Tickets = before
	}
	fork()
	h.reconcile()
	return err
}

func (h *history) perform(task board.Task) {
	b := h.board
	if task.Job != board.Land && task.Job != board.Announce && h.mishap(25) {
		b.Left(task)
		b.Failed(task, errors.New("it broke"))
		return
	}
	switch t := b.Ticket(task.Ticket); task.Job {
	case board.Prepare, board.Clear:
		t.Prepared = task.Job == board.Prepare
	case board.Announce:
		b.Item(task.Key).Announced = true
	case board.Waive:
		for _, name := range t.Waivers[0].Findings {
			h.patches[name].waived = true
		}
		t.Waivers = t.Waivers[1:]
	case board.Check:
		if t.HandIn.Checked = true; h.mishap(6) {
			b.Bounce(t, board.Bounce{Cause: board.RedCheck})
		}
	case board.Converse:
		h.converse(task, t)
	case board.Land:
		if !h.landing {
			h.landing = true
			err := Queue{Repo: "app", Update: h.update, Line: func(string) Line { return line{h} }}.Work(context.Background())
			if h.landing = false; err != nil && !errors.Is(err, errCrash) {
				h.fail("%v", err)
			}
		}
	}
}

// converse takes a station one step: it does its job, or ends its turn, or goes wrong.
func (h *history) converse(task board.Task, t *board.Ticket) {
	b, seat := h.board, h.board.Seat(task)
	if seat.Finishing() || h.mishap(12) {
		b.TurnEnded(task, "")
		return
	}
	var ids []string
	for _, m := range seat.Inbox {
		ids = append(ids, m.ID)
	}
	b.Took(task, ids)
	if !h.calm {
		b.Spent(task.Role, task.Ticket, 1, 0)
	}
	switch {
	case h.mishap(30):
		b.Pause(time.Time{}, "a limit")
	case task.Role == board.Orchestrator:
		h.orchestrate(task)
	case seat.Parked || h.mishap(20):
		b.Permit(task, "Bash: make", "")
	case task.Role.Judges():
		p, passed := h.patches[t.HandIn.Patch], !h.mishap(4)
		if b.Verdict(task, passed, "notes") == nil {
			p.judged = passed
		}
	case h.mishap(10):
		_ = b.Ask(task, "Why?")
	default:
		t.Started = true
		_ = b.HandIn(task, handIn(h.newPatch(t.ID)))
	}
}

// orchestrate tries the tools at random. The board refuses those that do not fit.
func (h *history) orchestrate(task board.Task) {
	b := h.board
	switch roll := h.IntN(4); {
	case b.Duty.Kind == board.PlanGoal || roll == 0 && !h.calm:
		_ = b.Draft(task, []board.Planned{{Key: "a", Title: "A"}, {Key: "b", Title: "B", After: []string{"a"}}}, "")
	case roll == 1:
		_ = b.Escalate(task, "Well?", nil, "")
	case roll == 2 && !h.calm:
		_ = b.Cancel(b.Duty.Ticket, "by the orchestrator")
	default:
		_ = b.AnswerBuilder(task, "Because.")
	}
	b.TurnEnded(task, "")
}

// person gives a command at random. The board refuses those that do not fit.
func (h *history) person() {
	b, anyTicket := h.board, func() string { return fmt.Sprint("T", 1+h.IntN(h.board.Last.Ticket+1)) }
	switch roll := h.IntN(20); {
	case len(b.Desk) > 0 && roll < 12:
		h.answer(pick(h, b.View().Desk))
	case roll < 14 && b.Last.Ticket < 6:
		_, _ = b.Add(board.Spec{Title: "Work", After: []string{anyTicket()}[:h.IntN(2)]})
	case roll == 14 && b.Last.Goal == 0:
		_, _ = b.AddGoal("A goal", h.IntN(2) == 0)
	case roll == 15:
		_ = b.Edit(anyTicket(), board.Spec{Title: pick(h, []string{"Work", "Other work"}), After: []string{anyTicket()}[:h.IntN(2)]})
	default:
		action := pick(h, []api.CrewAction{api.CrewCancel, api.CrewRetry, api.CrewTell, api.CrewHalt, api.CrewResume, api.CrewResume})
		_ = b.Apply(api.CrewCommand{Action: action, Target: pick(h, []string{anyTicket(), anyTicket(), anyTicket(), "orchestrator"}), Text: "Hello"})
	}
}

func (h *history) answer(item event.DeskItem) {
	word := pick(h, append(item.Options, "yes")[:max(1, len(item.Options))])
	if t := h.board.Ticket(item.Ticket); t != nil && t.Landing != nil {
		return // it is refused, which only the store can undo
	} else if t != nil && t.HandIn != nil {
		p := h.patches[t.HandIn.Patch]
		p.approved, p.excused = p.approved || word == "approve", p.excused || word == "land"
	}
	if err := h.board.Answer(item.ID, word+" 5", ""); err != nil {
		h.fail("%s to %s: %v", word, item.Kind, err)
	}
}

// settle leaves the crew alone until it rests, and checks where every ticket has ended.
func (h *history) settle() {
	h.calm, h.board.Run.Halted = true, false
	for steps := 0; ; steps++ {
		if h.reconcile(); !h.plan.Working && !slices.ContainsFunc(h.plan.Tasks, func(t board.Task) bool { return t.Job == board.Land }) {
			break
		}
		if steps > 2000 {
			h.fail("the crew never comes to rest: %v", h.plan)
		}
		if h.board.Now = h.board.Now.Add(20 * time.Second); len(h.plan.Tasks) > 0 {
			h.perform(pick(h, h.plan.Tasks))
		}
	}
	view := h.board.View()
	stopped := slices.ContainsFunc(view.Desk, func(i event.DeskItem) bool { return i.Ticket == "" && (i.Kind == "budget" || i.Kind == "stuck") })
	var onDesk func(id string) bool
	onDesk = func(id string) bool {
		return h.board.Line(h.board.Ticket(id)).State == "blocked" || slices.ContainsFunc(h.board.Ticket(id).Waits, onDesk)
	}
	for _, t := range h.board.Tickets {
		if (t.Stage == board.Merged) != h.landed[t.ID] {
			h.fail("%s is %s, which git does not bear out", t.ID, t.Stage)
		}
		if !t.Finished() && !stopped && !onDesk(t.ID) {
			h.fail("%s is %s, with nobody to move it on", t.ID, t.Stage)
		}
	}
}
