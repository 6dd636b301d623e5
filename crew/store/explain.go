package store

import (
	"errors"
	"fmt"
	"path/filepath"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"tares/internal/text"
)

// explain gives a failure its remedy. Only a damaged file is worth giving up, so the others must not sound like one.
func (s *Store) explain(err error) error {
	if err == nil {
		return nil
	}
	code, folder := 0, text.ShellWord(filepath.Dir(s.path))
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		code = failure.Code() & 0xff // the primary code
	}
	remedy := "It is damaged; move it aside and add the tickets again. Unmerged work is on the branches that `git branch --list 'tares/*'` shows"
	switch code {
	case codes.SQLITE_FULL, codes.SQLITE_IOERR:
		remedy = "The disk is full or failing; see `df -h " + folder + "`, and free some space"
	case codes.SQLITE_READONLY, codes.SQLITE_CANTOPEN, codes.SQLITE_PERM:
		remedy = "It cannot be written; see `ls -la " + folder + "` and `df -h " + folder + "`"
	case codes.SQLITE_BUSY, codes.SQLITE_LOCKED:
		remedy = "Another process holds it, such as a suspended `tares`; resume or end that one"
	}
	return fmt.Errorf("the crew's state in %s cannot be used: %w. %s", s.path, err, remedy)
}
