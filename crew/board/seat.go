package board

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"tares/internal/proc"
	"tares/internal/text"
	"tares/templates"
)

// A station that stalls is nudged, then started afresh, then brought to the person.
const (
	maxNudges   = 2
	maxRestarts = 1
	// timeToFinish is how long a station whose job is done may take to end its turn.
	timeToFinish = time.Minute
)

// Seat is a station's conversation, which outlives its processes.
type Seat struct {
	Session  string
	Inbox    []Message // kept until the turn that took them has ended
	Briefed  bool      // the session has finished a turn on its opening message
	MidTurn  bool
	FinishBy time.Time // set once it has done its job, until it has ended its turn
	Parked   bool      // its process waits for a permission
	Nudges   int
	Restarts int
	Process  proc.ID
	Attached proc.ID // the `crew attach` that has the conversation
}

// Message is something for a station to read.
type Message struct {
	ID    string
	Text  string
	Taken bool
}

func (s *Seat) post(message string) {
	s.Inbox = append(s.Inbox, Message{ID: uuid.NewString(), Text: message})
}

// Pending counts the messages that the session has not taken.
func (s *Seat) Pending() (n int) {
	for _, m := range s.Inbox {
		if !m.Taken {
			n++
		}
	}
	return n
}

// Finishing reports whether the station has done its job and is ending its turn.
func (s *Seat) Finishing() bool { return !s.FinishBy.IsZero() }

func (s *Seat) busy() bool { return s.Finishing() || s.Process.PID != 0 || s.Attached.PID != 0 }

func (s *Seat) dropTaken() {
	s.Inbox = slices.DeleteFunc(s.Inbox, func(m Message) bool { return m.Taken })
}

// conclude records that a station has done what it was started for.
func (b *Board) conclude(task Task) {
	b.Ended(task.Ticket, string(task.Role))
	s := b.Seat(task)
	s.dropTaken()
	s.Briefed, s.FinishBy = true, b.Now.Add(timeToFinish)
}

// Tell stores the person's message for a station.
func (b *Board) Tell(name, message string) error {
	if strings.TrimSpace(message) == "" {
		return fmt.Errorf("the message for %s is empty", name)
	}
	if err := checkText("message", message); err != nil {
		return err
	}
	station, err := b.Station(name)
	if err != nil {
		return err
	}
	station.Seat.post(templates.Station("tell", message))
	b.Log(Decided, station.Task.Ticket, "message for %s: %s", station.Task.Name(), text.Head(message, 200))
	return nil
}

// Attach takes a station's conversation from the supervisor and gives it to a person's process.
func (b *Board) Attach(name string, person proc.ID) (Task, error) {
	station, err := b.Station(name)
	if err != nil {
		return Task{}, err
	}
	t := b.Ticket(station.Task.Ticket)
	switch {
	case station.Seat.Attached.PID != 0:
		return Task{}, fmt.Errorf("%s is attached in another terminal (process %d); leave it there first", name, station.Seat.Attached.PID)
	case station.Task.Role == Builder && (!t.Started || !t.Prepared):
		return Task{}, fmt.Errorf("no builder has started on %s; `tares factory crew tell %[1]s MESSAGE` leaves it a message", t.ID)
	case station.Task.Role == Builder:
		b.sendBack(t, "") // the person may change the work
	}
	station.Seat.Attached = person
	b.Log(Decided, station.Task.Ticket, "the person has taken over %s", station.Task.Name())
	return station.Task, nil
}

// Detach gives a conversation back to the supervisor.
func (b *Board) Detach(task Task) {
	if seat := b.Seat(task); seat != nil && seat.Attached.PID != 0 {
		seat.Attached, seat.MidTurn = proc.ID{}, false
		seat.post(templates.Station("detached", nil))
	}
}

// Arrived records that a station has a process.
func (b *Board) Arrived(task Task, process proc.ID) {
	if seat := b.Seat(task); seat != nil {
		seat.Process = process
		b.Began(task.Ticket, string(task.Role))
		b.Log(Progress, task.Ticket, "%s started", task.Name())
	}
}

// Took records that a session has begun on messages.
func (b *Board) Took(task Task, ids []string) {
	if seat := b.Seat(task); seat != nil {
		b.Began(task.Ticket, string(task.Role))
		seat.MidTurn = true
		for i, m := range seat.Inbox {
			seat.Inbox[i].Taken = m.Taken || slices.Contains(ids, m.ID)
		}
	}
}

// TurnEnded records that a session has stopped of its own accord, saying lastWords.
func (b *Board) TurnEnded(task Task, lastWords string) {
	seat := b.Seat(task)
	if seat == nil {
		return
	}
	done := seat.Finishing()
	seat.dropTaken()
	seat.Briefed, seat.MidTurn, seat.Parked, seat.FinishBy = true, false, false, time.Time{}
	b.Succeeded(task)
	if task.Role == Orchestrator && len(seat.Inbox) == 0 {
		done = b.endDuty(lastWords)
	}
	if !done && len(seat.Inbox) == 0 && b.AtWork(task) {
		b.Stalled(task, Idle, lastWords)
	}
}

// Left records that a station's process has gone, however that came about.
func (b *Board) Left(task Task) {
	b.Ended(task.Ticket, string(task.Role))
	seat := b.Seat(task)
	if seat == nil {
		return
	}
	if seat.Finishing() {
		seat.MidTurn = false
	}
	seat.Process, seat.Parked, seat.FinishBy = proc.ID{}, false, time.Time{}
	// The next process gets them again: a repeat does less harm than a loss.
	for i := range seat.Inbox {
		seat.Inbox[i].Taken = false
	}
}

// Stall is a way for a station to get nowhere.
type Stall string

// The stalls.
const (
	Idle    Stall = "stopped with the job unfinished"
	Hung    Stall = "went silent"
	Looping Stall = "kept repeating the same calls"
)

// Stalled nudges a station, restarts it in a new session, or gives up on it.
func (b *Board) Stalled(task Task, stall Stall, lastWords string) {
	seat := b.Seat(task)
	if seat == nil {
		return
	}
	switch {
	case seat.Nudges < maxNudges:
		seat.Nudges++
		seat.post(templates.Station("nudge", struct {
			Stall Stall
			Role  Role
		}{stall, task.Role}))
		b.Log(Trouble, task.Ticket, "%s %s; nudged", task.Name(), stall)
	case seat.Restarts < maxRestarts:
		b.Left(task)
		*seat = Seat{Inbox: seat.Inbox, Restarts: seat.Restarts + 1}
		b.Log(Trouble, task.Ticket, "%s %s; restarted", task.Name(), stall)
	default:
		seat.Nudges, seat.Restarts = 0, 0
		b.giveUp(task, fmt.Sprintf("%s %s, even after a restart.", task.Name(), stall), lastWords)
	}
}
