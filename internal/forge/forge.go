// Package forge speaks to GitHub for a crew: it opens pull requests, watches
// them and merges them. Every call that writes is safe to repeat.
package forge

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"time"

	"github.com/google/go-github/v93/github"

	"tares/internal/config"
	"tares/internal/git"
)

// Client works on one repository. It is safe for concurrent use; keep it, since
// it remembers answers and rate limits.
type Client struct {
	Owner, Repo string
	api         *github.Client
}

// Connect returns a client of the GitHub repository behind a remote of repo. It makes no request.
func Connect(ctx context.Context, repo git.Repo, remote string) (*Client, error) {
	where, err := locate(ctx, repo, remote)
	if err != nil {
		return nil, err
	}
	token, err := where.token(ctx)
	if err != nil {
		return nil, err
	}
	return newClient(where, token)
}

func newClient(where location, token string) (*Client, error) {
	api, err := github.NewClient(
		github.WithURLs(&where.api, &where.api),
		github.WithAuthToken(token), // which it sends to no other host, even after a redirect
		github.WithUserAgent("tares/"+config.Version),
		github.WithTransport(&conditional{next: http.DefaultTransport}),
		github.WithTimeout(time.Minute),
	)
	if err != nil {
		return nil, err
	}
	return &Client{Owner: where.owner, Repo: where.repo, api: api}, nil
}

// String returns "owner/repo".
func (c *Client) String() string { return c.Owner + "/" + c.Repo }

// Verify checks that the token is good and may write to the repository.
func (c *Client) Verify(ctx context.Context) error {
	repo, _, err := c.api.Repositories.Get(ctx, c.Owner, c.Repo)
	if err != nil {
		return c.explain("read the repository", err)
	}
	if repo.GetArchived() {
		return fmt.Errorf("%w: %s is archived; unarchive it in its settings", ErrDenied, c)
	}
	// For an app's token GitHub reports no rights at all, not even to read.
	if rights := repo.GetPermissions(); rights.GetPull() && !rights.GetPush() {
		return fmt.Errorf("%w: the token may only read %s; %s", ErrDenied, c, otherToken)
	}
	return nil
}

// Issue is a GitHub issue.
type Issue struct {
	Number           int
	Title, Body, URL string
	Author           string
	ByWriter         bool // whether its author has write access; if not, the person should read it before a model does
}

// Issue reads an issue.
func (c *Client) Issue(ctx context.Context, number int) (Issue, error) {
	issue, _, err := c.api.Issues.Get(ctx, c.Owner, c.Repo, number)
	if err != nil {
		return Issue{}, c.explain(fmt.Sprintf("read issue %d", number), err)
	}
	if issue.IsPullRequest() {
		return Issue{}, fmt.Errorf("#%d of %s is a pull request; `gh issue list` shows the issues", number, c)
	}
	author := issue.GetUser().GetLogin()
	byWriter, err := c.mayWrite(ctx, author)
	if err != nil && !hasStatus(err, http.StatusForbidden) { // only a writer may ask
		return Issue{}, c.explain("ask who has write access", err)
	}
	return Issue{number, issue.GetTitle(), plain(issue.GetBody()), issue.GetHTMLURL(), author, byWriter}, nil
}

// mayWrite asks for a person's permission. The association that comes with a
// comment will not do: members and collaborators may have only read access.
func (c *Client) mayWrite(ctx context.Context, login string) (bool, error) {
	if login == "" { // a deleted account
		return false, nil
	}
	level, _, err := c.api.Repositories.GetPermissionLevel(ctx, c.Owner, c.Repo, login)
	if hasStatus(err, http.StatusNotFound) {
		return false, nil
	}
	// The role "maintain" is reported as "write".
	return level.GetPermission() == "admin" || level.GetPermission() == "write", err
}

// pageSize is the most that GitHub gives.
const pageSize = 100

func firstPage() *github.ListOptions { return &github.ListOptions{PerPage: pageSize} }

// maxItems bounds a list, far above what a pull request gathers.
const maxItems = 10_000

// collect reads all pages of a list.
func collect[T any](pages iter.Seq2[T, error]) (items []T, err error) {
	for item, err := range pages {
		if err != nil {
			return nil, err
		}
		if items = append(items, item); len(items) > maxItems {
			return nil, fmt.Errorf("the list has more than %d entries", maxItems)
		}
	}
	return items, nil
}
