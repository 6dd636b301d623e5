package forge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/go-github/v93/github"
)

// RemarkKind says in which form a person spoke.
type RemarkKind string

// The last three are reviews.
const (
	Comment          RemarkKind = "comment"
	LineComment      RemarkKind = "line comment"
	Review           RemarkKind = "review"
	Approval         RemarkKind = "approval"
	ChangesRequested RemarkKind = "changes requested"
)

// reviewKinds leaves out reviews that were dismissed or are not submitted yet.
var reviewKinds = map[string]RemarkKind{"COMMENTED": Review, "APPROVED": Approval, "CHANGES_REQUESTED": ChangesRequested}

// A Remark is what a person with write access said on a pull request.
type Remark struct {
	ID     string // stays the same, and is unique among all kinds
	Kind   RemarkKind
	Author string
	Body   string // may be empty for an Approval or ChangesRequested
	URL    string
	Time   time.Time
	Path   string // for a LineComment
	Line   int
}

func (c *Client) addRemarks(ctx context.Context, view *View) error {
	remarks, err := c.remarks(ctx, view.Number)
	if err != nil {
		return err
	}
	writers := map[string]bool{}
	for _, remark := range remarks {
		remark.Body = plain(remark.Body)
		if strings.HasPrefix(remark.Body, markerPrefix) || remark.Kind == Review && remark.Body == "" {
			continue // Tares' own, or the wrapper that GitHub puts round line comments
		}
		if _, asked := writers[remark.Author]; !asked {
			if writers[remark.Author], err = c.mayWrite(ctx, remark.Author); err != nil {
				return err
			}
		}
		if writers[remark.Author] {
			view.Remarks = append(view.Remarks, remark)
		}
	}
	slices.SortStableFunc(view.Remarks, func(a, b Remark) int { return a.Time.Compare(b.Time) })
	return nil
}

// remarks returns what anybody has said.
func (c *Client) remarks(ctx context.Context, number int) (all []Remark, err error) {
	comments, err := c.comments(ctx, number)
	if err != nil {
		return nil, err
	}
	for _, comment := range comments {
		all = append(all, Remark{
			ID: fmt.Sprint("comment-", comment.GetID()), Kind: Comment, Author: person(comment.GetUser()),
			Body: comment.GetBody(), URL: comment.GetHTMLURL(), Time: comment.GetCreatedAt().Time,
		})
	}
	// Before the reviews, so that each line comment's review is among them.
	lines, err := collect(c.api.PullRequests.ListCommentsIter(ctx, c.Owner, c.Repo, number, &github.PullRequestListCommentsOptions{ListOptions: *firstPage()}))
	if err != nil {
		return nil, err
	}
	reviews, err := collect(c.api.PullRequests.ListReviewsIter(ctx, c.Owner, c.Repo, number, firstPage()))
	unsubmitted := map[int64]bool{} // a token sees its owner's drafts
	for _, review := range reviews {
		unsubmitted[review.GetID()] = review.GetState() == "PENDING"
		if kind, ok := reviewKinds[review.GetState()]; ok {
			all = append(all, Remark{
				ID: fmt.Sprint("review-", review.GetID()), Kind: kind, Author: person(review.GetUser()),
				Body: review.GetBody(), URL: review.GetHTMLURL(), Time: review.GetSubmittedAt().Time,
			})
		}
	}
	for _, line := range lines {
		if !unsubmitted[line.GetPullRequestReviewID()] {
			all = append(all, Remark{
				ID: fmt.Sprint("line-", line.GetID()), Kind: LineComment, Author: person(line.GetUser()),
				Body: line.GetBody(), URL: line.GetHTMLURL(), Time: line.GetCreatedAt().Time,
				Path: line.GetPath(), Line: cmp.Or(line.GetLine(), line.GetOriginalLine()),
			})
		}
	}
	return all, err
}

// person returns a login, or "" for a bot.
func person(user *github.User) string {
	if user.GetType() == "Bot" {
		return ""
	}
	return user.GetLogin()
}
