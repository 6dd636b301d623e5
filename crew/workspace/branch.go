package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tares/crew/board"
	"tares/internal/claude"
	"tares/internal/git"
	"tares/internal/text"
)

// Claim readies the workspace for a ticket's builder, and shows it the latest
// base. The first time, it starts the ticket's branch: on the base, or on the
// person's copy of that branch if the ticket has work already.
func (w *Workspace) Claim(ctx context.Context, t *board.Ticket, base Base) error {
	if err := w.Prepare(ctx, base.Commit); err != nil {
		return err
	}
	if !w.Claimed {
		if err := w.startBranch(ctx, t, base.Commit); err != nil {
			return err
		}
	}
	// Whatever held these has ended, or this workspace would not be free to claim.
	for _, lock := range []string{"index.lock", "config.lock", "HEAD.lock", "refs/heads/" + t.Branch() + ".lock"} {
		_ = os.Remove(filepath.Join(w.GitDir, lock)) // usually there is none
	}
	updates := fmt.Sprintf("update refs/remotes/origin/%s %s\n", base.Branch, base.Commit)
	if head, _ := os.ReadFile(filepath.Join(w.GitDir, "HEAD")); string(head) != "ref: refs/heads/"+base.Branch+"\n" {
		updates += fmt.Sprintf("update refs/heads/%s %s\n", base.Branch, base.Commit)
	}
	if t.Pull != nil && t.Pull.Pinned != "" { // so that the challenger asks for new commits, not amends
		updates += fmt.Sprintf("update refs/remotes/origin/%s %s\n", t.Branch(), t.Pull.Pinned)
	}
	if _, err := w.Pipe(ctx, strings.NewReader(updates), "update-ref", "--stdin"); err != nil {
		return err
	}
	if t.LastBounce == board.Conflict {
		w.beginRebase(ctx, base.Commit)
	}
	if w.Claimed && slices.Contains(w.Bases, base.Commit) {
		return nil
	}
	w.Claimed, w.Bases = true, append(w.Bases, base.Commit)
	return w.save()
}

// beginRebase takes the step that a builder cannot, when the base has changed files that the sandbox protects.
func (w *Workspace) beginRebase(ctx context.Context, base string) {
	protected, _ := w.Output(ctx, append([]string{"diff", "--name-only", "HEAD..." + base, "--"}, claude.Placeholders()...)...)
	if protected != "" {
		_ = w.Run(ctx, "rebase", "--no-autostash", base) // it stops at the conflict, or refuses if work is under way
	}
}

func (w *Workspace) startBranch(ctx context.Context, t *board.Ticket, base string) error {
	if t.Started {
		work, err := w.yard.Source.Resolve(ctx, cmp.Or(t.Kept, "refs/heads/"+t.Branch()))
		if err != nil {
			return err
		}
		if work != "" {
			return w.checkOut(ctx, "-B", t.Branch(), work)
		}
	}
	if err := w.yard.vacate(ctx, t); err != nil {
		return err
	}
	if err := w.checkOut(ctx, "-B", t.Branch(), base); err != nil {
		return err
	}
	return w.installOnBase(ctx)
}

// vacate saves and removes a branch of a new ticket's name, which an earlier crew has left.
func (y *Yard) vacate(ctx context.Context, t *board.Ticket) error {
	earlier, err := y.Source.Resolve(ctx, "refs/heads/"+t.Branch())
	if err != nil || earlier == "" {
		return err
	}
	if _, err := y.Keep(ctx, t.ID, earlier); err != nil {
		return err
	}
	return y.Source.Run(ctx, "branch", "--delete", "--force", t.Branch())
}

// Adopt gives a ticket that Tares has built itself the refs that a builder's would have.
func (y *Yard) Adopt(ctx context.Context, t *board.Ticket) error {
	if err := y.vacate(ctx, t); err != nil {
		return err
	}
	updates := fmt.Sprintf("update refs/heads/%s %s\nupdate %s %[2]s\n", t.Branch(), t.HandIn.To, PinnedRef(t.ID))
	_, err := y.Source.Pipe(ctx, strings.NewReader(updates), "update-ref", "--stdin")
	return err
}

