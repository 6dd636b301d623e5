package challenger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tares/challenger/patch"
	"tares/internal/git"
)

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
	if err := b.tellApart(ctx, e, waivers); err != nil {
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
