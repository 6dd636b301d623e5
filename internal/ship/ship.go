// Package ship sends the outbox and the transcripts of sessions to the record.
// It moves on only once the server has answered, and the server stores an id
// once, so stopping either at any moment loses and repeats nothing.
package ship

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"tares/internal/api"
	"tares/internal/spool"
)

const (
	pollEvery = 200 * time.Millisecond
	// linger saves starting a shipper at every hook of a busy session.
	linger       = 20 * time.Second
	refreshEvery = 10 * time.Second // of the copy of memory, besides when a session begins
	// After giveUpAfter of failures the shipper exits, and the next hook starts another.
	giveUpAfter = 10 * time.Minute
	longestWait = 5 * time.Second
)

type shipper struct {
	spool     spool.Spool
	client    *api.Client
	link      *link
	cursors   map[string]*cursor // by session
	refreshed time.Time
}

// Run ships until nothing has happened for a while. It returns at once if
// another shipper has the spool.
func Run(ctx context.Context, s spool.Spool) error {
	if err := os.MkdirAll(s.Path(), 0o700); err != nil {
		return err
	}
	client := api.NewClient(s.Server, api.Plugin)
	sh := &shipper{spool: s, client: client, link: &link{client: client}}
	defer sh.link.close()
	for lock := flock.New(s.ShipperLock()); ; {
		// A hook that looks at the lock holds it for an instant.
		patience, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
		locked, _ := lock.TryLockContext(patience, 5*time.Millisecond)
		if cancel(); !locked {
			return nil
		}
		sh.cursors = map[string]*cursor{}
		err := sh.untilIdle(ctx)
		_ = lock.Unlock() // exiting frees it too
		// A hook that saw the lock just now started no shipper for what it wrote.
		if err != nil || ctx.Err() != nil || !s.Served() || !sh.behind() {
			return err
		}
	}
}

func (s *shipper) untilIdle(ctx context.Context) error {
	active, working, wait := time.Now(), time.Now(), pollEvery
	for s.spool.Served() {
		sent := s.link.sent
		if err := s.pass(ctx); err == nil {
			working, wait = time.Now(), pollEvery
		} else {
			if time.Since(working) > giveUpAfter {
				return err
			}
			if wait == pollEvery && ctx.Err() == nil {
				slog.Warn("cannot ship yet; trying again", "cause", err)
			}
			s.link.close()
			active, wait = time.Now(), min(2*wait, longestWait)
		}
		if s.link.sent > sent {
			active, working, wait = time.Now(), time.Now(), pollEvery // even if the pass failed later
		}
		if time.Since(active) > linger {
			return nil
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(wait):
		}
	}
	return nil
}

// pass ships all that waits. A session is announced before its reviews and
// ended after them, so that the server knows their repository and the summary
// misses none.
func (s *shipper) pass(ctx context.Context) error {
	notes := s.spool.Sessions()
	begun := slices.ContainsFunc(notes, func(note spool.Session) bool { return note.Started.After(s.refreshed) && time.Since(note.Started) > 0 })
	if begun || time.Since(s.refreshed) > refreshEvery {
		// A key that may only ingest is refused memory, and must still ship.
		if err := CopyMemory(ctx, s.client, s.spool); err != nil && s.refreshed.IsZero() {
			slog.Warn("cannot copy memory", "cause", err)
		}
		s.refreshed = time.Now()
	}
	var over []spool.Session
	for _, note := range notes {
		ended := isOver(note) // asked first, so that its last lines are read below
		if ended {
			over = append(over, note)
		}
		if err := s.shipSession(ctx, note, ended); err != nil {
			return err
		}
	}
	if err := s.shipOutbox(ctx); err != nil {
		return err
	}
	for _, note := range over {
		if err := s.endSession(ctx, note); err != nil {
			return err
		}
	}
	return nil
}

// behind reports whether anything waits.
func (s *shipper) behind() bool {
	for _, note := range s.spool.Sessions() {
		if !note.Ended.IsZero() || !note.Private && len(s.cursor(note).unread(note, false)) > 0 {
			return true
		}
	}
	return !s.spool.Empty()
}

// CopyMemory refreshes the copy of accepted memory that hooks read.
func CopyMemory(ctx context.Context, record api.Record, to spool.Spool) error {
	var accepted []spool.Memory
	for query := (api.MemoryQuery{State: api.Accepted, Paging: api.Paging{Limit: api.MaxLimit}}); ; {
		page, err := record.Memories(ctx, query)
		if err != nil {
			return err
		}
		for _, m := range page.Items {
			accepted = append(accepted, spool.Memory{ID: m.ID, Text: m.Text, Repo: m.Repository})
		}
		if query.Before = page.Next; page.Next == "" {
			return to.SaveMemory(accepted)
		}
	}
}
