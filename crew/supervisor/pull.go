package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"tares/crew/board"
	"tares/crew/queue"
	"tares/internal/forge"
	"tares/internal/git"
)

// pullLine is the base on GitHub, which work reaches through a pull request.
// The queue calls Advance only with a tested tree, first to offer it, and again
// once the pull request is ready to merge.
type pullLine struct{ *localLine }

func (l pullLine) Advance(ctx context.Context, from, to git.Tip, tickets []*board.Ticket) error {
	t, _, err := l.ticket(tickets[0].ID)
	if err != nil {
		return err
	}
	hub, err := l.yard.Forge()
	if err != nil {
		return err
	}
	offered := t.Pull != nil && t.Pull.Pinned == t.HandIn.To
	switch {
	case offered && t.Pull.Due == board.DueMerge:
		err = l.merge(ctx, hub, t, from)
	case from == to && !offered:
		return nil // the base has this change already
	default:
		err = l.patiently(ctx, func() error { return l.offer(ctx, hub, t.ID, from, to) })
	}
	return cmp.Or(err, queue.ErrPending)
}

func (l pullLine) merge(ctx context.Context, hub *forge.Client, t *board.Ticket, tested git.Tip) error {
	// GitHub pins only the head, so this is the closest look that can be had at the base.
	if now, err := l.Tip(ctx); err != nil || now != tested {
		return cmp.Or(err, git.ErrMoved)
	}
	// People and checks may have spoken while the tests ran.
	view, err := hub.Look(ctx, t.Pull.Number)
	ready := false
	if err == nil && l.fate(ctx, t, view) == untouched {
		l.withPull(t, func(b *board.Board, t *board.Ticket) {
			landing := t.Landing
			t.Landing = nil // so that it can go back to its builder
			if weigh(b, t, view, false); t.Pull.Due == board.DueMerge {
				t.Landing, ready = landing, true
			}
		})
	}
	if !ready {
		return nil // watching it will show what has happened
	}
	commit, err := hub.Merge(ctx, t.Pull.Number, t.Pull.Head)
	if _, limited := errors.AsType[*forge.RateLimitError](err); err == nil {
		return l.pullMerged(ctx, t, commit)
	} else if !limited {
		l.withPull(t, func(b *board.Board, t *board.Ticket) { b.MergeRefused(t, err) })
	}
	return nil
}

// pullMerged records what a merged pull request has put on the base.
func (l *localLine) pullMerged(ctx context.Context, t *board.Ticket, commit string) error {
	if _, err := l.Tip(ctx); err != nil {
		return err
	}
	source := l.yard.Source
	merged, err := source.Tip(ctx, commit)
	if err != nil {
		return err
	}
	line, err := source.Lines(ctx, "log", "--first-parent", "--max-count=1000", "--format=%H %(trailers:key="+trailer+",valueonly,separator=%x20)", commit+"^", "--")
	if err != nil {
		return err
	}
	// A merge or a squash is one commit, but a rebase is several. Another crew's may have the
	// same trailer, so the start is the oldest commit on which the pull request gives this result.
	commits := board.Range{To: commit}
	for _, entry := range line {
		fields := strings.Fields(entry)
		if tree, _ := source.MergeTree(ctx, fields[0], t.Pull.Head); commits.From == "" || tree == merged.Tree {
			commits.From = fields[0]
		}
		if before, _ := source.IsAncestor(ctx, fields[0], t.Pull.Head); before || !slices.Contains(fields, t.ID) {
			break
		}
	}
	_ = catchUp(ctx, l.yard, commit) // the person can pull when they are ready
	l.withPull(t, func(b *board.Board, t *board.Ticket) { b.Merged(t, commits) })
	return nil
}

// withPull changes a ticket, if it still has the same work up for landing.
func (s *shift) withPull(t *board.Ticket, change func(*board.Board, *board.Ticket)) {
	s.record(func(b *board.Board) {
		if t := b.Pinned(t.ID, t.HandIn.To); t != nil {
			t.Pull = cmp.Or(t.Pull, &board.Pull{})
			change(b, t)
		}
	})
}

