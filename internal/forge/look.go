package forge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/google/go-github/v93/github"

	"tares/internal/text"
)

// State is where a pull request is in its life.
type State string

// Closed means closed without a merge.
const (
	Open   State = "open"
	Merged State = "merged"
	Closed State = "closed"
)

// Mergeability says what stands between an open pull request and its merge.
type Mergeability string

// GitHub works this out in the background, so it is Unknown for a moment after each push.
const (
	Clean       Mergeability = "clean"   // though checks that are not required may be red or pending
	Blocked     Mergeability = "blocked" // by branch protection, or as a draft
	Behind      Mergeability = "behind"  // its base, which requires branches to be up to date
	Conflicting Mergeability = "conflicting"
	Unknown     Mergeability = "unknown"
)

var mergeabilities = map[string]Mergeability{
	"clean": Clean, "has_hooks": Clean, "unstable": Clean,
	"blocked": Blocked, "draft": Blocked, "behind": Behind, "dirty": Conflicting,
}

// A View is a pull request at one moment. All that follows Head is filled in only while it is open.
type View struct {
	Pull
	State       State
	MergeCommit string // once it is merged
	Base        string // the branch that it goes into
	Head        string

	Mergeability Mergeability
	Red, Pending []Check  // on Head, apart from Tares' own
	Remarks      []Remark // oldest first
}

// A Check is a check run or a commit status. Its words come from a program, so quote them.
type Check struct {
	ID      string // new for each run
	Name    string
	Summary string
	URL     string
}

// Look reads all that a crew needs to know of a pull request. While nothing
// changes, it uses none of the rate limit.
func (c *Client) Look(ctx context.Context, number int) (View, error) {
	// One request after another, as GitHub asks.
	view, err := c.state(ctx, number)
	if err == nil && view.State == Open {
		for _, add := range []func(context.Context, *View) error{c.addCheckRuns, c.addStatuses, c.addRemarks} {
			if err = add(ctx, &view); err != nil {
				break
			}
		}
	}
	if err != nil {
		return View{}, c.explain(fmt.Sprintf("read pull request %d", number), err)
	}
	return view, nil
}

func (c *Client) state(ctx context.Context, number int) (View, error) {
	pull, _, err := c.api.PullRequests.Get(ctx, c.Owner, c.Repo, number)
	view := View{Pull: Pull{number, pull.GetHTMLURL()}, State: Open, Base: pull.GetBase().GetRef(), Head: pull.GetHead().GetSHA()}
	switch {
	case pull.GetMerged(): // before that, the field holds a trial merge
		view.State, view.MergeCommit = Merged, pull.GetMergeCommitSHA()
	case pull.GetState() == "closed":
		view.State = Closed
	case pull.GetDraft():
		view.Mergeability = Blocked
	default:
		view.Mergeability = cmp.Or(mergeabilities[pull.GetMergeableState()], Unknown)
	}
	return view, err
}

const maxSummary = 8000

func (c *Client) addCheckRuns(ctx context.Context, view *View) error {
	runs, err := collect(c.api.Checks.ListCheckRunsForRefIter(ctx, c.Owner, c.Repo, view.Head, &github.ListCheckRunsOptions{ListOptions: *firstPage()}))
	if err != nil {
		return err
	}
	newest := map[string]int64{}
	for _, run := range runs {
		newest[run.GetName()] = max(newest[run.GetName()], run.GetID())
	}
	for _, run := range runs {
		check := Check{ID: fmt.Sprint("check-", run.GetID()), Name: run.GetName(), URL: run.GetHTMLURL()}
		switch conclusion := run.GetConclusion(); {
		case run.GetStatus() != "completed":
			view.Pending = append(view.Pending, check)
		case slices.Contains([]string{"success", "neutral", "skipped"}, conclusion):
		case conclusion == "cancelled" && run.GetID() < newest[run.GetName()]: // it gave way to that one
		default:
			if check.Summary, err = c.summarize(ctx, run); err != nil {
				return err
			}
			view.Red = append(view.Red, check)
		}
	}
	return nil
}

// summarize includes a run's annotations, which are all that a GitHub Actions job says of its failure.
func (c *Client) summarize(ctx context.Context, run *github.CheckRun) (string, error) {
	output := run.GetOutput()
	lines := []string{run.GetConclusion(), output.GetTitle(), output.GetSummary()}
	if output.GetAnnotationsCount() > 0 {
		annotations, _, err := c.api.Checks.ListCheckRunAnnotations(ctx, c.Owner, c.Repo, run.GetID(), &github.ListOptions{PerPage: 50})
		if err != nil {
			return "", err
		}
		for _, note := range annotations {
			lines = append(lines, fmt.Sprintf("%s:%d: %s", note.GetPath(), note.GetStartLine(), note.GetMessage()))
		}
	}
	lines = slices.DeleteFunc(append(lines, output.GetText()), func(line string) bool { return line == "" })
	return text.Head(plain(strings.Join(lines, "\n")), maxSummary), nil
}

func (c *Client) addStatuses(ctx context.Context, view *View) error {
	statuses, err := collect(c.api.Repositories.ListCombinedStatusIter(ctx, c.Owner, c.Repo, view.Head, firstPage()))
	for _, status := range statuses {
		check := Check{fmt.Sprint("status-", status.GetID()), status.GetContext(), plain(status.GetDescription()), status.GetTargetURL()}
		switch outcome := Outcome(status.GetState()); {
		case outcome == Passed || strings.HasPrefix(check.Name, statusPrefix):
		case outcome == Waiting:
			view.Pending = append(view.Pending, check)
		default:
			view.Red = append(view.Red, check)
		}
	}
	return err
}

// plain also mends the line ends that GitHub's own forms send.
func plain(s string) string { return strings.TrimSpace(text.Plain(s)) }
