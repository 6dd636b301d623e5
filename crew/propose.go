package crew

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"tares/crew/settings"
	"tares/crew/workspace"
	"tares/internal/git"
)

// WorkBranch is the base of a crew whose person may not push to their own branch.
const WorkBranch = "tares/work"

// ProposeBase returns the branch that a repository's work should land on: the
// current one, or WorkBranch if that tracks a remote which the crew will not push to.
func ProposeBase(ctx context.Context, dir string, pushes bool) (string, error) {
	repo := git.Repo{Dir: dir}
	branch, err := repo.Branch(ctx)
	if err != nil {
		return "", err
	}
	if branch == "" {
		return "", fmt.Errorf("HEAD is detached in %s, so there is no branch for work to land on; run `git switch BRANCH`, or add --base BRANCH", dir)
	}
	remote, err := repo.Config(ctx, "branch."+branch+".remote")
	if remote != "" && remote != "." && !pushes {
		return WorkBranch, err
	}
	return branch, err
}

// ProposeCommands returns set-up and test commands for the project in dir. It may find no tests.
func ProposeCommands(dir string) (setup, test string) {
	setup, test = workspace.Detect(dir)
	return cmp.Or(setup, settings.AutoSetup), test
}

// CheckRepos refuses a repository with no tests, or with a base that git would
// not call a branch. It starts WorkBranch from HEAD where that is missing.
func CheckRepos(ctx context.Context, s settings.Settings) error {
	for _, repo := range s.Repos {
		source := git.Repo{Dir: repo.Path}
		checkout, err := git.Open(ctx, repo.Path)
		if err != nil {
			return workspace.Missing(repo, err)
		}
		if err := workspace.Writable(checkout); err != nil {
			return err
		}
		if strings.TrimSpace(repo.Test) == "" {
			return fmt.Errorf("%s has no test command, and nothing lands untested; add --test CMD", repo.Name)
		}
		if name, err := source.Output(ctx, "check-ref-format", "--branch", repo.Base); err != nil || name != repo.Base {
			return fmt.Errorf("%q cannot be the base of %s; name one of the branches that `git branch` lists", repo.Base, repo.Name)
		}
		tip, err := source.Resolve(ctx, "refs/heads/"+repo.Base)
		if err == nil && tip == "" && repo.Base == WorkBranch {
			err = source.Run(ctx, "branch", "--no-track", WorkBranch, "HEAD")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ErrNoRemoteBase says that git, rather than the forge, failed CheckRemote.
var ErrNoRemoteBase = errors.New("the base is not on its remote, or that cannot be reached")

// CheckRemote tries the remote that work is to land on, and its forge if that is by pull request.
func CheckRemote(ctx context.Context, s settings.Settings, repo settings.Repo) error {
	remote := workspace.RemoteOf(ctx, repo)
	if err := (git.Repo{Dir: repo.Path}).Run(ctx, "ls-remote", "--exit-code", "--", remote, "refs/heads/"+repo.Base); err != nil {
		return fmt.Errorf("%w: no answer for %s on %s: %w", ErrNoRemoteBase, repo.Base, remote, err)
	}
	if s.Merge != settings.MergePull {
		return nil
	}
	hub, err := workspace.Forge(ctx, repo)
	if err != nil {
		return err
	}
	return hub.Verify(ctx)
}
