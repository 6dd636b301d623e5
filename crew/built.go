package crew

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"tares/crew/board"
	"tares/crew/workspace"
	"tares/internal/git"
	"tares/internal/text"
)

// AddBuilt puts work that Tares has made itself on the board, with a branch as any ticket has.
func AddBuilt(ctx context.Context, b *board.Board, yard *workspace.Yard, spec board.Spec, handIn board.HandIn) (*board.Ticket, error) {
	t, err := b.AddBuilt(spec, handIn)
	if err != nil {
		return nil, err
	}
	return t, yard.Adopt(ctx, t)
}

// Reverted is what came of a revert.
type Reverted struct {
	Ticket     string   // the new one
	Conflict   bool     // a builder has to do it
	Dependants []string // the tickets that came after the reverted one, directly or not
}

// Revert sends the undoing of a merged ticket through the queue.
func (c *Crew) Revert(ctx context.Context, id string) (result Reverted, err error) {
	b, err := c.Load()
	if err != nil {
		return result, err
	}
	old, err := b.Find(id)
	if err != nil {
		return result, err
	}
	if old.Stage != board.Merged {
		return result, fmt.Errorf("%s is not merged, so there is nothing to revert; `tares factory ticket cancel %[1]s` stops it", old.ID)
	}
	if result.Dependants, err = c.dependants(old.ID); err != nil {
		return result, err
	}
	yards, err := c.Yards(ctx, workspace.NewRunner(c.Settings))
	if err != nil {
		return result, err
	}
	yard, landed := yards[old.Repo], old.Work()
	spec := board.Spec{
		Title: text.Head(fmt.Sprintf("Revert %s: %s", old.ID, old.Title), board.MaxTitle-3), Repo: old.Repo,
		Body: fmt.Sprintf("Undo %s, which landed as the commits %s..%s, and keep what has landed since.", old.ID, landed.From, landed.To),
	}
	if old.Onto != "" { // it has not left its goal's branch
		if spec.Goal = b.Goal(old.Goal); spec.Goal == nil || spec.Goal.Delivered {
			return result, fmt.Errorf("%s is not on the base but in its goal's pull request; ask for the change with `tares factory crew tell %s MESSAGE`", old.ID, cmp.Or(old.Carrier, "TICKET"))
		}
	}
	if i := slices.IndexFunc(b.Tickets, func(t *board.Ticket) bool { return t.Body == spec.Body && !t.Finished() }); i >= 0 {
		return result, fmt.Errorf("%s is reverting it already; see `tares factory ticket show %[1]s`", b.Tickets[i].ID)
	}
	handIn, err := undo(ctx, yard, old.Onto, landed, spec)
	if _, result.Conflict = errors.AsType[*git.ConflictError](err); err != nil && !result.Conflict {
		return result, err
	}
	err = c.Update(func(b *board.Board) (err error) {
		var t *board.Ticket
		if spec.Goal != nil {
			spec.Goal = b.Goal(spec.Goal.ID)
		}
		if result.Conflict {
			t, err = b.Add(spec)
		} else {
			t, err = AddBuilt(ctx, b, yard, spec, handIn)
		}
		if err != nil {
			return err
		}
		result.Ticket = t.ID
		return nil
	})
	return result, err
}

func undo(ctx context.Context, yard *workspace.Yard, onto string, landed board.Range, spec board.Spec) (board.HandIn, error) {
	base, err := yard.Latest(ctx, onto)
	if err != nil {
		return board.HandIn{}, err
	}
	tree, err := yard.Source.Apply(ctx, base.Tip, landed.To, landed.From)
	if err != nil {
		return board.HandIn{}, err
	}
	if tree == base.Tree {
		return board.HandIn{}, fmt.Errorf("%s holds none of that ticket's changes any more; see `git log %[1]s`", base.Branch)
	}
	tip, err := yard.Source.Commit(ctx, git.Draft{Tree: tree, Parents: []string{base.Commit}, Message: spec.Title + "\n\n" + spec.Body})
	if err != nil {
		return board.HandIn{}, err
	}
	return yard.HandIn(ctx, base.Commit, tip.Commit, spec.Title, spec.Body)
}

func (c *Crew) dependants(id string) (found []string, err error) {
	view, err := c.View(All)
	after := map[string][]string{}
	for _, t := range view.Tickets {
		for _, before := range t.After {
			if t.State != string(board.Cancelled) {
				after[before] = append(after[before], t.ID)
			}
		}
	}
	for next := []string{id}; len(next) > 0; next = next[1:] {
		for _, dependant := range after[next[0]] {
			if !slices.Contains(found, dependant) {
				found, next = append(found, dependant), append(next, dependant)
			}
		}
	}
	return found, err
}
