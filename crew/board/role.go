package board

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/google/uuid"

	"tares/internal/text"
	"tares/templates"
)

// Role is a kind of station, or Codex, wherever cost is counted.
type Role string

// The roles. Beside the reviewer there may be other judges.
const (
	Orchestrator Role = "orchestrator"
	Builder      Role = "builder"
	Reviewer     Role = "reviewer"
	Releaser     Role = "releaser"
	Codex        Role = "codex"
)

// scope is what a role has one station for.
type scope int

const (
	perCrew scope = iota
	perTicket
	perGoal
)

// role is all that the board knows of a kind of station. Starting, resuming,
// nudging, messages and cost follow from this row.
type role struct {
	name    Role
	scope   scope
	judge   bool
	seatOf  func(post) *Seat
	hasWork func(post) bool
	hears   func(post) bool // a message or an attach makes sense now
}

var roles = append([]role{
	{
		name: Orchestrator, scope: perCrew,
		seatOf:  func(p post) *Seat { return &p.board.Orchestrator },
		hasWork: func(p post) bool { return p.board.Duty != nil },
		hears:   func(post) bool { return true },
	},
	{
		name: Builder, scope: perTicket,
		seatOf:  func(p post) *Seat { return &p.ticket.Builder },
		hasWork: func(p post) bool { return p.ticket.Stage == Building && p.ticket.Prepared },
		hears:   func(p post) bool { return !p.ticket.Finished() && p.ticket.Landing == nil },
	},
	{
		name: Releaser, scope: perGoal,
		seatOf:  func(p post) *Seat { return &p.goal.Releaser },
		hasWork: func(p post) bool { return p.goal.needsReleaser() },
		hears:   func(p post) bool { return p.goal.needsReleaser() },
	},
}, judges(templates.Judges()...)...)

// post is a role together with what it works on. Without a role there is no such post.
type post struct {
	*role
	board  *Board
	ticket *Ticket
	goal   *Goal
}

func (p post) seat() *Seat  { return p.seatOf(p) }
func (p post) atWork() bool { return p.hasWork(p) }

// Station is a seat, and the task that runs it.
type Station struct {
	Task Task
	Seat *Seat
}

func (p post) station() Station {
	task := Task{Job: Converse, Role: p.name, Key: p.seat().Session}
	switch p.scope {
	case perTicket:
		task.Ticket = p.ticket.ID
	case perGoal:
		task.Goal = p.goal.ID
	}
	return Station{task, p.seat()}
}

// open is station, for a seat that is given a conversation if it has none.
func (p post) open() Station {
	if seat := p.seat(); seat.Session == "" {
		seat.Session = uuid.NewString()
		if p.scope == perTicket {
			p.ticket.Sessions = append(p.ticket.Sessions, seat.Session)
		}
	}
	return p.station()
}

// posts yields every role for everything on the board.
func (b *Board) posts() iter.Seq[post] {
	return func(yield func(post) bool) {
		more := true
		offer := func(scope scope, p post) {
			for i := range roles {
				if p.role = &roles[i]; more && p.scope == scope {
					more = yield(p)
				}
			}
		}
		offer(perCrew, post{board: b})
		for _, t := range b.Tickets {
			offer(perTicket, post{board: b, ticket: t})
		}
		for _, g := range b.Goals {
			offer(perGoal, post{board: b, goal: g})
		}
	}
}

func (b *Board) post(task Task) post {
	p := post{board: b, ticket: b.Ticket(task.Ticket), goal: b.Goal(task.Goal)}
	if i := slices.IndexFunc(roles, func(r role) bool {
		return r.name == task.Role && (r.scope != perTicket || p.ticket != nil) && (r.scope != perGoal || p.goal != nil)
	}); i >= 0 {
		p.role = &roles[i]
	}
	return p
}

// Stations returns every seat that has a conversation.
func (b *Board) Stations() (stations []Station) {
	for p := range b.posts() {
		if p.seat().Session != "" {
			stations = append(stations, p.station())
		}
	}
	return stations
}

// Seat returns the seat that task runs, or nil if that conversation has been replaced.
func (b *Board) Seat(task Task) *Seat {
	if p := b.post(task); p.role != nil && p.seat().Session == task.Key {
		return p.seat()
	}
	return nil
}

// AtWork reports whether a station has a job that it can get on with.
func (b *Board) AtWork(task Task) bool {
	p := b.post(task)
	return p.role != nil && p.atWork()
}

// Station finds a station by its name, or a ticket's builder by the ticket's id.
func (b *Board) Station(name string) (Station, error) {
	role, subject := strings.ToLower(strings.TrimSpace(name)), ""
	if i := strings.LastIndex(role, "-"); i >= 0 { // a role may have dashes of its own
		role, subject = role[:i], role[i+1:]
	}
	if subject == "" && b.Ticket(role) != nil {
		role, subject = string(Builder), role
	}
	switch p := b.post(Task{Role: Role(role), Ticket: subject, Goal: strings.ToUpper(subject)}); {
	case p.role == nil || p.scope == perCrew && subject != "":
		var known []string
		for p := range b.posts() {
			known = append(known, p.station().Task.Name())
		}
		return Station{}, fmt.Errorf("no station or ticket is called %q; the nearest is %s, and `tares factory crew status` names them all", name, text.Nearest(name, known))
	case !p.hears(p):
		return Station{}, fmt.Errorf("%s has done its part; `tares factory crew status` shows where the work stands", p.station().Task.Name())
	default:
		return p.open(), nil
	}
}
