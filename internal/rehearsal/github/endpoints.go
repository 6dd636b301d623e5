package github

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
)

func (s *Server) handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", s.serve(func(*call) (any, error) { return nil, errNotFound }))
	for route, answer := range map[string]endpoint{
		"GET ":                                  s.getRepository,
		"GET /collaborators/{login}/permission": s.getPermission,
		"GET /issues/{n}":                       about(s.issue, s.getIssue),
		"GET /issues/{n}/comments":              about(s.issue, func(c *call, t *thread) (any, error) { return paged(c, t.comments), nil }),
		"POST /issues/{n}/comments":             about(s.issue, s.postComment),
		"GET /pulls":                            s.listPulls,
		"POST /pulls":                           s.postPull,
		"GET /pulls/{n}":                        about(s.pull, func(_ *call, t *thread) (any, error) { return s.asFull(t), nil }),
		"PATCH /pulls/{n}":                      about(s.pull, s.patchPull),
		"GET /pulls/{n}/comments":               about(s.pull, func(c *call, t *thread) (any, error) { return paged(c, t.lines), nil }),
		"GET /pulls/{n}/reviews":                about(s.pull, func(c *call, t *thread) (any, error) { return paged(c, t.reviews), nil }),
		"POST /pulls/{n}/reviews":               about(s.pull, s.postReview),
		"PUT /pulls/{n}/merge":                  about(s.pull, s.putMerge),
		"POST /statuses/{commit}":               s.postStatus,
		"GET /commits/{commit}/status":          s.getCombinedStatus,
		"GET /commits/{commit}/check-runs":      s.listCheckRuns,
		"GET /check-runs/{id}/annotations":      s.listAnnotations,
	} {
		method, path, _ := strings.Cut(route, " ")
		for _, prefix := range []string{"", "/api/v3"} {
			mux.Handle(method+" "+prefix+"/repos/"+Owner+"/"+Repo+path, s.serve(answer))
		}
	}
	return mux
}

// about finds the issue or pull request that a path names.
func about(find func(int) (*thread, error), answer func(*call, *thread) (any, error)) endpoint {
	return func(c *call) (any, error) {
		t, err := find(c.number("n"))
		if err != nil {
			return nil, err
		}
		return answer(c, t)
	}
}

func (s *Server) getRepository(*call) (any, error) {
	allows := func(method string) bool { return slices.Contains(s.methods, method) }
	rights := map[string]bool{"pull": true, "push": s.mayWrite(Self), "admin": s.permissions[Self] == "admin"}
	return repository{Owner + "/" + Repo, rights, allows("merge"), allows("squash"), allows("rebase")}, nil
}

func (s *Server) getPermission(c *call) (any, error) {
	login := c.PathValue("login")
	if !s.mayWrite(Self) {
		return nil, refuse(http.StatusForbidden, "Must have push access to view collaborator permission.")
	}
	if account(login).Type == "Bot" {
		return nil, refuse(http.StatusNotFound, login+" is not a user")
	}
	return struct {
		Permission string `json:"permission"`
		User       user   `json:"user"`
	}{cmp.Or(s.permissions[login], "none"), account(login)}, nil
}

func (s *Server) getIssue(_ *call, t *thread) (any, error) {
	answer := s.asIssue(t)
	if t.isPull() {
		answer.Pull = &struct{}{}
	}
	return answer, nil
}

func (s *Server) postComment(c *call, t *thread) (any, error) {
	var body struct{ Body string }
	if err := c.decode(&body); err != nil {
		return nil, err
	}
	return s.comment(t, Self, body.Body)
}

