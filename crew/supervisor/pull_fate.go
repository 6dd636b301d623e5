package supervisor

import (
	"context"
	"errors"

	"tares/crew/board"
	"tares/internal/forge"
)

// fate is what has become of a pull request since Tares last pushed to it.
type fate int

const (
	untouched fate = iota
	refreshed      // it has a new head, with the same change
	landed         // on the crew's base
	taken          // somebody has closed it, changed it or aimed it elsewhere
)

func (l *localLine) fate(ctx context.Context, t *board.Ticket, view forge.View) fate {
	switch {
	case view.State == forge.Closed || view.Base != l.yard.Base:
		return taken
	case view.State == forge.Merged:
		return landed
	case view.Head == t.Pull.Head:
		return untouched
	case view.Head == t.Pull.Pushing || l.sameChange(ctx, t, view.Head):
		return refreshed
	}
	return taken
}

// sameChange reports whether a head that somebody else has pushed only brings
// the pull request up to date, as GitHub's own button does.
func (l *localLine) sameChange(ctx context.Context, t *board.Ticket, head string) bool {
	_, fetchErr := l.yard.Fetch(ctx, l.pullBranch(t.ID, *t.Pull))
	base, baseErr := l.Tip(ctx)
	ours, oursErr := l.yard.Source.MergeTree(ctx, base.Commit, t.Pull.Head)
	theirs, theirsErr := l.yard.Source.MergeTree(ctx, base.Commit, head)
	return errors.Join(fetchErr, baseErr, oursErr, theirsErr) == nil && ours == theirs
}