// offer makes a ticket's pull request hold its tested work. Every step is safe to repeat.
func (l pullLine) offer(ctx context.Context, hub *forge.Client, id string, base, tested git.Tip) error {
	t, _, err := l.ticket(id)
	if err != nil {
		return err
	}
	pull := *cmp.Or(t.Pull, &board.Pull{})
	if pull.Number != 0 {
		view, err := hub.Look(ctx, pull.Number)
		if err != nil {
			return err
		}
		switch fate := l.fate(ctx, t, view); {
		case fate == landed && pull.Pinned == t.HandIn.To:
			return l.pullMerged(ctx, t, view.MergeCommit)
		case view.State == forge.Merged: // while the builder was at work on more
			pull = *pull.Next()
		case fate == taken:
			l.withPull(t, func(b *board.Board, t *board.Ticket) { b.PullTaken(t, view.State == forge.Closed) })
			return nil
		default:
			pull.Head = view.Head
		}
	} else if pull.Pushing != "" {
		pull.Head = pull.Pushing // it may be on the remote, so what follows is put on top
	}
	if pull.Pushing, err = l.nextHead(ctx, t, pull, base, tested); err != nil {
		return err
	}
	l.withPull(t, func(_ *board.Board, t *board.Ticket) { t.Pull = new(pull) })
	branch := l.pullBranch(t.ID, pull)
	if err := l.yard.Push(ctx, pull.Pushing, branch); err != nil {
		return err
	}
	opened, err := l.present(ctx, hub, t, pull, branch)
	if err != nil {
		return err
	}
	l.withPull(t, func(b *board.Board, t *board.Ticket) {
		b.Log(board.Progress, t.ID, "pushed %s to %s", git.Short(pull.Pushing), opened.URL)
		t.Pull = &board.Pull{
			Number: opened.Number, URL: opened.URL, Generation: pull.Generation, Seen: pull.Seen,
			Head: pull.Pushing, Pinned: t.HandIn.To, Note: "pull request opened",
		}
	})
	return nil
}

// pullBranch names a branch on the remote, where other crews have a T1 too.
func (s *shift) pullBranch(ticket string, pull board.Pull) string {
	branch := "tares/" + ticket + s.ID[strings.LastIndex(s.ID, "-"):]
	if pull.Generation > 0 {
		branch += fmt.Sprintf("-%d", pull.Generation+1)
	}
	return branch
}

// nextHead returns a commit on top of what is pushed, which merges into base as the tested tree.
func (l pullLine) nextHead(ctx context.Context, t *board.Ticket, pull board.Pull, base, tested git.Tip) (string, error) {
	if pull.Head == "" {
		return tested.Commit, nil
	}
	source := l.yard.Source
	like, err := l.finish(ctx, t)
	if err != nil {
		return "", err
	}
	head, err := source.Tip(ctx, pull.Head)
	if err != nil {
		return "", err
	}
	// The builder's own new commits say most, where they give the right result.
	own := head
	if added, _ := source.IsAncestor(ctx, pull.Pinned, t.HandIn.To); added {
		own, err = source.Replay(ctx, head, pull.Pinned, t.HandIn.To, like)
	}
	current, _ := source.IsAncestor(ctx, base.Commit, head.Commit)
	if err == nil && (current || pull.Due != board.DueUpdate) {
		if tree, _ := source.MergeTree(ctx, base.Commit, own.Commit); tree == tested.Tree {
			return own.Commit, nil
		}
	}
	like.Tree, like.Parents, like.Message = tested.Tree, []string{head.Commit}, "Revise: "+t.Title
	if !current {
		like.Parents, like.Message = append(like.Parents, base.Commit), "Merge "+l.yard.Base+" into "+t.ID
	}
	next, err := source.Commit(ctx, like)
	return next.Commit, err
}

// lasting reports whether trying again is of no use until the person has acted.
func lasting(err error) bool {
	return errors.Is(err, forge.ErrDenied) || errors.Is(err, forge.ErrNotFound) || errors.Is(err, forge.ErrRefused)
}

// patiently waits out a rate limit, and tries a few times more after a failure that may pass.
func (s *shift) patiently(ctx context.Context, try func() error) error {
	for failures := 0; ; {
		err, wait := try(), s.Settings.Timing.Poll.Duration
		if limit, ok := errors.AsType[*forge.RateLimitError](err); ok {
			wait = max(wait, time.Until(limit.Until))
		} else if failures++; err == nil || lasting(err) || failures > 3 {
			return err
		}
		if err := sleep(ctx, wait); err != nil {
			return err
		}
	}
}
