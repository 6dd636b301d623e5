package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"tares/crew"
	"tares/crew/board"
	"tares/internal/forge"
	"tares/internal/text"
)

// quietLooks is how often a pull request is seen with no check running before it counts as waiting for people.
const quietLooks = 3

// watch follows a pull request until it needs the builder, the queue or nothing more.
func (s *shift) watch(ctx context.Context, task board.Task) error {
	// The first wait gives checks the time to announce themselves.
	for quiet := 1; sleep(ctx, s.Settings.Timing.Poll.Duration) == nil; quiet++ {
		t, yard, err := s.ticket(task.Ticket)
		if err != nil || t.HandIn == nil || t.Pull.Number == 0 {
			return err
		}
		hub, err := yard.Forge()
		if err != nil {
			return err
		}
		view, err := hub.Look(ctx, t.Pull.Number)
		line := &localLine{shift: s, yard: yard}
		update := func(change func(*board.Board, *board.Ticket)) {
			s.withPull(t, func(b *board.Board, now *board.Ticket) {
				if now.Pull.Number == t.Pull.Number { // or the person has just asked for a new one
					change(b, now)
				}
			})
		}
		switch {
		case lasting(err):
			return err
		case err != nil:
			update(func(_ *board.Board, t *board.Ticket) { t.Pull.Note = text.Head(text.Line(err.Error()), 200) })
		case view.State == forge.Merged:
			return line.pullMerged(ctx, t, view.MergeCommit)
		case view.State == forge.Closed || view.Head != t.Pull.Head && !line.sameChange(ctx, t, view.Head):
			update(func(b *board.Board, t *board.Ticket) { b.PullTaken(t, view.State == forge.Closed) })
		case view.Head != t.Pull.Head: // the new head needs Tares' statuses
			update(func(_ *board.Board, t *board.Ticket) { t.Pull.Due = board.DueUpdate })
		default:
			if len(view.Pending) > 0 || view.Mergeability == forge.Unknown {
				quiet = 0
			}
			update(func(b *board.Board, t *board.Ticket) { weigh(b, t, view, quiet >= quietLooks) })
		}
	}
	return nil
}

// weigh decides what an open pull request needs.
func weigh(b *board.Board, t *board.Ticket, view forge.View, quiet bool) {
	b.PullRegained(t)
	t.Pull.Idle = quiet
	switch {
	case b.Relay(t, comments(view)):
	case view.Mergeability == forge.Conflicting || view.Mergeability == forge.Behind:
		t.Pull.Due = board.DueUpdate // the queue finds the conflict, with its evidence
	case len(view.Red) > 0:
		t.Pull.Note = "a check is still red: " + names(view.Red)
	case len(view.Pending) > 0:
		t.Pull.Note = "checks are running: " + names(view.Pending)
	case view.Mergeability == forge.Clean:
		t.Pull.Due = board.DueMerge
	case view.Mergeability == forge.Blocked:
		t.Pull.Note = "branch protection wants a review or a check"
	}
}

func comments(view forge.View) (all []board.Comment) {
	for _, check := range view.Red {
		all = append(all, board.Comment{ID: check.ID, Text: fmt.Sprintf("The check %q failed (%s):\n%s", check.Name, check.URL, check.Summary)})
	}
	for _, remark := range view.Remarks {
		place := ""
		if remark.Path != "" {
			place = fmt.Sprintf(" on %s:%d", remark.Path, remark.Line)
		}
		if remark.Kind != forge.Approval && (remark.Body != "" || remark.Kind == forge.ChangesRequested) {
			all = append(all, board.Comment{ID: remark.ID, Text: fmt.Sprintf("%s, who has write access (%s%s):\n%s", remark.Author, remark.Kind, place, remark.Body)})
		}
	}
	return all
}

func names(checks []forge.Check) string {
	var list []string
	for _, check := range checks {
		list = append(list, check.Name)
	}
	return text.Head(text.Line(strings.Join(list, ", ")), 100)
}

// deliver gives each branch that has collected a goal's tickets a ticket of its own, which becomes its pull request.
func (s *shift) deliver(ctx context.Context, task board.Task) error {
	var goal *board.Goal
	var merged []*board.Ticket
	s.look(func(b *board.Board) { goal, merged = b.Goal(task.Goal), b.MergedFor(b.Goal(task.Goal)) })
	handIns := map[string]board.HandIn{}
	for name, yard := range s.yards {
		var gathered, summary []string
		for _, t := range merged {
			if t.Repo == name && t.Onto != "" {
				gathered, summary = append(gathered, t.ID), append(summary, t.ID+": "+t.Title+"\n"+t.HandIn.Summary)
			}
		}
		if len(gathered) == 0 {
			continue
		}
		base, err := yard.Latest(ctx, "")
		if err != nil {
			return err
		}
		branch := "refs/heads/" + goal.Branch()
		fork, forkErr := yard.Source.Output(ctx, "merge-base", base.Commit, branch)
		handIn, err := yard.HandIn(ctx, fork, branch, goal.Title(), strings.Join(summary, "\n\n"))
		if err = cmp.Or(forkErr, err); err != nil {
			return err
		}
		handIn.Gathers = gathered
		handIns[name] = handIn
	}
	return s.update(func(b *board.Board) error {
		g := b.Goal(task.Goal)
		if g == nil || g.Delivered {
			return nil
		}
		for _, name := range slices.DeleteFunc(slices.Clone(b.Rules.Repos), func(name string) bool { return handIns[name].To == "" }) {
			t, err := crew.AddBuilt(ctx, b, s.yards[name], board.Spec{Title: g.Title(), Body: g.Text, Repo: name}, handIns[name])
			if err != nil {
				return err
			}
			g.Join(t)
		}
		g.Delivered, g.Stage = true, board.Underway
		return nil
	})
}
