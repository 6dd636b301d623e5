package github

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// What GitHub does, whether the API or a test's people ask for it. The server's lock is held.

// A thread is an issue or, if it has a branch, a pull request.
type thread struct {
	Pull
	author          string
	comments, lines []comment
	reviews         []review
	computedFor     string // the head and base whose mergeability is known
}

func (t *thread) isPull() bool { return t.Branch != "" }

type checkRun struct {
	id int64
	CheckRun
}

const maxBody = 65536

func (s *Server) add(t *thread) *thread {
	s.threads = append(s.threads, t)
	t.Number, t.State = len(s.threads), "open"
	return t
}

func (s *Server) issue(number int) (*thread, error) {
	if number < 1 || number > len(s.threads) {
		return nil, errNotFound
	}
	return s.threads[number-1], nil
}

func (s *Server) pull(number int) (*thread, error) {
	t, err := s.issue(number)
	if err != nil || !t.isPull() {
		return nil, errNotFound
	}
	s.follow(t)
	return t, nil
}

// follow catches up with pushes. Deleting its branch closes a pull request.
func (s *Server) follow(t *thread) {
	if t.State != "open" {
		return
	}
	switch tip := s.Tip(t.Branch); tip {
	case "":
		t.State = "closed"
	case t.Head:
	default:
		t.Head = tip
		_, _ = s.run("update-ref", fmt.Sprintf("refs/pull/%d/head", t.Number), tip) // the commit is there
	}
}

func (s *Server) run(args ...string) (string, error) {
	return s.git.Output(context.Background(), args...)
}

func (s *Server) contains(tip, commit string) bool {
	contained, _ := s.git.IsAncestor(context.Background(), commit, tip)
	return contained
}

func (s *Server) mayWrite(login string) bool {
	return s.permissions[login] == "admin" || s.permissions[login] == "write"
}

func (s *Server) open(login string, p Pull) (*thread, error) {
	p.Branch = strings.TrimPrefix(p.Branch, Owner+":")
	switch {
	case p.Title == "":
		return nil, invalid(detail{Field: "title", Code: "missing_field"})
	case utf8.RuneCountInString(p.Title) > 256 || utf8.RuneCountInString(p.Body) > maxBody:
		return nil, errTooLong
	case s.Tip(p.Base) == "":
		return nil, invalid(detail{Field: "base", Code: "invalid"})
	case s.Tip(p.Branch) == "":
		return nil, invalid(detail{Field: "head", Code: "invalid"})
	case slices.ContainsFunc(s.threads, func(t *thread) bool { return t.State == "open" && t.Branch == p.Branch && t.Base == p.Base }):
		return nil, invalid(detail{Code: "custom", Message: fmt.Sprintf("A pull request already exists for %s:%s.", Owner, p.Branch)})
	case s.contains(s.Tip(p.Base), s.Tip(p.Branch)):
		return nil, invalid(detail{Code: "custom", Message: fmt.Sprintf("No commits between %s and %s", p.Base, p.Branch)})
	}
	t := s.add(&thread{author: login, Pull: p})
	s.follow(t)
	return t, nil
}

func (s *Server) setState(t *thread, login, state string) error {
	switch {
	case login != t.author && !s.mayWrite(login):
		return errForbidden
	case t.State != "merged":
		t.State = state
	case state == "open":
		return invalid(detail{Field: "state", Code: "custom", Message: "state cannot be changed. The pull request has been merged."})
	}
	return nil
}

func (s *Server) comment(t *thread, login, body string) (comment, error) {
	if utf8.RuneCountInString(body) > maxBody {
		return comment{}, errTooLong
	}
	t.comments = append(t.comments, s.newComment(t, login, body))
	return t.comments[len(t.comments)-1], nil
}

func (s *Server) newComment(t *thread, login, body string) comment {
	id, now := s.stamp()
	association := "NONE"
	if s.permissions[login] != "" {
		association = "COLLABORATOR" // whatever their permission
	}
	return comment{ID: id, User: account(login), Association: association, Body: body, Created: now, URL: fmt.Sprint(s.page(t), "#", id)}
}

func (s *Server) review(t *thread, login, event, body string, lines []LineComment) (review, error) {
	states := map[string]string{Approve: "APPROVED", RequestChanges: "CHANGES_REQUESTED", JustComment: "COMMENTED", Draft: "PENDING"}
	if own := map[string]string{Approve: "approve", RequestChanges: "request changes on"}[event]; login == t.author && own != "" {
		return review{}, &refusal{status: http.StatusUnprocessableEntity, Message: "Unprocessable Entity", Errors: []string{"Can not " + own + " your own pull request"}}
	}
	said := s.newComment(t, login, body)
	r := review{comment: said, State: states[event], Commit: t.Head}
	if r.Created = (time.Time{}); event != Draft {
		r.Submitted = said.Created
	}
	t.reviews = append(t.reviews, r)
	for _, line := range lines {
		c := s.newComment(t, login, line.Body)
		c.Review, c.Path, c.Line = r.ID, line.Path, line.Line
		t.lines = append(t.lines, c)
	}
	return r, nil
}

