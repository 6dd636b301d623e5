package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"tares/internal/api"
	"tares/internal/event"
)

// commonLabels are those that many events share, the most common first.
var commonLabels = []string{event.LabelRepo, event.LabelBranch, event.LabelFlow, event.LabelRound, event.LabelVerdict, event.LabelFindingCount}

func scanEvent(rows *sql.Rows) (r eventRow, err error) {
	var at int64
	var labels sql.RawBytes
	if err := rows.Scan(&r.seq, &r.SessionID, &r.ID, &at, &r.Source, &r.Type, &labels, (*[]byte)(&r.Data), &r.Sender, &r.repo); err != nil {
		return r, err
	}
	r.Format, r.Time = event.Format, time.UnixMicro(at).UTC()
	err = json.Unmarshal(labels, &r.Labels)
	return r, err
}

const selectEvents = `SELECT seq, ` + eventColumns + ` FROM events `

// EventTypes returns the types of event that the record holds.
func (s *Store) EventTypes(ctx context.Context) ([]string, error) {
	return distinct(ctx, s.read, "events", "type", "")
}

// Events lists events, newest first.
func (s *Store) Events(ctx context.Context, q api.EventQuery) (page api.Page[api.Event], err error) {
	groups, err := tagGroups(q)
	if err != nil {
		return page, err
	}
	hasTags := func(p *params, groups [][]string) (where string) {
		for _, group := range groups {
			where += " AND EXISTS (SELECT 1 FROM event_tags o WHERE o.tag IN " + list(p, group) + " AND o.type = t.type AND o.at = t.at AND o.seq = t.seq)"
		}
		return where
	}
	if q.Session != "" {
		session, err := s.Session(ctx, q.Session, q.Within)
		if err != nil {
			return page, err
		}
		return s.eventPage(ctx, q.Paging, func(p *params) (string, string) {
			where := "t.session = " + p.add(session.ID)
			if q.Type != "" {
				where += " AND t.type || '' = " + p.add(q.Type) // an expression, so that the session's index is the one used
			}
			return "events t", where + hasTags(p, groups)
		})
	}
	if groups, err = s.walkFirst(ctx, groups); err != nil {
		return page, err
	}
	types := []string{q.Type}
	if q.Type == "" {
		if types, err = s.EventTypes(ctx); err != nil {
			return page, err
		}
	}
	var stretches []stretch
	for _, kind := range types {
		if len(groups) == 0 {
			stretches = append(stretches, func(p *params) (string, string) { return "events t", "t.type = " + p.add(kind) })
			continue
		}
		for _, tag := range groups[0] {
			stretches = append(stretches, func(p *params) (string, string) {
				return "event_tags t", "t.tag = " + p.add(tag) + " AND t.type = " + p.add(kind) + hasTags(p, groups[1:])
			})
		}
	}
	return s.eventPage(ctx, q.Paging, stretches...)
}

// tagGroups returns sets of tags, of each of which an event needs one. The likely rarest is first.
func tagGroups(q api.EventQuery) (groups [][]string, err error) {
	if len(q.Labels) > maxLabels {
		return nil, api.Errorf(http.StatusBadRequest, "filter by at most %d labels", maxLabels)
	}
	rarity := func(label string) int {
		name, _, _ := strings.Cut(label, "=")
		return slices.Index(append(slices.Clone(commonLabels), name), name)
	}
	for _, label := range slices.SortedFunc(slices.Values(q.Labels), func(a, b string) int { return rarity(b) - rarity(a) }) {
		name, value, found := strings.Cut(label, "=")
		if name, value = strings.TrimSpace(name), strings.TrimSpace(value); !found || name == "" {
			return nil, api.Errorf(http.StatusBadRequest, "%q is not a label; write it as NAME=VALUE, such as verdict=FAIL", label)
		}
		if name == event.LabelVerdict {
			value = strings.ToUpper(value)
		}
		groups = append(groups, []string{labelTag(name, value)})
	}
	if q.Within != nil && q.Session == "" {
		groups = append(groups, repoTags(*q.Within))
	}
	return groups, nil
}

// walkFirst puts in front the group that is best to walk. For a branch in a repository that is the places which join them.
func (s *Store) walkFirst(ctx context.Context, groups [][]string) ([][]string, error) {
	named := func(label string) int {
		return slices.IndexFunc(groups, func(group []string) bool { return strings.HasPrefix(group[0], label+"=") })
	}
	if branch, repo := named(event.LabelBranch), max(named(event.LabelRepo), named("")); branch >= 0 && repo >= 0 {
		places, err := distinct(ctx, s.read, "event_tags", "tag", placePrefix(groups[branch][0]))
		places = slices.DeleteFunc(places, func(place string) bool {
			return !slices.ContainsFunc(groups[repo], func(tag string) bool { return strings.Contains(place, "."+digest(tag)) })
		})
		if len(places) == 0 {
			return [][]string{nil}, err
		}
		groups = slices.Insert(groups, min(branch, repo), places) // after the challenger's labels, which are rarer
	}
	return groups, rarestFirst(ctx, s.read, "event_tags", groups)
}

// pageBytes ends a page early when its events are large.
const pageBytes = 8 << 20

func (s *Store) eventPage(ctx context.Context, paging api.Paging, stretches ...stretch) (api.Page[api.Event], error) {
	seqs, next, err := newest[int64](ctx, s.read, "seq", stretches, paging)
	page := api.Page[api.Event]{Items: []api.Event{}, Next: next}
	if err != nil {
		return page, err
	}
	size := 0
	for chunk := range slices.Chunk(seqs, 25) {
		var p params
		query := selectEvents + `WHERE seq IN ` + list(&p, chunk)
		rows, err := collect(ctx, s.read, scanEvent, query, p...)
		if err != nil {
			return page, err
		}
		slices.SortFunc(rows, func(a, b eventRow) int { return slices.Index(chunk, a.seq) - slices.Index(chunk, b.seq) })
		for _, r := range rows {
			page.Items = append(page.Items, r.Event)
			if size += len(r.Data); size > pageBytes && len(page.Items) < len(seqs) {
				page.Next = position[int64]{r.Time.UnixMicro(), r.seq}.String()
				return page, nil
			}
		}
	}
	return page, nil
}

// Through returns the cursor of a page that ends with what happened at a time.
func Through(at time.Time) string { return position[int64]{at: at.UnixMicro() + 1}.String() }

// Timeline returns a session with a page of what was said and done in it.
func (s *Store) Timeline(ctx context.Context, q api.TimelineQuery) (t api.Timeline, err error) {
	if t.Session, err = s.Session(ctx, q.Session, q.Within); err != nil {
		return t, err
	}
	page, err := s.eventPage(ctx, q.Paging, func(p *params) (string, string) {
		return "events t", "t.session = " + p.add(t.Session.ID) + " AND t.type NOT IN " + list(p, []string{event.ModelUsage, event.SessionCost})
	})
	if err != nil {
		return t, err
	}
	slices.Reverse(page.Items)
	t.Events, t.Next = page.Items, page.Next
	t.Summary, err = s.sessionSummary(ctx, t.Session)
	return t, err
}
