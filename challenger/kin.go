package challenger

import (
	"slices"

	"tares/internal/event"
)

// kin follows a change through amends, rebases and follow-up commits.
type kin struct {
	*ledger
	waivers []waiver
	below   []*entry // those in the history of the new commit
}

// earlierVersion returns the entry that e is an amend or a copy of, or nil. It
// is one of those beside e's history; kept says which of them a branch still has.
func (k kin) earlierVersion(e *entry, beside []*entry, kept map[string]bool) (best *entry) {
	bestLikeness := 1
	for _, old := range beside {
		rewritten := !kept[old.SHA] && overlap(old.Paths, e.Paths)
		likeness := 0
		switch {
		case old.Own.Same(e.Own):
			likeness = 4
		case old.Author == e.Author && old.Subject == e.Subject:
			likeness = 3
		case old.Author == e.Author && rewritten:
			likeness = 2
		case rewritten && !k.replaced(old) && (old.Parent == e.Parent || len(k.open(old)) > 0):
			likeness = 1 // reset and committed again
		}
		if likeness >= bestLikeness {
			best, bestLikeness = old, likeness
		}
	}
	return best
}

// judgedWith returns the entries below e that are one change with it.
func (k kin) judgedWith(e, earlier *entry, joins bool) (joined []*entry) {
	if earlier != nil && earlier.Own.Same(e.Own) {
		if copies, complete := k.copiesBelow(earlier.Covers); complete {
			return copies // a copy is judged as its original was
		}
	}
	wasFollowUp := earlier != nil && len(earlier.Covers) > 0
	members := map[string]bool{}
	for _, old := range uncovered(k.below) {
		open := k.open(old)
		// An amend that came in the same command gets a verdict of its own.
		awaitsOwn := old.Result == nil && !old.pending() && len(old.Covers) == 0 && !wasFollowUp
		// Findings that no longer block would swallow every later commit, so only a likely fix joins them.
		insists := joins && (old.Round < MaxRounds || k.Owner.assigned())
		if len(open) > 0 && !awaitsOwn && (insists || overlap(filesOf(open), e.Paths)) {
			for _, sha := range append(slices.Clone(old.Covers), old.SHA) {
				members[sha] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(k.below), func(old *entry) bool { return !members[old.SHA] })
}

// copiesBelow finds each of the commits, or a copy of it, in the new commit's history.
func (k kin) copiesBelow(shas []string) (copies []*entry, complete bool) {
	for _, sha := range shas {
		original := k.bySHA(sha)
		at := slices.IndexFunc(k.below, func(e *entry) bool { return e.SHA == sha })
		if at < 0 && original != nil {
			at = slices.IndexFunc(k.below, func(e *entry) bool { return e.Own.Same(original.Own) })
		}
		if at < 0 {
			return nil, false
		}
		copies = append(copies, k.below[at])
	}
	return copies, true
}

// inherit gives e its change, its round and the findings that it has to answer.
func (k kin) inherit(e, earlier *entry, joined []*entry) {
	forerunners := uncovered(joined)
	if earlier != nil {
		e.Replaces = earlier.SHA
		forerunners = append(forerunners, earlier)
	}
	for _, old := range forerunners {
		e.Change, e.Round = old.Change, max(e.Round, old.nextRound())
		for _, f := range k.open(old) {
			if !slices.ContainsFunc(e.Prior, func(p event.Finding) bool { return p.File == f.File && p.Title == f.Title && p.Body == f.Body }) {
				e.Prior = append(e.Prior, f)
			}
		}
	}
	if earlier != nil && earlier.Own.Same(e.Own) && len(earlier.Covers) == len(joined) {
		e.Round = earlier.Round
	}
}

func (k kin) open(e *entry) []event.Finding { return e.open(k.Owner, k.waivers) }

func (l *ledger) replaced(old *entry) bool {
	return l.find(func(e *entry) bool { return e.Replaces == old.SHA }) != nil
}

func filesOf(findings []event.Finding) []string {
	files := make([]string, len(findings))
	for i, f := range findings {
		files[i] = f.File
	}
	return files
}

// overlap reports whether two lists share a path.
func overlap(a, b []string) bool {
	sorted := slices.Sorted(slices.Values(b))
	return slices.ContainsFunc(a, func(path string) bool {
		_, found := slices.BinarySearch(sorted, path)
		return found
	})
}
