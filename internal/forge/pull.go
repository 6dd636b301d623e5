package forge

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/google/go-github/v93/github"

	"tares/internal/text"
)

// GitHub's limits on text, less some room for a marker and the mark of a cut.
const (
	maxTitle       = 250
	maxBody        = 64_000
	maxDescription = 135
)

// A Proposal is what a pull request is opened for.
type Proposal struct {
	Branch, Base string
	Head         string // the commit that was pushed to Branch
	Title, Body  string
}

// A Pull names a pull request.
type Pull struct {
	Number int
	URL    string
}

// Open returns the pull request for a proposal, and opens one if there is none.
// One that is no longer open counts only if it has the proposal's head, since
// the name of a branch may have been used before.
func (c *Client) Open(ctx context.Context, p Proposal) (Pull, error) {
	pull, err := c.find(ctx, p)
	if err == nil && pull == nil {
		pull, _, err = c.api.PullRequests.Create(ctx, c.Owner, c.Repo, github.CreatePullRequest{
			Head: p.Branch, Base: p.Base, Title: new(text.Head(text.Line(p.Title), maxTitle)), Body: new(text.Head(p.Body, maxBody)),
		})
		if hasStatus(err, http.StatusUnprocessableEntity) { // perhaps somebody was quicker
			if theirs, _ := c.find(ctx, p); theirs != nil {
				pull, err = theirs, nil
			}
		}
	}
	return Pull{pull.GetNumber(), pull.GetHTMLURL()}, c.explain("open a pull request for "+p.Branch, err)
}

func (c *Client) find(ctx context.Context, p Proposal) (found *github.PullRequest, err error) {
	pulls, err := collect(c.api.PullRequests.ListIter(ctx, c.Owner, c.Repo, &github.PullRequestListOptions{
		State: "all", Head: c.Owner + ":" + p.Branch, Base: p.Base, ListOptions: *firstPage(),
	}))
	for _, pull := range pulls { // newest first
		switch {
		case pull.GetHead().GetRef() != p.Branch: // GitHub ignores a filter that it cannot resolve
		case pull.GetState() == "open":
			return pull, nil
		case found == nil && pull.GetHead().GetSHA() == p.Head:
			found = pull
		}
	}
	return found, err
}

// SetBody replaces a pull request's description.
func (c *Client) SetBody(ctx context.Context, number int, body string) error {
	_, _, err := c.api.PullRequests.Edit(ctx, c.Owner, c.Repo, number, &github.PullRequest{Body: new(text.Head(body, maxBody))})
	return c.explain(fmt.Sprintf("describe pull request %d", number), err)
}

// Close closes a pull request without merging it.
func (c *Client) Close(ctx context.Context, number int) error {
	_, _, err := c.api.PullRequests.Edit(ctx, c.Owner, c.Repo, number, &github.PullRequest{State: new("closed")})
	return c.explain(fmt.Sprintf("close pull request %d", number), err)
}

// markerPrefix opens each of Tares' comments. Their author says nothing, since
// the token is usually the person's own.
const markerPrefix = "<!-- tares:"

// Comment posts a comment, unless the pull request has one with that key, such as "verdict <commit>".
func (c *Client) Comment(ctx context.Context, number int, key, body string) error {
	action := fmt.Sprintf("comment on pull request %d", number)
	marker := markerPrefix + url.QueryEscape(key) + " -->"
	comments, err := c.comments(ctx, number)
	if err != nil {
		return c.explain(action, err)
	}
	for _, comment := range comments {
		if !strings.HasPrefix(comment.GetBody(), marker) {
			continue
		}
		// Anybody can type a marker. An app's token comments as a bot, which has no permission to ask for.
		if comment.GetUser().GetType() == "Bot" {
			return nil
		}
		if ours, err := c.mayWrite(ctx, comment.GetUser().GetLogin()); ours || err != nil {
			return c.explain(action, err)
		}
	}
	_, _, err = c.api.Issues.CreateComment(ctx, c.Owner, c.Repo, number, github.IssueCommentRequest{Body: marker + "\n" + text.Head(body, maxBody)})
	return c.explain(action, err)
}

func (c *Client) comments(ctx context.Context, number int) ([]*github.IssueComment, error) {
	return collect(c.api.Issues.ListCommentsIter(ctx, c.Owner, c.Repo, number, &github.IssueListCommentsOptions{ListOptions: *firstPage()}))
}

// Outcome is the state of a commit status.
type Outcome string

// Errored is for work that could not be judged.
const (
	Passed  Outcome = "success"
	Failed  Outcome = "failure"
	Errored Outcome = "error"
	Waiting Outcome = "pending"
)

// statusPrefix opens the name of each of Tares' statuses.
const statusPrefix = "tares/"

// SetStatus sets the status "tares/<name>" of a commit. Branch protection can require it.
func (c *Client) SetStatus(ctx context.Context, commit, name string, outcome Outcome, description string) error {
	// GitHub refuses characters beyond the Basic Multilingual Plane here.
	description = strings.Map(func(r rune) rune {
		if r > 0xFFFF {
			return -1
		}
		return r
	}, description)
	_, _, err := c.api.Repositories.CreateStatus(ctx, c.Owner, c.Repo, commit, github.RepoStatus{
		Context: new(statusPrefix + name), State: new(string(outcome)), Description: new(text.Head(text.Line(description), maxDescription)),
	})
	return c.explain("set a commit's status", err)
}
