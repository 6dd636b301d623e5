package store

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/pressly/goose/v3"
)

// sqlite serves one process, whose single writing connection orders all changes.
type sqlite struct{}

func (s *Store) openSQLite(address string) error {
	if _, rest, isURL := strings.Cut(address, "://"); isURL {
		address = rest
	}
	path, err := filepath.Abs(address)
	if err != nil {
		return err
	}
	// SQLite gives its journal the mode of this file.
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	name := (&url.URL{Scheme: "file", Path: path}).String() + "?_pragma=busy_timeout(10000)"
	// A shipper deletes what it is told has been stored, so every commit reaches the disk.
	writer, writeErr := sql.Open("sqlite", name+"&_txlock=immediate&_pragma=journal_mode(wal)&_pragma=synchronous(full)"+
		"&_pragma=cache_size(-16000)&_pragma=wal_autocheckpoint(4000)&_pragma=journal_size_limit(33554432)&_pragma=secure_delete(fast)")
	reader, readErr := sql.Open("sqlite", name+"&_pragma=query_only(1)&_pragma=cache_size(-4000)")
	if err := errors.Join(writeErr, readErr); err != nil {
		return err
	}
	writer.SetMaxOpenConns(1)
	reader.SetMaxOpenConns(4)
	reader.SetMaxIdleConns(4)
	s.db, s.write, s.read = sqlite{}, writer, reader
	return nil
}

func (sqlite) migrator() (goose.Dialect, []goose.ProviderOption, *strings.Replacer, error) {
	return goose.DialectSQLite3, nil, strings.NewReplacer("{serial}", "INTEGER PRIMARY KEY", "{name}", "TEXT", "{clustered}", "WITHOUT ROWID"), nil
}

func (sqlite) insertEvents(ctx context.Context, tx *sql.Tx, rows []*eventRow) error {
	insert, err := tx.PrepareContext(ctx, `INSERT INTO events (`+eventColumns+`) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`)
	if err != nil {
		return err
	}
	defer insert.Close()
	for _, r := range rows {
		// The driver starts a goroutine to watch any context, and the transaction already watches this one.
		result, err := insert.Exec(r.SessionID, r.ID, r.Time.UnixMicro(), r.Source, r.Type, r.labels, r.data, r.Sender, r.repo)
		if err != nil {
			return err
		}
		if added, _ := result.RowsAffected(); added > 0 { // this driver always knows both
			r.seq, _ = result.LastInsertId()
		}
	}
	return nil
}

func (sqlite) insertTags(ctx context.Context, tx *sql.Tx, table string, _ bool, columns ...any) error {
	insert, err := tx.PrepareContext(ctx, `INSERT OR IGNORE INTO `+table+` VALUES (?`+strings.Repeat(", ?", len(columns)-1)+`)`)
	if err != nil {
		return err
	}
	defer insert.Close()
	row := make([]any, len(columns))
	for n := range columns[0].([]string) {
		for i, values := range columns {
			if texts, ok := values.([]string); ok {
				row[i] = texts[n]
			} else {
				row[i] = values.([]int64)[n]
			}
		}
		if _, err := insert.Exec(row...); err != nil {
			return err
		}
	}
	return nil
}

func (sqlite) serialize(context.Context, *sql.Tx, []string) error { return nil }
func (sqlite) notify(context.Context, *sql.Tx, Topic) error       { return nil }
func (sqlite) close()                                             {}

func (sqlite) claim(_ context.Context, _ string, work func() error) (bool, error) {
	return true, work()
}
