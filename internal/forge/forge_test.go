package forge

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	gogithub "github.com/google/go-github/v93/github"

	"tares/internal/rehearsal"
	"tares/internal/rehearsal/github"
)

// A scene is a repository on the scripted GitHub, with a branch pushed to it.
type scene struct {
	*Client
	t        *testing.T
	stage    *rehearsal.Stage
	dir      string
	hub      *github.Server
	proposal Proposal
}

func newScene(t *testing.T) *scene {
	t.Helper()
	s := &scene{t: t, stage: rehearsal.Start(t)}
	s.dir = s.stage.Repo("app", rehearsal.Files{"total.txt": "0\n"})
	s.hub = github.Start(t, s.dir)
	s.Client = s.connect(github.Token)
	s.proposal = Proposal{Branch: "tares/T1", Base: "main", Title: "Add a total", Body: "The ticket."}
	s.proposal.Head = s.push("tares/T1", "total.txt", "1")
	return s
}

func (s *scene) connect(token string) *Client {
	return must(newClient(location{api: s.hub.URL + "/", owner: github.Owner, repo: github.Repo}, token))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// push commits a file to a branch, which starts at main, and returns the commit.
func (s *scene) push(branch, file, content string) string {
	return s.stage.Sh(s.dir, fmt.Sprintf(`git switch -q %[1]s 2>/dev/null || git switch -qc %[1]s main
		echo %[3]s > %[2]s; git add -A; git commit -qm 'Set %[2]s'; git push -q origin %[1]s; git rev-parse HEAD`, branch, file, content))
}

func (s *scene) open() int { return must(s.Open(s.t.Context(), s.proposal)).Number }

// look looks twice, since the first look after a push only starts GitHub's work.
func (s *scene) look(number int) View {
	must(s.Look(s.t.Context(), number))
	return must(s.Look(s.t.Context(), number))
}

func (s *scene) expectMerge(number int, head string, want error) string {
	s.t.Helper()
	commit, err := s.Merge(s.t.Context(), number, head)
	if !errors.Is(err, want) || (err == nil) != (commit == s.hub.Tip("main")) {
		s.t.Fatalf("got %q and %v, want %v", commit, err, want)
	}
	return commit
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func fails(t *testing.T, err, want error, words string) {
	t.Helper()
	if err == nil || want != nil && !errors.Is(err, want) || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want %v with %q", err, want, words)
	}
}

func TestOpenIsSafeToRepeat(t *testing.T) {
	t.Parallel()
	s, ctx := newScene(t), t.Context()
	s.hub.Spoil(github.Fault{Method: "POST", Status: http.StatusBadGateway, AfterActing: true})
	_, err := s.Open(ctx, s.proposal)
	fails(t, err, nil, "502")
	equal(t, s.open(), 1)
	equal(t, s.SetBody(ctx, 1, strings.Repeat("é", 100_000)), nil)
	equal(t, strings.HasSuffix(s.hub.Pulls()[0].Body, "é…"), true)

	// Closed meanwhile, it is still the same one, until the branch has other work.
	s.hub.Close(github.Writer, 1)
	equal(t, s.open(), 1)
	equal(t, s.look(1).State, Closed)
	s.expectMerge(1, s.proposal.Head, ErrClosed)
	s.proposal.Head = s.push("tares/T1", "total.txt", "2")
	s.hub.Spoil(github.Fault{Method: "POST", Before: func() { s.open() }})
	equal(t, s.open(), 2)
	equal(t, len(s.hub.Pulls()), 2)
	equal(t, s.Close(ctx, 2), nil)
	equal(t, s.hub.Pulls()[1].State, "closed")

	_, err = s.Open(ctx, Proposal{Branch: "unpushed", Base: "main", Title: "Nothing"})
	fails(t, err, ErrRefused, "head is invalid")
}

func TestVerdictIsACommentAndAStatus(t *testing.T) {
	t.Parallel()
	s, ctx := newScene(t), t.Context()
	number := s.open()
	_, _, err := s.api.PullRequests.CreateReview(ctx, s.Owner, s.Repo, number, &gogithub.PullRequestReviewRequest{Event: new(github.Approve)})
	fails(t, s.explain("approve", err), ErrRefused, "your own pull request")

	s.hub.Comment(github.Stranger, number, markerPrefix+"verdict -->\nNot Tares' own.")
	s.hub.Spoil(github.Fault{Method: "POST", Status: http.StatusBadGateway, AfterActing: true})
	fails(t, s.Comment(ctx, number, "verdict", "Passed."), nil, "502")
	equal(t, s.Comment(ctx, number, "verdict", "Passed."), nil)
	equal(t, s.Comment(ctx, number, "verdict 2 -->", "Passed again."), nil)
	equal(t, len(s.hub.Pulls()[0].Comments), 3)

	equal(t, s.SetStatus(ctx, s.proposal.Head, "review", Failed, "🎉 "+strings.Repeat("long ", 100)), nil)
	equal(t, s.hub.Statuses(s.proposal.Head)[0].Context, "tares/review")
	view := s.look(number)
	equal(t, len(view.Remarks)+len(view.Red), 0)
}

func TestLookHearsOnlyPeopleWithWriteAccess(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	number := s.open()
	line := github.LineComment{Path: "total.txt", Line: 1, Body: "Why one?"}
	for _, login := range []string{github.Reader, github.Stranger, github.Bot, github.Writer} {
		s.hub.Review(login, number, github.RequestChanges, "", line)
		s.hub.Comment(login, number, "Add\r\ntax.\x1b")
	}
	s.hub.Review(github.Self, number, github.Draft, "Not sent yet.", line)
	s.hub.Review(github.Self, number, github.JustComment, "", line)
	s.hub.Review(github.Writer, number, github.Approve, "Fine.")

	var got []string
	ids := map[string]bool{}
	for _, r := range s.look(number).Remarks {
		got, ids[r.ID] = append(got, fmt.Sprintf("%s|%s|%s|%s:%d", r.Author, r.Kind, r.Body, r.Path, r.Line)), true
	}
	want := []string{
		"writer|changes requested||:0", "writer|line comment|Why one?|total.txt:1", "writer|comment|Add\ntax.|:0",
		"crew-owner|line comment|Why one?|total.txt:1", "writer|approval|Fine.|:0",
	}
	if !slices.Equal(got, want) || len(ids) != len(want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
	s.hub.Permit(github.Writer, "read")
	equal(t, len(s.look(number).Remarks), 1)

	// Not knowing who may write must not pass for silence.
	s.hub.Spoil(github.Fault{Suffix: "/permission", Status: http.StatusBadGateway})
	_, err := s.Look(t.Context(), number)
	fails(t, err, nil, "502")
}

func TestLookSortsChecks(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	number, head := s.open(), s.proposal.Head
	for _, run := range []github.CheckRun{
		{Name: "lint", Conclusion: "cancelled"}, {Name: "lint", Conclusion: "success", Suite: 1},
		{Name: "test", Conclusion: "failure", Summary: "1 failed", Annotations: []github.LineComment{{Path: "a.go", Line: 3, Body: "want 2"}}},
		{Name: "test", Conclusion: "success", Suite: 1}, // another workflow's job of that name
		{Name: "docs", Conclusion: "skipped"}, {Name: "build"},
	} {
		s.hub.ReportCheck(head, run)
	}
	s.hub.ReportStatus(head, github.Status{Context: "deploy", State: "error", Description: "no quota"})
	s.hub.ReportStatus(head, github.Status{Context: "cover", State: "pending"})
	view := s.look(number)
	var got []string
	for _, check := range slices.Concat(view.Red, view.Pending) {
		got = append(got, check.Name+": "+check.Summary)
	}
	equal(t, strings.Join(got, "|"), "test: failure\n1 failed\na.go:3: want 2|deploy: no quota|build: |cover: ")
	equal(t, len(view.Red), 2)

	head = s.push("tares/T1", "total.txt", "2")
	view = must(s.Look(t.Context(), number))
	equal(t, fmt.Sprint(view.Head, view.Mergeability, view.Red, view.Pending), fmt.Sprint(head, Unknown, []Check{}, []Check{}))
}

func TestWatchingIsFreeAndMissesNoPage(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	number := s.open()
	said := 0
	for _, total := range []int{pageSize, pageSize + 1, 10*pageSize + 5} {
		for ; said < total; said++ {
			s.hub.Comment(github.Writer, number, fmt.Sprint(said))
			s.hub.ReportCheck(s.proposal.Head, github.CheckRun{Name: fmt.Sprint(said)})
		}
		view := s.look(number)
		equal(t, len(view.Remarks), total)
		equal(t, len(view.Pending), total)
	}
	used := s.hub.Used()
	var looks sync.WaitGroup
	for range 4 {
		looks.Go(func() { equal(t, len(must(s.Look(t.Context(), number)).Remarks), said) })
	}
	looks.Wait()
	equal(t, s.hub.Used(), used)
}

func TestMergeRespectsProtectionThatTheTokenCouldOverride(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	number, head := s.open(), s.proposal.Head
	s.push("main", "other.txt", "1")
	s.hub.Protect("main", github.Protection{Checks: []string{"test"}, Approvals: 1, UpToDate: true, AdminsExempt: true})
	if pushed := s.stage.Run(s.dir, "git", "push", "-f", "origin", "tares/T1:main"); !strings.Contains(pushed.Stderr, "GH006") {
		t.Errorf("a protected branch took a push: %s", pushed)
	}
	waits := func(want Mergeability) {
		t.Helper()
		equal(t, s.look(number).Mergeability, want)
		s.expectMerge(number, head, ErrNotYet)
	}
	waits(Behind)
	head = s.stage.Sh(s.dir, "git switch -q tares/T1; git merge -q main -m Update; git push -q origin tares/T1; git rev-parse HEAD")
	waits(Blocked)
	s.hub.ReportCheck(head, github.CheckRun{Name: "test", Conclusion: "success"})
	s.hub.Review(github.Reader, number, github.Approve, "")
	waits(Blocked)
	s.hub.Review(github.Writer, number, github.Approve, "")
	s.expectMerge(number, s.proposal.Head, ErrHeadMoved)

	// The answer is lost, and asking again finds the merge.
	s.hub.Spoil(github.Fault{Method: "PUT", Status: http.StatusBadGateway, AfterActing: true})
	_, err := s.Merge(t.Context(), number, head)
	fails(t, err, nil, "502")
	commit := s.expectMerge(number, head, nil)
	equal(t, s.look(number).MergeCommit, commit)
	equal(t, s.stage.Must(s.hub.Bare, "git", "rev-parse", "main^2"), head)
}

func TestMergeLosesRaces(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	number, head := s.open(), s.proposal.Head
	s.hub.Spoil(github.Fault{Method: "PUT", Before: func() { head = s.push("tares/T1", "total.txt", "2") }})
	s.expectMerge(number, s.proposal.Head, ErrHeadMoved)
	equal(t, s.look(number).Mergeability, Clean)
	s.hub.Spoil(github.Fault{Method: "PUT", Before: func() { s.push("main", "total.txt", "3") }})
	s.expectMerge(number, s.hub.Tip("tares/T1"), ErrNotYet)
	view := s.look(number)
	equal(t, view.Mergeability, Conflicting)
	equal(t, view.Head, head)
}

func TestMergeFindsAMethodThatIsAllowed(t *testing.T) {
	for want, restrict := range map[string]func(*github.Server){
		"Add a total (#1)\nStart":            func(hub *github.Server) { hub.AllowMethods("squash") },
		"Set more.txt\nSet total.txt\nStart": func(hub *github.Server) { hub.Protect("main", github.Protection{LinearHistory: true}) },
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			s := newScene(t)
			restrict(s.hub)
			head := s.push("tares/T1", "more.txt", "1")
			s.expectMerge(s.open(), head, nil)
			equal(t, s.stage.Sh(s.hub.Bare, "git diff --quiet main "+head+"; git log --format=%s main"), want)
		})
	}
}

