// Package queue lands judged tickets: it stacks them on their branch, has every
// commit audited and the result tested, and moves the branch to exactly that.
package queue

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"tares/crew/board"
	"tares/internal/git"
)

// Line is a branch that tickets land on.
type Line interface {
	Tip(ctx context.Context) (git.Tip, error)
	Contains(ctx context.Context, tip, commit string) (bool, error)
	// Stack copies a ticket's commits onto a tip, or fails with a *git.ConflictError.
	Stack(ctx context.Context, onto git.Tip, t *board.Ticket) (git.Tip, error)
	Audit(ctx context.Context, t *board.Ticket, commits board.Range) (board.Audit, error)
	// Trial names a tree together with the way that it is tested.
	Trial(tree string) string
	Test(ctx context.Context, base, commit string) (passed bool, output string, err error)
	// Advance moves the branch. It may fail with git.ErrMoved, a *git.ObstacleError or ErrPending.
	Advance(ctx context.Context, from, to git.Tip, tickets []*board.Ticket) error
	// Rest waits a moment for the person to clear an obstacle.
	Rest(ctx context.Context) error
}

// ErrPending says that the work has been offered to the branch, and others will take it from there.
var ErrPending = errors.New("the work is offered but not merged")

// Queue is one repository's merge queue.
type Queue struct {
	Repo string
	// Update saves a change to the board before it returns. What it hands out stays as it was.
	Update func(func(*board.Board) error) error
	// Line returns the line for a ticket's Onto.
	Line func(onto string) Line
}

// pass is one look at a batch of tickets.
type pass struct {
	Queue
	line    Line
	tickets []*board.Ticket
	tips    []git.Tip // the branch as it is, and then with each ticket added
}

// Work takes the next batch as far as it can go: some of it lands, or one
// ticket is sent elsewhere. It can be cut short anywhere and run again.
func (q Queue) Work(ctx context.Context) error {
	var batch []*board.Ticket
	if err := q.Update(func(b *board.Board) error {
		batch = b.Batch(q.Repo)
		return nil
	}); err != nil || len(batch) == 0 {
		return err
	}
	p := &pass{Queue: q, line: q.Line(batch[0].Onto)}
	base, err := p.line.Tip(ctx)
	if err != nil {
		return err
	}
	p.tips = []git.Tip{base}
	if cutShort := slices.DeleteFunc(slices.Clone(batch), func(t *board.Ticket) bool { return t.Landing == nil }); len(cutShort) > 0 {
		if err := p.recover(ctx, cutShort); err != nil {
			return err
		}
		return q.Work(ctx)
	}
	for _, step := range []func(context.Context, []*board.Ticket) (bool, error){p.stack, p.audit} {
		if proceed, err := step(ctx, batch); err != nil || !proceed {
			return err
		}
	}
	return p.prove(ctx)
}

