package crew

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"tares/challenger"
	"tares/crew/settings"
	"tares/crew/workspace"
	"tares/internal/config"
	"tares/internal/event"
	"tares/internal/text"
)

// Step is one part of a trial.
type Step struct {
	Name   string
	Detail string
	Fix    string // set when the step failed
}

// Trial does in a repository what a station would, in a workspace that it
// throws away: the set-up, a commit through the project's git hooks, one review
// if the challenger is on, and the tests.
func Trial(ctx context.Context, s settings.Settings, repo settings.Repo) []Step {
	t := &trial{settings: s, repo: repo, dir: config.Path("trials", event.NewID())}
	defer os.RemoveAll(t.dir)
	w, base, err := t.prepare(ctx, "sandboxed")
	if setup, ok := errors.AsType[*workspace.SetupError](err); ok {
		return []Step{{"setup", text.Tail(setup.Output, 1500), "tares factory crew setup --setup COMMAND"}}
	} else if err != nil {
		return []Step{{"workspace", err.Error(), "git -C " + text.ShellWord(repo.Path) + " status"}}
	}
	defer w.Remove(context.WithoutCancel(ctx)) //nolint:errcheck // the folder goes in any case; this runs the teardown
	steps := []Step{{Name: "workspace", Detail: "cloned " + base.Branch}, {Name: "setup", Detail: "nothing to install"}}
	if repo.Setup != "" && repo.Setup != settings.AutoSetup {
		steps[1].Detail = "ran " + repo.Setup
	}
	commit := t.commit(ctx, w)
	steps = append(steps, commit)
	if s.Challenger && commit.Fix == "" {
		steps = append(steps, t.review(ctx, w, base.Commit))
	}
	return append(steps, t.test(ctx, w, base.Commit))
}

type trial struct {
	settings settings.Settings
	repo     settings.Repo
	dir      string
}

func (t *trial) prepare(ctx context.Context, name string) (*workspace.Workspace, workspace.Base, error) {
	yard, err := workspace.NewYard(ctx, t.dir, t.repo, t.settings.Remote(), workspace.NewRunner(t.settings))
	if err != nil {
		return nil, workspace.Base{}, err
	}
	base, err := yard.Latest(ctx, "")
	if err != nil {
		return nil, base, err
	}
	w := yard.Workspace(name)
	return w, base, w.Prepare(ctx, base.Commit)
}

func (t *trial) commit(ctx context.Context, w *workspace.Workspace) Step {
	// The text is new each time, so that no earlier verdict can stand in for the review.
	result, err := w.AsBuilder(ctx, fmt.Sprintf(
		"echo 'Tares made this note, %s, to try a commit.' > TARES_TRIAL.md && git add --force TARES_TRIAL.md && git commit -m 'docs: add a trial note'", event.NewID()))
	if err != nil || !result.Passed {
		return Step{"commit", outcome(result, err), "git -C " + text.ShellWord(t.repo.Path) + " hook run pre-commit"}
	}
	return Step{Name: "commit", Detail: "committed through the project's git hooks"}
}

func (t *trial) review(ctx context.Context, w *workspace.Workspace, base string) Step {
	a := challenger.Assignment{ID: "trial-" + event.NewID(), Repo: t.repo.Path, Workspace: w.Dir, Job: "Add a short note.", Options: challengerOptions(t.settings)}
	if err := challenger.ClearOutage(); err != nil {
		return Step{"review", err.Error(), "ls -ld " + text.ShellWord(config.Home())}
	}
	standing, err := challenger.Audit(ctx, a, "", w.Dir, base, "HEAD")
	switch {
	case err != nil:
		challenger.Cancel(a)
		return Step{"review", err.Error(), "tares challenger review"}
	case len(standing.Unreviewed) > 0:
		return Step{"review", fmt.Sprintf("%s: %s", standing.Unreviewed[0].Verdict, standing.Unreviewed[0].Cause), standing.Unreviewed[0].Fix}
	}
	return Step{Name: "review", Detail: "Codex reviewed the commit, with " + text.Count(len(standing.Blocking), "blocking finding")}
}

func (t *trial) test(ctx context.Context, w *workspace.Workspace, base string) Step {
	const otherCommand = "tares factory crew setup --test COMMAND"
	if t.repo.Test == "" {
		return Step{"tests", "there is no test command", otherCommand}
	}
	// The trial's own note is no part of the project.
	result, err := workspace.Result{}, w.Run(ctx, "checkout", "--quiet", "--force", "--detach", base)
	if err == nil {
		result, err = w.Test(ctx, t.repo.Test)
	}
	if err == nil && result.Passed {
		return Step{Name: "tests", Detail: t.repo.Test + " passes"}
	}
	if t.settings.Sandbox && !t.settings.TrustTests {
		t.settings.TrustTests = true
		if outside, _, err := t.prepare(ctx, "trusted"); err == nil {
			defer outside.Remove(context.WithoutCancel(ctx)) //nolint:errcheck // as above
			if again, _ := outside.Test(ctx, t.repo.Test); again.Passed {
				return Step{"tests", "the tests pass only outside the sandbox. Inside it:\n" + outcome(result, nil), "tares factory crew setup --trust-tests"}
			}
		}
	}
	return Step{"tests", outcome(result, err), otherCommand}
}

func outcome(result workspace.Result, err error) string {
	if err != nil {
		return err.Error()
	}
	return strings.TrimSpace(text.Tail(result.Output, 1500))
}