// Keep saves a commit of the person's repository under a ref of its own, and returns that.
func (y *Yard) Keep(ctx context.Context, name, commit string) (ref string, err error) {
	ref = savedRef(name, commit)
	return ref, y.Source.Run(ctx, "update-ref", ref, commit)
}

func savedRef(name, commit string) string {
	return "refs/tares/saved/" + name + "-" + git.Short(commit)
}

// PinnedRef holds a ticket's latest hand-in, whatever becomes of its branch.
func PinnedRef(ticket string) string { return "refs/tares/handed-in/" + ticket }

// fetch copies a commit into a ref of the person's repository.
func (w *Workspace) fetch(ctx context.Context, commit, ref string) error {
	source := w.yard.Source
	if err := copyMissing(filepath.Join(w.GitDir, "lfs", "objects"), filepath.Join(source.CommonDir, "lfs", "objects")); err != nil {
		return err
	}
	// Not cancelled, so that no lock is left in the person's repository.
	return source.Run(context.WithoutCancel(ctx), "-c", "protocol.file.allow=always", "-c", "protocol.version=2", "fetch", "--quiet", "--no-tags", "--no-prune",
		"--no-write-fetch-head", "--no-auto-maintenance", "--no-recurse-submodules", w.Dir, "+"+commit+":"+ref)
}

// Moves changes whenever HEAD moves, and costs no process.
func (w *Workspace) Moves() int64 {
	info, err := os.Stat(w.reflog())
	if err != nil {
		return 0
	}
	return info.Size()
}

// Mirror brings the person's copy of a ticket's branch up to date. If they have
// committed to it themselves, that is first saved under the ref returned.
func (w *Workspace) Mirror(ctx context.Context, t *board.Ticket) (saved string, err error) {
	if operation, _ := w.Operation(); operation != "" {
		return "", nil // HEAD holds only part of the work for now
	}
	ref := "refs/heads/" + t.Branch()
	theirs, err := w.yard.Source.Resolve(ctx, ref)
	if visited, _ := os.ReadFile(w.reflog()); err == nil && !strings.Contains(string(visited), theirs) {
		saved, err = w.yard.Keep(ctx, t.ID, theirs)
	}
	if err != nil {
		return "", err
	}
	return saved, w.fetch(ctx, "HEAD", ref)
}

func (w *Workspace) reflog() string { return filepath.Join(w.GitDir, "logs", "HEAD") }

// Pin checks that the workspace is fit to hand in, and copies its work into the
// person's repository. Its errors are for the builder.
func (w *Workspace) Pin(ctx context.Context, t *board.Ticket, base, summary string) (board.HandIn, error) {
	if operation, _ := w.Operation(); operation != "" {
		return board.HandIn{}, fmt.Errorf("a %s is in progress; finish it first", operation)
	}
	if dirt, err := w.dirt(ctx); err != nil || dirt != "" {
		return board.HandIn{}, errors.Join(err, fmt.Errorf("the working tree is not clean; commit or remove these first:\n%s", text.Head(dirt, 4000)))
	}
	if err := w.fetch(ctx, "HEAD", PinnedRef(t.ID)); err != nil {
		return board.HandIn{}, err
	}
	// From here on only the person's repository is believed. Earlier bases count
	// too, so that a commit which the person has since dropped does not come back.
	source := w.yard.Source
	fork, err := source.Output(ctx, append([]string{"merge-base", PinnedRef(t.ID), base}, w.Bases...)...)
	if err != nil {
		return board.HandIn{}, fmt.Errorf("your branch does not start from the base; rebase it: %w", err)
	}
	handIn, err := w.yard.HandIn(ctx, fork, PinnedRef(t.ID), t.Title, summary)
	if err != nil {
		return board.HandIn{}, err
	}
	if nested := w.nestedRepos(ctx, "HEAD"); len(nested) > 0 {
		return board.HandIn{}, fmt.Errorf("%s is a git repository of its own, so its files are not in your commit; "+
			"run `git rm --cached %[1]s`, delete its .git folder, and add and commit it again", nested[0])
	}
	return handIn, source.Run(ctx, "update-ref", PinnedRef(t.ID), handIn.To)
}

