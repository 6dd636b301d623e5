package supervisor

import (
	"context"
	"strings"

	"tares/crew/board"
	"tares/internal/text"
)

// prepare makes a ticket's workspace.
func (s *shift) prepare(ctx context.Context, task board.Task) error {
	t, yard, base, err := s.ticketOnBase(ctx, task.Ticket)
	if err != nil {
		return err
	}
	// Its ticket has had no workspace, so this one is from a board that has been lost, and holds another's work.
	if earlier := yard.Workspace(t.ID); earlier.Claimed {
		saved, _, err := earlier.Retire(ctx)
		if err != nil {
			return err
		}
		if len(saved) > 0 {
			s.record(func(b *board.Board) {
				b.Log(board.Rescued, t.ID, "the work of an earlier %s is saved as %s", t.ID, strings.Join(saved, ", "))
			})
		}
	}
	if err := yard.Workspace(t.ID).Prepare(ctx, base.Commit); err != nil {
		return err
	}
	s.record(func(b *board.Board) { b.Ticket(t.ID).Prepared = true })
	return nil
}

// check runs the check command on a hand-in.
func (s *shift) check(ctx context.Context, task board.Task) error {
	_, yard, base, err := s.ticketOnBase(ctx, task.Ticket)
	if err != nil {
		return err
	}
	result, err := yard.Prove(ctx, yard.Check, base.Commit, task.Key)
	if err != nil {
		return err
	}
	s.record(func(b *board.Board) {
		switch t := b.Pinned(task.Ticket, task.Key); {
		case t == nil:
		case result.Passed:
			t.HandIn.Checked = true
		default:
			b.Bounce(t, board.Bounce{Cause: board.RedCheck, Evidence: result.Output})
		}
	})
	return nil
}

// clear removes the workspace of a ticket that needs it no longer.
func (s *shift) clear(ctx context.Context, task board.Task) error {
	t, yard, err := s.ticket(task.Ticket)
	if err != nil {
		return err
	}
	var landed []string
	if t.Stage == board.Merged {
		landed = append(landed, t.HandIn.To)
	}
	saved, complaint, err := yard.Workspace(t.ID).Retire(ctx, landed...)
	if err != nil {
		return err
	}
	s.record(func(b *board.Board) {
		b.Ticket(t.ID).Prepared = false
		if len(saved) > 0 {
			b.Log(board.Rescued, t.ID, "what its workspace held beyond the merge is saved as %s", strings.Join(saved, ", "))
		}
		if complaint != "" {
			b.Log(board.Trouble, t.ID, "the teardown failed: %s", text.Tail(complaint, 500))
		}
	})
	return nil
}
