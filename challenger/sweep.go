package challenger

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"tares/challenger/patch"
	"tares/challenger/witness"
)

const (
	maxWatches = 500 // checkouts of one session, submodules included
	maxBatch   = 200 // commits of one command; more is a rewrite of history, at the person's expense
)

var errTooMany = errors.New("one command made more than 200 commits, so none of them was reviewed; `tares challenger review --base REF` reviews them as one")

// unwatched reports whether dir is in a checkout that the session should watch and does not.
func (s *session) unwatched(dir string) bool {
	watched := func(dir string) bool {
		return slices.ContainsFunc(s.Watches, func(w witness.Watch) bool { return w.Dir == dir })
	}
	if s.Owner.assigned() || watched(dir) || len(s.Watches) >= maxWatches {
		return false
	}
	if top, found := witness.Top(dir); found && watched(top) && isPlainPath(dir, top) {
		return false
	}
	w, found := witness.Find(dir, time.Now())
	return found && !watched(w.Dir)
}

// isPlainPath reports whether the way from top down to dir has no symbolic link, which could lead to another checkout.
func isPlainPath(dir, top string) bool {
	for ; len(dir) > len(top); dir = filepath.Dir(dir) {
		if info, err := os.Lstat(dir); err == nil && info.Mode()&os.ModeSymlink != 0 {
			return false
		}
	}
	return true
}

// watch starts watching the checkout that holds dir and its submodules, for
// commits written since a time. The zero time stands for now.
func (s *session) watch(ctx context.Context, dir string, since time.Time) {
	if !s.unwatched(dir) {
		return
	}
	w, _ := witness.Find(dir, since)
	if since.IsZero() {
		w.Skip(ctx)
	}
	s.Watches = append(s.Watches, w)
	// It has a ledger here if it was turned off and on again, or the repository has moved.
	if _, err := os.Stat(book{w.CommonDir, s.Owner}.path()); err == nil {
		s.addBook(w.CommonDir)
	}
	for _, submodule := range w.Submodules() {
		s.watch(ctx, submodule, since)
	}
}

func (s *session) moved() bool {
	return slices.ContainsFunc(s.Watches, func(w witness.Watch) bool { return w.Moved() })
}

// sweep lets prepare change the session, then starts the reviews of all that it has committed since the last sweep.
func (h Hook) sweep(ctx context.Context, s *session, a activity, prepare func(*session)) error {
	var sweeping error
	err := h.change(s, func(s *session) error {
		prepare(s)
		sweeping = s.sweep(ctx, a) // what it got done is saved, even if it fails elsewhere
		return nil
	})
	return errors.Join(sweeping, err)
}

func (s *session) sweep(ctx context.Context, a activity) error {
	var problems []error
	for i := range s.Watches {
		w := s.Watches[i]
		if !w.Moved() {
			continue
		}
		seen, err := w.Look(ctx)
		if err == nil {
			err = s.take(ctx, w, seen, a)
		}
		if errors.Is(err, errDamaged) {
			return err
		}
		if problems = append(problems, err); ignore(errTooMany, err) == nil {
			s.Watches[i] = w // after a failure the next hook looks again
		}
	}
	return errors.Join(problems...)
}

func (s *session) take(ctx context.Context, w witness.Watch, seen witness.Sighting, a activity) error {
	b := book{cmp.Or(s.Home, w.CommonDir), s.Owner}
	var shas []string
	rebased := map[string]bool{}
	for _, made := range seen.Made {
		if s.owns(w, made, a) {
			shas, rebased[made.SHA] = append(shas, made.SHA), made.Rebased
		}
	}
	if len(shas) == 0 {
		return nil
	}
	if s.Owner.assigned() {
		if err := b.store().Import(ctx, w.Dir, shas...); err != nil {
			return err
		}
	}
	commits, err := b.store().Commits(ctx, shas...)
	if err == nil && !s.Owner.assigned() && slices.ContainsFunc(seen.Made, func(c witness.Commit) bool { return c.Rebased }) {
		commits, err = b.withoutOthersCopies(ctx, commits, rebased, seen.Previous, w.Head)
	}
	if err != nil {
		return err
	}
	if len(commits) > maxBatch {
		return errTooMany
	}
	s.addBook(b.commonDir)
	s.Untold = true
	return b.admit(ctx, arrival{commits: commits, dir: w.Dir, branch: seen.Branch, joins: s.rules().enforced(), tell: true})
}

// passOver skips what the person has committed. Where they only rebased or
// reworded a commit of the session's, the copy takes its place and its verdict.
func (s *session) passOver(ctx context.Context) (err error) {
	for i := range s.Watches {
		w := &s.Watches[i]
		if !s.Owner.assigned() && slices.Contains(s.Books, w.CommonDir) && w.Moved() {
			err = errors.Join(err, book{w.CommonDir, s.Owner}.followCopies(ctx, w, s.rules().enforced()))
		}
		w.Skip(ctx)
	}
	return err
}

func (b book) followCopies(ctx context.Context, w *witness.Watch, joins bool) error {
	seen, err := w.Look(ctx)
	if err != nil || len(seen.Made) == 0 {
		return err
	}
	l, err := b.read()
	if err != nil {
		return err
	}
	commits, err := b.store().Commits(ctx, seen.SHAs()...)
	commits = slices.DeleteFunc(commits, func(c patch.Commit) bool {
		if l.find(func(e *entry) bool { return e.Author == c.Author }) == nil {
			return true
		}
		diff, diffErr := b.store().Diff(ctx, c.Parent, c.SHA)
		err = cmp.Or(err, diffErr)
		return l.find(func(e *entry) bool { return e.Own.Same(diff.ID) && (e.reviewed() || e.Result == nil) }) == nil
	})
	if err != nil {
		return err
	}
	return b.admit(ctx, arrival{commits: commits, dir: w.Dir, branch: seen.Branch, joins: joins})
}

// withoutOthersCopies leaves out the commits that a rebase copied, unchanged, from ones that were not the session's.
func (b book) withoutOthersCopies(ctx context.Context, commits []patch.Commit, rebased map[string]bool, oldHead, newHead string) ([]patch.Commit, error) {
	if oldHead == "" {
		return commits, nil
	}
	l, err := b.read()
	if err != nil {
		return nil, err
	}
	store := b.store()
	originals, err := store.Range(ctx, newHead, oldHead, "-n", "1000")
	if err != nil {
		return nil, err
	}
	patches := map[string]patch.ID{}
	patchOf := func(c patch.Commit) patch.ID {
		if _, known := patches[c.SHA]; !known {
			diff, diffErr := store.Diff(ctx, c.Parent, c.SHA)
			patches[c.SHA], err = diff.ID, cmp.Or(err, diffErr)
		}
		return patches[c.SHA]
	}
	commits = slices.DeleteFunc(commits, func(c patch.Commit) bool {
		return rebased[c.SHA] && slices.ContainsFunc(originals, func(o patch.Commit) bool {
			return o.Author == c.Author && l.bySHA(o.SHA) == nil && patchOf(o).Same(patchOf(c))
		})
	})
	return commits, err
}
