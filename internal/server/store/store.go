// Package store keeps the record in SQLite or PostgreSQL.
//
// Events are the truth. Sessions, crews, tags and tallies are worked out from
// them as they arrive, so that every page reads a bounded number of rows.
package store

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"strings"

	"github.com/pressly/goose/v3"
)

// Store is the record.
type Store struct {
	db      dialect
	read    *sql.DB
	write   *sql.DB
	changes signals
}

// dialect is all that the two databases do differently.
type dialect interface {
	// migrator returns how goose should run, and the words that schema.sql leaves open.
	migrator() (goose.Dialect, []goose.ProviderOption, *strings.Replacer, error)
	// insertEvents sets seq on each row that was not there before.
	insertEvents(ctx context.Context, tx *sql.Tx, rows []*eventRow) error
	// insertTags adds rows to a table of tags, each column given as a []string or an []int64.
	// Allowing for rows that exist costs PostgreSQL a second search for each.
	insertTags(ctx context.Context, tx *sql.Tx, table string, mayExist bool, columns ...any) error
	// serialize keeps other writers away from names until tx ends.
	serialize(ctx context.Context, tx *sql.Tx, names []string) error
	// notify tells other replicas of a topic if tx commits.
	notify(ctx context.Context, tx *sql.Tx, topic Topic) error
	// claim runs work unless another replica is at work on name.
	claim(ctx context.Context, name string, work func() error) (claimed bool, err error)
	close()
}

// Open opens a postgres:// URL or the path of a SQLite file, and brings its tables up to date.
func Open(ctx context.Context, address string) (s *Store, err error) {
	s = &Store{}
	switch scheme, _, isURL := strings.Cut(address, "://"); {
	case IsPostgres(address):
		err = s.openPostgres(ctx, address)
	case !isURL || strings.EqualFold(scheme, "sqlite"):
		err = s.openSQLite(address)
	default:
		err = fmt.Errorf("%s:// is no database that Tares knows; give --database a postgres:// URL or a file's path", scheme)
	}
	if err != nil {
		return nil, err
	}
	if err := s.migrate(ctx); err != nil {
		return nil, errors.Join(Diagnose(err), s.Close())
	}
	return s, nil
}

//go:embed schema.sql
var schema string

func (s *Store) migrate(ctx context.Context) error {
	name, options, words, err := s.db.migrator()
	if err != nil {
		return err
	}
	first := goose.NewGoMigration(1, &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, words.Replace(schema))
		return err
	}}, nil)
	provider, err := goose.NewProvider(name, s.write, nil, append(options, goose.WithGoMigrations(first), goose.WithTableName("tares_schema"))...)
	if err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("prepare the database: %w", err)
	}
	if current, known, err := provider.GetVersions(ctx); err != nil || current > known {
		return errors.Join(err, errors.New("a newer Tares wrote this database; install that version"))
	}
	return nil
}

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error { return s.read.PingContext(ctx) }

// Close releases the database.
func (s *Store) Close() error {
	s.db.close()
	return errors.Join(s.read.Close(), s.write.Close())
}

// change runs edit in a transaction, and then announces topics.
func (s *Store) change(ctx context.Context, edit func(tx *sql.Tx) error, topics ...Topic) error {
	tx, err := s.write.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // fails after a commit
	for _, topic := range topics {       // first, since others may wait for the rows that edit changes
		if err := s.db.notify(ctx, tx, topic); err != nil {
			return err
		}
	}
	if err := edit(tx); err != nil {
		return err
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	for _, topic := range topics {
		s.changes.raise(topic)
	}
	return nil
}
