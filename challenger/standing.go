package challenger

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"tares/challenger/witness"
	"tares/internal/event"
)

// place is where a commit stands, which says how to fix it.
type place int

const (
	atHead place = iota
	belowHead
	elsewhere // not in the checkout's history
	published // on a remote
)

// item is an entry that counts: git still has its commit, and no later commit is judged with it.
type item struct {
	*entry
	book   book
	open   []event.Finding
	others []event.Finding // advice, and what was waived
	place  place
	news   bool // the session is hearing its result now
}

// reach says which commits count.
type reach struct {
	tips     []string // and their history
	not      string   // except this history
	branches bool     // and the latest version of whatever is on a local branch
}

// heads returns the reach of the checkouts where a ledger's commits were made.
func (b book) heads(ctx context.Context, l *ledger) (reach, error) {
	r := reach{branches: !b.owner.assigned()}
	var dirs []string
	for _, e := range l.Entries {
		if dir := e.Dir; !b.owner.assigned() && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	if b.owner.assigned() {
		dirs = []string{b.owner.Workspace}
	}
	for _, dir := range dirs {
		if _, err := os.Stat(dir + "/.git"); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		head, err := witness.Repo(dir).Resolve(ctx, "HEAD")
		if err == nil && head != "" && b.owner.assigned() {
			err = b.store().Import(ctx, dir, head)
		}
		if err != nil {
			return r, err
		}
		if head != "" {
			r.tips = append(r.tips, head)
		}
	}
	return r, nil
}

// items returns the entries within reach that count, oldest first.
func (b book) items(ctx context.Context, l *ledger, r reach) ([]item, error) {
	waivers, err := readWaivers(b.commonDir)
	if err != nil {
		return nil, err
	}
	store, shas := b.store(), shasOf(l.Entries)
	inHistory, err := store.Reachable(ctx, shas, r.tips, false)
	if err != nil {
		return nil, err
	}
	var onBranch, excluded map[string]bool
	if r.branches && len(inHistory) < len(shas) {
		onBranch, err = store.Reachable(ctx, shas, nil, true)
	} else if r.not != "" {
		excluded, err = store.Reachable(ctx, shas, []string{r.not}, false)
	}
	if err != nil {
		return nil, err
	}
	// A backup branch does not bring back a commit that has been amended.
	live := slices.DeleteFunc(slices.Clone(l.Entries), func(e *entry) bool {
		return excluded[e.SHA] || !inHistory[e.SHA] && (!onBranch[e.SHA] || l.replaced(e))
	})

	var items []item
	for _, e := range uncovered(live) {
		it := b.item(e, waivers)
		switch {
		case slices.Contains(r.tips, e.SHA):
			it.place = atHead
		case inHistory[e.SHA]:
			it.place = belowHead
		default:
			it.place = elsewhere
		}
		if len(it.open) > 0 {
			if pushed, err := store.OnRemote(ctx, e.SHA); err != nil {
				return nil, err
			} else if pushed {
				it.place = published
			}
		}
		items = append(items, it)
	}
	return items, nil
}

func (b book) item(e *entry, waivers []waiver) item {
	it := item{entry: e, book: b}
	for _, f := range e.findings(b.owner, waivers) {
		if blocks(f) {
			it.open = append(it.open, f)
		} else {
			it.others = append(it.others, f)
		}
	}
	return it
}

// current returns the items of the checkouts as they stand, and of any more tips.
func (b book) current(ctx context.Context, more ...string) ([]item, error) {
	l, err := b.read()
	if err != nil {
		return nil, err
	}
	// A ledger in which Codex passed everything needs no look at git.
	if !slices.ContainsFunc(l.Entries, func(e *entry) bool { return !e.reviewed() || e.Result.Verdict == event.Fail }) {
		var items []item
		for _, e := range l.Entries {
			items = append(items, b.item(e, nil))
		}
		return items, nil
	}
	r, err := b.heads(ctx, l)
	if err != nil {
		return nil, err
	}
	r.tips = append(r.tips, more...)
	return b.items(ctx, l, r)
}

// retry starts the reviews of items again.
func (b book) retry(items []item, tell bool) error {
	if len(items) == 0 {
		return nil
	}
	return b.update(func(l *ledger) error {
		for _, it := range items {
			if e := l.byID(it.ID); e != nil && !e.pending() && !e.reviewed() {
				e.Untold = e.Untold || tell
				if err := b.launch(e); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func keepIf(items []item, wanted func(item) bool) []item {
	return slices.DeleteFunc(slices.Clone(items), func(it item) bool { return !wanted(it) })
}

func (it item) blocked() bool { return len(it.open) > 0 }
func (it item) capped() bool  { return it.blocked() && it.nextRound() > MaxRounds }

// blocking returns the open findings in the order in which they are numbered.
func blocking(items []item) (findings []event.Finding) {
	for _, it := range items {
		findings = append(findings, it.open...)
	}
	return unique(findings)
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

// Clean reports whether every commit has been reviewed and nothing blocks.
func (s Standing) Clean() bool { return len(s.Blocking) == 0 && len(s.Unreviewed) == 0 }
