package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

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
		if lasting(err) || ctx.Err() != nil {
			return err
		} else if err != nil {
			update(func(_ *board.Board, t *board.Ticket) { t.Pull.Note = text.Head(text.Line(err.Error()), 200) })
			continue
		}
		switch line.fate(ctx, t, view) {
		case landed:
			return line.pullMerged(ctx, t, view.MergeCommit)
		case taken:
			update(func(b *board.Board, t *board.Ticket) { b.PullTaken(t, view.State == forge.Closed) })
		case refreshed: // the new head needs Tares' statuses
			update(func(b *board.Board, t *board.Ticket) {
				b.PullRegained(t)
				t.Pull.Due = board.DueUpdate
			})
		case untouched:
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
	t.Pull.Idle, t.Pull.Due = quiet, ""
	if b.Relay(t, comments(view)) {
		return
	}
	var red []string
	for _, check := range view.Red {
		red = append(red, failure(check))
	}
	b.StillRed(t, strings.Join(red, "\n\n"))
	switch objector := objector(view); {
	case len(red) > 0:
	case view.Mergeability == forge.Conflicting || view.Mergeability == forge.Behind:
		t.Pull.Due = board.DueUpdate // the queue finds the conflict, with its evidence
	case len(view.Pending) > 0:
		t.Pull.Note = "checks are running: " + names(view.Pending)
	case objector != "":
		t.Pull.Note = text.Line(objector) + " has asked for changes, and not approved since"
	case view.Mergeability == forge.Clean:
		t.Pull.Due = board.DueMerge
	case view.Mergeability == forge.Blocked:
		t.Pull.Note = "branch protection wants a review or a check"
	}
}

// objector returns somebody whose request for changes still stands, whether or not the branch is protected.
func objector(view forge.View) string {
	objects := map[string]bool{}
	for _, remark := range view.Remarks {
		if remark.Kind == forge.Approval || remark.Kind == forge.ChangesRequested {
			objects[remark.Author] = remark.Kind == forge.ChangesRequested
		}
	}
	maps.DeleteFunc(objects, func(_ string, stands bool) bool { return !stands })
	return cmp.Or(slices.Sorted(maps.Keys(objects))...)
}

func failure(check forge.Check) string {
	return fmt.Sprintf("The check %q failed (%s):\n%s", check.Name, check.URL, check.Summary)
}

func comments(view forge.View) (all []board.Comment) {
	for _, check := range view.Red {
		all = append(all, board.Comment{ID: check.ID, Text: failure(check)})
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

// retract closes a cancelled ticket's pull request, unless somebody else has taken it over.
func (s *shift) retract(ctx context.Context, task board.Task) error {
	t, yard, err := s.ticket(task.Ticket)
	if err != nil {
		return err
	}
	hub, err := yard.Forge()
	if err != nil {
		return err
	}
	view, err := hub.Look(ctx, t.Pull.Number)
	if err == nil && view.State == forge.Open && view.Head == t.Pull.Head {
		view.State, err = forge.Closed, hub.Close(ctx, view.Number)
	}
	if err == nil {
		s.record(func(b *board.Board) {
			b.Ticket(t.ID).Pull.Closed = true
			b.Log(board.Trouble, t.ID, "its pull request is %s: %s", view.State, view.URL)
		})
	}
	return err
}
