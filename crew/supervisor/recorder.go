package supervisor

import (
	"bytes"
	"context"
	"encoding/json"
	"sync"
	"time"

	"tares/crew"
	"tares/crew/board"
	"tares/internal/event"
	"tares/internal/text"
)

// How often the record gets the board: soon after anything happens, and now and then for cost alone.
const (
	boardInterval = 300 * time.Millisecond
	costInterval  = 15 * time.Second
)

// recorder puts the crew's events in the outbox, off the path of the work itself.
type recorder struct {
	crew *crew.Crew
	ship func()
	news chan struct{}

	mu      sync.Mutex
	seen    map[string]*board.Ticket // as they last were
	due     []dueRecord
	drained []event.Drained

	lastShape []byte // the last board recorded, without its costs
	lastSpent float64
	lastTime  time.Time
}

type dueRecord struct {
	ticket *board.Ticket
	record event.TicketRecord
}

func newRecorder(c *crew.Crew, ship func()) *recorder {
	return &recorder{crew: c, ship: ship, news: make(chan struct{}, 1)}
}

// note takes a board that has just been saved.
func (r *recorder) note(b *board.Board) {
	r.mu.Lock()
	defer r.mu.Unlock()
	seen := map[string]*board.Ticket{}
	for _, t := range b.Tickets {
		last := r.seen[t.ID]
		rewritten := last == nil || last.Title != t.Title || last.Body != t.Body
		if seen[t.ID] = t; rewritten || last.Stage != t.Stage && (t.HandIn != nil || t.Finished()) {
			r.due = append(r.due, dueRecord{t, b.Record(t)})
		}
	}
	r.seen, r.drained = seen, append(r.drained, b.Drained...)
	select {
	case r.news <- struct{}{}:
	default:
	}
}

func (r *recorder) run(ctx context.Context) {
	for {
		select {
		case <-r.news:
		case <-ctx.Done():
			return
		}
		if sleep(ctx, boardInterval) == nil {
			r.flush(context.WithoutCancel(ctx))
		}
	}
}

// flush records what is due.
func (r *recorder) flush(ctx context.Context) {
	r.mu.Lock()
	due, drained := r.due, r.drained
	r.due, r.drained = nil, nil
	r.mu.Unlock()
	for _, d := range due {
		diff, _ := r.crew.Diff(ctx, d.ticket)
		d.record.Diff = text.Head(diff, 200_000)
		r.crew.Record(event.CrewTicket, d.record, map[string]string{event.LabelTicket: d.ticket.ID})
	}
	news := r.flushBoard()
	for _, d := range drained {
		r.crew.Record(event.CrewDrained, d, map[string]string{event.LabelGoal: d.Goal})
	}
	if news || len(due)+len(drained) > 0 {
		r.ship()
	}
}

func (r *recorder) flushBoard() (news bool) {
	b, err := r.crew.Load()
	if err != nil {
		return false
	}
	shape := b.View()
	shape.Cost, shape.RunCost = event.Cost{}, 0
	for i := range shape.Tickets {
		shape.Tickets[i].Cost = 0
	}
	encoded, _ := json.Marshal(shape)
	if bytes.Equal(encoded, r.lastShape) && (b.Run.Spent == r.lastSpent || time.Since(r.lastTime) < costInterval) {
		return false
	}
	r.lastShape, r.lastSpent, r.lastTime = encoded, b.Run.Spent, time.Now()
	view, _ := r.crew.View(crew.Recent)
	r.crew.Record(event.CrewBoard, view, map[string]string{})
	return true
}