// HandIn describes the work after from, up to rev, in the person's repository.
// The base's history stays a straight line, so work with merges in it becomes one commit.
func (y *Yard) HandIn(ctx context.Context, from, rev, title, summary string) (board.HandIn, error) {
	fork, forkErr := y.Source.Tip(ctx, from)
	tip, tipErr := y.Source.Tip(ctx, rev)
	merge, err := y.Source.Output(ctx, "rev-list", "--merges", "--max-count=1", from+".."+rev, "--")
	switch err = errors.Join(forkErr, tipErr, err); {
	case err != nil:
	case fork.Tree == tip.Tree:
		err = errors.New("nothing differs from the base; commit your work first, or call `ask` if the ticket needs no change")
	case merge != "":
		tip, err = y.Source.Commit(ctx, git.Draft{Tree: tip.Tree, Parents: []string{fork.Commit}, Message: title + "\n\n" + summary})
	}
	return board.HandIn{Range: board.Range{From: fork.Commit, To: tip.Commit}, Patch: fork.Tree + ".." + tip.Tree, Summary: summary}, err
}

// nestedRepos returns the repositories that a commit has gained since the workspace was made, other than submodules.
func (w *Workspace) nestedRepos(ctx context.Context, commit string) (paths []string) {
	modules, _ := os.ReadFile(filepath.Join(w.Dir, ".gitmodules")) // there need be none
	from := append([]string{"HEAD"}, w.Bases...)[len(w.Bases)]
	fields, _ := w.Paths(ctx, "diff-tree", "-r", "-z", "--diff-filter=AT", from, commit) // what fails here has failed before
	for ; len(fields) > 1; fields = fields[2:] {
		if strings.Contains(fields[0], " 160000 ") && !strings.Contains(string(modules), "= "+fields[1]+"\n") {
			paths = append(paths, fields[1])
		}
	}
	return paths
}

func (w *Workspace) dirt(ctx context.Context) (string, error) {
	return w.Output(ctx, "status", "--porcelain", "--untracked-files=normal")
}

// Retire removes a builder's workspace. Whatever it holds beyond the safe
// commits, uncommitted files and stashes included, is first saved in the
// person's repository under the refs returned.
func (w *Workspace) Retire(ctx context.Context, safe ...string) (saved []string, complaint string, err error) {
	if w.Ready && w.Claimed {
		if saved, err = w.rescue(ctx, safe); err != nil {
			return nil, "", err
		}
	} else if err := w.setAside(); err != nil {
		return nil, "", err
	}
	complaint, err = w.Remove(ctx)
	return saved, complaint, err
}

func (w *Workspace) rescue(ctx context.Context, safe []string) (refs []string, err error) {
	if err := w.link(ctx); err != nil {
		return nil, err
	}
	head, err := w.Tip(ctx, "HEAD")
	if err != nil {
		return nil, err
	}
	if dirt, err := w.dirt(ctx); err != nil {
		return nil, err
	} else if dirt != "" {
		_ = os.Remove(filepath.Join(w.GitDir, "index.lock")) // left by a killed builder, if at all
		addErr := w.Run(ctx, "add", "--all")
		tree, err := w.Output(ctx, "write-tree")
		if err = errors.Join(addErr, err); err != nil {
			return nil, err
		}
		if head, err = w.Commit(ctx, git.Draft{Tree: tree, Parents: []string{head.Commit}, Message: "Uncommitted work of " + w.Name}); err != nil {
			return nil, err
		}
	}
	if nested := w.nestedRepos(ctx, head.Commit); len(nested) > 0 {
		return nil, fmt.Errorf("%s is a git repository of its own, which no ref can save; move it away", filepath.Join(w.Dir, nested[0]))
	}
	stashes, stashErr := w.Lines(ctx, "stash", "list", "--format=%H")
	sides, err := w.Lines(ctx, "for-each-ref", "--format=%(objectname)", "--no-merged="+head.Commit, "refs/heads")
	if err = errors.Join(stashErr, err); err != nil {
		return nil, err
	}
	for _, commit := range slices.Concat(stashes, sides, []string{head.Commit}) {
		if !slices.Contains(safe, commit) && !slices.Contains(w.Bases, commit) {
			refs = append(refs, savedRef(w.Name, commit))
			err = errors.Join(err, w.fetch(ctx, commit, savedRef(w.Name, commit)))
		}
	}
	return refs, err
}
