package crew

import (
	"context"
	"fmt"

	"tares/crew/board"
	"tares/crew/settings"
	"tares/crew/workspace"
	"tares/internal/git"
)

// Fits refuses settings under which open work would land somewhere else than it set out for.
func (c *Crew) Fits(ctx context.Context, s settings.Settings) error {
	b, err := c.Load()
	if err != nil {
		return err
	}
	bases := s.Rules().Bases
	for _, t := range b.Tickets {
		if (t.HasOpenPull() || t.Onto != "" && !t.Finished()) && s.Merge != settings.MergePull {
			return fmt.Errorf("%s is on its way through a pull request; add --merge pr until that is merged or closed", t.ID)
		}
		if elsewhere := b.BuiltElsewhere(t, bases[t.Repo]); len(elsewhere) > 0 && !t.Finished() && s.Repo(t.Repo) != nil {
			yard, err := workspace.NewYard(ctx, c.Path("work"), *s.Repo(t.Repo), s.Remote(), workspace.NewRunner(s))
			if err != nil {
				return err
			}
			base, err := yard.Recent(ctx, t.Onto)
			if err != nil {
				return err
			}
			if err := CheckFoundations(ctx, yard, base, t, elsewhere); err != nil {
				return err
			}
		}
	}
	return nil
}

// CheckFoundations refuses a ticket whose base lacks one of those that it comes after, which were built elsewhere.
func CheckFoundations(ctx context.Context, yard *workspace.Yard, base workspace.Base, t *board.Ticket, elsewhere []*board.Ticket) error {
	for _, other := range elsewhere {
		if !holds(ctx, yard.Source.Repo, base.Commit, other.Work().To) {
			merge := "`git merge " + git.Short(other.Work().To) + "` on " + yard.Base
			if yard.Remote != "" {
				merge += ", and `git push`"
			}
			return fmt.Errorf("%s comes after %s, which landed on %s and is not on this run's base; run %s, or drop its dependencies with `tares factory ticket edit %[1]s --after ''`",
				t.ID, other.ID, other.LandedOn, merge)
		}
	}
	return nil
}

// Notices says what only the crew's files and git can show: that its last run was
// cut short, and that work has landed where the person may not look.
func (c *Crew) Notices(ctx context.Context) (notices []string) {
	if exists(c.RunFile()) && !c.Running() {
		notices = append(notices, c.Died().Error())
	}
	for _, repo := range c.Settings.Repos {
		if repo.Base != WorkBranch {
			continue
		}
		source := git.Repo{Dir: repo.Path}
		if work, _ := source.Resolve(ctx, "refs/heads/"+WorkBranch); work != "" && !holds(ctx, source, "HEAD", work) {
			notices = append(notices, fmt.Sprintf("Work has landed on %s, and your checkout of %s lacks it; `git merge %[1]s` takes it.", WorkBranch, repo.Name))
		}
	}
	return notices
}

// holds reports whether a commit's work is in tip, even if the person has squashed or rebased it there.
func holds(ctx context.Context, repo git.Repo, tip, commit string) bool {
	if ancestor, _ := repo.IsAncestor(ctx, commit, tip); ancestor {
		return true
	}
	head, err := repo.Tip(ctx, tip)
	merged, _ := repo.MergeTree(ctx, tip, commit) // a conflict, or a commit that is gone, gives no tree
	return err == nil && merged == head.Tree
}
