package github

import (
	"slices"
)

// Pull is a pull request as a test sees it.
type Pull struct {
	Number             int
	Title, Body        string
	Branch, Base, Head string
	State              string // "open", "closed" or "merged"
	MergeCommit        string
	Comments           []string
}

// Pulls returns every pull request, oldest first.
func (s *Server) Pulls() (pulls []Pull) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.threads {
		if t.isPull() {
			s.follow(t)
			pull := t.Pull
			for _, comment := range t.comments {
				pull.Comments = append(pull.Comments, comment.Body)
			}
			pulls = append(pulls, pull)
		}
	}
	return pulls
}

// on does something to a pull request.
func (s *Server) on(number int, act func(*thread) error) {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	t, err := s.pull(number)
	if err == nil {
		err = act(t)
	}
	s.must(err)
}

// OpenIssue files an issue and returns its number.
func (s *Server) OpenIssue(login, title, body string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.add(&thread{author: login, Pull: Pull{Title: title, Body: body}}).Number
}

// Comment comments on a pull request.
func (s *Server) Comment(login string, number int, body string) {
	s.t.Helper()
	s.on(number, func(t *thread) error {
		_, err := s.comment(t, login, body)
		return err
	})
}

// The events of a review. A Draft is one that is not submitted yet.
const (
	Approve        = "APPROVE"
	RequestChanges = "REQUEST_CHANGES"
	JustComment    = "COMMENT"
	Draft          = ""
)

// A LineComment is part of a review.
type LineComment struct {
	Path string `json:"path"`
	Line int    `json:"line"`
	Body string `json:"body"`
}

// Review reviews a pull request.
func (s *Server) Review(login string, number int, event, body string, lines ...LineComment) {
	s.t.Helper()
	s.on(number, func(t *thread) error {
		_, err := s.review(t, login, event, body, lines)
		return err
	})
}

// Merge merges a pull request by "merge", "squash" or "rebase", and returns the base's new commit.
func (s *Server) Merge(login string, number int, method string) (commit string) {
	s.t.Helper()
	s.on(number, func(t *thread) error {
		err := s.merge(t, login, method, "")
		commit = t.MergeCommit
		return err
	})
	return commit
}

// Close closes a pull request without merging it.
func (s *Server) Close(login string, number int) {
	s.t.Helper()
	s.on(number, func(t *thread) error { return s.setState(t, login, "closed") })
}

// A CheckRun is what an app such as GitHub Actions reports.
type CheckRun struct {
	Name        string
	Conclusion  string // such as "success" or "failure"; empty while it runs
	Summary     string
	Annotations []LineComment
	Suite       int // a run replaces an earlier one of its name only within its suite
}

// ReportCheck reports a check run on a commit.
func (s *Server) ReportCheck(commit string, run CheckRun) {
	s.mu.Lock()
	defer s.mu.Unlock()
	id, _ := s.stamp()
	others := slices.DeleteFunc(s.runs[commit], func(r checkRun) bool { return r.Name == run.Name && r.Suite == run.Suite })
	s.runs[commit] = append(others, checkRun{id, run})
}

// A Status is a commit status.
type Status struct {
	ID          int64  `json:"id"`
	Context     string `json:"context"`
	State       string `json:"state"` // "success", "failure", "error" or "pending"
	Description string `json:"description"`
}

// ReportStatus sets a commit status.
func (s *Server) ReportStatus(commit string, status Status) {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	_, err := s.setStatus(commit, status)
	s.must(err)
}

// Statuses returns a commit's latest status in each context.
func (s *Server) Statuses(commit string) []Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.statuses[commit])
}
