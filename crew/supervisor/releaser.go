package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"

	"github.com/mark3labs/mcp-go/server"

	"tares/crew/board"
	"tares/crew/workspace"
	"tares/internal/git"
	"tares/internal/proc"
	"tares/internal/text"
	"tares/templates"
)

type releaseInput struct {
	Version string `json:"version" jsonschema_description:"As the project writes it, such as 1.4.0"`
	Notes   string `json:"notes" jsonschema_description:"The release notes, in Markdown"`
}

// A version goes into the person's command, so it is kept to what no shell or option parser would act on.
const versionPattern = `^[0-9A-Za-z][0-9A-Za-z.+_-]{0,63}$`

func (s *shift) releaserPost(ctx context.Context, task board.Task, guest string, p *post) error {
	if _, err := s.browse(ctx, guest+task.Name(), p); err != nil {
		return err
	}
	tag, _ := git.Repo{Dir: p.options.Dir}.Output(ctx, "describe", "--tags", "--abbrev=0") // it fails when there is none
	p.options.Brief = templates.Station("releaser.md", nil)
	p.opening = func(b *board.Board) string {
		g := b.Goal(task.Goal)
		return templates.Station("release", struct {
			Goal    *board.Goal
			Tickets []*board.Ticket
			Tag     string
		}{g, b.MergedFor(g), tag})
	}
	p.tools = []server.ServerTool{
		boardTool(s, "propose_release", "Put a version and its notes before the person.", "It is before the person. End your turn now.",
			func(b *board.Board, input releaseInput) error {
				if !regexp.MustCompile(versionPattern).MatchString(input.Version) {
					return fmt.Errorf("%q is not a version such as 1.4.0", input.Version)
				}
				return b.ProposeRelease(task, input.Version, text.Head(input.Notes, 20_000))
			}),
	}
	return nil
}

// release runs the release command, once for each time that the person says so.
func (s *shift) release(ctx context.Context, task board.Task) error {
	var proposal board.Proposal
	s.look(func(b *board.Board) { proposal = *b.Goal(task.Goal).Release })
	if s.Settings.Release == "" {
		s.record(func(b *board.Board) {
			b.ReleaseFailed(b.Goal(task.Goal), "is not set", "Set it with `tares factory crew setup --set release=COMMAND`.")
		})
		return nil
	}
	dir, leave, err := releaseSite(ctx, s.yards[s.Settings.Repos[0].Name], s.Path("release"))
	if err != nil {
		return err
	}
	defer leave()
	notes := s.Path("release-notes.md")
	if err := os.WriteFile(notes, []byte(proposal.Notes+"\n"), 0o600); err != nil {
		return err
	}
	var begin bool
	if err := s.update(func(b *board.Board) error {
		begin = b.BeginRelease(b.Goal(task.Goal))
		return nil
	}); err != nil || !begin {
		return err
	}
	// A halt or a change of settings does not cut a release short.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.Settings.Timing.Tests.Duration)
	defer cancel()
	out, err := proc.Cmd{
		Name: "sh", Args: []string{"-c", "exec 2>&1\n" + s.Settings.Release}, Dir: dir,
		Env: []string{"TARES_VERSION=" + proposal.Version, "TARES_NOTES_FILE=" + notes, s.Tag()},
	}.Run(ctx)
	s.record(func(b *board.Board) {
		if g := b.Goal(task.Goal); err != nil {
			b.ReleaseFailed(g, "failed ("+err.Error()+")", string(out.Stdout))
		} else {
			b.Released(g)
		}
	})
	return nil
}

// releaseSite returns a checkout of the base in the person's own repository,
// where their remotes and credentials are: theirs, or else a worktree at spare.
func releaseSite(ctx context.Context, yard *workspace.Yard, spare string) (dir string, leave func(), err error) {
	base, err := yard.Latest(ctx, "")
	if err == nil {
		err = catchUp(ctx, yard, base.Commit)
	}
	if err == nil {
		dir, err = yard.Source.Holder(ctx, yard.Base)
	}
	if err != nil {
		return "", nil, err
	}
	if dir != "" && dir != spare {
		// What is not committed has been neither reviewed nor tested.
		if dirt, err := (git.Repo{Dir: dir}).Output(ctx, "status", "--porcelain", "--untracked-files=normal"); err != nil || dirt != "" {
			return "", nil, errors.Join(err, fmt.Errorf("%s has files that are not committed, which a release could ship; commit them, or run `git stash --include-untracked`:\n%s", dir, dirt))
		}
		return dir, func() {}, nil
	}
	if dir == "" {
		err = yard.Source.Run(ctx, "worktree", "add", "--quiet", spare, yard.Base)
	}
	// Without force, a worktree in which the command has left work stays.
	return spare, func() { _ = yard.Source.Run(context.WithoutCancel(ctx), "worktree", "remove", spare) }, err
}
