package spool

import (
	"encoding/json"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"tares/internal/config"
	"tares/internal/event"
	"tares/internal/proc"
)

// Session is a hook's note that a session has a transcript to ship. Only
// hooks write it, and the shipper removes it when all has arrived.
type Session struct {
	Format     int        `json:"format"`
	ID         string     `json:"id"`
	Transcript string     `json:"transcript"`
	Dir        string     `json:"dir"`           // in the person's repository
	Repo       event.Repo `json:"repo,omitzero"` // of a marked session, in case Dir is gone before it is shipped
	Claude     proc.ID    `json:"claude"`
	Station    string     `json:"station,omitempty"`
	Crew       string     `json:"crew,omitempty"`
	Marked     bool       `json:"marked,omitempty"`
	Private    bool       `json:"private,omitempty"` // stream_sessions keeps it out of the record
	Started    time.Time  `json:"started"`
	Ended      time.Time  `json:"ended,omitzero"`
	Reason     string     `json:"reason,omitempty"`
	Handed     []string   `json:"handed,omitempty"`  // the memories that Claude has been given
	Offered    int64      `json:"offered,omitempty"` // the MemoryVersion that those were chosen from
}

const (
	noteFormat = 1
	noteSuffix = ".json"
)

func (s Spool) notePath(id string) string { return s.Path("sessions", url.PathEscape(id)+noteSuffix) }

// CursorPath returns the file where the shipper keeps its place in a session.
func (s Spool) CursorPath(id string) string { return s.Path("sessions", url.PathEscape(id)+".cursor") }

// Session returns the note about a session, if there is a sound one that no newer Tares wrote.
func (s Spool) Session(id string) (note Session, found bool) {
	content, err := os.ReadFile(s.notePath(id))
	if err != nil || json.Unmarshal(content, &note) != nil || note.Format > noteFormat {
		return Session{}, false
	}
	return note, true
}

// Save writes a note.
func (s Spool) Save(note Session) error {
	note.Format = noteFormat
	return s.Exclusively(func() error { return config.SaveJSON(s.notePath(note.ID), note) })
}

// Sessions returns every note.
func (s Spool) Sessions() (notes []Session) {
	entries, _ := os.ReadDir(s.Path("sessions")) // a missing folder holds none
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), noteSuffix); ok {
			id, _ := url.PathUnescape(name) // a stray file yields no note below
			if note, found := s.Session(id); found {
				notes = append(notes, note)
			}
		}
	}
	return notes
}

// Forget removes a note and its cursor, unless a hook has changed it since it was read.
func (s Spool) Forget(note Session) error {
	return s.Exclusively(func() error {
		if now, _ := s.Session(note.ID); !reflect.DeepEqual(now, note) {
			return nil
		}
		for _, path := range []string{s.CursorPath(note.ID), s.notePath(note.ID)} {
			if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		return nil
	})
}

// Stalled reports whether something waits that no hook will wake a shipper for.
func (s Spool) Stalled() bool {
	return !s.Empty() || slices.ContainsFunc(s.Sessions(), func(note Session) bool { return !note.Claude.Alive() })
}

// Sweep forgets, once a day, the sessions that left nothing to ship, such as
// those whose transcript Claude Code has deleted. It bounds a spool that no
// server empties.
func (s Spool) Sweep() error {
	stamp := s.Path("swept")
	if info, err := os.Stat(stamp); err == nil && time.Since(info.ModTime()).Abs() < 24*time.Hour {
		return nil
	}
	err := config.SaveJSON(stamp, time.Now())
	for _, note := range s.Sessions() {
		if _, missing := os.Stat(note.Transcript); (note.Private || missing != nil) && !note.Claude.Alive() {
			err = errors.Join(err, s.Forget(note))
		}
	}
	return err
}
