package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"tares/internal/api"
	"tares/internal/event"
	"tares/internal/text"
)

// Limits on the parts of an event that are indexed.
const (
	maxName   = 300
	maxLabel  = 500
	maxLabels = 32
)

// maxAmount is more than an event can truly add to a tally. One that overflowed would fail everyone's batches.
const maxAmount = 1e12

const eventColumns = "session, id, at, source, type, labels, data, sender, repo"

// eventRow is an event on its way into the events table.
type eventRow struct {
	api.Event
	labels, data string
	repo         string // the tag of its session's repository
	seq          int64  // 0 if the record had it already
	refusal      string
}

func labelTag(name, value string) string { return storable(text.Head(name+"="+value, maxLabel)) }

// tags returns what the event is found by, each once.
func (r *eventRow) tags() (tags []string) {
	for name, value := range r.Labels {
		tags = append(tags, labelTag(name, value))
	}
	if r.repo != "" {
		tags = append(tags, r.repo)
	}
	if branch := r.Labels[event.LabelBranch]; branch != "" {
		tags = append(tags, placePrefix(labelTag(event.LabelBranch, branch))+digest(labelTag(event.LabelRepo, r.Labels[event.LabelRepo]))+digest(r.repo))
	}
	slices.Sort(tags)
	return slices.Compact(tags)
}

// placePrefix begins the tag that joins an event's branch with its repository's
// name and identity. Each of the three may be common while together they are rare.
func placePrefix(branchTag string) string { return "==" + digest(branchTag) }

func digest(tag string) string {
	return strconv.FormatUint(uint64(crc32.ChecksumIEEE([]byte(tag))), 36) + "."
}

func check(e event.Event) error {
	switch {
	case e.ID == "" || e.Type == "" || e.Source == "":
		return errors.New("it needs an id, a type and a source")
	case e.Time.Unix() < 0 || e.Time.Year() > 9000:
		return errors.New("it needs a time since 1970")
	case len(e.Labels) > maxLabels:
		return fmt.Errorf("it has more than %d labels", maxLabels)
	case e.Type == event.CrewBoard && !encodes(event.DataAs[event.Board](e)), e.Type == event.CrewTicket && !encodes(event.DataAs[event.TicketRecord](e)):
		return errors.New("it holds a time that cannot be")
	}
	for _, name := range []string{e.ID, e.SessionID, e.Type, e.Source} {
		if len(name) > maxName || storable(name) != name {
			return fmt.Errorf("its id, session, type and source must be text of at most %d bytes", maxName)
		}
	}
	return nil
}

// ingestion is what one batch of events changes.
type ingestion struct {
	db       dialect
	tx       *sql.Tx
	sessions map[string]*sessionEdit
	tallies  map[tallyKey]int64
	imported bool // an import brings its summaries along
}

func (s *Store) ingest(ctx context.Context, events []api.Event, receipt *api.Receipt, imported bool) error {
	rows := make([]*eventRow, 0, len(events))
	var labels map[string]string
	encoded := "{}"
	for _, e := range events {
		if e.Format > event.Format { // failing the batch leaves it with its sender
			return api.Errorf(http.StatusConflict, "a newer Tares wrote these events; install that version on the server, and they will arrive")
		}
		if err := check(e.Event); err != nil {
			receipt.Refuse(fmt.Sprintf("event %q: %v", text.Head(e.ID, 60), err))
			continue
		}
		if !maps.Equal(labels, e.Labels) { // a transcript's events mostly share theirs
			labels, encoded = e.Labels, "{}"
			if len(labels) > 0 {
				encoded = doc(labels)
			}
		}
		e.Time = e.Time.Truncate(time.Microsecond).UTC()
		rows = append(rows, &eventRow{Event: e, labels: encoded, data: cmp.Or(storable(string(e.Data)), "{}")})
	}
	if len(rows) == 0 {
		return nil
	}
	err := s.change(ctx, func(tx *sql.Tx) error {
		in := &ingestion{db: s.db, tx: tx, sessions: map[string]*sessionEdit{}, tallies: map[tallyKey]int64{}, imported: imported}
		return in.run(ctx, rows)
	}, Pages)
	if err != nil {
		return err
	}
	for _, r := range rows {
		if r.refusal != "" {
			receipt.Refuse(fmt.Sprintf("event %q: %s", r.ID, r.refusal))
		} else {
			receipt.Count(r.seq != 0)
		}
	}
	return nil
}

