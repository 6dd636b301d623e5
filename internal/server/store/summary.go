package store

import (
	"context"
	"database/sql"
	"net/http"
	"time"

	"tares/internal/api"
)

// abandonedAfter is when a silent session is summarized although its machine never said that it ended.
const abandonedAfter = 6 * time.Hour

// Job is a summary that is yet to be written.
type Job struct {
	Summary  string    `json:"summary"` // a session's id, or the id of a crew's summary
	Due      time.Time `json:"due"`
	Attempts int       `json:"attempts"`
	version  int64     // moves when there is more to tell
}

func schedule(ctx context.Context, q querier, summary string, due time.Time) error {
	return exec(ctx, q, `INSERT INTO jobs VALUES ($1, $2, 0, 0)
		ON CONFLICT (summary) DO UPDATE SET due = excluded.due, attempts = 0, version = jobs.version + 1`, summary, due.UnixMicro())
}

const selectJobs = `SELECT summary, due, attempts, version FROM jobs `

func scanJob(rows *sql.Rows) (job Job, err error) {
	var due int64
	err = rows.Scan(&job.Summary, &due, &job.Attempts, &job.version)
	job.Due = time.UnixMicro(due).UTC()
	return job, err
}

// NextJobs returns the jobs that are due soonest.
func (s *Store) NextJobs(ctx context.Context) ([]Job, error) {
	return collect(ctx, s.read, scanJob, selectJobs+`ORDER BY due LIMIT 8`)
}

// Work runs work on a job if it is still due and no other replica has it.
func (s *Store) Work(ctx context.Context, job Job, work func(Job) error) (claimed bool, err error) {
	return s.db.claim(ctx, job.Summary, func() error {
		due, err := collect(ctx, s.read, scanJob, selectJobs+`WHERE summary = $1 AND due <= $2`, job.Summary, time.Now().UnixMicro())
		if err != nil || len(due) == 0 {
			return err
		}
		return work(due[0])
	})
}

// Postpone counts a failed attempt, and says why on the summary.
func (s *Store) Postpone(ctx context.Context, job Job, summary api.Summary, until time.Time) error {
	return s.change(ctx, func(tx *sql.Tx) error {
		err := exec(ctx, tx, `UPDATE jobs SET due = $1, attempts = attempts + 1 WHERE summary = $2 AND version = $3`, until.UnixMicro(), job.Summary, job.version)
		if err != nil {
			return err
		}
		return saveSummary(ctx, tx, summary)
	}, Pages)
}

// Drop ends a job that has nothing to write.
func (s *Store) Drop(ctx context.Context, job Job) error { return dropJob(ctx, s.write, job) }

func dropJob(ctx context.Context, q querier, job Job) error {
	return exec(ctx, q, `DELETE FROM jobs WHERE summary = $1 AND version = $2`, job.Summary, job.version)
}

// Finish ends a job with its summary. A written one replaces the proposals of
// the one before that the person has not decided on.
func (s *Store) Finish(ctx context.Context, job Job, summary api.Summary, proposals []api.Memory) error {
	return s.change(ctx, func(tx *sql.Tx) error {
		if err := saveSummary(ctx, tx, summary); err != nil {
			return err
		}
		if summary.State == api.SummaryWritten {
			if err := propose(ctx, tx, summary.ID, proposals); err != nil {
				return err
			}
		}
		return dropJob(ctx, tx, job)
	}, Pages)
}

func saveSummary(ctx context.Context, q querier, summary api.Summary) error {
	_, err := putSummary(ctx, q, summary, "UPDATE SET at = excluded.at, state = excluded.state, doc = excluded.doc")
	return err
}

func putSummary(ctx context.Context, q querier, summary api.Summary, onConflict string) (bool, error) {
	return affect(ctx, q, `INSERT INTO summaries VALUES ($1, $2, $3, $4, $5) ON CONFLICT (id) DO `+onConflict,
		summary.ID, summary.Crew, summary.Time.UnixMicro(), string(summary.State), doc(summary))
}

// Summary returns a summary as it was saved.
func (s *Store) Summary(ctx context.Context, id string) (api.Summary, bool, error) {
	return oneDoc[api.Summary](ctx, s.read, `SELECT doc FROM summaries WHERE id = $1`, id)
}

// sessionSummary gives a session's facts as they stand, whatever the model has written so far.
func (s *Store) sessionSummary(ctx context.Context, session api.Session) (*api.Summary, error) {
	summary, found, err := s.Summary(ctx, session.ID)
	if err != nil || !found && (!session.Summarized() || session.Ended.IsZero()) {
		return nil, err
	}
	if !found {
		summary = api.Summary{ID: session.ID, Session: session.ID, Time: session.Ended, State: api.SummaryPending}
	}
	summary.Facts = session.Facts()
	return &summary, nil
}

// Retry has the summarizer try again at a summary that has no text.
func (s *Store) Retry(ctx context.Context, id string) error {
	summary, found, err := s.Summary(ctx, id)
	if err != nil {
		return err
	}
	if !found || summary.State == api.SummaryWritten {
		return api.Errorf(http.StatusConflict, "there is no unwritten summary %q", id)
	}
	summary.State, summary.Note = api.SummaryPending, ""
	return s.change(ctx, func(tx *sql.Tx) error {
		if err := saveSummary(ctx, tx, summary); err != nil {
			return err
		}
		return schedule(ctx, tx, id, time.Now())
	}, Pages)
}

// RetryLatest retries the latest summaries that lacked a model. Older ones wait to be asked for, since each costs money.
func (s *Store) RetryLatest(ctx context.Context) error {
	ids, err := collect(ctx, s.read, scanValue[string], `SELECT id FROM summaries WHERE state <> $1 ORDER BY at DESC LIMIT 10`, string(api.SummaryWritten))
	for _, id := range ids {
		if err := s.Retry(ctx, id); err != nil {
			return err
		}
	}
	return err
}