func TestLookNoticesSomebodyElsesMerge(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	number := s.open()
	commit := s.hub.Merge(github.Writer, number, "squash")
	view := s.look(number)
	equal(t, view.State, Merged)
	equal(t, view.MergeCommit, commit)
	equal(t, s.open(), number)
}

func TestRateLimitsSayWhenAndAreObeyed(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	const wait = 10 * time.Minute
	for _, status := range []int{http.StatusForbidden, http.StatusTooManyRequests} {
		for _, impose := range []func(){
			func() { s.hub.Exhaust(status, time.Now().Add(wait)) },
			func() { s.hub.Exhaust(status, time.Now()); s.hub.Throttle(status, wait) },
		} {
			client, before := s.connect(github.Token), len(s.hub.Requests())
			impose()
			for range 2 {
				_, err := client.Merge(t.Context(), 1, s.proposal.Head)
				if limit, ok := errors.AsType[*RateLimitError](err); !ok || (time.Until(limit.Until)-wait).Abs() > time.Minute {
					t.Errorf("status %d: got %v", status, err)
				}
			}
			equal(t, len(s.hub.Requests()), before+1)
		}
	}
	s.hub.Exhaust(0, time.Now())
	s.hub.Spoil(github.Fault{Status: http.StatusTooManyRequests}) // with no word of how long
	if limit, ok := errors.AsType[*RateLimitError](s.Verify(t.Context())); !ok || time.Until(limit.Until) > time.Minute {
		t.Errorf("got %v", limit)
	}
}

