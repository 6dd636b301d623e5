package challenger

import (
	"context"
	"slices"

	"tares/challenger/patch"
	"tares/internal/proc"
)

// arrival is a batch of commits on their way into a ledger.
type arrival struct {
	commits     []patch.Commit // parents first
	dir, branch string
	joins       bool // a new commit on top of a blocked one is its next round
	tell        bool // a session waits to hear the results
}

// admit gives each commit that is new to the ledger an entry, and its verdict or a job that will get one.
func (b book) admit(ctx context.Context, a arrival) error {
	waivers, err := readWaivers(b.commonDir)
	if err != nil {
		return err
	}
	return b.update(func(l *ledger) error {
		var added []*entry
		for _, commit := range a.commits {
			if l.bySHA(commit.SHA) != nil {
				continue
			}
			e := newEntry(commit, a.dir, a.branch)
			if err := b.relate(ctx, l, e, waivers, a.joins); err != nil {
				return err
			}
			if err := claim(b.commonDir, e.SHA, b.owner.ID); err != nil {
				return err
			}
			e.Result = b.verdictOf(e.Judged)
			e.Reused = e.Result != nil
			l.Entries, added = append(l.Entries, e), append(added, e)
		}
		for _, e := range uncovered(added) {
			e.Untold = a.tell
			switch {
			case e.Result == nil:
				err = b.launch(e)
			case a.tell || !b.owner.assigned(): // an audit sees every commit again, which is no news
				err = b.record(e, waivers, 0)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// uncovered returns the entries that none of the others is judged together with.
func uncovered(entries []*entry) []*entry {
	covered := map[string]bool{}
	for _, e := range entries {
		for _, sha := range e.Covers {
			covered[sha] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return covered[e.SHA] })
}

// relate works out which change e belongs to, and what Codex has to judge.
func (b book) relate(ctx context.Context, l *ledger, e *entry, waivers []waiver, joins bool) error {
	store := b.store()
	diff, err := store.Diff(ctx, e.Parent, e.SHA)
	if err != nil {
		return err
	}
	e.Own, e.Paths, e.Judged = diff.ID, diff.Paths(), diff.ID
	if err := b.tellApart(ctx, e, waivers); err != nil {
		return err
	}

	reachable, err := store.Reachable(ctx, shasOf(l.Entries), []string{e.SHA}, false)
	if err != nil {
		return err
	}
	var below, beside []*entry
	for _, other := range l.Entries {
		if reachable[other.SHA] {
			below = append(below, other)
		} else {
			beside = append(beside, other)
		}
	}
	kept, err := store.Reachable(ctx, shasOf(beside), nil, !b.owner.assigned())
	if err != nil {
		return err
	}
	k := kin{ledger: l, waivers: waivers, below: below}
	earlier := k.earlierVersion(e, beside, kept)
	joined := k.judgedWith(e, earlier, joins)
	k.inherit(e, earlier, joined)
	if len(joined) == 0 {
		return nil
	}

	paths := map[string]bool{}
	for _, member := range append(slices.Clone(joined), e) {
		for _, path := range member.Paths {
			paths[path] = true
		}
	}
	e.Covers = shasOf(joined)
	base, err := b.commonBase(ctx, joined)
	if err == nil {
		e.Base, diff, err = store.Narrow(ctx, base, e.SHA, paths)
		e.Judged = diff.ID
	}
	for _, old := range uncovered(joined) {
		if old.Judged.Same(e.Judged) { // an empty commit is no answer, and must not run the rounds out
			e.Round = old.Round
		}
	}
	return err
}

// commonBase returns the latest commit that comes before all of the entries.
func (b book) commonBase(ctx context.Context, entries []*entry) (string, error) {
	parents := make([]string, len(entries))
	for i, e := range entries {
		parents[i] = e.Parent
	}
	if len(parents) == 1 || slices.Contains(parents, "") {
		return slices.Min(parents), nil
	}
	base, err := b.store().Output(ctx, append([]string{"merge-base", "--octopus"}, parents...)...)
	if proc.ExitedWith(err, 1) {
		return "", nil // their histories are unrelated
	}
	return base, err
}
