package store

import (
	"database/sql"
	"encoding/json"
	"slices"
	"time"

	"tares/crew/board"
	"tares/internal/event"
)

// Lines returns the latest tickets to have left the board, or all of them if limit is negative.
func (s *Store) Lines(limit int) ([]event.Ticket, error) {
	lines, err := collect(s.db, func(rows *sql.Rows) (line event.Ticket, err error) {
		var doc []byte
		if err = rows.Scan(&doc); err == nil {
			err = json.Unmarshal(doc, &line)
		}
		return line, err
	}, "SELECT line FROM tickets WHERE settled = 1 ORDER BY since DESC LIMIT ?", limit)
	return lines, s.explain(err)
}

// Finished returns the tickets that were merged or cancelled from a time on.
func (s *Store) Finished(since time.Time) ([]*board.Ticket, error) {
	r := reading{from: s.db, docs: map[string][]byte{}}
	tickets, err := r.tickets("settled IN (0, 1) AND since >= ?", nanos(since))
	return slices.DeleteFunc(tickets, func(t *board.Ticket) bool { return !t.Finished() }), s.explain(err)
}

// Entry is a journal entry and its place in the journal.
type Entry struct {
	board.Entry
	Seq int64 `json:"-"`
}

// Journal returns the latest entries after a place, at most limit of them, oldest first.
func (s *Store) Journal(after int64, limit int) ([]Entry, error) {
	return s.entries(limit, "seq > ?", after)
}

// Story returns a ticket's entries.
func (s *Store) Story(ticket string) ([]Entry, error) { return s.entries(-1, "ticket = ?", ticket) }

// Entries returns the entries of a kind from a time on.
func (s *Store) Entries(kind board.EntryKind, since time.Time) ([]Entry, error) {
	return s.entries(-1, "kind = ? AND time >= ?", kind, nanos(since))
}

func (s *Store) entries(limit int, where string, args ...any) ([]Entry, error) {
	entries, err := collect(s.db, func(rows *sql.Rows) (e Entry, err error) {
		var when int64
		err = rows.Scan(&e.Seq, &when, &e.Kind, &e.Ticket, &e.Text)
		e.Time = time.Unix(0, when)
		return e, err
	}, "SELECT seq, time, kind, ticket, text FROM journal WHERE "+where+" ORDER BY seq DESC LIMIT ?", append(args, limit)...)
	slices.Reverse(entries)
	return entries, s.explain(err)
}

func nanos(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixNano()
}