func TestAccessErrorsSayWhatToDo(t *testing.T) {
	t.Parallel()
	s, ctx := newScene(t), t.Context()
	equal(t, s.Verify(ctx), nil)
	fails(t, s.connect("expired").Verify(ctx), ErrDenied, "Bad credentials")
	s.hub.Permit(github.Self, "read")
	fails(t, s.Verify(ctx), ErrDenied, "may only read")
	_, err := s.Open(ctx, s.proposal)
	fails(t, err, ErrDenied, "gh auth login")
	s.hub.Permit(github.Self, "none")
	fails(t, s.Verify(ctx), ErrNotFound, "git remote -v")
}

func TestIssue(t *testing.T) {
	t.Parallel()
	s, ctx := newScene(t), t.Context()
	issue := must(s.Issue(ctx, s.hub.OpenIssue(github.Writer, "Add tax", "On\r\ntotals.")))
	equal(t, issue, Issue{1, "Add tax", "On\ntotals.", s.hub.URL + "/acme/app/issues/1", github.Writer, true})
	equal(t, must(s.Issue(ctx, s.hub.OpenIssue(github.Stranger, "Add more", ""))).ByWriter, false)
	_, err := s.Issue(ctx, s.open())
	fails(t, err, nil, "is a pull request")
	_, err = s.Issue(ctx, 99)
	fails(t, err, ErrNotFound, "issue 99")
	s.hub.Permit(github.Self, "read")
	equal(t, must(s.Issue(ctx, 1)).ByWriter, false)
}
