package crew

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"tares/crew/board"
	"tares/crew/workspace"
)

// Tidy removes the workspaces, branches and logs of finished tickets, and the
// scratch workspaces of a crew that is down. Whatever is not merged is first
// saved under refs/tares/saved. It tells did of each thing as it goes.
func (c *Crew) Tidy(ctx context.Context, did func(string)) error {
	if leftovers := c.Leftovers(); len(leftovers) > 0 {
		if _, err := c.stop(); err != nil {
			return err
		}
		did("cleared away " + strings.Join(leftovers, " and "))
	}
	b, err := c.Load()
	if err != nil {
		return err
	}
	yards, err := c.Yards(ctx, workspace.NewRunner(c.Settings))
	if err != nil {
		return err
	}
	finished, err := c.Store.Finished(time.Time{})
	if err != nil {
		return err
	}
	down := b.Run.Supervisor.PID == 0
	for name, yard := range yards {
		branches, listErr := yard.Source.Lines(ctx, "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads/tares/")
		tips := map[string]string{}
		for _, line := range branches {
			branch, tip, _ := strings.Cut(line, " ")
			tips[branch] = tip
		}
		err = errors.Join(err, listErr)
		for _, t := range finished {
			if t.Repo == name && (down || t.Settled()) && (t.Prepared || tips[t.Branch()] != "") {
				err = errors.Join(err, c.tidyTicket(ctx, yard, t.ID, tips[t.Branch()], did))
			}
		}
		for _, w := range yard.Workspaces() {
			if down && strings.HasPrefix(w.Name, name+"-") && !w.Claimed {
				_, removeErr := w.Remove(ctx)
				if err = errors.Join(err, removeErr); removeErr == nil {
					did("removed the scratch workspace " + w.Name)
				}
			}
		}
	}
	return err
}

func (c *Crew) tidyTicket(ctx context.Context, yard *workspace.Yard, id, tip string, did func(string)) error {
	b, err := c.Load()
	if err != nil {
		return err
	}
	t := b.Ticket(id)
	if !t.Finished() {
		return nil // it has just been brought back
	}
	landed := ""
	if t.Stage == board.Merged {
		// Git has the last word: the person may have taken the commits off the base again.
		base, _ := yard.Recent(ctx, "")
		if onBase, _ := yard.Source.IsAncestor(ctx, t.Work().To, base.Commit); onBase {
			landed = t.HandIn.To
		}
	}
	if t.Prepared {
		saved, _, err := yard.Workspace(id).Retire(ctx, landed, tip)
		if err != nil {
			return fmt.Errorf("%s's workspace is kept: %w", id, err)
		}
		did("removed the workspace of " + id + savedAs(saved...))
	}
	var kept string
	if tip != "" {
		if tip != landed {
			if kept, err = yard.Keep(ctx, id, tip); err != nil {
				return err
			}
		}
		if err := yard.Source.Run(ctx, "branch", "--delete", "--force", t.Branch()); err != nil {
			return err
		}
		did("removed the branch " + t.Branch() + savedAs(kept))
	}
	if landed != "" {
		did("removed the logs of " + id)
		err = yard.Source.Run(ctx, "update-ref", "-d", workspace.PinnedRef(id))
		for _, role := range slices.AppendSeq([]board.Role{board.Builder}, maps.Keys(t.Judges)) {
			err = errors.Join(err, os.RemoveAll(c.logPath(board.Task{Role: role, Ticket: id}.Name())))
		}
	}
	return errors.Join(err, c.Update(func(b *board.Board) error {
		b.Ticket(id).Prepared, b.Ticket(id).Kept = false, kept
		return nil
	}))
}

func savedAs(refs ...string) string {
	if list := strings.Join(refs, ", "); list != "" {
		return ", saved as " + list
	}
	return ""
}
