package supervisor

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"tares/crew"
	"tares/crew/board"
	"tares/crew/workspace"
)

// deliver gives each branch that has collected a goal's tickets a ticket of its own, which becomes its pull request.
func (s *shift) deliver(ctx context.Context, task board.Task) error {
	var goal *board.Goal
	gathered := map[string][]*board.Ticket{}
	s.look(func(b *board.Board) {
		if goal = b.Goal(task.Goal); goal != nil {
			for _, t := range slices.DeleteFunc(b.MergedFor(goal), func(t *board.Ticket) bool { return t.Onto == "" }) {
				gathered[t.Repo] = append(gathered[t.Repo], t)
			}
		}
	})
	handIns := map[string]board.HandIn{}
	for repo, tickets := range gathered {
		handIn, err := s.gather(ctx, s.yards[repo], goal, tickets)
		if err != nil {
			return err
		}
		handIns[repo] = handIn
	}
	return s.update(func(b *board.Board) error {
		g := b.Goal(task.Goal)
		if g == nil || g.Stage != board.Delivering {
			return nil
		}
		var carriers []*board.Ticket
		for _, repo := range slices.Sorted(maps.Keys(handIns)) {
			t, err := crew.AddBuilt(ctx, b, s.yards[repo], board.Spec{Title: g.Title(), Body: g.Text, Repo: repo, Goal: g}, handIns[repo])
			if err != nil {
				return err
			}
			if carriers = append(carriers, t); !t.HandIn.Admitted {
				t.Judged = ""
			}
		}
		b.Deliver(g, carriers)
		return nil
	})
}

// gather describes a goal's branch. If it holds anything but what its tickets have landed, it is judged afresh.
func (s *shift) gather(ctx context.Context, yard *workspace.Yard, goal *board.Goal, tickets []*board.Ticket) (board.HandIn, error) {
	base, err := yard.Latest(ctx, "")
	if err != nil {
		return board.HandIn{}, err
	}
	var summary []string
	next := map[string]string{} // from each ticket's first parent to its last commit
	for _, t := range tickets {
		summary = append(summary, t.ID+": "+t.Title+"\n"+t.HandIn.Summary)
		if work := t.Work(); work.From != work.To && (len(t.Changes) > 0 || !s.Settings.Challenger) {
			next[work.From] = work.To
		}
	}
	branch := "refs/heads/" + goal.Branch
	fork, forkErr := yard.Source.Output(ctx, "merge-base", base.Commit, branch)
	handIn, err := yard.HandIn(ctx, fork, branch, goal.Title(), strings.Join(summary, "\n\n"))
	reached := fork
	for next[reached] != "" {
		reached = next[reached]
	}
	handIn.Admitted = reached == handIn.To
	return handIn, cmp.Or(forkErr, err)
}
