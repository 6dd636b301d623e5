package challenger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"tares/challenger/witness"
	"tares/internal/event"
	"tares/internal/git"
	"tares/internal/proc"
)

// Assignment is a piece of work that sessions do unattended. They are marked
// from their first moment, always strict, and deaf to waive and off.
//
// Nothing in the workspace is trusted: its commits are copied into Repo, with no
// ref, and judged there in a throw-away checkout.
type Assignment struct {
	ID        string            // outlives sessions; rounds and waivers belong to it
	Repo      string            // the person's checkout, which keeps the state and the history
	Workspace string            // a `git clone --shared` of Repo, where the commits are made; may be empty when none are
	Job       string            // what the work is, for Codex
	Labels    map[string]string // added to its events
	Options   Options
}

// assignmentPrefix sets the ids of assignments apart from those of sessions.
const assignmentPrefix = "assignment-"

func (a Assignment) book(sessionID string) (book, error) {
	repo, err := filepath.Abs(a.Repo)
	w, found := witness.Find(repo, time.Now())
	if err != nil || !found {
		return book{}, fmt.Errorf("%s is %w", a.Repo, git.ErrNoRepository)
	}
	if a.ID == "" {
		return book{}, errors.New("an assignment needs an id")
	}
	a.Options.Mode = Strict
	workspace := cmp.Or(a.Workspace, w.Dir)
	return book{w.CommonDir, owner{
		ID: assignmentPrefix + a.ID, SessionID: sessionID, Workspace: workspace, Job: a.Job, Labels: a.Labels, Options: a.Options,
	}}, nil
}

// Assign marks a session as working on a. Call it before the session starts and again before each resume.
func Assign(ctx context.Context, sessionID string, a Assignment) error {
	b, err := a.book(sessionID)
	if err != nil {
		return err
	}
	s := session{Owner: b.owner, Home: b.commonDir, Books: []string{b.commonDir}, Untold: true}
	if a.Workspace != "" {
		w, found := witness.Find(a.Workspace, time.Now())
		if !found {
			return fmt.Errorf("the workspace %s is %w", a.Workspace, git.ErrNoRepository)
		}
		w.Skip(ctx)
		s.Watches = []witness.Watch{w}
	}
	first := !Marked(sessionID)
	if err := save(sessionPath(sessionID), s); err != nil || !first {
		return err
	}
	return announce(ctx, b, b.owner.Workspace)
}

// Standing is where some commits stand with the challenger.
type Standing struct {
	Blocking     []event.Finding // open and not waived
	Capped       bool            // a blocked change has used its rounds
	Unreviewed   []Unreviewed
	Instructions string // what a hook would tell the model about Blocking
}

// Unreviewed is a commit whose review did not complete.
type Unreviewed struct {
	Commit  string
	Verdict event.Verdict
	Cause   string
	Fix     string
	RetryAt time.Time // set when Codex is at its limit or logged out
}

// Audit checks the commits in base..tip of the repository at dir for itself,
// whatever the hooks saw. It waits for pending reviews, reuses the verdicts of
// unchanged patches, and runs side by side the reviews that are missing or did
// not complete. The commits need not be checked out.
func Audit(ctx context.Context, a Assignment, sessionID, dir, base, tip string) (Standing, error) {
	b, err := a.book(sessionID)
	if err != nil {
		return Standing{}, err
	}
	if base, tip, err = b.importRange(ctx, dir, base, tip); err != nil {
		return Standing{}, err
	}
	commits, err := b.store().Range(ctx, base, tip)
	if err != nil {
		return Standing{}, err
	}
	items := func() ([]item, error) {
		l, err := b.read()
		if err != nil {
			return nil, err
		}
		r, err := b.surveyRange(ctx, l.Entries, base, tip)
		if err != nil {
			return nil, err
		}
		return b.items(ctx, l, r)
	}
	all := func(*entry) bool { return true }

	branch := ""
	err = renew(b.path(), func(l *ledger) error { // a damaged ledger is set aside, and its commits are admitted again
		l.Owner = b.owner
		if len(l.Entries) > 0 {
			branch = l.Entries[len(l.Entries)-1].Branch
		}
		return nil
	})
	if err != nil {
		return Standing{}, err
	}
	if err := b.await(ctx, all); err != nil {
		return Standing{}, err
	}
	if err := b.admit(ctx, arrival{commits: commits, dir: b.owner.Workspace, branch: branch, joins: true}); err != nil {
		return Standing{}, err
	}
	found, err := items()
	if unreviewed := keepIf(found, func(it item) bool { return !it.reviewed() }); err == nil && len(unreviewed) > 0 {
		if err = cmp.Or(b.retry(unreviewed, false), b.await(ctx, all)); err == nil {
			found, err = items()
		}
	}
	if err != nil {
		return Standing{}, err
	}
	return standingOf(found), nil
}

