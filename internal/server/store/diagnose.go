package store

import (
	"encoding/json"
	"errors"
	"net/http"

	"github.com/jackc/pgx/v5/pgconn"
	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"tares/internal/api"
)

// Diagnose returns, for a failure of the database that a person can mend, what
// to do about it. Any other error comes back as it is.
func Diagnose(err error) error {
	if failure, ok := errors.AsType[*driver.Error](err); ok {
		switch failure.Code() & 0xff { // the primary code
		case codes.SQLITE_FULL, codes.SQLITE_IOERR:
			return api.Errorf(http.StatusInsufficientStorage, "the server's disk is full or failing (%v); free some space, and what waits will arrive", failure)
		case codes.SQLITE_CORRUPT, codes.SQLITE_NOTADB:
			return damaged(failure)
		}
	}
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		return damaged(err) // SQLite checks the shape of its pages, but not the documents in them
	}
	if _, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return api.Errorf(http.StatusServiceUnavailable, "the server cannot reach PostgreSQL; check that it runs, and what waits will arrive")
	}
	return err
}

func damaged(cause error) error {
	return api.Errorf(http.StatusInternalServerError, "the record's database is damaged (%v); run `tares down`, put a backup in its place or move it away, and run `tares up`", cause)
}
