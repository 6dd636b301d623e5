package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"tares/internal/api"
	"tares/internal/event"
	"tares/internal/text"
)

// shortID returns an id that a person can type.
func shortID() string { return strings.ToLower(rand.Text()[:8]) }

// inRepo is event.Repo.Same as a condition.
func inRepo(p *params, repo event.Repo) string {
	root := "root <> '' AND root = " + p.add(repo.Root)
	if repo.Remote == "" {
		return root
	}
	return "(remote = " + p.add(repo.Remote) + " OR remote = '' AND " + root + ")"
}

func saveMemory(ctx context.Context, q querier, m api.Memory, onConflict string) (bool, error) {
	return affect(ctx, q, `INSERT INTO memories VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (id) DO `+onConflict,
		m.ID, m.Created.UnixMicro(), string(m.State), m.Summary, m.Repository.Remote, m.Repository.Root, doc(m))
}

// propose leaves out what the repository's memory already has, or has been refused.
func propose(ctx context.Context, tx *sql.Tx, summary string, proposals []api.Memory) error {
	if err := exec(ctx, tx, `DELETE FROM memories WHERE summary = $1 AND state = $2`, summary, string(api.Proposed)); err != nil {
		return err
	}
	now := time.Now().UTC().Truncate(time.Microsecond)
	for i, m := range proposals {
		var p params
		query := `SELECT doc FROM memories WHERE ` + inRepo(&p, m.Repository) + ` ORDER BY at DESC LIMIT 1000`
		known, err := docs[api.Memory](ctx, tx, query, p...)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(known, func(k api.Memory) bool { return strings.EqualFold(k.Text, m.Text) }) {
			continue
		}
		// Lists run from new to old, and the first proposal should come first.
		m.ID, m.State, m.Summary, m.Created = shortID(), api.Proposed, summary, now.Add(-time.Duration(i)*time.Microsecond)
		if _, err := saveMemory(ctx, tx, m, "NOTHING"); err != nil {
			return err
		}
	}
	return nil
}

// Memories lists memories, newest first.
func (s *Store) Memories(ctx context.Context, q api.MemoryQuery) (page api.Page[api.Memory], err error) {
	if q.State != "" && !slices.Contains(api.MemoryStates, q.State) {
		return page, api.Errorf(http.StatusBadRequest, "%q is not a memory's state; choose from %v", q.State, api.MemoryStates)
	}
	before, err := parsePosition[string](q.Before)
	if err != nil {
		return page, err
	}
	p := params{before.at, before.key, q.Size() + 1}
	where := "(at, id) < ($1, $2)"
	if q.State != "" {
		where += " AND state = " + p.add(string(q.State))
	}
	if q.Summary != "" {
		where += " AND summary = " + p.add(q.Summary)
	}
	if q.Within != nil {
		where += " AND " + inRepo(&p, *q.Within)
	}
	page.Items, err = docs[api.Memory](ctx, s.read, `SELECT doc FROM memories WHERE `+where+` ORDER BY at DESC, id DESC LIMIT $3`, p...)
	if len(page.Items) > q.Size() {
		last := page.Items[q.Size()-1]
		page.Items, page.Next = page.Items[:q.Size()], position[string]{last.Created.UnixMicro(), last.ID}.String()
	}
	return page, err
}

// Decide records a person's word on a memory.
func (s *Store) Decide(ctx context.Context, id string, d api.Decision, by string) (m api.Memory, err error) {
	wording := text.Line(d.Text)
	switch {
	case d.State != api.Accepted && d.State != api.Rejected:
		return m, api.Errorf(http.StatusBadRequest, "a memory can only be accepted or rejected")
	case utf8.RuneCountInString(wording) > api.MaxMemory:
		return m, api.Errorf(http.StatusBadRequest, "a memory holds at most %d characters; shorten it", api.MaxMemory)
	}
	err = s.change(ctx, func(tx *sql.Tx) (err error) {
		var found bool
		if m, found, err = oneDoc[api.Memory](ctx, tx, `SELECT doc FROM memories WHERE id = $1`, strings.ToLower(id)); !found {
			return cmp.Or(err, missing("memory", id, "tares memory list"))
		}
		m.State, m.Text, m.DecidedBy = d.State, cmp.Or(wording, m.Text), by
		_, err = saveMemory(ctx, tx, m, "UPDATE SET state = excluded.state, doc = excluded.doc")
		return err
	}, Pages, Memory)
	return m, err
}