func (s *Server) listPulls(c *call) (any, error) {
	query := c.URL.Query()
	_, branch, _ := strings.Cut(query.Get("head"), ":") // without its owner, the filter is ignored
	state := cmp.Or(query.Get("state"), "open")
	var pulls []listedPull
	for _, t := range slices.Backward(s.threads) {
		if t.isPull() && cmp.Or(branch, t.Branch) == t.Branch && cmp.Or(query.Get("base"), t.Base) == t.Base {
			s.follow(t)
			if pull := s.asListed(t); state == "all" || state == pull.State {
				pulls = append(pulls, pull)
			}
		}
	}
	return paged(c, pulls), nil
}

func (s *Server) postPull(c *call) (any, error) {
	var body struct{ Title, Body, Head, Base string }
	if err := c.decode(&body); err != nil {
		return nil, err
	}
	t, err := s.open(Self, Pull{Title: body.Title, Body: body.Body, Branch: body.Head, Base: body.Base})
	if err != nil {
		return nil, err
	}
	return s.asFull(t), nil
}

func (s *Server) patchPull(c *call, t *thread) (any, error) {
	body := struct{ Title, Body, State string }{Title: t.Title, Body: t.Body}
	err := c.decode(&body)
	if len([]rune(body.Body)) > maxBody {
		err = errTooLong
	}
	if err == nil && body.State != "" {
		err = s.setState(t, Self, body.State)
	}
	if err != nil {
		return nil, err
	}
	t.Title, t.Body = body.Title, body.Body
	return s.asFull(t), nil
}

func (s *Server) postReview(c *call, t *thread) (any, error) {
	var body struct {
		Event, Body string
		Comments    []LineComment
	}
	if err := c.decode(&body); err != nil {
		return nil, err
	}
	return s.review(t, Self, body.Event, body.Body, body.Comments)
}

func (s *Server) putMerge(c *call, t *thread) (any, error) {
	var body struct {
		SHA    string
		Method string `json:"merge_method"`
	}
	if err := c.decode(&body); err != nil {
		return nil, err
	}
	err := s.merge(t, Self, cmp.Or(body.Method, "merge"), body.SHA)
	return struct {
		SHA     string `json:"sha"`
		Merged  bool   `json:"merged"`
		Message string `json:"message"`
	}{t.MergeCommit, true, "Pull Request successfully merged"}, err
}

func (s *Server) postStatus(c *call) (any, error) {
	var status Status
	if err := c.decode(&status); err != nil {
		return nil, err
	}
	return s.setStatus(c.PathValue("commit"), status)
}

func (s *Server) getCombinedStatus(c *call) (any, error) {
	statuses := s.statuses[c.PathValue("commit")]
	has := func(state string) bool {
		return slices.ContainsFunc(statuses, func(status Status) bool { return status.State == state })
	}
	state := "success"
	if has("failure") || has("error") {
		state = "failure"
	} else if has("pending") || len(statuses) == 0 {
		state = "pending"
	}
	return struct {
		State    string   `json:"state"`
		Total    int      `json:"total_count"`
		Statuses []Status `json:"statuses"`
	}{state, len(statuses), paged(c, statuses)}, nil
}

func (s *Server) listCheckRuns(c *call) (any, error) {
	var runs []run
	for _, r := range s.runs[c.PathValue("commit")] {
		status := "completed"
		if r.Conclusion == "" {
			status = "in_progress"
		}
		runs = append(runs, run{r.id, r.Name, status, r.Conclusion, runOutput{r.Summary, len(r.Annotations)}})
	}
	return struct {
		Total int   `json:"total_count"`
		Runs  []run `json:"check_runs"`
	}{len(runs), paged(c, runs)}, nil
}

func (s *Server) listAnnotations(c *call) (any, error) {
	for _, runs := range s.runs {
		if i := slices.IndexFunc(runs, func(r checkRun) bool { return r.id == int64(c.number("id")) }); i >= 0 {
			var annotations []annotation
			for _, line := range runs[i].Annotations {
				annotations = append(annotations, annotation{line.Path, line.Line, line.Body})
			}
			return paged(c, annotations), nil
		}
	}
	return nil, errNotFound
}