func (in *ingestion) run(ctx context.Context, rows []*eventRow) error {
	if err := in.db.serialize(ctx, in.tx, slices.Compact(column(rows, func(r *eventRow) string { return r.SessionID }))); err != nil {
		return err
	}
	rows, err := in.admitCrews(ctx, rows)
	if err != nil {
		return err
	}
	for _, r := range rows {
		if err := in.place(ctx, r); err != nil {
			return err
		}
	}
	if err := in.db.insertEvents(ctx, in.tx, rows); err != nil {
		return err
	}
	rows = slices.DeleteFunc(rows, func(r *eventRow) bool { return r.seq == 0 })
	if err := in.tagEvents(ctx, rows); err != nil {
		return err
	}
	for _, r := range rows {
		if r.Source != event.SourceCrew {
			in.fold(r.Event)
		} else if err := in.foldCrew(ctx, r.Event.Event); err != nil {
			return err
		}
	}
	for _, edit := range in.sessions {
		if err := in.saveSession(ctx, edit); err != nil {
			return err
		}
	}
	return in.saveTallies(ctx)
}

// tagEvents tags rows that are new to the record.
func (in *ingestion) tagEvents(ctx context.Context, rows []*eventRow) error {
	room := 5 * len(rows)
	tags, types, times, seqs := make([]string, 0, room), make([]string, 0, room), make([]int64, 0, room), make([]int64, 0, room)
	var own []string
	for i, r := range rows {
		if i == 0 || r.labels != rows[i-1].labels || r.repo != rows[i-1].repo {
			own = r.tags()
		}
		for _, tag := range own {
			tags, types, times, seqs = append(tags, tag), append(types, r.Type), append(times, r.Time.UnixMicro()), append(seqs, r.seq)
		}
	}
	return in.db.insertTags(ctx, in.tx, "event_tags", false, tags, types, times, seqs)
}

// place loads an event's session, and gives the event that session's repository.
func (in *ingestion) place(ctx context.Context, r *eventRow) error {
	if r.SessionID == "" {
		return nil
	}
	edit := in.sessions[r.SessionID]
	if edit == nil {
		session, found, err := loadSession(ctx, in.tx, r.SessionID)
		if err != nil {
			return err
		}
		edit = newSessionEdit(r.SessionID, session, found)
		in.sessions[r.SessionID] = edit
	}
	if r.Type == event.SessionStarted || r.Type == event.SessionEnded {
		edit.repoTag = cmp.Or(repoTag(event.DataAs[event.Session](r.Event.Event).Repo), edit.repoTag)
	}
	r.repo = edit.repoTag
	return nil
}

func (in *ingestion) fold(e api.Event) {
	session := &api.Session{} // a review by hand belongs to no session, and still counts
	if edit := in.sessions[e.SessionID]; edit != nil {
		session, edit.changed = &edit.Session, true
	}
	day := e.Time.Format(time.DateOnly)
	fold(session, e, func(name Tally, amount int64) {
		if amount < 0 || amount > maxAmount {
			return
		}
		for _, scope := range []string{ScopeAll, ProjectScope(session.Project), RepoScope(session.Repo)} {
			in.tallies[tallyKey{scope, day, name}] += amount
		}
	})
}

// repoTag is how the sessions and events of a repository are tagged. No label begins with "=".
func repoTag(repo event.Repo) string {
	if name := cmp.Or(repo.Remote, repo.Root); name != "" {
		return labelTag("", name)
	}
	return ""
}

// repoTags returns the tags that a repository has had: it may have gained its remote late.
func repoTags(repo event.Repo) []string {
	return slices.Compact([]string{labelTag("", cmp.Or(repo.Remote, repo.Root)), labelTag("", repo.Root)})
}
