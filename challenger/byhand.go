package challenger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tares/challenger/patch"
	"tares/internal/event"
	"tares/internal/git"
)

// What the person does from their own terminal.

// Change is where one commit stands.
type Change struct {
	SessionID string          `json:"session_id"` // empty for a review by hand
	Commit    string          `json:"commit"`
	Subject   string          `json:"subject"`
	Branch    string          `json:"branch"`
	Round     int             `json:"round"`
	Verdict   event.Verdict   `json:"verdict"` // empty while it is pending
	Pending   bool            `json:"pending"`
	Blocking  []event.Finding `json:"blocking"`
	Findings  []event.Finding `json:"findings"` // the blocking ones, then advice and the waived
	Reused    bool            `json:"reused,omitempty"`
	Tokens    event.Tokens    `json:"tokens,omitzero"`
	Cause     string          `json:"cause,omitempty"` // why it is unreviewed
	Fix       string          `json:"fix,omitempty"`
}

func (it item) change() Change {
	c := Change{
		SessionID: it.book.owner.SessionID, Commit: it.SHA, Subject: it.Subject, Branch: it.Branch, Round: it.Round,
		Pending: it.pending() && it.Job.Alive(), Reused: it.Reused,
		Blocking: append([]event.Finding{}, it.open...), Findings: append([]event.Finding{}, slices.Concat(it.open, it.others)...),
	}
	if !c.Pending {
		result := cmp.Or(it.Result, new(diedResult()))
		if c.Verdict = result.Verdict; !it.Reused {
			c.Tokens = result.Tokens
		}
		if result.Failure != nil {
			c.Cause, c.Fix = result.Failure.Cause, result.Failure.Fix
		}
	}
	return c
}

// Review has Codex review one revision in the checkout at dir or, given a base,
// all that the revision adds to it. A patch that has a verdict keeps it. A
// failure of Codex is a verdict, not an error.
func Review(ctx context.Context, dir, rev, base string, o Options) (Change, error) {
	checkout, err := git.Open(ctx, dir)
	if err != nil {
		return Change{}, err
	}
	b := book{checkout.CommonDir, owner{ID: "by-hand", Options: o}}
	e, err := b.subject(ctx, checkout, cmp.Or(rev, "HEAD"), base)
	if err != nil {
		return Change{}, err
	}
	waivers, err := readWaivers(b.commonDir)
	if err != nil {
		return Change{}, err
	}
	enter := func(l *ledger) error {
		l.Owner = b.owner
		// Only the latest review by hand stands, so that old ones do not pile up in the status.
		l.Entries = append(slices.DeleteFunc(l.Entries, func(old *entry) bool { return !old.Waiter.Alive() }), e)
		if e.Result = b.verdictOf(e.Judged); e.Result == nil {
			return errors.Join(ClearOutage(), b.launch(e))
		}
		e.Reused = true
		return b.record(e, waivers, 0)
	}
	if err := renew(b.path(), enter); err != nil {
		return Change{}, err
	}
	if err := b.await(ctx, func(other *entry) bool { return other.ID == e.ID }); err != nil {
		stopJob(e.Job)
		return Change{}, err
	}
	l, err := b.read()
	if err != nil {
		return Change{}, err
	}
	return b.item(cmp.Or(l.byID(e.ID), e), waivers).change(), nil
}

// subject returns the entry for a review by hand.
func (b book) subject(ctx context.Context, checkout git.Checkout, rev, base string) (*entry, error) {
	resolve := func(rev string) (string, error) {
		sha, err := checkout.Resolve(ctx, rev)
		if err == nil && sha == "" {
			err = fmt.Errorf("%q names no commit; `git log --oneline` lists them", rev)
		}
		return sha, err
	}
	sha, err := resolve(rev)
	if err != nil {
		return nil, err
	}
	store := b.store()
	commits, err := store.Commits(ctx, sha)
	if err != nil {
		return nil, err
	}
	e := newEntry(commits[0], checkout.Dir, "")
	if e.Branch, err = checkout.Branch(ctx); err != nil {
		return nil, err
	}
	if base != "" {
		if e.Base, err = resolve(base); err != nil {
			return nil, err
		}
		if e.Base, err = store.Output(ctx, "merge-base", e.Base, sha); err != nil {
			return nil, fmt.Errorf("%s and %s have no commit in common; in a shallow clone, run `git fetch --unshallow`", base, rev)
		}
		if e.Base == sha {
			return nil, fmt.Errorf("%s adds no commit to %s, so there is nothing to review", rev, base)
		}
	} else if e.Parent == "" && hasLostParent(ctx, store, sha) {
		return nil, fmt.Errorf("this shallow clone lacks the parent of %s; run `git fetch --deepen 1`", rev)
	}
	diff, err := store.Diff(ctx, e.Base, sha)
	e.Own, e.Judged, e.Paths = diff.ID, diff.ID, diff.Paths()
	return e, err
}

func hasLostParent(ctx context.Context, store patch.Store, sha string) bool {
	commit, _ := store.Output(ctx, "cat-file", "commit", sha) // it has just been read
	header, _, _ := strings.Cut(commit, "\n\n")
	return strings.Contains(header, "\nparent ")
}

// Status is what needs attention in the person's own sessions in one repository.
type Status struct {
	Blocking []event.Finding `json:"blocking"` // in the order of their numbers
	Changes  []Change        `json:"changes"`  // blocked, unreviewed or pending
	items    []item
}

// ReadStatus returns the status of a repository. The latest session comes first,
// so that its findings have the numbers which it showed.
func ReadStatus(ctx context.Context, commonDir string) (Status, error) {
	files, err := os.ReadDir(statePath(commonDir, "ledgers"))
	if err = ignore(os.ErrNotExist, err); err != nil {
		return Status{}, err
	}
	var ledgers []*ledger
	for _, file := range files {
		if filepath.Ext(file.Name()) != ".json" || strings.HasPrefix(file.Name(), assignmentPrefix) {
			continue
		}
		l, path := new(ledger), statePath(commonDir, "ledgers", file.Name())
		if _, err := load(path, l); err != nil {
			return Status{}, fmt.Errorf("%w; remove the file to go on without it", err)
		}
		if len(l.Entries) > 0 {
			ledgers = append(ledgers, l)
		}
	}
	latest := func(l *ledger) string {
		if l.Owner.SessionID == "" {
			return "" // reviews by hand come last
		}
		return l.Entries[len(l.Entries)-1].ID
	}
	slices.SortFunc(ledgers, func(a, b *ledger) int { return cmp.Compare(latest(b), latest(a)) })

	status := Status{Changes: []Change{}}
	for _, l := range ledgers {
		items, err := book{commonDir, l.Owner}.current(ctx)
		if err != nil {
			return Status{}, err
		}
		for _, it := range keepIf(items, func(it item) bool { return it.blocked() || !it.reviewed() }) {
			status.items = append(status.items, it)
			if !slices.ContainsFunc(status.Changes, func(c Change) bool { return c.Commit == it.SHA && it.book.owner.SessionID == "" }) {
				status.Changes = append(status.Changes, it.change())
			}
		}
	}
	status.Blocking = append([]event.Finding{}, blocking(status.items)...)
	return status, nil
}

// Waive waives those of the blocking findings in the person's name, and returns them.
func (s Status) Waive(ctx context.Context, ids []string, reason string) ([]event.Finding, error) {
	if len(s.items) == 0 {
		return nil, nil
	}
	return waive(s.items, ids, reason, person(ctx, s.items[0].book))
}
