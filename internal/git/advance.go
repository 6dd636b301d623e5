package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"tares/internal/proc"
	"tares/internal/text"
)

// ErrMoved says that a branch is no longer where the caller saw it.
var ErrMoved = errors.New("the branch has moved")

// ObstacleError says what the person has to finish or move before a branch can advance.
type ObstacleError struct{ Reason string }

func (e *ObstacleError) Error() string { return e.Reason }

// Advance fast-forwards a branch from one commit to another. If the branch is
// checked out, the files follow, and uncommitted and ignored ones survive.
func (c Checkout) Advance(ctx context.Context, branch, from, to string) error {
	ctx = context.WithoutCancel(ctx) // stopping halfway would leave files half updated
	dir, err := c.Holder(ctx, branch)
	if err != nil {
		return err
	}
	ref := "refs/heads/" + branch
	if dir == "" {
		err = c.Run(ctx, "update-ref", "-m", "tares: fast-forward", ref, to, from)
	} else {
		err = Repo{Dir: dir}.fastForward(ctx, branch, from, to)
	}
	exit, failed := errors.AsType[*proc.ExitError](err)
	if !failed {
		return err
	}
	if now, _ := c.Resolve(ctx, ref); now != from {
		return ErrMoved
	}
	return &ObstacleError{fmt.Sprintf("git cannot move %s: %s", branch, text.Head(text.Line(exit.Stderr), 600))}
}

func (r Repo) fastForward(ctx context.Context, branch, from, to string) error {
	// git changes the files before it locks the branch, so first prove that it could move it.
	trial := fmt.Sprintf("start\nupdate refs/heads/%s %s %s\nprepare\nabort\n", branch, to, from)
	if _, err := r.Pipe(ctx, strings.NewReader(trial), "update-ref", "--stdin"); err != nil {
		return err
	}
	// The person's own options for merges, such as --squash, do not apply here.
	return r.With("GIT_REFLOG_ACTION=tares").Run(ctx, "-c", "branch."+branch+".mergeOptions=",
		"merge", "--quiet", "--ff-only", "--no-overwrite-ignore", "--no-autostash", "--no-verify-signatures", to)
}

// Holder returns the working tree that has branch checked out, or "" if none
// does. It is an obstacle if the person is in the middle of something on it.
func (c Checkout) Holder(ctx context.Context, branch string) (dir string, err error) {
	fields, err := c.Paths(ctx, "worktree", "list", "--porcelain", "-z")
	if err != nil {
		return "", err
	}
	var tree string
	for i, field := range fields {
		if i == 0 && c.GitDir == c.CommonDir {
			tree = c.Dir // git lists the wrong folder when its own is kept elsewhere
		} else if path, ok := strings.CutPrefix(field, "worktree "); ok {
			tree = path
		}
		holds := field == "branch refs/heads/"+branch
		if !holds && field != "detached" {
			continue
		}
		checkout := c
		if tree != c.Dir {
			if checkout, err = Open(ctx, tree); err != nil || strings.HasPrefix(tree, checkout.Dir+"/") {
				continue // it is gone, or is now only a folder of another
			}
		}
		// A rebase or bisect detaches HEAD, and comes back to its branch afterwards.
		if operation, on := checkout.Operation(); operation != "" && (holds || on == branch) {
			return "", &ObstacleError{fmt.Sprintf("a %s of %s is in progress in %s; finish or abort it", operation, branch, tree)}
		}
		if holds {
			dir = tree
		}
	}
	return dir, nil
}

// Operation names the git operation that is under way in the checkout, if any,
// and the branch that it will return to, if it has left one.
func (c Checkout) Operation() (operation, branch string) {
	for _, mark := range [][2]string{
		{"rebase-merge/head-name", "rebase"}, {"rebase-apply/head-name", "rebase"}, {"rebase-apply/applying", "`git am`"},
		{"BISECT_START", "bisect"}, {"MERGE_HEAD", "merge"}, {"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"},
	} {
		if content, err := os.ReadFile(filepath.Join(c.GitDir, mark[0])); err == nil {
			return mark[1], strings.TrimPrefix(strings.TrimSpace(string(content)), "refs/heads/")
		}
	}
	return "", ""
}
