package workspace

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"tares/crew/settings"
	"tares/internal/forge"
	"tares/internal/git"
	"tares/internal/text"
)

// Base is a branch that tickets land on, and where it stands.
type Base struct {
	Branch string
	git.Tip
}

// RemoteOf returns the remote that a repository's base tracks, or else origin.
func RemoteOf(ctx context.Context, repo settings.Repo) string {
	remote, _ := git.Repo{Dir: repo.Path}.Config(ctx, "branch."+repo.Base+".remote") // using it will say what is wrong
	return cmp.Or(remote, "origin")
}

// Forge returns a client of the GitHub repository behind that remote.
func Forge(ctx context.Context, repo settings.Repo) (*forge.Client, error) {
	return forge.Connect(ctx, git.Repo{Dir: repo.Path}, RemoteOf(ctx, repo))
}

// Latest returns the branch that a ticket with that Onto lands on. If that is on
// a remote which cannot be reached, it returns what was last fetched, with the error.
func (y *Yard) Latest(ctx context.Context, onto string) (Base, error) {
	if onto != "" {
		return y.goalBranch(ctx, onto)
	}
	ref, fetchErr := "refs/heads/"+y.Base, error(nil)
	if y.Remote != "" {
		ref, fetchErr = y.Fetch(ctx, y.Base)
	}
	tip, err := y.Source.Tip(ctx, ref)
	if err != nil && fetchErr == nil {
		return Base{}, fmt.Errorf("%s has no branch %s; make it, or run `tares factory crew setup --base BRANCH`", y.Source.Dir, y.Base)
	}
	return Base{y.Base, tip}, fetchErr
}

// Recent is Latest for work that can begin from what was last fetched.
func (y *Yard) Recent(ctx context.Context, onto string) (Base, error) {
	base, err := y.Latest(ctx, onto)
	if base.Commit != "" {
		return base, nil
	}
	return base, err
}

// goalBranch returns a goal's branch, which starts from the base when it is first needed.
func (y *Yard) goalBranch(ctx context.Context, branch string) (Base, error) {
	ref := "refs/heads/" + branch
	if tip, err := y.Source.Tip(ctx, ref); err == nil {
		return Base{branch, tip}, nil
	}
	base, err := y.Recent(ctx, "")
	if err != nil {
		return Base{}, err
	}
	_ = y.Source.Run(ctx, "update-ref", ref, base.Commit, "") // another ticket may have made it first
	tip, err := y.Source.Tip(ctx, ref)
	return Base{branch, tip}, err
}

// Fetch updates the person's copy of a branch on the remote, and returns its ref.
func (y *Yard) Fetch(ctx context.Context, branch string) (ref string, err error) {
	y.fetching.Lock()
	defer y.fetching.Unlock()
	ctx, cancel := context.WithTimeout(ctx, networkPatience)
	defer cancel()
	ref = "refs/remotes/" + y.Remote + "/" + branch
	err = y.Source.Run(ctx, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-maintenance", "--no-recurse-submodules",
		"--", y.Remote, "+refs/heads/"+branch+":"+ref)
	if err != nil {
		return ref, fmt.Errorf("cannot fetch %s from %s; try `git fetch %[2]s %[1]s`: %[3]w", branch, y.Remote, err)
	}
	return ref, nil
}

// Push puts a commit on a branch of the remote, never by force. It runs the
// person's pre-push hook, which is also how LFS files travel.
func (y *Yard) Push(ctx context.Context, commit, branch string) error {
	y.fetching.Lock() // a push moves the same refs
	defer y.fetching.Unlock()
	ctx, cancel := context.WithTimeout(ctx, y.Runner.deadline)
	defer cancel()
	source := y.Source.Repo
	source.Hooks = true
	said, err := source.Output(ctx, "push", "--quiet", "--no-follow-tags", "--", y.Remote, commit+":refs/heads/"+branch)
	if err != nil {
		return fmt.Errorf("%w\n%s", err, text.Tail(said, 4000)) // a hook gives its reasons on stdout
	}
	return nil
}

const networkPatience = 5 * time.Minute
