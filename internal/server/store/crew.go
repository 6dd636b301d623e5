package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"time"

	"tares/internal/api"
	"tares/internal/event"
	"tares/internal/text"
)

// Crew is a crew as it last reported.
type Crew struct {
	ID      string      `json:"id"`
	Owner   string      `json:"owner"` // the name of the key that ships its events
	Updated time.Time   `json:"updated"`
	Board   event.Board `json:"board"`
	Heard   time.Time   `json:"-"` // when it last asked for commands
}

// Silent reports whether a crew that should be running has not been in touch:
// it was killed, or its machine sleeps or is offline.
func (c Crew) Silent() bool {
	const patience = 90 * time.Second // a crew asks every half minute
	return c.Board.SupervisorPID != 0 && time.Since(c.Heard) > patience && time.Since(c.Updated) > patience
}

// Running reports whether the crew is known to be up.
func (c Crew) Running() bool { return c.Board.SupervisorPID != 0 && !c.Silent() }

// Hear notes that an owner's crew is in touch.
func (s *Store) Hear(ctx context.Context, crew, owner string) error {
	return exec(ctx, s.write, `UPDATE crews SET heard = $1 WHERE id = $2 AND owner = $3`, time.Now().UnixMicro(), crew, owner)
}

func scanCrew(rows *sql.Rows) (crew Crew, err error) {
	var heard int64
	var encoded sql.RawBytes
	if err := rows.Scan(&heard, &encoded); err != nil {
		return crew, err
	}
	crew.Heard = time.UnixMicro(heard)
	err = json.Unmarshal(encoded, &crew)
	return crew, err
}

// Name returns what people call the crew: its repositories.
func (c Crew) Name() string {
	return cmp.Or(strings.Join(column(c.Board.Repos, filepath.Base), ", "), c.ID)
}

// admitCrews applies boards, and returns the other rows that their sender may
// ship. A board only replaces the one before it, so none is kept as an event.
func (in *ingestion) admitCrews(ctx context.Context, rows []*eventRow) (admitted []*eventRow, err error) {
	owners, boards := map[string]string{}, map[string]*eventRow{}
	for _, r := range rows {
		id := r.Labels[event.LabelCrew]
		if r.Source != event.SourceCrew {
			admitted = append(admitted, r)
			continue
		}
		if id == "" || len(id) > maxName {
			r.refusal = "it names no crew"
			continue
		}
		if _, known := owners[id]; !known {
			if owners[id], err = in.claimCrew(ctx, id, r.Sender); err != nil {
				return nil, err
			}
		}
		switch {
		case owners[id] != r.Sender:
			r.refusal = fmt.Sprintf("crew %s belongs to %s", id, owners[id])
		case r.Type == event.CrewBoard:
			boards[id] = r
		default:
			admitted = append(admitted, r)
		}
	}
	for id, r := range boards {
		crew := Crew{ID: id, Owner: r.Sender, Updated: r.Time, Board: event.DataAs[event.Board](r.Event.Event)}
		query := `UPDATE crews SET at = $2, doc = $3 WHERE id = $1 AND doc <> $3`
		if in.imported {
			query += ` AND at < $2`
		}
		replaced, err := affect(ctx, in.tx, query, id, r.Time.UnixMicro(), doc(crew))
		if err != nil {
			return nil, err
		}
		if replaced {
			r.seq = -1 // news, though it has no row
		}
	}
	return admitted, nil
}

// claimCrew returns a crew's owner, who is the first to ship for it.
func (in *ingestion) claimCrew(ctx context.Context, id, sender string) (string, error) {
	if err := exec(ctx, in.tx, `INSERT INTO crews VALUES ($1, $2, 0, 0, $3) ON CONFLICT DO NOTHING`, id, sender, doc(Crew{ID: id, Owner: sender})); err != nil {
		return "", err
	}
	owners, err := collect(ctx, in.tx, scanValue[string], `SELECT owner FROM crews WHERE id = $1`, id)
	return cmp.Or(owners...), err
}