// recover settles landings whose end nobody knows. Git says whether they happened.
func (p *pass) recover(ctx context.Context, tickets []*board.Ticket) error {
	tip, err := p.line.Tip(ctx)
	if err != nil {
		return err
	}
	for _, t := range tickets {
		landed, err := p.line.Contains(ctx, tip.Commit, t.Landing.To)
		if err == nil {
			err = p.settle([]*board.Ticket{t}, landed, "")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) stack(ctx context.Context, batch []*board.Ticket) (proceed bool, err error) {
	for i, t := range batch {
		tip, err := p.line.Stack(ctx, p.tips[len(p.tips)-1], t)
		_, conflict := errors.AsType[*git.ConflictError](err)
		switch {
		case conflict && i == 0:
			return false, p.bounce(t, board.Conflict, err.Error())
		case conflict: // perhaps only with a ticket that will not land, so it gets its turn afterwards
		case err != nil:
			return false, fmt.Errorf("put %s on its branch: %w", t.ID, err)
		default:
			p.tickets, p.tips = append(p.tickets, t), append(p.tips, tip)
		}
	}
	return true, nil
}

// commits returns the stacked copies of a ticket's commits.
func (p *pass) commits(ticket int) board.Range {
	return board.Range{From: p.tips[ticket].Commit, To: p.tips[ticket+1].Commit}
}

func (p *pass) audit(ctx context.Context, _ []*board.Ticket) (proceed bool, err error) {
	audits := make([]board.Audit, len(p.tickets))
	group, ctx := errgroup.WithContext(ctx)
	for i, t := range p.tickets {
		group.Go(func() (err error) {
			audits[i], err = p.line.Audit(ctx, t, p.commits(i))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return false, err
	}
	admitted := 0
	err = p.eachPinned(p.tickets, func(b *board.Board, t *board.Ticket, i int) {
		if b.Admit(t, audits[i]) {
			admitted++
		}
	})
	return admitted == len(p.tickets), err
}

// prove tests until the board knows what lands or what is to blame.
func (p *pass) prove(ctx context.Context) error {
	var trials []string
	for _, tip := range p.tips {
		trials = append(trials, p.line.Trial(tip.Tree))
	}
	for {
		var move board.Move
		if err := p.Update(func(b *board.Board) error {
			move = b.NextMove(p.tickets[0], trials)
			return nil
		}); err != nil {
			return err
		}
		switch move.Action {
		case board.LandUpTo:
			return p.land(ctx, p.tickets[:move.Index])
		case board.Blame, board.BlameBase:
			return nil
		}
		began := time.Now()
		passed, output, err := p.line.Test(ctx, p.tips[0].Commit, p.tips[move.Index].Commit)
		if err == nil {
			err = p.Update(func(b *board.Board) error {
				for _, t := range p.tickets[:move.Index] {
					b.Worked(t.ID, "tests", began)
				}
				b.Tested(p.Repo, trials[move.Index], ids(p.tickets[:move.Index]), passed, output)
				return nil
			})
		}
		if err != nil {
			return err
		}
	}
}

func (p *pass) land(ctx context.Context, tickets []*board.Ticket) error {
	for {
		// Saving the intent comes first. From then on nobody can cancel these tickets.
		var landing []*board.Ticket
		err := p.Update(func(b *board.Board) error {
			for i, t := range tickets {
				if err := b.BeginLanding(t, p.commits(i)); err != nil {
					return err
				}
				landing = append(landing, b.Ticket(t.ID))
			}
			return nil
		})
		if errors.Is(err, board.ErrStale) {
			return nil
		} else if err != nil {
			return err
		}
		err = p.line.Advance(ctx, p.tips[0], p.tips[len(tickets)], tickets)
		obstacle, obstructed := errors.AsType[*git.ObstacleError](err)
		switch {
		case err == nil || errors.Is(err, git.ErrMoved) || errors.Is(err, ErrPending):
			return p.settle(tickets, err == nil, "")
		case !obstructed:
			return errors.Join(err, p.recover(ctx, landing)) // it may have happened all the same
		}
		if err := errors.Join(p.settle(tickets, false, obstacle.Reason), p.line.Rest(ctx)); err != nil {
			return err
		}
	}
}

func (p *pass) settle(tickets []*board.Ticket, landed bool, obstacle string) error {
	return p.eachPinned(tickets, func(b *board.Board, t *board.Ticket, _ int) { b.EndLanding(t, landed, obstacle) })
}

func (p *pass) bounce(t *board.Ticket, cause board.Cause, evidence string) error {
	return p.eachPinned([]*board.Ticket{t}, func(b *board.Board, t *board.Ticket, _ int) {
		b.Bounce(t, board.Bounce{Cause: cause, Evidence: evidence})
	})
}

// eachPinned changes those of tickets that still have the same work up for landing.
func (p *pass) eachPinned(tickets []*board.Ticket, change func(b *board.Board, t *board.Ticket, i int)) error {
	return p.Update(func(b *board.Board) error {
		for i, t := range tickets {
			if current := b.Pinned(t.ID, t.HandIn.To); current != nil {
				change(b, current, i)
			}
		}
		return nil
	})
}

func ids(tickets []*board.Ticket) string {
	var list []string
	for _, t := range tickets {
		list = append(list, t.ID)
	}
	return strings.Join(list, ", ")
}
