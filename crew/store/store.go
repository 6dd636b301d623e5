// Package store keeps a crew's board in one SQLite file. The supervisor and
// every command change it the same way, in a transaction.
package store

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"time"

	_ "modernc.org/sqlite" // the driver

	"tares/crew/board"
)

// migrations take the file from one format to the next. Its user_version counts those applied.
var migrations = []string{`
	CREATE TABLE board (doc TEXT NOT NULL);
	INSERT INTO board VALUES ('{}');
	-- A settled ticket is read only when asked for, so old ones cost nothing.
	CREATE TABLE tickets (id TEXT PRIMARY KEY, number INTEGER NOT NULL, settled INTEGER NOT NULL,
		since INTEGER NOT NULL, line TEXT NOT NULL, doc TEXT NOT NULL);
	CREATE INDEX tickets_by_age ON tickets (settled, since);
	CREATE TABLE journal (seq INTEGER PRIMARY KEY, time INTEGER NOT NULL, kind TEXT NOT NULL, ticket TEXT NOT NULL, text TEXT NOT NULL);
	CREATE INDEX journal_by_ticket ON journal (ticket);
	CREATE INDEX journal_by_kind ON journal (kind, time);`,
}

// Store is an open file.
type Store struct {
	db   *sql.DB
	path string
}

// Open opens the file at path, making it if need be.
func Open(path string) (*Store, error) {
	address := url.URL{Scheme: "file", Path: path,
		RawQuery: "_txlock=immediate&_pragma=busy_timeout(30000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)"}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	s := &Store{db: db, path: path}
	if err := s.migrate(); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return s, nil
}

// Close closes the file.
func (s *Store) Close() error { return s.db.Close() }

// querier is a database or a transaction.
type querier interface {
	Query(query string, args ...any) (*sql.Rows, error)
	QueryRow(query string, args ...any) *sql.Row
}

func (s *Store) migrate() error {
	if version, err := s.version(s.db); err != nil || version == len(migrations) {
		return err
	}
	return s.transact(false, func(tx *sql.Tx) error {
		version, err := s.version(tx) // another process may have got there first
		for ; err == nil && version < len(migrations); version++ {
			_, err = tx.Exec(fmt.Sprintf("%s; PRAGMA user_version = %d", migrations[version], version+1))
			err = s.explain(err)
		}
		return err
	})
}

func (s *Store) version(q querier) (version int, err error) {
	if err := q.QueryRow("PRAGMA user_version").Scan(&version); err != nil {
		return 0, s.explain(err)
	}
	if version < 0 {
		return 0, s.explain(fmt.Errorf("there is no format %d", version))
	}
	if version > len(migrations) {
		return 0, fmt.Errorf("%s was written by a newer Tares; install that version again", s.path)
	}
	return version, nil
}

func (s *Store) transact(readOnly bool, work func(*sql.Tx) error) error {
	tx, err := s.db.BeginTx(context.Background(), &sql.TxOptions{ReadOnly: readOnly})
	if err != nil {
		return s.explain(err)
	}
	defer tx.Rollback() //nolint:errcheck // after a commit there is nothing to roll back
	if err := work(tx); err != nil {
		return err
	}
	return s.explain(tx.Commit())
}

// Load returns the board as it is now. Changes to it are not saved.
func (s *Store) Load() (*board.Board, error) { return s.change(nil) }

// Update saves what change does to the board, or nothing if it fails. It returns the new board.
func (s *Store) Update(change func(*board.Board) error) (*board.Board, error) {
	return s.change(change)
}

func (s *Store) change(change func(*board.Board) error) (*board.Board, error) {
	r := &reading{board: &board.Board{}, docs: map[string][]byte{}}
	r.board.Archive = r.archived
	err := s.transact(change == nil, func(tx *sql.Tx) error {
		r.from = tx
		// A newer Tares may have been installed, and have migrated the file, since it was opened.
		if _, err := s.version(tx); err != nil {
			return err
		}
		if err := r.load(); err != nil || change == nil {
			return s.explain(err)
		}
		if err := change(r.board); err != nil || r.err != nil {
			return errors.Join(s.explain(r.err), err)
		}
		return s.explain(r.save(tx))
	})
	r.from = s.db
	return r.board, err
}

// reading is a board and the documents that it was read from, so that only what changes is written.
type reading struct {
	from  querier
	board *board.Board
	docs  map[string][]byte // by ticket id, and "" for the board's own
	err   error             // from the archive
}

func (r *reading) load() error {
	var doc []byte
	if err := r.from.QueryRow("SELECT doc FROM board").Scan(&doc); err != nil {
		return err
	}
	if err := json.Unmarshal(doc, r.board); err != nil {
		return err
	}
	r.docs[""], r.board.Now = doc, time.Now().Round(0)
	var err error
	r.board.Tickets, err = r.tickets("settled = 0")
	return err
}

func (r *reading) archived(id string) *board.Ticket {
	tickets, err := r.tickets("id = ?", id)
	if r.err = errors.Join(r.err, err); len(tickets) == 0 {
		return nil
	}
	return tickets[0]
}

func (r *reading) tickets(where string, args ...any) ([]*board.Ticket, error) {
	return collect(r.from, func(rows *sql.Rows) (t *board.Ticket, err error) {
		var id string
		var doc []byte
		if err := rows.Scan(&id, &doc); err != nil {
			return nil, err
		}
		r.docs[id] = doc
		if err = json.Unmarshal(doc, &t); err == nil && (t == nil || t.ID != id) {
			err = fmt.Errorf("ticket %s is missing from its row", id)
		}
		return t, err
	}, "SELECT id, doc FROM tickets WHERE "+where+" ORDER BY number", args...)
}

func (r *reading) save(tx *sql.Tx) (err error) {
	exec := func(query string, args ...any) {
		if err == nil {
			_, err = tx.Exec(query, args...)
		}
	}
	encode := func(value any) []byte {
		doc, encodeErr := json.Marshal(value)
		err = errors.Join(err, encodeErr)
		return doc
	}
	if doc := encode(r.board); !bytes.Equal(doc, r.docs[""]) {
		exec("UPDATE board SET doc = ?", doc)
	}
	for _, t := range r.board.Tickets {
		if doc := encode(t); !bytes.Equal(doc, r.docs[t.ID]) {
			exec("REPLACE INTO tickets VALUES (?, ?, ?, ?, ?, ?)", t.ID, t.Number(), t.Settled(), t.Since.UnixNano(), encode(r.board.Line(t)), doc)
		}
	}
	for _, e := range r.board.Journal {
		exec("INSERT INTO journal (time, kind, ticket, text) VALUES (?, ?, ?, ?)", e.Time.UnixNano(), e.Kind, e.Ticket, e.Text)
	}
	return err
}

func collect[T any](q querier, scan func(*sql.Rows) (T, error), query string, args ...any) (list []T, err error) {
	rows, err := q.Query(query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		item, err := scan(rows)
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	return list, rows.Err()
}
