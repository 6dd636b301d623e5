package store

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"

	"tares/internal/api"
	"tares/internal/event"
	"tares/internal/text"
)

// everySession is the tag that all sessions have.
const everySession = "*"

// sessionEdit is a session while a batch of events is added to it.
type sessionEdit struct {
	api.Session
	changed bool
	repoTag string
	// What session_tags holds of it:
	tagged []string
	at     time.Time
}

func newSessionEdit(id string, saved api.Session, found bool) *sessionEdit {
	if !found {
		return &sessionEdit{Session: api.Session{ID: id, Reviews: []api.Review{}}}
	}
	return &sessionEdit{Session: saved, repoTag: repoTag(saved.Repository), tagged: sessionTags(saved), at: saved.Started}
}

func loadSession(ctx context.Context, q querier, id string) (api.Session, bool, error) {
	return oneDoc[api.Session](ctx, q, `SELECT doc FROM sessions WHERE id = $1`, id)
}

// words splits text for searching. Scripts that are written without spaces go by single characters.
func words(s string) []string {
	var spaced strings.Builder
	for _, r := range strings.ToLower(s) {
		switch {
		case r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana):
			spaced.WriteString(" " + string(r) + " ")
		case unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r):
			spaced.WriteRune(r)
		default:
			spaced.WriteByte(' ')
		}
	}
	return slices.Compact(slices.Sorted(strings.FieldsSeq(spaced.String())))
}

func sessionWords(s api.Session) []string {
	id, _, _ := strings.Cut(s.ID, "-")
	parts := []string{id, s.Title, s.Repo, s.Branch, s.Station, s.Sender}
	for _, review := range s.Reviews {
		parts = append(parts, review.Subject, review.Commit)
	}
	return words(strings.Join(parts, " "))
}

// shortWord is the length up to which a beginning has a tag of its own, since too many words would complete it.
const shortWord = 2

func startTag(word string, length int) string {
	return labelTag("start", word[:min(length, len(word))])
}

func sessionTags(s api.Session) []string {
	tags := []string{everySession, repoTag(s.Repository), RepoScope(s.Repo), ProjectScope(s.Project)}
	for _, review := range s.Reviews {
		tags = append(tags, labelTag("outcome", string(review.Outcome())))
	}
	for _, word := range sessionWords(s) {
		tags = append(tags, labelTag("word", word), startTag(word, 1), startTag(word, shortWord))
	}
	slices.Sort(tags)
	return slices.Compact(tags)
}

func (in *ingestion) saveSession(ctx context.Context, s *sessionEdit) error {
	if !s.changed {
		return nil
	}
	err := exec(ctx, in.tx, `INSERT INTO sessions (id, updated, doc) VALUES ($1, $2, $3)
		ON CONFLICT (id) DO UPDATE SET updated = excluded.updated, doc = excluded.doc`,
		s.ID, s.Updated.UnixMicro(), doc(s.Session))
	if err != nil {
		return err
	}
	stale, fresh := s.tagged, sessionTags(s.Session)
	if s.at.Equal(s.Started) {
		stale, fresh = without(stale, fresh), without(fresh, stale)
	}
	if err := untag(ctx, in.tx, s.ID, s.at, stale); err != nil {
		return err
	}
	if len(fresh) > 0 {
		err := in.db.insertTags(ctx, in.tx, "session_tags", true, fresh, slices.Repeat([]int64{s.Started.UnixMicro()}, len(fresh)), slices.Repeat([]string{s.ID}, len(fresh)))
		if err != nil {
			return err
		}
	}
	if in.imported || !s.Summarized() {
		return nil
	}
	due := time.Now()
	if s.Ended.IsZero() {
		due = due.Add(abandonedAfter)
	}
	return schedule(ctx, in.tx, s.ID, due)
}

// without returns those of a that the sorted b lacks.
func without(a, b []string) []string {
	return slices.DeleteFunc(slices.Clone(a), func(s string) bool {
		_, found := slices.BinarySearch(b, s)
		return found
	})
}

