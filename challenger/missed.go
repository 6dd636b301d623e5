package challenger

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"tares/challenger/witness"
	"tares/internal/codex"
	"tares/internal/config"
	"tares/internal/event"
)

// withMissed adds to a repository's ledgers, in memory only, the commits that a hook failed to take in.
func withMissed(ctx context.Context, commonDir string, ledgers []*ledger) ([]*ledger, error) {
	sessions, err := sessionsInDoubt()
	if err != nil {
		return nil, err
	}
	for _, s := range sessions {
		l := &ledger{Owner: s.Owner}
		at := slices.IndexFunc(ledgers, func(l *ledger) bool { return l.Owner.ID == s.Owner.ID })
		if at >= 0 {
			l = ledgers[at]
		}
		for _, w := range s.Watches {
			if w.CommonDir == commonDir && w.Moved() {
				if err := s.addMissed(ctx, l, w); err != nil {
					return nil, err
				}
			}
		}
		if at < 0 && len(l.Entries) > 0 {
			ledgers = append(ledgers, l)
		}
	}
	return ledgers, nil
}

// sessionsInDoubt returns the person's sessions that have not caught up since a hook failed.
func sessionsInDoubt() (sessions []session, err error) {
	files, err := os.ReadDir(config.Path("challenger", "sessions"))
	for _, file := range files {
		if name, inDoubt := strings.CutSuffix(file.Name(), doubtSuffix); inDoubt {
			var s session
			if _, err := load(config.Path("challenger", "sessions", name), &s); err != nil {
				return nil, withRemedy(err)
			}
			if !s.Owner.assigned() {
				sessions = append(sessions, s)
			}
		}
	}
	return sessions, ignore(os.ErrNotExist, err)
}

// addMissed enters what w has yet to see as unreviewed, unless its patch has had a verdict since.
func (s *session) addMissed(ctx context.Context, l *ledger, w witness.Watch) error {
	seen, err := w.Look(ctx)
	seen.Made = slices.DeleteFunc(seen.Made, func(c witness.Commit) bool { return l.bySHA(c.SHA) != nil || !s.owns(w, c, activity{}) })
	if err != nil || len(seen.Made) == 0 {
		return err
	}
	b := book{w.CommonDir, s.Owner}
	commits, err := b.store().Commits(ctx, seen.SHAs()...)
	if err != nil {
		return err
	}
	for _, commit := range commits {
		diff, err := b.store().Diff(ctx, commit.Parent, commit.SHA)
		if err != nil {
			return err
		}
		e := newEntry(commit, w.Dir, seen.Branch)
		e.Result = cmp.Or(b.verdictOf(diff.ID), &codex.Result{Verdict: event.Error, Failure: &codex.Failure{
			Cause: "a hook failed before it could start the review, as on a full or read-only disk",
			Fix:   "mend what the hook reported, then go on in the session or run `tares challenger review " + commit.SHA + "`",
		}})
		l.Entries = append(l.Entries, e)
	}
	return nil
}
