// Package board is a crew's state and every rule for changing it. It touches no
// disk, process or clock: commands and results go in, and Reconcile says which
// tasks should be running. After a crash the same tasks are simply wanted again.
package board

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"tares/internal/event"
	"tares/internal/proc"
)

// Limits on what a crew takes on.
const (
	MaxOpenTickets = 2000
	MaxTitle       = 300       // bytes
	MaxText        = 200 << 10 // bytes in a body, goal, message or answer
)

// Board is everything that is not finished.
type Board struct {
	Rules   Rules
	Tickets []*Ticket `json:"-"` // open ones, oldest first; each is stored by itself
	Goals   []*Goal
	Desk    []*Item
	Queues  map[string]*Queue // by repository

	Orchestrator Seat
	Duty         *Duty // what the orchestrator is doing

	Run      Run
	Cost     event.Cost
	Grants   []string            // permissions that the person gave for good
	Setbacks map[string]*Setback // by task name
	Commands []string            // ids of the latest commands
	History  map[string]int64    // how far each repository's review history has been read
	Finished map[Stage]int       // how many tickets were merged and cancelled
	Loose    []string            // tickets outside any goal that finished since the board last drained
	WaitSeen time.Time           // when a wait for the clock was last seen to be running
	Last     struct{ Ticket, Goal, Item int }

	// The store sets Now and Archive for each change, and takes Journal and Drained away.
	Now     time.Time               `json:"-"`
	Archive func(id string) *Ticket `json:"-"`
	Journal []Entry                 `json:"-"`
	Drained []event.Drained         `json:"-"`
}

// Rules are the settings that the board needs.
type Rules struct {
	Repos        []string          // the first is the default
	Bases        map[string]string // where each one's work lands, as people call it
	Builders     int
	Budget       float64 // dollars a run; 0 is unlimited
	TicketBudget float64
	Approve      bool            // the person approves each merge
	Pulls        bool            // work lands through pull requests
	GoalPulls    bool            // and a goal's tickets share one
	Checks       map[string]bool // repositories that have a check command
	Release      bool
	Pause        time.Duration // the first wait after a limit or an outage that names no end
}

// Run is the state of one `crew up`.
type Run struct {
	Supervisor  proc.ID
	Started     time.Time
	Spent       float64
	Allowance   float64 // what the person added to the budget
	Halted      bool
	PausedUntil time.Time
	PauseReason string
	Pauses      int       // in a row
	StopAt      time.Time // no ticket starts after this
	FrugalUntil time.Time // nor before this, after a weekly-limit warning
}

// Entry is a line of the crew's journal.
type Entry struct {
	Time   time.Time `json:"time"`
	Kind   EntryKind `json:"kind"`
	Ticket string    `json:"ticket,omitempty"`
	Text   string    `json:"text"`
}

// EntryKind sorts entries for colouring and for the report.
type EntryKind string

// The kinds of entries.
const (
	Progress EntryKind = "progress"
	Success  EntryKind = "success"
	Trouble  EntryKind = "trouble"
	Flaky    EntryKind = "flaky"
	Rescued  EntryKind = "rescued"  // work that is kept under a ref of its own
	Answered EntryKind = "answered" // by the orchestrator, in the person's place
	Decided  EntryKind = "decided"  // by the person
)

// Log adds to the journal.
func (b *Board) Log(kind EntryKind, ticket, format string, args ...any) {
	b.Journal = append(b.Journal, Entry{Time: b.Now, Kind: kind, Ticket: ticket, Text: fmt.Sprintf(format, args...)})
}

// Ticket finds an open or finished ticket, or returns nil.
func (b *Board) Ticket(id string) *Ticket {
	id = strings.ToUpper(strings.TrimSpace(id))
	if i := slices.IndexFunc(b.Tickets, func(t *Ticket) bool { return t.ID == id }); i >= 0 {
		return b.Tickets[i]
	}
	if id == "" {
		return nil
	}
	t := b.Archive(id)
	if t != nil {
		b.Tickets = append(b.Tickets, t)
	}
	return t
}

// Find is Ticket for an id that somebody typed.
func (b *Board) Find(id string) (*Ticket, error) {
	if t := b.Ticket(id); t != nil {
		return t, nil
	}
	return nil, fmt.Errorf("there is no ticket %q; `tares factory ticket list` shows them", id)
}

// Start begins a run under a new supervisor. Nothing of the last one is running.
func (b *Board) Start(supervisor proc.ID) {
	b.Stop()
	b.Run = Run{
		Supervisor: supervisor, Started: b.Now,
		PausedUntil: b.Run.PausedUntil, PauseReason: b.Run.PauseReason, FrugalUntil: b.Run.FrugalUntil,
	}
}

// Configure gives a run its rules. The person has been at the settings, and may
// have mended whatever was failing, so all of that is tried again.
func (b *Board) Configure(rules Rules, stopAt time.Time) {
	b.Rules, b.Run.StopAt, b.Setbacks = rules, stopAt, nil
	for _, queue := range b.Queues {
		queue.Obstacle, queue.Red = "", nil
	}
	b.withdraw(func(i *Item) bool {
		return slices.Contains([]Kind{SetupFailed, BaseRed, Account, Unreviewed, Budget, PullTaken}, i.Kind)
	})
	for _, t := range b.Tickets {
		if t.RetryCodex = t.Stage == Merging; t.Pull != nil {
			t.Pull.Idle = false // people may have acted in the meantime
		}
	}
}

// Stop records that the supervisor and all its tasks have ended.
func (b *Board) Stop() {
	b.Run.Supervisor = proc.ID{}
	for _, t := range b.Tickets {
		// Nobody knows when these ended.
		t.Spans = slices.DeleteFunc(t.Spans, func(s event.Span) bool { return s.End.IsZero() })
		if t.Stage == Building {
			b.move(t, Queued)
		}
	}
	for _, s := range b.Stations() {
		b.Left(s.Task)
	}
}

// Spent records dollars that role used, on a ticket or on none.
func (b *Board) Spent(role Role, ticket string, dollars float64, codexTokens int64) {
	b.Run.Spent += dollars
	if role != Codex {
		b.Run.Pauses = 0 // Claude is answering
	}
	costs := []*event.Cost{&b.Cost}
	if t := b.Ticket(ticket); t != nil {
		costs = append(costs, &t.Cost)
	}
	for _, cost := range costs {
		put(&cost.Dollars, string(role), cost.Dollars[string(role)]+dollars)
		cost.CodexTokens += codexTokens
	}
}

// put sets an entry in a map that may not exist yet.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

// latest returns the last n entries of list.
func latest[T any](list []T, n int) []T { return list[max(0, len(list)-n):] }

func checkText(what, words string) error {
	if len(words) > MaxText {
		return fmt.Errorf("the %s is over the limit of %d kB; shorten it, or put it in a file in the repository and name that", what, MaxText>>10)
	}
	return nil
}