func standingOf(items []item) Standing {
	s := Standing{Blocking: blocking(items), Capped: slices.ContainsFunc(items, item.capped)}
	for _, it := range items {
		if !it.reviewed() {
			result := *cmp.Or(it.Result, new(diedResult()))
			s.Unreviewed = append(s.Unreviewed, Unreviewed{it.SHA, result.Verdict, result.Failure.Cause, result.Failure.Fix, result.Failure.RetryAt})
		}
	}
	if len(s.Blocking) > 0 {
		s.Instructions = demand(items, keepIf(items, item.blocked), true)
	}
	return s
}

// importRange copies base and tip from the repository at dir, and returns them as commit ids.
func (b book) importRange(ctx context.Context, dir, base, tip string) (baseSHA, tipSHA string, err error) {
	shas := []string{base, tip}
	for i, rev := range shas {
		if shas[i], err = witness.Repo(dir).Resolve(ctx, rev); err != nil || shas[i] == "" {
			return "", "", cmp.Or(err, fmt.Errorf("%q is no commit in %s", rev, dir))
		}
	}
	return shas[0], shas[1], b.store().Import(ctx, dir, slices.Compact(slices.Clone(shas))...)
}

// Waive waives those of an assignment's findings, on the word of the person named by by.
func Waive(_ context.Context, a Assignment, sessionID string, findingIDs []string, reason, by string) error {
	b, err := a.book(sessionID)
	if err != nil {
		return err
	}
	l, err := b.read()
	if err != nil {
		return err
	}
	for _, id := range findingIDs {
		has := func(findings []event.Finding) bool {
			return slices.ContainsFunc(findings, func(f event.Finding) bool { return f.ID == id })
		}
		e := l.find(func(e *entry) bool { return has(e.findings(b.owner, nil)) })
		if e == nil {
			return fmt.Errorf("%s has no finding %s", a.ID, id)
		}
		waivers, err := readWaivers(b.commonDir)
		if err != nil {
			return err
		}
		if _, err := waive([]item{b.item(e, waivers)}, []string{id}, reason, by); err != nil {
			return err
		}
	}
	return nil
}

// Critique has Codex critique a plan against the person's checkout, and records
// the result. A failure of Codex is a verdict, not an error.
func Critique(ctx context.Context, a Assignment, sessionID, plan string) (event.Verdict, event.Challenge, error) {
	b, err := a.book(sessionID)
	if err != nil {
		return event.Error, event.Challenge{}, err
	}
	c := critique{Plan: plan, Dir: a.Repo, Job: a.Job, Options: a.Options}
	c.run(ctx)
	if ctx.Err() != nil {
		return event.Error, event.Challenge{}, context.Cause(ctx)
	}
	return c.Result.Verdict, c.challenge(), b.recordCritique(ctx, c)
}

// Cancel ends an assignment's running reviews with all their processes. Their
// commits are left unreviewed, for the next Audit.
func Cancel(a Assignment) {
	b, err := a.book("")
	if err != nil {
		return // without a repository there are no jobs to find
	}
	l, _ := b.read() // nor without a ledger
	var stopping sync.WaitGroup
	for _, e := range l.Entries {
		if e.pending() {
			stopping.Go(func() { stopJob(e.Job) })
		}
	}
	stopping.Wait()
}

// stopJob leaves a job the time to end Codex, which has a process group of its own.
func stopJob(job proc.ID) { job.Stop(2 * proc.Grace) }
