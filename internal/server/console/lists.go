package console

import (
	"errors"
	"net/http"
	"strings"

	"tares/internal/api"
	"tares/internal/server/store"
)

func paging(r *http.Request) api.Paging { return api.Paging{Before: r.FormValue("before")} }

// sessionRow is a session in a list, with room for its latest badges.
type sessionRow struct {
	api.Session
	Badges  []api.Review
	Earlier int
}

func sessionRows(sessions []api.Session) (rows []sessionRow) {
	for _, s := range sessions {
		badges, hidden := s.Badges(8)
		rows = append(rows, sessionRow{s, badges, hidden})
	}
	return rows
}

func (c *console) projects(r *http.Request) (view, error) {
	ctx := r.Context()
	var data struct {
		Challenger *api.Session // its latest
		Month      figures
		Crews      []store.Crew
		Recent     []sessionRow
		Proposals  bool
	}
	marked, markedErr := c.record.Sessions(ctx, api.SessionQuery{Project: api.ChallengerProject, Paging: api.Paging{Limit: 1}})
	if len(marked.Items) > 0 {
		data.Challenger = &marked.Items[0]
	}
	days, daysErr := c.record.Days(ctx, store.ProjectScope(api.ChallengerProject), 30)
	recent, recentErr := c.record.Sessions(ctx, api.SessionQuery{Paging: api.Paging{Limit: 6}})
	proposed, proposedErr := c.record.Memories(ctx, api.MemoryQuery{State: api.Proposed, Paging: api.Paging{Limit: 1}})
	crews, err := c.record.Crews(ctx)
	data.Month, data.Crews, data.Recent, data.Proposals = sum(days), crews, sessionRows(recent.Items), len(proposed.Items) > 0
	return view{Page: "projects", Section: "projects", Title: "Projects", Data: data}, errors.Join(err, markedErr, daysErr, recentErr, proposedErr)
}

func (c *console) challengerProject(r *http.Request) (view, error) {
	v, err := c.sessionList(r, api.ChallengerProject)
	v.Section, v.Title = "projects", api.ChallengerProjectName
	return v, err
}

func (c *console) sessions(r *http.Request) (view, error) {
	return c.sessionList(r, r.FormValue("project"))
}

func (c *console) sessionList(r *http.Request, project string) (view, error) {
	query := api.SessionQuery{Paging: paging(r), Project: project, Repo: r.FormValue("repo"), Outcome: api.Outcome(r.FormValue("outcome")), Search: r.FormValue("q")}
	query.Limit = 30
	found, err := c.record.Sessions(r.Context(), query)
	repos, reposErr := c.record.RepoNames(r.Context())
	return view{Page: "sessions", Section: "sessions", Title: "Sessions", Data: struct {
		api.SessionQuery
		Rows     []sessionRow
		Next     string
		Repos    []string
		Outcomes []api.Outcome
	}{query, sessionRows(found.Items), found.Next, repos, api.Outcomes}}, errors.Join(err, reposErr)
}

func (c *console) events(r *http.Request) (view, error) {
	query := api.EventQuery{Paging: paging(r), Type: r.FormValue("type"), Session: r.FormValue("session")}
	for _, labels := range r.Form["label"] {
		for label := range strings.SplitSeq(labels, ",") {
			if label = strings.TrimSpace(label); label != "" {
				query.Labels = append(query.Labels, label)
			}
		}
	}
	found, err := c.record.Events(r.Context(), query)
	var hint string
	if api.HasStatus(err, http.StatusBadRequest) { // most likely a label that is still being typed
		hint, err = sentence(err.Error()), nil
	}
	types, typesErr := c.record.EventTypes(r.Context())
	return view{Page: "events", Section: "events", Title: "Events", Data: struct {
		api.EventQuery
		api.Page[api.Event]
		Types []string
		Hint  string
	}{query, found, types, hint}}, errors.Join(err, typesErr)
}
