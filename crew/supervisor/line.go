package supervisor

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"tares/crew/board"
	"tares/crew/queue"
	"tares/crew/settings"
	"tares/crew/workspace"
	"tares/internal/git"
)

// land works a repository's merge queue.
func (s *shift) land(ctx context.Context, task board.Task) error {
	return queue.Queue{Repo: task.Repo, Update: s.update, Line: func(onto string) queue.Line {
		local := &localLine{shift: s, yard: s.yards[task.Repo], onto: onto}
		switch {
		case onto == "" && s.Settings.Merge == settings.MergePull:
			return pullLine{local}
		case onto == "" && s.Settings.Push:
			return remoteLine{local}
		}
		return local
	}}.Work(ctx)
}

// localLine is a branch in the person's repository.
type localLine struct {
	*shift
	yard *workspace.Yard
	onto string
}

func (l *localLine) Tip(ctx context.Context) (git.Tip, error) {
	base, err := l.yard.Latest(ctx, l.onto)
	return base.Tip, err
}

func (l *localLine) Contains(ctx context.Context, tip, commit string) (bool, error) {
	if known, err := l.yard.Source.Resolve(ctx, commit); err != nil || known == "" {
		return false, err // git has collected it, so no branch had it
	}
	return l.yard.Source.IsAncestor(ctx, commit, tip)
}

// trailer names the ticket in each commit that lands.
const trailer = "Tares-Ticket"

// finish is how a ticket's commits are made for landing.
func (l *localLine) finish(ctx context.Context, t *board.Ticket) (git.Draft, error) {
	sign, err := l.yard.Source.Output(ctx, "config", "--type=bool", "--default=false", "commit.gpgSign")
	return git.Draft{Trailer: trailer + ": " + t.ID, Sign: sign == "true"}, err
}

func (l *localLine) Stack(ctx context.Context, onto git.Tip, t *board.Ticket) (git.Tip, error) {
	like, err := l.finish(ctx, t)
	if err != nil {
		return git.Tip{}, err
	}
	return l.yard.Source.Replay(ctx, onto, t.HandIn.From, t.HandIn.To, like)
}

func (l *localLine) Audit(ctx context.Context, t *board.Ticket, commits board.Range) (board.Audit, error) {
	return l.audit(ctx, t, commits)
}

func (l *localLine) Trial(tree string) string {
	return fmt.Sprintf("%s/%.4x", tree, sha256.Sum256([]byte(l.yard.Setup+"\x00"+l.yard.Test)))
}

func (l *localLine) Test(ctx context.Context, base, commit string) (bool, string, error) {
	result, err := l.yard.Prove(ctx, l.yard.Test, base, commit)
	return result.Passed, result.Output, err
}

func (l *localLine) Advance(ctx context.Context, from, to git.Tip, _ []*board.Ticket) error {
	return l.yard.Source.Advance(ctx, cmp.Or(l.onto, l.yard.Base), from.Commit, to.Commit)
}

func (l *localLine) Rest(ctx context.Context) error { return sleep(ctx, time.Second) }

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// remoteLine is the base on its remote, where other crews land too.
type remoteLine struct{ *localLine }

func (l remoteLine) Advance(ctx context.Context, from, to git.Tip, _ []*board.Ticket) error {
	if pushErr := l.yard.Push(ctx, to.Commit, l.yard.Base); pushErr != nil {
		now, err := l.Tip(ctx)
		if err != nil || now == from {
			return errors.Join(pushErr, err)
		}
		// The push may have got through, with only its answer lost.
		if landed, err := l.Contains(ctx, now.Commit, to.Commit); !landed {
			return cmp.Or(err, git.ErrMoved)
		}
	}
	_ = catchUp(ctx, l.yard, to.Commit) // the work has landed; the person can pull when they are ready
	return nil
}

// catchUp fast-forwards the person's own copy of the base to a commit of the remote's.
func catchUp(ctx context.Context, yard *workspace.Yard, commit string) error {
	local, err := yard.Source.Resolve(ctx, "refs/heads/"+yard.Base)
	if err != nil || local == commit {
		return err
	}
	if behind, err := yard.Source.IsAncestor(ctx, local, commit); !behind {
		return cmp.Or(err, fmt.Errorf("%s has commits that %s lacks; run `git pull --rebase` and `git push`", yard.Base, yard.Remote))
	}
	return yard.Source.Advance(ctx, yard.Base, local, commit)
}