func (s *Server) setStatus(commit string, status Status) (Status, error) {
	switch known, _ := s.git.Resolve(context.Background(), commit); {
	case known != commit:
		return status, refuse(http.StatusUnprocessableEntity, "No commit found for SHA: "+commit)
	case !slices.Contains([]string{"success", "failure", "error", "pending"}, status.State):
		return status, invalid(detail{Field: "state", Code: "custom", Message: "state is not included in the list"})
	case utf8.RuneCountInString(status.Description) > 140:
		return status, errTooLong
	case strings.ContainsFunc(status.Description, func(r rune) bool { return r > 0xFFFF }):
		return status, invalid(detail{Field: "description", Code: "custom", Message: "description doesn't accept 4-byte Unicode"})
	}
	status.ID, _ = s.stamp()
	status.Context = cmp.Or(status.Context, "default")
	s.statuses[commit] = append(slices.DeleteFunc(s.statuses[commit], func(old Status) bool { return old.Context == status.Context }), status)
	return status, nil
}

// green says of each check and status on a commit whether it has passed.
func (s *Server) green(commit string) map[string]bool {
	green := map[string]bool{}
	for _, run := range s.runs[commit] {
		green[run.Name] = slices.Contains([]string{"success", "neutral", "skipped"}, run.Conclusion)
	}
	for _, status := range s.statuses[commit] {
		green[status.Context] = status.State == "success"
	}
	return green
}

// mergeability returns a pull request's mergeable_state, and why a merge would be refused.
func (s *Server) mergeability(t *thread) (state, refusal string) {
	base, rules, green := s.Tip(t.Base), s.protections[t.Base], s.green(t.Head)
	if _, err := s.run("merge-tree", "--write-tree", base, t.Head); err != nil {
		return "dirty", "Pull Request is not mergeable"
	}
	if rules.UpToDate && !s.contains(t.Head, base) {
		return "behind", "Head branch is not up to date with the base branch."
	}
	for _, name := range rules.Checks {
		if !green[name] {
			return "blocked", fmt.Sprintf("Required status check %q is expected.", name)
		}
	}
	approves := map[string]bool{} // each writer's last word
	for _, r := range t.reviews {
		if s.mayWrite(r.User.Login) && (r.State == "APPROVED" || r.State == "CHANGES_REQUESTED") {
			approves[r.User.Login] = r.State == "APPROVED"
		}
	}
	if rules.Approvals > 0 && (len(approves) < rules.Approvals || !all(approves)) {
		return "blocked", fmt.Sprintf("At least %d approving review is required by reviewers with write access.", rules.Approvals)
	}
	if !all(green) {
		return "unstable", ""
	}
	return "clean", ""
}

func all(answers map[string]bool) bool {
	for _, yes := range answers {
		if !yes {
			return false
		}
	}
	return true
}

func (s *Server) merge(t *thread, login, method, head string) error {
	notAllowed := func(message string) error { return refuse(http.StatusMethodNotAllowed, message) }
	if !s.mayWrite(login) {
		return errNotFound
	}
	if t.State != "open" {
		return notAllowed("Pull Request is not mergeable")
	}
	rules := s.protections[t.Base]
	switch state, refusal := s.mergeability(t); {
	case head != "" && head != t.Head:
		return refuse(http.StatusConflict, "Head branch was modified. Review and try the merge again.")
	case state == "dirty", refusal != "" && (!rules.AdminsExempt || s.permissions[login] != "admin"):
		return notAllowed(refusal)
	case !slices.Contains(s.methods, method):
		kinds := map[string]string{"merge": "Merge commits", "squash": "Squash merges", "rebase": "Rebase merges"}
		return notAllowed(kinds[method] + " are not allowed on this repository.")
	case method == "merge" && rules.LinearHistory:
		return notAllowed("This branch must not contain merge commits.")
	}
	base := s.Tip(t.Base)
	commit, err := s.combine(t, base, method)
	if err != nil {
		return err
	}
	if _, err := s.run("update-ref", "refs/heads/"+t.Base, commit, base); err != nil {
		return notAllowed("Base branch was modified. Review and try the merge again.")
	}
	t.State, t.MergeCommit = "merged", commit
	return nil
}

// combine makes the commit that a merge would move the base to.
func (s *Server) combine(t *thread, base, method string) (string, error) {
	commit := func(head, message string, parents ...string) (string, error) {
		tree, err := s.run("merge-tree", "--write-tree", base, head)
		if err != nil {
			return "", refuse(http.StatusMethodNotAllowed, "This branch can't be rebased")
		}
		return s.run(append([]string{"commit-tree", tree, "-m", message}, parents...)...)
	}
	switch method {
	case "merge":
		return commit(t.Head, fmt.Sprintf("Merge pull request #%d from %s/%s\n\n%s", t.Number, Owner, t.Branch, t.Title), "-p", base, "-p", t.Head)
	case "squash":
		return commit(t.Head, fmt.Sprintf("%s (#%d)", t.Title, t.Number), "-p", base)
	}
	// GitHub's rebase makes new commits even when the branch is up to date.
	originals, err := s.run("rev-list", "--reverse", "--no-merges", base+".."+t.Head)
	tip := base
	for original := range strings.FieldsSeq(originals) {
		message, _ := s.run("log", "-1", "--format=%B", original) // it was just listed
		if tip, err = commit(original, message, "-p", tip); err != nil {
			break
		}
	}
	return tip, err
}
