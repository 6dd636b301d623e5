package crew

import (
	"cmp"
	"context"
	"slices"

	"tares/crew/board"
	"tares/internal/event"
	"tares/internal/git"
)

// How many finished tickets a view holds, beside the open ones.
const (
	Recent = 100
	All    = -1
)

// View returns the board as people see it, with up to finished tickets from the archive.
func (c *Crew) View(finished int) (event.Board, error) {
	b, err := c.Load()
	if err != nil {
		return event.Board{}, err
	}
	view := b.View()
	view.Crew = c.ID
	past, err := c.Store.Lines(finished)
	view.Tickets = append(view.Tickets, past...)
	slices.SortStableFunc(view.Tickets, func(x, y event.Ticket) int { return cmp.Or(len(x.ID)-len(y.ID), cmp.Compare(x.ID, y.ID)) })
	view.Tickets = slices.CompactFunc(view.Tickets, func(x, y event.Ticket) bool { return x.ID == y.ID })
	return view, err
}

// Diff returns a ticket's change as it landed, was handed in, or stands on its branch.
// Options go to `git diff`.
func (c *Crew) Diff(ctx context.Context, t *board.Ticket, options ...string) (string, error) {
	repo := c.Repo(t.Repo)
	if repo == nil || !t.Started {
		return "", nil
	}
	commits := t.Work().From + ".." + t.Work().To
	if t.Work().To == "" {
		if tip, err := (git.Repo{Dir: repo.Path}).Resolve(ctx, "refs/heads/"+t.Branch()); tip == "" {
			return "", err
		}
		commits = cmp.Or(t.Onto, repo.Base) + "...refs/heads/" + t.Branch()
	}
	return git.Repo{Dir: repo.Path}.Output(ctx, slices.Concat([]string{"diff", "--no-color", "--no-ext-diff", "--no-textconv"}, options, []string{commits, "--"})...)
}