func untag(ctx context.Context, q querier, session string, at time.Time, tags []string) error {
	if len(tags) == 0 {
		return nil
	}
	p := params{at.UnixMicro(), session}
	query := `DELETE FROM session_tags WHERE at = $1 AND session = $2 AND tag IN ` + list(&p, tags)
	return exec(ctx, q, query, p...)
}

// Sessions lists sessions, the latest to start first.
func (s *Store) Sessions(ctx context.Context, q api.SessionQuery) (page api.Page[api.Session], err error) {
	page.Items = []api.Session{}
	var groups [][]string // a session must have a tag from each
	for _, word := range words(text.Head(q.Search, 200)) {
		completions := []string{startTag(word, shortWord)}
		if len(word) > shortWord {
			if completions, err = distinct(ctx, s.read, "session_tags", "tag", labelTag("word", word)); len(completions) == 0 {
				return page, err
			}
		}
		groups = append(groups, completions)
	}
	if q.Outcome != "" {
		if !slices.Contains(api.Outcomes, q.Outcome) {
			return page, api.Errorf(http.StatusBadRequest, "%q is not an outcome; choose from %v", q.Outcome, api.Outcomes)
		}
		groups = append(groups, []string{labelTag("outcome", string(q.Outcome))})
	}
	if q.Within != nil {
		groups = append(groups, repoTags(*q.Within))
	}
	if q.Repo != "" {
		groups = append(groups, []string{RepoScope(q.Repo)})
	}
	if q.Project != "" {
		groups = append(groups, []string{ProjectScope(q.Project)})
	}
	if groups == nil {
		groups = [][]string{{everySession}}
	}
	if err := rarestFirst(ctx, s.read, "session_tags", groups); err != nil {
		return page, err
	}
	ids, next, err := newest[string](ctx, s.read, "session", column(groups[0], func(tag string) stretch {
		return func(p *params) (string, string) {
			where := "t.tag = " + p.add(tag)
			for _, group := range groups[1:] {
				where += " AND EXISTS (SELECT 1 FROM session_tags o WHERE o.tag IN " + list(p, group) + " AND o.at = t.at AND o.session = t.session)"
			}
			return "session_tags t", where
		}
	}), q.Paging)
	if err != nil || len(ids) == 0 {
		return page, err
	}
	var p params
	query := `SELECT doc FROM sessions WHERE id IN ` + list(&p, ids)
	sessions, err := docs[api.Session](ctx, s.read, query, p...)
	slices.SortFunc(sessions, func(a, b api.Session) int { return slices.Index(ids, a.ID) - slices.Index(ids, b.ID) })
	return api.Page[api.Session]{Items: sessions, Next: next}, err
}

// RepoNames returns the names of the repositories that have sessions.
func (s *Store) RepoNames(ctx context.Context) ([]string, error) {
	tags, err := distinct(ctx, s.read, "session_tags", "tag", RepoScope(""))
	names := column(tags, func(tag string) string { return strings.TrimPrefix(tag, RepoScope("")) })
	return slices.DeleteFunc(names, func(name string) bool { return name == "" }), err
}

// Session finds a session by its id, or by enough of the beginning.
func (s *Store) Session(ctx context.Context, id string, within *event.Repo) (api.Session, error) {
	found, err := docs[api.Session](ctx, s.read, `SELECT doc FROM sessions WHERE id >= $1 AND id < $2 ORDER BY id LIMIT 2`, id, past(id))
	switch {
	case err != nil:
		return api.Session{}, err
	case id == "" || len(found) == 0:
		return api.Session{}, missing("session", id, "tares sessions list")
	case len(found) > 1 && found[0].ID != id:
		return api.Session{}, api.Errorf(http.StatusBadRequest, "more than one session begins with %q; give more of its id", id)
	case within != nil && !within.Same(found[0].Repository):
		return api.Session{}, api.Errorf(http.StatusNotFound, "this repository has no session %q", id)
	}
	return found[0], nil
}

func missing(what, id, lister string) error {
	return &api.Error{Status: http.StatusNotFound, Message: fmt.Sprintf("there is no %s %q; `%s` shows which there are", what, id, lister)}
}
