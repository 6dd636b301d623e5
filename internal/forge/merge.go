package forge

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/google/go-github/v93/github"

	"tares/internal/git"
)

// Merge merges a pull request if its head is still head, and returns the base's
// new commit. It fails with ErrHeadMoved, ErrNotYet or ErrClosed. Checks that
// branch protection does not require are the caller's to weigh.
func (c *Client) Merge(ctx context.Context, number int, head string) (commit string, err error) {
	action := fmt.Sprintf("merge pull request %d", number)
	view, err := c.state(ctx, number)
	switch {
	case err != nil:
		return "", c.explain(action, err)
	case view.State == Closed:
		return "", ErrClosed
	case view.Head != head:
		return "", fmt.Errorf("%w: %s, not %s", ErrHeadMoved, git.Short(view.Head), git.Short(head))
	case view.State == Merged:
		return view.MergeCommit, nil
	case view.Mergeability != Clean:
		// Asked anyway, GitHub would let an administrator's token override the protection.
		return "", fmt.Errorf("%w: it is %s", ErrNotYet, view.Mergeability)
	}
	methods, err := c.mergeMethods(ctx)
	if err != nil {
		return "", c.explain(action, err)
	}
	said := "the repository allows no merge method"
	for _, method := range methods {
		result, _, err := c.api.PullRequests.Merge(ctx, c.Owner, c.Repo, number, "", &github.PullRequestOptions{SHA: head, MergeMethod: method})
		said = reason(err)
		switch {
		case err == nil:
			return result.GetSHA(), nil
		case hasStatus(err, http.StatusConflict):
			return "", fmt.Errorf("%w: %s", ErrHeadMoved, said)
		case !hasStatus(err, http.StatusMethodNotAllowed):
			return "", c.explain(action, err)
		case strings.Contains(said, "merge queue"):
			return "", fmt.Errorf("%s: %w: %s; add it to the queue with `gh pr merge %d`", action, ErrRefused, said, number)
		case !blamesMethod(said):
			return "", fmt.Errorf("%w: %s", ErrNotYet, said)
		}
	}
	return "", fmt.Errorf("%s: %w: %s; merge it with `gh pr merge %d`", action, ErrRefused, said, number)
}

// mergeMethods lists those that the repository allows. A merge commit comes
// first, since it keeps the very commits that were reviewed and tested.
func (c *Client) mergeMethods(ctx context.Context) (methods []string, err error) {
	repo, _, err := c.api.Repositories.Get(ctx, c.Owner, c.Repo)
	if err != nil {
		return nil, err
	}
	for _, method := range []struct {
		name    string
		allowed *bool // nil when the token may not know
	}{{"merge", repo.AllowMergeCommit}, {"rebase", repo.AllowRebaseMerge}, {"squash", repo.AllowSquashMerge}} {
		if method.allowed == nil || *method.allowed {
			methods = append(methods, method.name)
		}
	}
	return methods, nil
}

// blamesMethod reports whether another method may succeed. A branch's rules can
// forbid one that the repository allows, and only the refusal's words say so.
func blamesMethod(refusal string) bool {
	refusal = strings.ToLower(refusal)
	return strings.Contains(refusal, "merge commits") || strings.Contains(refusal, "merges are not allowed") || strings.Contains(refusal, "rebase")
}
