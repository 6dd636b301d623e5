package challenger

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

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

// reach is what git still has of some entries' commits.
type reach struct {
	tips      []string
	inHistory map[string]bool // of the tips
	onBranch  map[string]bool // or under a tag
	excluded  map[string]bool // they do not count, wherever they are
}

// heads returns what is checked out where the entries' commits were made.
func (b book) heads(ctx context.Context, entries []*entry) (tips []string, err error) {
	dirs := map[string]bool{}
	for _, e := range entries {
		dirs[cmp.Or(b.owner.Workspace, e.Dir)] = true
	}
	for dir := range dirs {
		if _, err := os.Stat(dir + "/.git"); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		head, err := witness.Repo(dir).Resolve(ctx, "HEAD")
		if err == nil && head != "" && b.owner.assigned() {
			err = b.store().Import(ctx, dir, head)
		}
		if err != nil {
			return nil, err
		}
		if head != "" {
			tips = append(tips, head)
		}
	}
	return tips, nil
}

// survey looks for the entries' commits in the checkouts as they stand, on any more tips, and on the person's branches and tags.
func (b book) survey(ctx context.Context, entries []*entry, more ...string) (r reach, err error) {
	// Where Codex has passed everything, it makes no difference what is left.
	if !slices.ContainsFunc(entries, func(e *entry) bool { return !e.reviewed() || e.Result.Verdict == event.Fail }) {
		r.inHistory = map[string]bool{}
		for _, e := range entries {
			r.inHistory[e.SHA] = true
		}
		return r, nil
	}
	if r.tips, err = b.heads(ctx, entries); err != nil {
		return r, err
	}
	r.tips = append(r.tips, more...)
	if r.inHistory, err = b.store().Reachable(ctx, shasOf(entries), r.tips, false); err != nil || b.owner.assigned() {
		return r, err
	}
	rest := slices.DeleteFunc(shasOf(entries), func(sha string) bool { return r.inHistory[sha] })
	r.onBranch, err = b.store().Reachable(ctx, rest, nil, true)
	return r, err
}

// surveyRange looks for the entries' commits in base..tip.
func (b book) surveyRange(ctx context.Context, entries []*entry, base, tip string) (r reach, err error) {
	r.tips = []string{tip}
	if r.inHistory, err = b.store().Reachable(ctx, shasOf(entries), r.tips, false); err == nil {
		r.excluded, err = b.store().Reachable(ctx, shasOf(entries), []string{base}, false)
	}
	return r, err
}

// items returns the entries within reach that count, oldest first.
func (b book) items(ctx context.Context, l *ledger, r reach) ([]item, error) {
	waivers, err := readWaivers(b.commonDir)
	if err != nil {
		return nil, err
	}
	live, err := b.live(ctx, l, r)
	if err != nil {
		return nil, err
	}

	var items []item
	latest := uncovered(live)
	for _, e := range live {
		covered := !slices.Contains(latest, e)
		if covered && !slices.Contains(r.tips, e.SHA) {
			continue
		}
		if err := b.tellApart(ctx, e, waivers); err != nil { // a waiver may be younger than the entry
			return nil, err
		}
		it := b.item(e, waivers)
		switch {
		case slices.Contains(r.tips, e.SHA):
			it.place = atHead
		case r.inHistory[e.SHA]:
			it.place = belowHead
		default:
			it.place = elsewhere
		}
		if len(it.open) > 0 {
			if pushed, err := b.store().OnRemote(ctx, e.SHA); err != nil {
				return nil, err
			} else if pushed {
				it.place = published
			}
		}
		// A fix on another branch does nothing for a tip that ends in the blocked commit.
		if !covered || it.blocked() && it.place == atHead {
			items = append(items, it)
		}
	}
	return items, nil
}

// live returns the entries within reach. A backup does not bring back a commit
// that has been amended, but nor does a copy take it off the branch where it was made.
func (b book) live(ctx context.Context, l *ledger, r reach) (live []*entry, err error) {
	for _, e := range l.Entries {
		counts := r.inHistory[e.SHA] || r.onBranch[e.SHA] && !l.replaced(e)
		if !counts && r.onBranch[e.SHA] && e.Branch != "" {
			stayed, err := b.store().Reachable(ctx, []string{e.SHA}, []string{"refs/heads/" + e.Branch}, false)
			if err != nil {
				return nil, err
			}
			counts = stayed[e.SHA]
		}
		if counts && !r.excluded[e.SHA] {
			live = append(live, e)
		}
	}
	return live, nil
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
	r, err := b.survey(ctx, l.Entries, more...)
	if err != nil {
		return nil, err
	}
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
