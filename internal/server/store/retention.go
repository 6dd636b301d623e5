package store

import (
	"context"
	"database/sql"
	"time"
)

// Prune deletes the sessions, crews and events that have been quiet for longer
// than the retention allows. Memory and tallies stay.
func (s *Store) Prune(ctx context.Context, now time.Time) error {
	if err := exec(ctx, s.write, `DELETE FROM passes WHERE expires < $1`, now.UnixMicro()); err != nil {
		return err
	}
	settings, err := s.Settings(ctx)
	if err != nil || settings.RetentionDays <= 0 {
		return err
	}
	cutoff := now.AddDate(0, 0, -settings.RetentionDays).UnixMicro()
	for _, table := range []string{"crews WHERE", "tickets WHERE", "commands WHERE", "summaries WHERE crew <> '' AND"} {
		if err := exec(ctx, s.write, `DELETE FROM `+table+` at < $1`, cutoff); err != nil {
			return err
		}
	}
	old, err := collect(ctx, s.read, scanValue[string], `SELECT id FROM sessions WHERE updated < $1`, cutoff)
	if err != nil {
		return err
	}
	for _, id := range append(old, "") {
		for more := true; more; { // in short transactions, so that ingest goes on
			err := s.change(ctx, func(tx *sql.Tx) (err error) {
				more, err = s.pruneSome(ctx, tx, id, cutoff)
				return err
			}, Pages)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Store) pruneSome(ctx context.Context, tx *sql.Tx, id string, cutoff int64) (more bool, err error) {
	if err := s.db.serialize(ctx, tx, []string{id}); err != nil {
		return false, err
	}
	session, found, err := loadSession(ctx, tx, id)
	if err != nil || found && session.Updated.UnixMicro() >= cutoff { // it has just been resumed
		return false, err
	}
	rows, err := collect(ctx, tx, scanEvent, selectEvents+`WHERE session = $1 AND at < $2 ORDER BY at LIMIT 200`, id, cutoff)
	if err != nil {
		return false, err
	}
	for _, r := range rows {
		p := params{r.Type, r.Time.UnixMicro(), r.seq}
		tags := list(&p, append(r.tags(), ""))
		if err := exec(ctx, tx, `DELETE FROM event_tags WHERE type = $1 AND at = $2 AND seq = $3 AND tag IN `+tags, p...); err != nil {
			return false, err
		}
		if err := exec(ctx, tx, `DELETE FROM events WHERE seq = $1`, r.seq); err != nil {
			return false, err
		}
	}
	if len(rows) > 0 || !found {
		return len(rows) > 0, nil
	}
	for _, statement := range []string{`DELETE FROM sessions WHERE id = $1`, `DELETE FROM summaries WHERE id = $1`, `DELETE FROM jobs WHERE summary = $1`} {
		if err := exec(ctx, tx, statement, id); err != nil {
			return false, err
		}
	}
	return false, untag(ctx, tx, id, session.Started, sessionTags(session))
}
