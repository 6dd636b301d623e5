package ship

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"tares/internal/api"
	"tares/internal/config"
	"tares/internal/event"
	"tares/internal/jsonl"
	"tares/internal/spool"
	"tares/internal/transcript"
)

// cursor is how much of a session the server has. Losing it only costs sending the session again.
type cursor struct {
	Format    int              `json:"format"`
	Announced time.Time        `json:"announced"` // the start that the server knows of
	Repo      event.Repo       `json:"repo"`
	Files     map[string]place `json:"files"` // by fileKey
}

type place struct {
	Offset int64             `json:"offset"`
	Parser transcript.Parser `json:"parser"`
	Size   int64             `json:"size"` // when last read, which may include half a line
}

func (s *shipper) cursor(note spool.Session) *cursor {
	if s.cursors[note.ID] == nil {
		c := &cursor{}
		if saved, err := os.ReadFile(s.spool.CursorPath(note.ID)); err != nil || json.Unmarshal(saved, c) != nil || c.Files == nil {
			c = &cursor{Format: 1, Files: map[string]place{}}
		}
		s.cursors[note.ID] = c
	}
	return s.cursors[note.ID]
}

// fileKey names a transcript whatever folder its session has moved to.
func fileKey(note spool.Session, path string) string {
	return strings.TrimPrefix(path, filepath.Dir(note.Transcript)+"/")
}

// unread returns the session's transcripts, its subagents' included, that have
// changed or, once it is over, that end in half a line.
func (c *cursor) unread(note spool.Session, over bool) (paths []string) {
	visit := func(path string) {
		at := c.Files[fileKey(note, path)]
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && (info.Size() != at.Size || over && at.Offset < at.Size) {
			paths = append(paths, path)
		}
	}
	visit(note.Transcript)
	subagents := filepath.Join(strings.TrimSuffix(note.Transcript, ".jsonl"), "subagents")
	_ = filepath.WalkDir(subagents, func(path string, _ os.DirEntry, _ error) error { // most sessions have none
		if strings.HasSuffix(path, ".jsonl") {
			visit(path)
		}
		return nil
	})
	return paths
}

func (s *shipper) shipSession(ctx context.Context, note spool.Session, over bool) error {
	if note.Private {
		return nil
	}
	c := s.cursor(note)
	unread := c.unread(note, over)
	// A session in which nothing has been said stays out of the record.
	if !c.Announced.Equal(note.Started) && (len(unread) > 0 || note.Marked) {
		c.Repo = note.Repository(ctx, note.Repo)
		if err := s.link.send(ctx, lifeEvent(event.SessionStarted, note.Started, note, c.Repo)); err != nil {
			return err
		}
		c.Announced = note.Started
	}
	for _, path := range unread {
		if err := s.shipTranscript(ctx, note, c, path, over); err != nil {
			return err
		}
	}
	return nil
}

// parcel is a batch, and the place that has been reached once it has arrived.
type parcel struct {
	batch *api.Batch // nil if the lines held no event
	place place
}

// shipTranscript reads the next batch while the server stores the one before.
func (s *shipper) shipTranscript(ctx context.Context, note spool.Session, c *cursor, path string, over bool) error {
	name, parcels := fileKey(note, path), make(chan parcel)
	from := c.Files[name]
	from.Parser.Session, from.Parser.Repo = note.ID, c.Repo.Name
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(parcels)
		err := readTranscript(path, from, over, func(events []event.Event, reached place) error {
			p := parcel{place: reached}
			if len(events) > 0 {
				packed, err := api.Pack(events)
				if p.batch = &packed; err != nil {
					return err
				}
			}
			select {
			case parcels <- p:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
		if err != nil && ctx.Err() == nil { // one unreadable file must not hold up the rest
			slog.Warn("cannot read a transcript", "cause", err)
		}
		return nil
	})
	group.Go(func() error {
		for p := range parcels {
			if p.batch != nil {
				if err := s.link.sendPacked(ctx, *p.batch); err != nil {
					return err
				}
			}
			c.Files[name] = p.place
			if err := config.SaveJSON(s.spool.CursorPath(note.ID), c); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
	return group.Wait()
}

func readTranscript(path string, at place, over bool, deliver func([]event.Event, place) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	if size < at.Offset { // it was rewritten
		at.Offset, at.Parser.Last = 0, time.Time{}
	}
	var pending batch
	for line, err := range jsonl.Lines(io.NewSectionReader(file, at.Offset, size-at.Offset), transcript.MaxLine) {
		if err != nil {
			return err
		}
		if line.Unended && !over {
			break // Claude Code is still writing it
		}
		events, err := at.Parser.Parse(line)
		if err != nil {
			name := filepath.Base(path)
			problem := event.NewProblem(fmt.Sprintf("%s:%d", name, at.Offset), at.Parser.Session,
				fmt.Sprintf("The line at byte %d of %s was left out: %v.", at.Offset, name, err))
			problem.Time = cmp.Or(at.Parser.Last, problem.Time)
			events = []event.Event{problem}
		}
		at.Offset += line.Size
		if pending.add(events...); pending.full() {
			at.Size = at.Offset
			if err := deliver(pending.take(), at); err != nil {
				return err
			}
		}
	}
	at.Size = size
	return deliver(pending.take(), at)
}

// isOver reports whether nothing more will be written to a session. Claude Code
// adds the cost after the last hook, and lives on after /clear.
func isOver(note spool.Session) bool {
	const lastWords = 2 * time.Second
	return !note.Claude.Alive() || !note.Ended.IsZero() && time.Since(note.Ended).Abs() > lastWords
}

func (s *shipper) endSession(ctx context.Context, note spool.Session) error {
	if c := s.cursor(note); !c.Announced.IsZero() {
		// The session may have made the repository's first commit, or given it a remote.
		c.Repo = note.Repository(ctx, c.Repo)
		at := cmp.Or(note.Ended, note.Started)
		for _, file := range c.Files {
			if file.Parser.Last.After(at) {
				at = file.Parser.Last
			}
		}
		if err := s.link.send(ctx, lifeEvent(event.SessionEnded, at, note, c.Repo)); err != nil {
			return err
		}
	}
	delete(s.cursors, note.ID)
	return s.spool.Forget(note)
}

// lifeEvent returns a session's start or end. Its id tells one run of a resumed session from another.
func lifeEvent(kind string, at time.Time, note spool.Session, repo event.Repo) event.Event {
	data := event.Session{Repo: repo, Station: note.Station, Crew: note.Crew, Marked: note.Marked}
	if kind == event.SessionEnded {
		data.Reason = cmp.Or(note.Reason, event.Died)
	}
	e, _ := event.New(event.SourceClaudeCode, kind, note.ID, map[string]string{event.LabelRepo: repo.Name}, data) // strings always encode
	e.ID, e.Time = fmt.Sprintf("%s.%d", kind, note.Started.UnixMicro()), at.UTC()
	return e
}