func (in *ingestion) foldCrew(ctx context.Context, e event.Event) error {
	crew := e.Labels[event.LabelCrew]
	switch {
	case e.Type == event.CrewTicket:
		ticket := event.DataAs[event.TicketRecord](e)
		return exec(ctx, in.tx, `INSERT INTO tickets VALUES ($1, $2, $3, $4, $5)
			ON CONFLICT (crew, id) DO UPDATE SET at = excluded.at, brief = excluded.brief, doc = excluded.doc`,
			crew, text.Head(ticket.ID, maxName), e.Time.UnixMicro(), doc(ticket.Ticket), doc(ticket))
	case e.Type == event.CrewDrained && !in.imported:
		drained := event.DataAs[event.Drained](e)
		summary := api.Summary{ID: e.ID, Crew: crew, Time: e.Time, State: api.SummaryPending, Title: cmp.Or(title(drained.Text), text.Count(len(drained.Tickets), "ticket"))}
		if added, err := putSummary(ctx, in.tx, summary, "NOTHING"); !added {
			return err
		}
		return schedule(ctx, in.tx, e.ID, time.Now())
	}
	return nil
}

// Crews lists the crews, the latest to report first.
func (s *Store) Crews(ctx context.Context) ([]Crew, error) {
	return collect(ctx, s.read, scanCrew, `SELECT heard, doc FROM crews ORDER BY at DESC LIMIT 100`)
}

// Crew returns a crew.
func (s *Store) Crew(ctx context.Context, id string) (Crew, error) {
	found, err := collect(ctx, s.read, scanCrew, `SELECT heard, doc FROM crews WHERE id = $1`, id)
	if err != nil || len(found) == 0 {
		return Crew{}, cmp.Or(err, api.Errorf(http.StatusNotFound, "crew %q has not reported to this server", id))
	}
	return found[0], nil
}

// Ticket returns a ticket as it was last handed in or finished.
func (s *Store) Ticket(ctx context.Context, crew, id string) (event.TicketRecord, bool, error) {
	return oneDoc[event.TicketRecord](ctx, s.read, `SELECT doc FROM tickets WHERE crew = $1 AND id = $2`, crew, id)
}

// LatestTickets returns the tickets that were last handed in or finished, in brief.
func (s *Store) LatestTickets(ctx context.Context, crew string) ([]event.Ticket, error) {
	return docs[event.Ticket](ctx, s.read, `SELECT brief FROM tickets WHERE crew = $1 ORDER BY at DESC LIMIT 40`, crew)
}

// CrewReviews returns Codex's reviews and critiques of a ticket or a goal, as label says, and their waivers, oldest first.
func (s *Store) CrewReviews(ctx context.Context, crew, label, id string) ([]api.Event, error) {
	events, err := collect(ctx, s.read, scanEvent, selectEvents+`WHERE seq IN (
		SELECT t.seq FROM event_tags t JOIN event_tags o ON o.tag = $1 AND o.type = t.type AND o.at = t.at AND o.seq = t.seq
		WHERE t.tag = $2 AND t.type IN ($3, $4, $5)) ORDER BY seq LIMIT 500`,
		labelTag(event.LabelCrew, crew), labelTag(label, id), event.ChallengePlan, event.ChallengeCommit, event.ChallengeWaived)
	return column(events, func(r eventRow) api.Event { return r.Event }), err
}

// Drained returns the work that a crew's summary is about.
func (s *Store) Drained(ctx context.Context, summary string) (event.Drained, bool, error) {
	return oneDoc[event.Drained](ctx, s.read, `SELECT data FROM events WHERE session = '' AND id = $1`, summary)
}

// CrewSummaries returns a crew's latest summaries.
func (s *Store) CrewSummaries(ctx context.Context, crew string) ([]api.Summary, error) {
	return docs[api.Summary](ctx, s.read, `SELECT doc FROM summaries WHERE crew = $1 ORDER BY at DESC LIMIT 10`, crew)
}
