package workspace

import (
	"context"
	"fmt"
	"os"
	"strings"
)

// Scratch lends a workspace that holds exactly commit, with its dependencies,
// until release is called. Each purpose has workspaces of its own, so that what
// a reviewer does to one cannot sway a test. If commit's own set-up fails, the
// result says so.
func (y *Yard) Scratch(ctx context.Context, purpose, base, commit string) (w *Workspace, setup Result, release func(), err error) {
	w, release = y.borrow(purpose)
	if setup, err = w.hold(ctx, base, commit); err != nil {
		release()
	}
	return w, setup, release, err
}

func (y *Yard) borrow(purpose string) (w *Workspace, release func()) {
	y.mu.Lock()
	defer y.mu.Unlock()
	name := ""
	for n := 1; name == "" || y.taken[name]; n++ {
		name = fmt.Sprintf("%s-%s-%d", y.Name, purpose, n)
	}
	y.taken[name], w = true, y.Workspace(name)
	w.Claimed = false
	return w, func() {
		y.mu.Lock()
		defer y.mu.Unlock()
		delete(y.taken, name)
	}
}

// The purposes of scratch workspaces.
const (
	ForReview = "review"
	forTests  = "test"
)

// Ready sets up scratch workspaces while the builders work, so that no hand-in waits for one.
func (y *Yard) Ready(ctx context.Context, base string) {
	for _, purpose := range []string{ForReview, forTests} {
		w, release := y.borrow(purpose)
		_ = w.Prepare(ctx, base) // whoever needs it will meet the error
		release()
	}
}

func (w *Workspace) hold(ctx context.Context, base, commit string) (Result, error) {
	if w.Ready && w.link(ctx) == nil && w.reset(ctx, commit) == nil {
		if depends, err := w.dependencies(ctx); err == nil && depends == w.Depends {
			return w.install(ctx, untrusted)
		}
	}
	// Starting over from the base mends a damaged workspace, and drops the last commit's dependencies.
	if _, err := w.clear(ctx); err != nil {
		return Result{}, err
	}
	if err := w.Prepare(ctx, base); err != nil {
		return Result{}, err
	}
	if err := w.reset(ctx, commit); err != nil {
		return Result{}, err
	}
	return w.install(ctx, untrusted)
}

// reset leaves commit's files and the installed dependencies, and nothing that was built from another commit.
func (w *Workspace) reset(ctx context.Context, commit string) error {
	_ = os.Remove(w.reflog()) // it would only grow; there need be none
	if err := w.checkOut(ctx, "--detach", commit); err != nil {
		return err
	}
	args := []string{"clean", "--quiet", "-ffdx"}
	for pattern := range strings.Lines(anchored(w.Installed)) {
		args = append(args, "--exclude="+strings.TrimSuffix(pattern, "\n"))
	}
	return w.Run(ctx, args...)
}

// Prove runs a check or the tests on exactly commit, in a scratch workspace that no model has been in.
func (y *Yard) Prove(ctx context.Context, command, base, commit string) (Result, error) {
	w, setup, release, err := y.Scratch(ctx, forTests, base, commit)
	if err != nil {
		return Result{}, err
	}
	defer release()
	if !setup.Passed {
		return setup, nil
	}
	return w.inTurn(ctx, func() (Result, error) { return w.runTests(ctx, command) })
}
