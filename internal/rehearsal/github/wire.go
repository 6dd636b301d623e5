package github

import (
	"fmt"
	"strings"
	"time"
)

// The fields of GitHub's answers that matter to pull requests.

type user struct {
	Login string `json:"login"`
	Type  string `json:"type"`
}

func account(login string) user {
	if strings.HasSuffix(login, "[bot]") {
		return user{login, "Bot"}
	}
	return user{login, "User"}
}

type comment struct {
	ID          int64     `json:"id"`
	User        user      `json:"user"`
	Association string    `json:"author_association"`
	Body        string    `json:"body"`
	URL         string    `json:"html_url"`
	Created     time.Time `json:"created_at,omitzero"`
	Review      int64     `json:"pull_request_review_id,omitempty"`
	Path        string    `json:"path,omitempty"`
	Line        int       `json:"line,omitempty"`
}

type review struct {
	comment
	State     string    `json:"state"`
	Commit    string    `json:"commit_id"`
	Submitted time.Time `json:"submitted_at,omitzero"`
}

type issue struct {
	Number int       `json:"number"`
	State  string    `json:"state"`
	Title  string    `json:"title"`
	Body   string    `json:"body"`
	User   user      `json:"user"`
	URL    string    `json:"html_url"`
	Pull   *struct{} `json:"pull_request,omitempty"`
}

type ref struct {
	Ref string `json:"ref"`
	SHA string `json:"sha"`
}

// listedPull is all that a list says of a pull request.
type listedPull struct {
	issue
	Head        ref    `json:"head"`
	Base        ref    `json:"base"`
	MergeCommit string `json:"merge_commit_sha,omitempty"`
}

type fullPull struct {
	listedPull
	Merged    bool   `json:"merged"`
	Mergeable *bool  `json:"mergeable"`
	State     string `json:"mergeable_state"`
}

type repository struct {
	Name   string          `json:"full_name"`
	Rights map[string]bool `json:"permissions"`
	Merge  bool            `json:"allow_merge_commit"`
	Squash bool            `json:"allow_squash_merge"`
	Rebase bool            `json:"allow_rebase_merge"`
}

type runOutput struct {
	Summary     string `json:"summary,omitempty"`
	Annotations int    `json:"annotations_count"`
}

type run struct {
	ID         int64     `json:"id"`
	Name       string    `json:"name"`
	Status     string    `json:"status"`
	Conclusion string    `json:"conclusion,omitempty"`
	Output     runOutput `json:"output"`
}

type annotation struct {
	Path    string `json:"path"`
	Line    int    `json:"start_line"`
	Message string `json:"message"`
}

func (s *Server) page(t *thread) string {
	kind := "issues"
	if t.isPull() {
		kind = "pull"
	}
	return fmt.Sprintf("%s/%s/%s/%s/%d", s.URL, Owner, Repo, kind, t.Number)
}

func (s *Server) asIssue(t *thread) issue {
	return issue{Number: t.Number, State: strings.Replace(t.State, "merged", "closed", 1), Title: t.Title, Body: t.Body, User: account(t.author), URL: s.page(t)}
}

func (s *Server) asListed(t *thread) listedPull {
	return listedPull{s.asIssue(t), ref{t.Branch, t.Head}, ref{t.Base, s.Tip(t.Base)}, t.MergeCommit}
}

// asFull answers "unknown" the first time after a push, while GitHub would be working it out.
func (s *Server) asFull(t *thread) fullPull {
	pull := fullPull{listedPull: s.asListed(t), Merged: t.State == "merged", State: "unknown"}
	if tips := t.Head + pull.Base.SHA; t.State == "open" && t.computedFor == tips {
		pull.State, _ = s.mergeability(t)
		pull.Mergeable = new(pull.State != "dirty")
	} else {
		t.computedFor = tips
	}
	return pull
}
