package supervisor

import (
	"context"
	"errors"
	"time"

	"tares/crew"
	"tares/crew/board"
	"tares/internal/claude"
	"tares/internal/proc"
	"tares/templates"
)

// Attach takes a station's conversation from the supervisor, opens it in this
// terminal, and gives it back when the person leaves.
func Attach(ctx context.Context, c *crew.Crew, name string) (err error) {
	if c.Settings, err = c.Current(); err != nil {
		return err
	}
	var task board.Task
	if err := c.Update(func(b *board.Board) (err error) {
		task, err = b.Attach(name, proc.Self())
		return err
	}); err != nil {
		return err
	}
	defer func() {
		err = errors.Join(err, c.Update(func(b *board.Board) error {
			b.Detach(task)
			return nil
		}))
	}()
	s, err := newShift(ctx, c)
	if err != nil {
		return err
	}
	// Nothing in Claude Code stops two processes from writing to one conversation.
	for s.board == nil || s.board.Seat(task) != nil && s.board.Seat(task).Process.Alive() {
		if err := sleep(ctx, 20*time.Millisecond); err != nil {
			return err
		}
		if s.board, err = c.Load(); err != nil {
			return err
		}
	}
	if err := s.writePlugin(); err != nil {
		return err
	}
	post, err := s.post(ctx, task, "attached-")
	if err != nil {
		return err
	}
	defer post.release()
	post.options.Brief += "\n\n" + templates.Station("attached", nil)
	return proc.Cmd{Name: claude.Program, Args: post.options.Arguments(), Dir: post.options.Dir, Env: post.options.Env, Unset: post.options.Unset}.Interact()
}
